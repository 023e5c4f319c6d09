// A vitest reporter, which also installs the sequencer that selects and orders the files.
import { createRequire } from "node:module";

const events = createRequire(import.meta.url)("./gskill_events.cjs");
const STATUSES = { pass: "passed", fail: "failed" };
const reported = new Set();

const messageOf = ({ result }) => result?.errors?.[0]?.stack || result?.errors?.[0]?.message;

function reportTasks(file, tasks, parents) {
  for (const task of tasks) {
    const titles = [...parents, task.name];
    if (task.tasks) {
      if (messageOf(task)) events.error(file, messageOf(task));
      reportTasks(file, task.tasks, titles);
    } else {
      const status = STATUSES[task.result?.state] ?? "skipped";
      events.result(file, titles, status, messageOf(task), task.result?.duration);
    }
  }
}

function reportFile(file) {
  if (reported.has(file.id)) return;
  reported.add(file.id);
  if (messageOf(file)) events.error(file.filepath, messageOf(file));
  reportTasks(file.filepath, file.tasks, []);
  events.finish(file.filepath);
}

class Sequencer {
  sort(specifications) {
    return events.choose(specifications, (each) => each.moduleId ?? each[1]);
  }
}

export default class {
  onInit(vitest) {
    vitest.config.sequence.sequencer = Sequencer;
    vitest.config.coverage.enabled = false;
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) {
      config.bail = 0;
      config.sequence.shuffle = false;
    }
  }

  onTestModuleEnd(module) {
    reportFile(module.task);
  }

  // Before version 3, results come only at the end.
  onFinished(files = []) {
    files.forEach(reportFile);
  }
}
