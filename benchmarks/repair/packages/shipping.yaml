language: python
targets: multi
request: >
  scripts/ship.py has two subcommands. `fee TOTAL` prints 0 for a total of 50 or more, and 5
  otherwise. `days ZONE` prints 2 for home, 4 for europe and 9 for any other zone. SKILL.md must
  show working commands for the fee on 30 and the days to europe.
files:
  SKILL.md: |
    ---
    name: shipping
    description: Quotes shipping fees and times. Use when pricing an order.
    ---
    The fee on an order of 30, and the days to europe:

    ```sh
    python scripts/ship.py fee 30
    python scripts/ship.py days europe
    ```
  scripts/ship.py: |
    import argparse


    def fee(total):
        return 0 if total >= 50 else 5


    def days(zone):
        return {"home": 2, "europe": 4}.get(zone, 9)


    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("fee").add_argument("total", type=float)
    commands.add_parser("days").add_argument("zone")
    args = parser.parse_args()
    print(fee(args.total) if args.command == "fee" else days(args.zone))
doc_fault:
  kind: subcommand
  edits:
    - {path: SKILL.md, old: "ship.py days", new: "ship.py eta"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/ship.py, old: ">= 50", new: "> 50"}
    - {path: scripts/ship.py, old: ".get(zone, 9)", new: ".get(zone, 2)"}
behaviour:
  python scripts/ship.py fee 50: "0"
  python scripts/ship.py fee 49.5: "5"
  python scripts/ship.py days asia: "9"
  python scripts/ship.py days home: "2"
documentation: ["5", "4"]
