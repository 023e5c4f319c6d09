language: shell
targets: single
request: >
  scripts/rule.sh prints a line of -n copies of the character -c. The defaults are 10 and a hyphen.
  SKILL.md must show a working command for a line of 5 equals signs.
files:
  SKILL.md: |
    ---
    name: rule-line
    description: Draws a line of characters. Use when a plain-text report needs a rule.
    ---
    For 5 equals signs:

    ```sh
    bash scripts/rule.sh -n 5 -c =
    ```
  scripts/rule.sh: |
    draw() {
      for ((i = 0; i < $1; i++)); do printf '%s' "$2"; done
      echo
    }

    count=10
    mark=-
    while getopts "n:c:" option; do
      case "$option" in
        n) count=$OPTARG ;;
        c) mark=$OPTARG ;;
        *) exit 2 ;;
      esac
    done
    draw "$count" "$mark"
doc_fault:
  kind: flag
  edits:
    - {path: SKILL.md, old: "-n 5", new: "-w 5"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/rule.sh, old: "i = 0", new: "i = 1"}
behaviour:
  bash scripts/rule.sh: "----------"
  bash scripts/rule.sh -c x -n 1: "x"
documentation: ["====="]
