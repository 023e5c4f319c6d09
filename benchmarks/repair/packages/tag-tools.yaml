language: mixed
targets: multi
request: >
  Both scripts take tags joined by commas. scripts/unique.py drops repeats and keeps the first-seen
  order. scripts/top.js prints the first --count tags, or the first one. SKILL.md must show working
  commands that drop the repeats of b,a,b and take the first 2 of x,y,z.
files:
  SKILL.md: |
    ---
    name: tag-tools
    description: Tidies lists of tags. Use when labelling a post.
    ---
    To drop repeats, and to take the first 2:

    ```sh
    python scripts/unique.py b,a,b
    node scripts/top.js x,y,z --count 2
    ```
  scripts/unique.py: |
    import sys


    def unique(tags):
        return list(dict.fromkeys(tags))


    print(",".join(unique(sys.argv[1].split(","))))
  scripts/top.js: |
    function countIn(args) {
      const at = args.indexOf("--count");
      return at < 0 ? 1 : Number(args[at + 1]);
    }

    const args = process.argv.slice(2);
    console.log(args[0].split(",").slice(0, countIn(args)).join(","));
doc_fault:
  kind: value
  edits:
    - {path: SKILL.md, old: "--count 2", new: "--count 3"}
script_fault:
  kind: flag
  edits:
    - {path: scripts/unique.py, old: "list(dict.fromkeys(tags))", new: "sorted(set(tags))"}
    - {path: scripts/top.js, old: '"--count"', new: '"--limit"'}
behaviour:
  python scripts/unique.py z,m,z,a: "z,m,a"
  node scripts/top.js p,q,r,s --count 3: "p,q,r"
  node scripts/top.js p,q: "p"
documentation: ["b,a", "x,y"]
