"""What OpenClaw loads: a few files at the root, each up to a size."""

from dataclasses import replace

from gskill.core.tree import Tree
from gskill.skills.readers.reading import Reading, Unsent, present, whole_page

TITLE = "OpenClaw"
_NAMES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")
_MOST_CHARACTERS = 20_000
# Of a longer AGENTS.md it sends this much of each end, and a choice of lines between them.
_HEAD = 9_000
_TAIL = 3_000


def read(tree: Tree) -> Reading:
    reading = Reading()
    for path in present(tree, "", _NAMES):
        page = whole_page(tree, path)
        spare = _MOST_CHARACTERS - len(page.text.rstrip())
        page = replace(page, most_bytes=len(page.text.rstrip().encode()) + spare)
        if spare < 0:
            why = (
                f"{TITLE} sends only excerpts of a file with over {_MOST_CHARACTERS:,} "
                f"characters, and {path} has {len(page.text):,}."
            )
            reading.unsent.append(Unsent(page.real, "too-long", why, "Shorten it.", (page.real, 1)))
            page = replace(page, text=f"{page.text[:_HEAD]}\n[...]\n{page.text[-_TAIL:]}")
        reading.pages.append(page)
    return reading
