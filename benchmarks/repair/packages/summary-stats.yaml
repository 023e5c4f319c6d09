language: javascript
targets: multi
request: >
  scripts/stats.js takes numbers joined by commas. `mean` prints their mean. `median` prints the
  middle one in numeric order; the count is always odd. SKILL.md must show working commands for the
  mean and the median of 1,2,9.
files:
  SKILL.md: |
    ---
    name: summary-stats
    description: Gives the mean or the median. Use when summarizing numbers.
    ---
    The mean and the median of 1,2,9:

    ```sh
    node scripts/stats.js mean 1,2,9
    node scripts/stats.js median 1,2,9
    ```
  scripts/stats.js: |
    function mean(numbers) {
      return numbers.reduce((a, b) => a + b, 0) / numbers.length;
    }

    function median(numbers) {
      return numbers.sort((a, b) => a - b)[(numbers.length - 1) / 2];
    }

    const [command, list] = process.argv.slice(2);
    const numbers = list.split(",").map(Number);
    switch (command) {
      case "mean": console.log(mean(numbers)); break;
      case "median": console.log(median(numbers)); break;
      default: throw new Error("unknown command");
    }
doc_fault:
  kind: path
  edits:
    - {path: SKILL.md, old: "scripts/stats.js median", new: "bin/stats.js median"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/stats.js, old: "a + b, 0)", new: "a + b, 1)"}
    - {path: scripts/stats.js, old: "sort((a, b) => a - b)", new: "sort()"}
behaviour:
  node scripts/stats.js mean 2,4: "3"
  node scripts/stats.js median 100,9,3: "9"
documentation: ["4", "2"]
