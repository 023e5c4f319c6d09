// A run's rollouts, as rollouts.py packs them, and the pop-up that shows some of them.

class Run {
  constructor(index) {
    this.rows = index.rows;
    this.tasks = index.tasks;
    this.groups = index.groups;
    this.prompts = index.prompts;
    this.chunkSize = index.chunk;
    this.chunks = document.querySelectorAll("script.chunk");
    this.rollouts = index.rollouts.map(([row, task, score, verdict, seconds, tokens, slot]) => (
      { row, task, score, verdict, seconds, tokens, slot }
    ));
    // For each row, a map from a task to the rollouts at it.
    this.cells = index.rows.map(() => new Map());
    for (const rollout of this.rollouts) {
      const cells = this.cells[rollout.row];
      if (!cells.has(rollout.task)) cells.set(rollout.task, []);
      cells.get(rollout.task).push(rollout);
    }
  }

  // Unzip the rollout's texts, each as [title, text].
  async texts(rollout) {
    const chunk = this.chunks[Math.floor(rollout.slot / this.chunkSize)];
    const zipped = new Blob([bytesOf(chunk.textContent)]).stream();
    const unzipped = zipped.pipeThrough(new DecompressionStream("deflate"));
    const all = await new Response(unzipped).json();
    const texts = all[rollout.slot % this.chunkSize];
    const prompt = this.prompts[rollout.task];
    return prompt ? [["Task", prompt], ...texts] : texts;
  }

  // Make the rollout's fold, which is filled when it is first opened.
  element(rollout) {
    const summary = make("summary");
    summary.append(
      make("b", "", this.rows[rollout.row]),
      make("span", "title", this.tasks[rollout.task]),
      make("small", "facts", factsOf(rollout)),
      make("span", `badge ${TONES[outcomeOf(rollout.score)]}`, scoreText(rollout.score)),
    );
    const inside = make("div", "inside");
    const details = make("details", "attempt");
    details.append(summary, inside);
    details.addEventListener("toggle", () => this.fill(inside, rollout), { once: true });
    return details;
  }

  async fill(inside, rollout) {
    const texts = await this.texts(rollout).catch((error) => [["Cannot be shown", `${error}`]]);
    for (const [title, text] of texts) {
      inside.append(make("h4", "", title));
      if (title === "Patch") {
        inside.append(diffElement(text), attemptPatchBar(text));
      } else if (title === "Part of the patch") {
        inside.append(diffElement(text));
      } else {
        inside.append(make("pre", "", text));
      }
    }
    if (!texts.length) inside.append(make("p", "aside", "Only its score was recorded."));
  }
}

function factsOf(rollout) {
  const facts = [];
  if (rollout.verdict) facts.push(rollout.verdict);
  if (rollout.tokens) facts.push(`${figure(rollout.tokens)} tokens`);
  facts.push(`${rollout.seconds.toFixed(1)} s`);
  return facts.join(" · ");
}

// Open the pop-up: with a list whose first rollout is open, or with all open side by side.
function showRollouts(run, title, rollouts, sideBySide = false) {
  const folds = rollouts.map((rollout) => run.element(rollout));
  const opened = sideBySide ? folds : folds.slice(0, 1);
  for (const fold of opened) fold.open = true;
  const dialog = document.querySelector("dialog");
  dialog.classList.toggle("wide", sideBySide);
  byId("popup-title").textContent = title;
  byId("popup-attempts").classList.toggle("columns", sideBySide);
  byId("popup-attempts").replaceChildren(...folds);
  dialog.showModal();
  dialog.scrollTop = 0;
}

// A click on the backdrop has the dialog as its target. So has a selection that is dragged out of
// the dialog, which is why the press must have begun on the backdrop too.
function closeOnBackdrop(dialog) {
  let pressed = null;
  dialog.addEventListener("pointerdown", (event) => {
    pressed = event.target;
  });
  dialog.addEventListener("click", (event) => {
    if (event.target === dialog && pressed === dialog) dialog.close();
  });
}

function linkAttempts(run) {
  for (const button of document.querySelectorAll("[data-attempts]")) {
    const rollouts = button.dataset.attempts.split(" ").map((number) => run.rollouts[number]);
    const title = button.dataset.title ?? printable(run.tasks[rollouts[0].task]);
    const sideBySide = "sideBySide" in button.dataset;
    button.hidden = false;
    button.addEventListener("click", () => showRollouts(run, title, rollouts, sideBySide));
  }
}
