// The grids of skills by task. Each is one stop for Tab, and the arrow keys move inside it.

const ROWS_AT_FIRST = 20;
const ROWS_AT_A_CLICK = 100;
const MOST_TASKS_NAMED = 32;

function meanScore(rollouts) {
  const scores = rollouts.map((rollout) => rollout.score).filter((score) => score !== null);
  if (!scores.length) return null;
  return scores.reduce((sum, score) => sum + score) / scores.length;
}

function cellElement(run, rollouts) {
  const { row, task } = rollouts[0];
  const score = meanScore(rollouts);
  const place = printable(`${run.rows[row]} on ${run.tasks[task]}`);
  let label = `${place}: ${scoreText(score)}`;
  if (rollouts.length > 1) label += `, over ${rollouts.length} rollouts`;
  const button = make("button", `cell ${outcomeOf(score)}`);
  button.title = label;
  button.ariaLabel = label;
  button.tabIndex = -1;
  button.dataset.task = task;
  button.addEventListener("click", () => showRollouts(run, place, rollouts));
  return button;
}

// Find the cell of `row` that is nearest to the column of `cell`. Rows have gaps.
function nearestCell(row, cell) {
  const distance = (other) => Math.abs(other.dataset.task - cell.dataset.task);
  const cells = [...(row?.querySelectorAll(".cell") ?? [])];
  return cells.sort((one, other) => distance(one) - distance(other))[0];
}

const MOVES = {
  ArrowLeft: (cell) => cell.previousElementSibling,
  ArrowRight: (cell) => cell.nextElementSibling,
  ArrowUp: (cell) => nearestCell(cell.parentElement.previousElementSibling, cell),
  ArrowDown: (cell) => nearestCell(cell.parentElement.nextElementSibling, cell),
  Home: (cell) => cell.parentElement.querySelector(".cell"),
  End: (cell) => cell.parentElement.lastElementChild,
};

function moveByKeys(grid) {
  let tabStop = grid.querySelector(".cell");
  tabStop.tabIndex = 0;
  grid.addEventListener("focusin", (event) => {
    if (!event.target.matches(".cell")) return;
    tabStop.tabIndex = -1;
    tabStop = event.target;
    tabStop.tabIndex = 0;
  });
  grid.addEventListener("keydown", (event) => {
    const move = MOVES[event.key];
    // With Alt or Command, an arrow is the browser's Back or Forward.
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = move(tabStop);
    if (next?.matches(".cell")) next.focus();
  });
}

// List the rows that tried any of `size` tasks from `first` on, each with its cells in order.
function rowsOf(run, first, size) {
  const rows = [];
  run.cells.forEach((byTask, row) => {
    const tasks = [...byTask.keys()].filter((task) => task >= first && task < first + size);
    tasks.sort((one, other) => one - other);
    const cells = tasks.map((task) => byTask.get(task));
    if (cells.length) rows.push({ label: run.rows[row], cells });
  });
  return rows;
}

// Draw one split's tasks, and the skills that tried any. Empty cells are not drawn.
function gridElement(run, name, first, size) {
  const rows = rowsOf(run, first, size);
  const longestLabel = rows.reduce((most, row) => Math.max(most, row.label.length), 0);
  const grid = make("div", "grid");
  grid.role = "group";
  grid.ariaLabel = printable(name);
  grid.style.setProperty("--columns", size);
  grid.style.setProperty("--names", `min(40vw, 16rem, ${longestLabel}ch + 2rem)`);
  const more = make("button", "more");
  let drawn = 0;

  function addRow(label) {
    const heading = make("div", "name", label);
    heading.title = heading.textContent;
    const row = make("div", "row");
    row.append(heading);
    grid.append(row);
    return row;
  }

  function place(row, element, task) {
    element.style.gridColumn = 2 + task - first;
    row.append(element);
  }

  function addTaskNames() {
    const row = addRow("");
    for (let task = first; task < first + size; task++) {
      const heading = make("div", "task", run.tasks[task]);
      heading.title = heading.textContent;
      place(row, heading, task);
    }
  }

  function extend(count) {
    for (const { label, cells } of rows.slice(drawn, drawn + count)) {
      const row = addRow(label);
      for (const rollouts of cells) place(row, cellElement(run, rollouts), rollouts[0].task);
      drawn++;
    }
    more.hidden = drawn === rows.length;
    more.textContent = `Show more (${figure(drawn)} of ${figure(rows.length)} skills)`;
  }

  if (size <= MOST_TASKS_NAMED) {
    grid.classList.add("roomy");
    addTaskNames();
  }
  extend(ROWS_AT_FIRST);
  more.addEventListener("click", () => extend(ROWS_AT_A_CLICK));
  moveByKeys(grid);
  const card = make("div", "split");
  card.append(make("h4", "", name), grid, more);
  return card;
}

function drawGrids(run) {
  let first = 0;
  for (const [name, size] of run.groups) {
    byId("grids").append(gridElement(run, name, first, size));
    first += size;
  }
}
