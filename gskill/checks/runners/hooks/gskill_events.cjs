// What the JavaScript hooks share: the plan, and the signed report that events.py reads.
const { createHmac } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const { GSKILL_PLAN, GSKILL_EVENTS, GSKILL_ROOT } = process.env;
const plan = JSON.parse(fs.readFileSync(GSKILL_PLAN, "utf8"));
fs.unlinkSync(GSKILL_PLAN);
for (const name of ["GSKILL_PLAN", "GSKILL_EVENTS", "GSKILL_ROOT"]) delete process.env[name];

const report = fs.openSync(GSKILL_EVENTS, "a");
const homeOf = (id) => id.split("::")[0];
const listed = new Set(plan.only);
const listedFiles = new Set([...listed].map(homeOf));
const firstFiles = new Set(plan.first.map(homeOf));
const waiting = new Set(plan.first);
const copies = new Map();
let count = 0;
let lost = false;

function emit(event) {
  const body = JSON.stringify(event);
  const signature = createHmac("sha256", plan.key).update(`${count++} ${body}`).digest("hex");
  fs.writeSync(report, `${signature} ${body}\n`);
}

const relative = (file) => path.relative(GSKILL_ROOT, path.resolve(file));

// The repository's outermost line in the stack, and then the error.
function describe(text) {
  const lines = String(text).slice(0, 20000).split("\n");
  const isFrame = (line) => /^\s+at /.test(line);
  const frames = lines
    .filter((line) => isFrame(line) && !line.includes("/node_modules/"))
    .map((line) => line.match(/(?:\(|at (?:async )?)(?:file:\/\/)?(\/.*):(\d+):\d+\)?$/))
    .filter((frame) => frame && frame[1].startsWith(GSKILL_ROOT));
  const place = frames.slice(-1).flatMap(([, file, line]) => {
    const source = fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n")[line - 1] : "";
    return [`${relative(file)}:${line}:`, `    ${(source ?? "").trim()}`];
  });
  return [...place, ...lines.filter((line) => !isFrame(line))].join("\n");
}

function settle(id, passed) {
  waiting.delete(id);
  if (!passed && (plan.only === null || listed.has(id))) lost = true;
}

emit({ event: "hello" });

module.exports = {
  // The files that hold listed tests, with those that must run first in front.
  choose(items, fileOf) {
    const isFirst = (item) => firstFiles.has(relative(fileOf(item)));
    return items
      .filter((item) => plan.only === null || listedFiles.has(relative(fileOf(item))))
      .sort((a, b) => isFirst(b) - isFirst(a) || (fileOf(a) < fileOf(b) ? -1 : 1));
  },

  result(file, titles, status, message, milliseconds) {
    const name = `${relative(file)}::${titles.join(" > ")}`;
    copies.set(name, (copies.get(name) ?? 0) + 1);
    const id = copies.get(name) > 1 ? `${name} #${copies.get(name)}` : name;
    const duration = (milliseconds ?? 0) / 1000;
    emit({ event: "result", id, status, message: describe(message ?? ""), duration });
    settle(id, status === "passed");
  },

  error(file, message) {
    emit({ event: "error", id: relative(file), message: describe(message) });
  },

  // Call once a file is done. Ends the run if that has settled the verdict.
  finish(file) {
    for (const id of waiting) if (homeOf(id) === relative(file)) settle(id, false);
    if (plan.stop && lost && waiting.size === 0) process.exit(1);
  },
};
