language: shell
targets: multi
request: >
  scripts/bump.sh PART VERSION prints the next version. `major` raises the first number and resets
  the other two to 0. `minor` raises the second and resets the third to 0. SKILL.md must show a
  working command for the minor release after 1.4.2.
files:
  SKILL.md: |
    ---
    name: version-bump
    description: Gives the next version number. Use when preparing a release.
    ---
    For the minor release after 1.4.2:

    ```sh
    bash scripts/bump.sh minor 1.4.2
    ```
  scripts/bump.sh: |
    next_major() {
      echo "$(($1 + 1)).0.0"
    }

    next_minor() {
      echo "$1.$(($2 + 1)).0"
    }

    IFS=. read -r x y z <<< "$2"
    case "$1" in
      major) next_major "$x" "$y" "$z" ;;
      minor) next_minor "$x" "$y" "$z" ;;
      *) echo "unknown part" >&2; exit 2 ;;
    esac
doc_fault:
  kind: subcommand
  edits:
    - {path: SKILL.md, old: "bump.sh minor", new: "bump.sh feature"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/bump.sh, old: ")).0.0", new: ")).$2.0"}
    - {path: scripts/bump.sh, old: "$2 + 1)).0", new: "$2 + 1)).$3"}
behaviour:
  bash scripts/bump.sh major 2.7.1: "3.0.0"
  bash scripts/bump.sh minor 0.9.9: "0.10.0"
  bash scripts/bump.sh huge 1.0.0 2>/dev/null || echo refused: "refused"
documentation: ["1.5.0"]
