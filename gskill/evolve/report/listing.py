"""The best skill as it reads, with each new rule's evidence beside it."""

from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise

from gskill.core.text import clip, encoding_of
from gskill.core.tree import File
from gskill.evolve.report.rules import rules_of
from gskill.evolve.report.summary import SearchSummary
from gskill.report.page import Block, Code, Fold, Listing
from gskill.report.parts import diff_between
from gskill.skills.merge import hunks

_LONGEST_PASSAGE = 100_000


def skill_blocks(summary: SearchSummary) -> Iterator[Block]:
    start, best = summary.skill(summary.start_digest), summary.skill(summary.best_digest)
    evidence = {
        (rule.path, line.encode()): rule.evidence
        for rule in rules_of(summary)
        for line in rule.text.split("\n")
    }
    untouched = []
    for path in sorted(best.files, key=lambda path: (path != best.main_path, path)):
        file, old = best.files[path], start.files.get(path)
        if path == best.main_path or file != old:
            yield Listing(path, list(_passages(path, _lines(old), _lines(file), evidence)))
        else:
            untouched.append(f"{path} ({len(file.data):,} bytes)")
    if untouched:
        yield Fold("Files that did not change", [Code("\n".join(untouched))])
    if best != start:
        yield Fold("The whole change, as a diff", [diff_between(start, best)])


def _lines(file: File | None) -> list[bytes]:
    data = file.data.decode(encoding_of(file.data), "replace").encode() if file else b""
    return [line.rstrip() for line in data.splitlines()]


def _passages(
    path: str, old: list[bytes], new: list[bytes], evidence: Mapping[tuple[str, bytes], str]
) -> Iterator[tuple[str, str]]:
    """Lines are told by their place, since a new one may read the same as an old one."""
    filled = [number for number, line in enumerate(new) if line]
    reasons, shift = [""] * len(new), 0
    for start, stop, added in hunks([*filter(None, old)], [*filter(None, new)]):
        for number in filled[start + shift : start + shift + len(added)]:
            reasons[number] = evidence.get((path, new[number]), "")
        shift += len(added) - (stop - start)
    for above, below in pairwise(filled):
        if reasons[above] == reasons[below]:
            reasons[above:below] = [reasons[above]] * (below - above)
    for reason, lines in groupby(zip(reasons, new, strict=True), key=lambda pair: pair[0]):
        if text := b"\n".join(line for _, line in lines).decode().strip("\n"):
            yield clip(text, _LONGEST_PASSAGE), reason
