language: python
targets: cross-call
request: >
  scripts/volume.py prints LEVEL held between 0 and --max, which is 100 unless given. SKILL.md must
  show a working command that holds 130 to a maximum of 80.
files:
  SKILL.md: |
    ---
    name: volume-clamp
    description: Keeps a volume level in range. Use when setting a volume.
    ---
    To hold 130 to a maximum of 80:

    ```sh
    python scripts/volume.py 130 --max 80
    ```
  scripts/volume.py: |
    import argparse

    from ranges import clamp


    def safe_level(level, ceiling):
        return clamp(level, 0, ceiling)


    parser = argparse.ArgumentParser()
    parser.add_argument("level", type=int)
    parser.add_argument("--max", type=int, default=100)
    args = parser.parse_args()
    print(safe_level(args.level, args.max))
  scripts/ranges.py: |
    def clamp(value, low, high):
        return max(low, min(value, high))
doc_fault:
  kind: path
  edits:
    - {path: SKILL.md, old: "scripts/volume.py", new: "tools/volume.py"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/volume.py, old: "level, 0, ceiling", new: "level, ceiling, 0"}
behaviour:
  python scripts/volume.py 42: "42"
  python scripts/volume.py -7: "0"
  python scripts/volume.py 130: "100"
  cd scripts && python -c 'import ranges; print(ranges.clamp(5, 1, 9))': "5"
documentation: ["80"]
