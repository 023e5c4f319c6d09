"""Structural validation: turn a candidate down before it costs a rollout."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pathspec import GitIgnoreSpec

from gskill.core.errors import InputError
from gskill.core.proposal import Reason, Rejection
from gskill.core.skill import SKILL_MD, Skill, is_eval_path
from gskill.core.text import one_line, text_or_nothing
from gskill.core.tree import Changes
from gskill.skills.findings import Finding, find_faults
from gskill.skills.frontmatter import skill_name, split_document
from gskill.skills.instructions import Instructions, imports_in
from gskill.skills.parts import KEEP_MARK, kept_passages
from gskill.skills.paths import name_fault
from gskill.skills.powers import new_powers
from gskill.skills.references import is_markdown, mentioned_in

_HEADROOM = 0.2  # of a cap: room to grow for a starting skill that is already past it
_DATA_SUFFIXES = ("txt", "json", "yaml", "csv")
_HIDE_THE_FIELDS = {Reason.MISSING_SKILL_MD, Reason.NO_FRONTMATTER, Reason.FRONTMATTER_MALFORMED}


@dataclass(frozen=True)
class EditPolicy:
    """What an edit may touch, as .gitignore patterns, and how large the skill may grow."""

    editable: Sequence[str] = ("*.md", *(f"references/**/*.{s}" for s in _DATA_SUFFIXES))
    frozen: Sequence[str] = ()  # wins over `editable`
    max_skill_md_bytes: int = 20_000
    max_file_bytes: int = 100_000
    max_tree_bytes: int = 500_000
    max_files: int = 50

    def allows(self, path: str) -> bool:
        editable, frozen = _patterns(tuple(self.editable)), _patterns(tuple(self.frozen))
        return editable.match_file(path) and not frozen.match_file(path)

    def why_not(self, path: str) -> str:
        """Name the setting that forbids an edit to the file, in the rest of a sentence on it."""
        if _patterns(tuple(self.frozen)).match_file(path):
            return "is listed under `skill.frozen` in the config"
        return "is not listed under `skill.editable` in the config"


class Validator:
    """Rejects only the faults that an edit brings in. Safe to use from many threads."""

    def __init__(
        self,
        start: Skill,
        policy: EditPolicy = EditPolicy(),
        extra: Sequence[Callable[[Skill, Skill], None]] = (),
        reviewed: bool = False,  # the skill's owner reads the change before it is applied
    ) -> None:
        self._start = start
        self._policy = policy
        self._extra = tuple(extra)
        self._reviewed = reviewed
        policy.allows(start.main_path)  # refuses a bad pattern before anything is spent

    def check(self, parent: Skill, candidate: Skill) -> None:
        """Raise a Rejection whose detail tells a proposer how to mend the edit."""
        changes = parent.changes_to(candidate)
        if not changes:
            raise Rejection(Reason.NO_CHANGE, "The edits leave the skill as it was. Change it.")
        self._check_size(candidate, changes)
        _check_structure(self._start, parent, candidate)
        self._check_editable(changes)
        _check_kept(parent, changes)
        _check_deletions(candidate, changes)
        _check_powers(parent, candidate, self._reviewed)
        for check in self._extra:
            check(parent, candidate)

    def may_edit(self, path: str) -> bool:
        if isinstance(self._start, Instructions):
            return not _patterns(tuple(self._policy.frozen)).match_file(path)
        return self._policy.allows(SKILL_MD if path == self._start.main_path else path)

    def _check_editable(self, changes: Changes) -> None:
        for path in changes:
            if not self.may_edit(path):
                allowed = ", ".join(self._policy.editable) or "nothing"
                frozen = ", ".join(self._policy.frozen)
                raise Rejection(
                    Reason.NOT_EDITABLE,
                    f"{path} may not be changed: it {self._policy.why_not(path)}. "
                    f"Edit only {allowed}" + (f", but not {frozen}." if frozen else "."),
                )

    def _check_size(self, candidate: Skill, changes: Changes) -> None:
        policy, start = self._policy, self._start
        for path, file in changes.items():
            first = _size(start, start.files.keys() & {path})
            if file and path == candidate.main_path:
                # Nearly every edit adds to this file, so it has headroom even just below its cap.
                cap = policy.max_skill_md_bytes
                _within(path, len(file.data), "bytes", max(cap, first + int(cap * _HEADROOM)))
            elif file:
                _within(path, len(file.data), "bytes", _cap(policy.max_file_bytes, first))
        cap = _cap(policy.max_tree_bytes, _size(start, start.files))
        _within("The skill", _size(candidate, candidate.files), "bytes", cap)
        _within(
            "The skill", len(candidate.files), "files", _cap(policy.max_files, len(start.files))
        )


def check_descendant(start: Skill, skill: Skill) -> None:
    """The checks that hold under every policy, over all the edits from `start` to `skill`."""
    _check_structure(start, start, skill)
    _check_powers(start, skill)


def _check_instructions(parent: Skill, candidate: Skill) -> None:
    for path, new in parent.changes_to(candidate).items():
        if new is None or path not in parent.files:
            detail = f"No file may be added or deleted. Edit only {', '.join(parent.files)}."
            raise Rejection(Reason.NOT_EDITABLE, detail)
        if isinstance(parent, Instructions) and path in parent.most_bytes:
            _within(path, len(new.data), "bytes", parent.most_bytes[path])
        before, after = (side.text(path) for side in (parent, candidate))
        old, now = (text.removesuffix(split_document(text).body) for text in (before, after))
        if old.strip() != now.strip():
            detail = f"The frontmatter of {path} says when it applies. Leave it, and add none."
            raise Rejection(Reason.NEW_POWERS, detail)
        known = {found.written for found in imports_in(path, before)}
        for name in {found.written for found in imports_in(path, after)} - known:
            detail = f"@{one_line(name, 80)} would import a file. Put it between backticks."
            raise Rejection(Reason.NEW_POWERS, detail)


def _check_structure(start: Skill, parent: Skill, candidate: Skill) -> None:
    if isinstance(start, Instructions):
        _check_instructions(parent, candidate)
        return
    # A skill may come with a tests.md of advice, but a new one could overwrite its cases on export.
    for path in filter(is_eval_path, sorted(candidate.files.keys() - parent.files.keys())):
        raise Rejection(Reason.UNSAFE_PATH, f"{one_line(path)!r} {name_fault(path)}")
    for path in sorted(candidate.files.keys() & start.set_aside.files.keys()):
        raise Rejection(Reason.UNSAFE_PATH, f"{one_line(path)!r} is taken. Use another name.")
    if finding := _first_new_fault(parent, candidate):
        raise Rejection(finding.rule, finding.message)
    expected = skill_name(start) or start.folder_name or skill_name(parent)
    if expected and skill_name(candidate) not in (expected, skill_name(parent)):
        raise Rejection(Reason.NAME_MISMATCH, f"The name must stay. Write `name: {expected}`.")


def _check_kept(parent: Skill, changes: Changes) -> None:
    for path in filter(is_markdown, changes):
        files = (parent.files.get(path), changes[path])
        old, new = (text_or_nothing(file.data) + "\n" if file else "" for file in files)
        for passage in kept_passages(old):
            if f"\n{passage}" not in f"\n{new}":
                detail = f"{one_line(passage, 80)!r} in {path} is marked keep. Leave it as it is."
                raise Rejection(Reason.NOT_EDITABLE, detail)
        if len(KEEP_MARK.findall(new)) > len(KEEP_MARK.findall(old)):
            raise Rejection(Reason.NOT_EDITABLE, "Only the skill's owner may mark a line keep.")


def _check_deletions(candidate: Skill, changes: Changes) -> None:
    for path, file in changes.items():
        if file is None and (page := mentioned_in(candidate, path)):
            detail = f"{page} still refers to {path}. Keep the file, or drop the reference too."
            raise Rejection(Reason.BROKEN_REFERENCE, detail)


def _check_powers(parent: Skill, candidate: Skill, reviewed: bool = False) -> None:
    for power in (
        () if isinstance(parent, Instructions) else new_powers(parent, candidate, reviewed)
    ):
        raise Rejection(Reason.NEW_POWERS, power)


def _first_new_fault(parent: Skill, candidate: Skill) -> Finding | None:
    """A fault of `candidate` that `parent` lacks, or has to a lesser degree."""
    faults = list(find_faults(candidate))
    if not faults:
        return None
    known = {finding.identity: finding.excess for finding in find_faults(parent)}
    if skill_name(parent) is None and any(rule in _HIDE_THE_FIELDS for rule, _ in known):
        known[Reason.NAME_MISSING, ""] = 0
    return next((fault for fault in faults if fault.excess > known.get(fault.identity, -1)), None)


def _cap(cap: int, first: int) -> int:
    return cap if first <= cap else first + int(cap * _HEADROOM)


def _size(skill: Skill, paths: Iterable[str]) -> int:
    return sum(len(skill.files[path].data) for path in paths)


def _within(what: str, size: int, unit: str, cap: int) -> None:
    if size > cap:
        raise Rejection(
            Reason.TOO_LARGE,
            f"{what} would have {size:,} {unit}, and the limit is {cap:,}. "
            "Shorten, merge or drop what earns least.",
        )


@lru_cache(maxsize=32)
def _patterns(globs: tuple[str, ...]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(globs)
    except ValueError as error:
        raise InputError(f"{error}. Write editable and frozen paths as in .gitignore.") from None
