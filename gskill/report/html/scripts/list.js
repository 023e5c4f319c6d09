// The list of all rollouts, and its filters.

const ROLLOUTS_AT_FIRST = 12;
const ROLLOUTS_AT_A_CLICK = 60;

// A search finds a rollout by any of the words that its line in the list shows.
function searchableText(run, rollout) {
  const words = [
    run.rows[rollout.row],
    run.tasks[rollout.task],
    rollout.verdict,
    scoreText(rollout.score),
    OUTCOME_WORDS[outcomeOf(rollout.score)],
  ];
  return words.join(" ").toLowerCase();
}

// The browser would put a filter's value back only after the list is drawn, and tell no script.
// So the controls have autocomplete="off", and their values are kept with the history's entry.
function rememberFilters(controls) {
  const remembered = history.state?.filters ?? {};
  for (const control of controls) control.value = remembered[control.id] ?? "";

  function remember() {
    const filters = Object.fromEntries(controls.map((control) => [control.id, control.value]));
    history.replaceState({ filters }, "");
  }

  for (const control of controls) control.addEventListener("input", remember);
  // A link within the page makes a new entry.
  addEventListener("hashchange", remember);
}

function drawList(run) {
  const list = byId("list");
  const more = byId("more-rollouts");
  const byRow = byId("by-row");
  const byOutcome = byId("by-outcome");
  const byWords = byId("by-words");
  const controls = [byRow, byOutcome, byWords];
  let matches = [];

  function extend(count) {
    const shown = list.childElementCount;
    list.append(...matches.slice(shown, shown + count).map((rollout) => run.element(rollout)));
    const tally = `${figure(list.childElementCount)} of ${figure(matches.length)}`;
    byId("shown").textContent = matches.length ? tally : "No rollout matches.";
    more.hidden = list.childElementCount === matches.length;
  }

  function isWanted(rollout, words) {
    if (byRow.value && rollout.row !== Number(byRow.value)) return false;
    if (byOutcome.value && outcomeOf(rollout.score) !== byOutcome.value) return false;
    const text = searchableText(run, rollout);
    return words.every((word) => text.includes(word));
  }

  function filter() {
    const words = byWords.value.toLowerCase().split(/\s+/);
    matches = run.rollouts.filter((rollout) => isWanted(rollout, words)).reverse();
    list.replaceChildren();
    extend(ROLLOUTS_AT_FIRST);
  }

  run.rows.forEach((name, number) => byRow.append(new Option(printable(name), number)));
  for (const control of controls) control.addEventListener("input", filter);
  more.addEventListener("click", () => extend(ROLLOUTS_AT_A_CLICK));
  rememberFilters(controls);
  filter();
}
