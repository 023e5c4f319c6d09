// Both the reporter and the test sequencer of a jest run.
const events = require("./gskill_events.cjs");

module.exports = class {
  sort(tests) {
    return events.choose(tests, (test) => test.path);
  }

  cacheResults() {}

  onTestResult({ path }, { testResults, testExecError, failureMessage }) {
    if (testExecError) events.error(path, failureMessage || testExecError.message);
    for (const { ancestorTitles, title, status, failureMessages, duration } of testResults) {
      const outcome = status === "passed" || status === "failed" ? status : "skipped";
      events.result(path, [...ancestorTitles, title], outcome, failureMessages[0], duration);
    }
    events.finish(path);
  }
};
