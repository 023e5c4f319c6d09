language: mixed
targets: cross-call
request: >
  scripts/report.sh CITY CELSIUS prints the city and its temperature in whole degrees Fahrenheit, such
  as "Oslo: 50F". It uses scripts/convert.py, which converts DEGREES to the scale --to. SKILL.md must
  show a working report for Lima at 20.
files:
  SKILL.md: |
    ---
    name: weather-line
    description: Reports a temperature in Fahrenheit. Use when writing for US readers.
    ---
    For Lima at 20 degrees Celsius:

    ```sh
    bash scripts/report.sh Lima 20
    ```
  scripts/report.sh: |
    report() {
      echo "$1: $(python "$(dirname "$0")/convert.py" "$2" --to f)F"
    }

    report "$1" "$2"
  scripts/convert.py: |
    import argparse


    def convert(degrees, to):
        return degrees * 9 / 5 + 32 if to == "f" else (degrees - 32) * 5 / 9


    parser = argparse.ArgumentParser()
    parser.add_argument("degrees", type=float)
    parser.add_argument("--to", choices=["c", "f"], required=True)
    args = parser.parse_args()
    print(round(convert(args.degrees, args.to)))
doc_fault:
  kind: path
  edits:
    - {path: SKILL.md, old: "scripts/report.sh", new: "scripts/reports.sh"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/report.sh, old: "--to f", new: "--to c"}
behaviour:
  bash scripts/report.sh Oslo 10: "Oslo: 50F"
  python scripts/convert.py 212 --to c: "100"
  python scripts/convert.py 0 --to f: "32"
documentation: ["Lima: 68F"]
