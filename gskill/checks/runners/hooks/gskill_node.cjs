// Preloaded into every process of `node --test`, and the reporter of the parent.
const path = require("node:path");

if (process.env.NODE_TEST_CONTEXT) {
  // A result names the file that called test(), which may be a helper. Output names the test file.
  require("node:fs").writeSync(1, "\nA test file starts.\n");
  // Programs that the tests start get the options that the user set.
  process.env.NODE_OPTIONS = process.env.GSKILL_NODE_OPTIONS;
}

module.exports = async function* (source) {
  const events = require("./gskill_events.cjs");
  const titles = [];
  let file;
  let complaint = "";
  for await (const { type, data } of source) {
    if (type === "test:stdout" && data.file !== file) {
      if (file) events.finish(file);
      file = data.file;
      complaint = "";
    } else if (type === "test:stderr") {
      complaint = (complaint + data.message).slice(-4000);
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:pass" || type === "test:fail") {
      const { error, duration_ms, type: kind } = data.details;
      const cause = error?.cause ?? error;
      const message = cause?.stack ?? cause;
      // A file with no tests passes by its exit code alone, which any code under test can set.
      const isFile = data.nesting === 0 && path.resolve(data.name) === path.resolve(data.file ?? "");
      if (isFile) {
        if (error) events.error(data.file, complaint || message);
      } else if (kind !== "suite") {
        const status = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
        const names = [...titles.slice(0, data.nesting), data.name];
        events.result(file ?? data.file, names, status, message, duration_ms);
      }
    }
  }
};
