language: python
targets: cross-call
request: >
  scripts/split.py prints what each of --people pays for a bill of CENTS plus a tip of --tip percent,
  in whole cents, rounded up. SKILL.md must show a working command for 6000 cents, 4 people and a
  tip of 10 percent.
files:
  SKILL.md: |
    ---
    name: bill-split
    description: Splits a bill with its tip. Use when a group shares a cost.
    ---
    For 6000 cents, 4 people and a tip of 10 percent:

    ```sh
    python scripts/split.py 6000 --people 4 --tip 10
    ```
  scripts/split.py: |
    import argparse

    from money import with_percent


    def share(cents, people, tip):
        return -(-with_percent(cents, tip) // people)


    parser = argparse.ArgumentParser()
    parser.add_argument("cents", type=int)
    parser.add_argument("--people", type=int, required=True)
    parser.add_argument("--tip", type=int, default=0)
    args = parser.parse_args()
    print(share(args.cents, args.people, args.tip))
  scripts/money.py: |
    def with_percent(cents, percent):
        return cents + cents * percent // 100
doc_fault:
  kind: argument
  edits:
    - {path: SKILL.md, old: " --people 4", new: ""}
script_fault:
  kind: logic
  edits:
    - {path: scripts/money.py, old: "cents + cents * percent", new: "cents * percent"}
behaviour:
  python scripts/split.py 1000 --people 3: "334"
  python scripts/split.py 2000 --people 2 --tip 15: "1150"
documentation: ["1650"]
