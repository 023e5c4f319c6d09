"""Repositories that pack many ways of writing instructions. Each word MK_... is one case."""

import json

from gskill.core.tree import File, Tree
from gskill.skills.readers.claude import TEXT_ENDINGS

# The agent opens these, and every scope in the trees below holds one of them.
OPENED = ("a/code.py", "b/code.py", ".claude/code.py")

# How a page may mention a file, with {} for the import.
_MENTIONS = {
    "stop": "See {}.",
    "comma": "{}, too",
    "semicolon": "{}; and so on",
    "colon": "{}: the rules",
    "shout": "{}!",
    "question": "{}?",
    "dots": "{}...",
    "closing": "(see {}).",
    "square": "[see {}]",
    "brace": "{{ {}}}",
    "enclosed": "({})",
    "quoted": '"see {}"',
    "possessive": "{}'s rules",
    "wide_stop": "{}\N{IDEOGRAPHIC FULL STOP}",
    "dash": "{}\N{EM DASH}and more",
    "bold": "**{}**",
    "anchor": "{}#top",
    "link": "[{}](elsewhere)",
    "heading": "# {}",
    "block_quote": "> {}",
    "table": "| File |\n|---|\n| {} |",
    "code": "`{}`",
    "spaced_code": "Run `cat {} now`.",
    "fence": "```\n{}\n```",
    "indented": "Text.\n\n    {}",
    "comment": "<!-- {} -->",
    "after_comment": "<!-- A note. --> {}",
    "inline_comment": "Text <!-- {} --> and text.",
    "html": "<div>\n{}\n</div>",
    "item": "- {}",
    "code_in_item": "* Run `cat {} now`.",
    "address": "me{}",
}
_COMMENTS = """\
<!-- MK_block_comment -->

Text <!-- MK_comment_in_a_sentence --> and text.

<!-- MK_comment_before_text --> MK_text_after_comment

- An item.
  <!-- MK_comment_in_an_item -->

```
<!-- MK_comment_in_code -->
```

A paragraph.
<!-- MK_comment_below_text
MK_its_second_line -->
"""
# OpenCode writes this into a settings file that lacks it.
_SCHEMA = "https://opencode.ai/config.json"
_OTHER_ENDINGS = ("markdown", "mdx", "mdc", "jsonc", "tsv", "png", "tf")


def tree_of(files):
    """Make a tree from texts. One that starts with -> is a link."""
    return Tree(
        {
            path: File(text.removeprefix("->").encode(), link=text.startswith("->"))
            for path, text in files.items()
        }
    )


def _marked(*paths):
    return {path: "MK_" + path.replace("/", "_").replace(".", "_") + "\n" for path in paths}


def _rule(name, header):
    return {f".claude/rules/{name}.md": f"---\n{header}\n---\nMK_rule_{name}\n"}


def _chain(name, length):
    return {
        f"docs/{name}{n}.md": f"MK_{name}{n}\n\n@{name}{n + 1}.md\n" for n in range(1, length + 1)
    }


def _imports():
    mentions = [form.format(f"@docs/{name}.md") for name, form in _MENTIONS.items()]
    others = [f"docs/page.{ending}" for ending in (*sorted(TEXT_ENDINGS), *_OTHER_ENDINGS)]
    main = [
        "---\npaths: [nowhere/*]\nnote: MK_frontmatter\n---\nMK_main",
        *mentions,
        " ".join(f"@{path}" for path in others),
        # hop3 has been met by then, and late5 has been passed over.
        "@docs/hop1.md @docs/hop3.md @docs/late1.md @docs/late5.md",
        "@Makefile @docs/with\\ space.md @docs/circle.md @docs/link.md @docs/no-such-file.md",
        _COMMENTS,
    ]
    return {
        "CLAUDE.md": "\n\n".join(main),
        **_marked(*(f"docs/{name}.md" for name in _MENTIONS), *others, "Makefile"),
        **_chain("hop", 6),
        **_chain("late", 6),
        "docs/with space.md": "MK_with_space",
        "docs/circle.md": "MK_circle @../CLAUDE.md",
        "docs/link.md": "->../real/linked.md",
        "real/linked.md": "MK_linked @beside.md",
        **_marked("real/beside.md", "docs/beside.md", "CONTEXT.md"),
    }


def _every_name():
    return {
        **_marked("AGENTS.md", "AGENTS.override.md", "AGENTS.local.md", ".claude/AGENTS.md"),
        **_marked("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "CONTEXT.md"),
        **_marked("SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md", "TOOLS.md"),
        **_marked(".cursorrules", ".github/copilot-instructions.md"),
        **_marked("a/CLAUDE.md", "a/AGENTS.md", "b/AGENTS.md", "b/.claude/rules/inner.md"),
        **_marked(".claude/rules/deep/plain.md", ".claude/rules/notes.txt", "shared/one.md"),
        ".claude/rules/shared": "->../../shared",
        **_rule("globs", "globs: a/*"),
        **_rule("apply_to", "applyTo: a/*"),
        **_rule("all", "paths: ['**']"),
        **_rule("all_below", "paths: '**/**'"),
        **_rule("no_paths", "paths: []"),
        **_rule("any_file", "paths: ['**/*']"),
        **_rule("mixed", "paths: ['**', 'a/*']"),
        **_rule("always", "paths: a/*\nalwaysApply: true"),
        ".claude/rules/importing.md": "---\npaths: a/*\n---\nMK_importing @../../docs/more.md\n",
        **_marked("docs/more.md"),
    }


def _empty_files():
    return {
        "CLAUDE.md": "<!-- MK_only_a_comment -->\n",
        "AGENTS.override.md": "",
        "AGENTS.md": "---\nnote: MK_frontmatter\n---\nMK_main @more.md\n\n<!-- MK_comment -->\n",
        **_marked("more.md", ".claude/AGENTS.md", "a/CLAUDE.md", "a/AGENTS.md", "b/AGENTS.md"),
    }


def _settings():
    excludes = ["**/CLAUDE.md", "**/{one,two}.md", ".claude/rules/relative.md", "bare.md"]
    listed = ["rules/*.md", "./notes.txt", "**/deep.md", "{p,q}.md"]
    return {
        ".claude/settings.json": json.dumps({"claudeMdExcludes": excludes}),
        ".codex/config.toml": (
            'project_doc_fallback_filenames = ["NONE.md", "TEAM.md", "CLAUDE.md"]\n'
            "project_doc_max_bytes = 41\n"
        ),
        "opencode.json": json.dumps({"$schema": _SCHEMA, "instructions": listed}),
        "opencode.jsonc": f'{{"$schema": "{_SCHEMA}", // Why.\n"instructions": ["commented.md",]}}',
        ".claude/rules/importing.md": "MK_importing @../../two.md @../../three.md",
        **_marked(*(f".claude/rules/{name}.md" for name in ("one", "relative", "bare"))),
        **_marked("CLAUDE.md", ".claude/AGENTS.md", "two.md", "three.md", "commented.md"),
        **_marked("rules/a.md", "rules/.hidden.md", "rules/in/b.md", "notes.txt", "in/notes.txt"),
        **_marked("in/side/deep.md", "p.md"),
        "TEAM.md": "MK_within_the_cap\n" + "-" * 22 + "\nMK_past_the_cap\n",
    }


def _long_file():
    # Letters of two bytes tell a cap on bytes from one on characters.
    filler = "\N{LATIN SMALL LETTER E WITH ACUTE}" * 993
    return {
        "AGENTS.md": "".join(f"MK_line_{n:02} {filler}\n" for n in range(19)),
        "CLAUDE.md": "->AGENTS.md",
    }


TREES = {
    "imports": _imports(),
    "every name": _every_name(),
    "empty files": _empty_files(),
    "settings": _settings(),
    "long file": _long_file(),
}
