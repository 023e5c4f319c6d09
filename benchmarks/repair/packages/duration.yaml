language: javascript
targets: cross-call
request: >
  scripts/clock.js prints SECONDS as minutes and seconds, such as 2:05. With --ms the number is in
  milliseconds. SKILL.md must show a working command for 61000 milliseconds.
files:
  SKILL.md: |
    ---
    name: duration
    description: Writes a duration as m:ss. Use when showing elapsed time.
    ---
    For 61000 milliseconds:

    ```sh
    node scripts/clock.js 61000 --ms
    ```
  scripts/clock.js: |
    const { pad } = require("./text.js");

    function clock(seconds) {
      return Math.floor(seconds / 60) + ":" + pad(seconds % 60, 2);
    }

    const args = process.argv.slice(2);
    console.log(clock(Math.floor(args[0] / (args.includes("--ms") ? 1000 : 1))));
  scripts/text.js: |
    function pad(number, width) {
      return String(number).padStart(width, "0");
    }

    module.exports = { pad };
doc_fault:
  kind: value
  edits:
    - {path: SKILL.md, old: "61000 --ms", new: "61000"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/clock.js, old: "pad(seconds % 60, 2)", new: "pad(2, seconds % 60)"}
behaviour:
  node scripts/clock.js 125: "2:05"
  node scripts/clock.js 30500 --ms: "0:30"
  node -p 'require("./scripts/text.js").pad(7, 3)': "007"
documentation: ["1:01"]
