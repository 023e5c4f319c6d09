language: javascript
targets: single
request: >
  scripts/slug.js prints TITLE in lower case, with every run of spaces replaced by --separator, which
  is a hyphen unless given. SKILL.md must show a working command that joins "Big Red Bus" with
  underscores.
files:
  SKILL.md: |
    ---
    name: slug
    description: Turns a title into a slug. Use when naming a page or a file.
    ---
    To join the words with underscores:

    ```sh
    node scripts/slug.js "Big Red Bus" --separator _
    ```
  scripts/slug.js: |
    const { parseArgs } = require("node:util");

    function slug(title, separator) {
      return title.toLowerCase().replace(/ +/g, separator);
    }

    const { values, positionals } = parseArgs({
      options: { separator: { type: "string" } },
      allowPositionals: true,
    });
    console.log(slug(positionals[0], values.separator ?? "-"));
doc_fault:
  kind: flag
  edits:
    - {path: SKILL.md, old: "--separator", new: "--join"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/slug.js, old: "/ +/g", new: "/ +/"}
behaviour:
  node scripts/slug.js "One  Two Three": "one-two-three"
  node scripts/slug.js "A B" --separator .: "a.b"
documentation: ["big_red_bus"]
