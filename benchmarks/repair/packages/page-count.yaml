language: python
targets: single
request: >
  scripts/pages.py prints how many pages ITEMS fill, with --size items on a page. A partial last
  page counts as a page. SKILL.md must show a working command for 45 items at 20 a page.
files:
  SKILL.md: |
    ---
    name: page-count
    description: Counts the pages of a list. Use when planning pagination.
    ---
    For 45 items at 20 a page:

    ```sh
    python scripts/pages.py 45 --size 20
    ```
  scripts/pages.py: |
    import argparse


    def page_count(items, size):
        return (items + size - 1) // size


    parser = argparse.ArgumentParser()
    parser.add_argument("items", type=int)
    parser.add_argument("--size", type=int, default=10)
    args = parser.parse_args()
    print(page_count(args.items, args.size))
doc_fault:
  kind: flag
  edits:
    - {path: SKILL.md, old: "--size", new: "--per-page"}
script_fault:
  kind: logic
  edits:
    - {path: scripts/pages.py, old: "(items + size - 1) // size", new: "items // size"}
behaviour:
  python scripts/pages.py 41: "5"
  python scripts/pages.py 40 --size 20: "2"
  python scripts/pages.py 0: "0"
documentation: ["3"]
