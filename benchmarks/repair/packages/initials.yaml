language: python
targets: single
request: >
  scripts/initials.py prints the initials of NAME in upper case. With --dots, a full stop follows
  each. SKILL.md must show a working command that gives "ada king" dotted initials.
files:
  SKILL.md: |
    ---
    name: initials
    description: Abbreviates a name. Use when a label has no room for it.
    ---
    For dotted initials:

    ```sh
    python scripts/initials.py "ada king" --dots
    ```
  scripts/initials.py: |
    import sys


    def initials(name, mark):
        return "".join(word[0].upper() + mark for word in name.split())


    def main():
        mark = "." if "--dots" in sys.argv else ""
        print(initials(sys.argv[1], mark))


    main()
doc_fault:
  kind: flag
  edits:
    - {path: SKILL.md, old: "--dots", new: "--periods"}
script_fault:
  kind: flag
  edits:
    - {path: scripts/initials.py, old: '"--dots"', new: '"--dot"'}
behaviour:
  python scripts/initials.py "mary ann lee" --dots: "M.A.L."
  python scripts/initials.py "mary lee": "ML"
documentation: ["A.K."]
