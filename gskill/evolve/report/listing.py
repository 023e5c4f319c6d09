"""The best skill as it reads, with each new rule's evidence beside it."""

from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise

from gskill.core.text import clip, encoding_of
from gskill.core.tree import File
from gskill.evolve.report.rules import rules_of
from gskill.evolve.report.summary import SearchSummary
from gskill.report.page import Block, Code, Fold, Listing, Patch
from gskill.report.parts import patch_between
from gskill.skills.merge import hunks

_LONGEST_PASSAGE = 100_000


def skill_blocks(summary: SearchSummary) -> Iterator[Block]:
    """Yield the best skill's main page and changed files, and then the change as a patch."""
    start = summary.skill(summary.start_digest)
    best = summary.skill(summary.best_digest)
    evidence = {}
    for rule in rules_of(summary):
        for line in rule.text.split("\n"):
            evidence[rule.path, line.encode()] = rule.evidence
    untouched = []
    for path in sorted(best.files, key=lambda path: (path != best.main_path, path)):
        file = best.files[path]
        old = start.files.get(path)
        if path == best.main_path or file != old:
            yield Listing(path, list(_passages(path, _lines(old), _lines(file), evidence)))
        else:
            untouched.append(f"{path} ({len(file.data):,} bytes)")
    if untouched:
        yield Fold("Files that did not change", [Code("\n".join(untouched))])
    if patch := whole_change(summary):
        yield Fold("The whole change, as a diff", [patch])


def whole_change(summary: SearchSummary) -> Patch | None:
    """Return the patch from the starting skill to the best one, if they differ."""
    if summary.best_digest == summary.start_digest:
        return None
    start = summary.skill(summary.start_digest)
    best = summary.skill(summary.best_digest)
    return patch_between(start, best, "best.patch")


def _lines(file: File | None) -> list[bytes]:
    data = file.data.decode(encoding_of(file.data), "replace").encode() if file else b""
    return [line.rstrip() for line in data.splitlines()]


def _passages(
    path: str, old: list[bytes], new: list[bytes], evidence: Mapping[tuple[str, bytes], str]
) -> Iterator[tuple[str, str]]:
    """Yield each run of lines that share their evidence, with it. Old lines have none.

    Lines are told by their place, since a new one may read the same as an old one.
    """
    filled = [number for number, line in enumerate(new) if line]
    old_text = [line for line in old if line]
    new_text = [line for line in new if line]
    reasons = [""] * len(new)
    shift = 0  # how far the hunks so far have moved the lines after them
    for start, stop, added in hunks(old_text, new_text):
        for number in filled[start + shift : start + shift + len(added)]:
            reasons[number] = evidence.get((path, new[number]), "")
        shift += len(added) - (stop - start)
    # Blank lines between two lines with the same evidence belong to their passage.
    for above, below in pairwise(filled):
        if reasons[above] == reasons[below]:
            reasons[above:below] = [reasons[above]] * (below - above)
    for reason, lines in groupby(zip(reasons, new, strict=True), key=lambda pair: pair[0]):
        text = b"\n".join(line for _, line in lines).decode().strip("\n")
        if text:
            yield clip(text, _LONGEST_PASSAGE), reason
