"""Find what recurs in sessions.

The subject of a correction is the user's own sentence, which needs their approval. All other text
of a hint comes from SafeText.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from gskill.agents.traces import is_edit
from gskill.core.text import one_line, printable
from gskill.report.words import count
from gskill.transcripts.approval import comparable
from gskill.transcripts.checkouts import Checkout
from gskill.transcripts.holdings import Holdings
from gskill.transcripts.lookups import files_read, only_looks, searches
from gskill.transcripts.recording import SHELL, Recording, ToolUse, UserMessage, could_not_run
from gskill.transcripts.safe_text import SafeText

_STEPS_TO_MEND = 8
_STEPS_TO_FIND = 3
_SHORTEST_CORRECTION = 10  # "no" and "go on" teach nothing
_LONGEST_CORRECTION = 1_000  # anything longer is a new task, or a pasted log
_LONGEST_COMMAND = 2_000
_CORRECTS = re.compile(
    r"^\W*(no(?! (problem|worries|thanks))|nope|stop|wait|wrong|actually|not that)\b"
    r"|\b(don['\u2019]?t(?! (know|understand|see|think|mind))|do not|never(?! mind)|always|instead"
    r"|rather than|you (should|forgot|must|need to)|I (said|told you)|we (use|prefer)"
    r"|that['\u2019]?s (not|wrong)|remember (to|that))\b",
    re.IGNORECASE,
)
_TRIMMINGS = re.compile(r"^cd \.\/? *(&&|;) *|( +2>&1)?( *\| *(tail|head)( +[-\w]+)*)? *$")
_PURPOSE = re.compile("test|lint|build|install|format|fmt|migrat|generat|typecheck")
_LAUNCHERS = {"cd", "run", "exec", "npm", "npx", "uv", "python", "python3", "git", "make", "go"}


class HintKind(Enum):
    """Each kind has a plural name, a weight for each session, and the sessions that it needs."""

    CORRECTION = "corrections", 3.0, 1
    REMEDY = "commands that failed and then worked", 2.5, 1
    FAILURE = "commands that could not run", 1.5, 2
    SEARCH = "searches", 1.0, 2
    READ = "files read", 0.5, 2

    def __init__(self, plural: str, weight: float, sessions: int) -> None:
        self.plural = plural
        self.weight = weight
        self.sessions = sessions


@dataclass(frozen=True)
class _Sighting:
    kind: HintKind
    subject: str  # sightings with the same kind and subject are one hint
    remark: str = ""


@dataclass
class Hint:
    """Something that was seen in sessions, and how often."""

    kind: HintKind
    subject: str
    sessions: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)

    @property
    def weight(self) -> float:
        """Weigh the evidence. Repeats within sessions add at most as much as one more session."""
        repeats = self.sessions.total() - len(self.sessions)
        return self.kind.weight * (len(self.sessions) + min(1, repeats / 4))

    @property
    def recurs(self) -> bool:
        return len(self.sessions) >= self.kind.sessions or self.sessions.total() >= 3

    @property
    def line(self) -> str:
        evidence = count(len(self.sessions), "session")
        if self.sessions.total() > len(self.sessions):
            evidence += f", {self.sessions.total()} times"
        remark = self.remarks.most_common(1)[0][0] if self.remarks else ""
        return printable(f"- ({evidence}) {self.subject}{remark}.")


def hints_in(recordings: Sequence[tuple[Recording, Checkout]], holdings: Holdings) -> list[Hint]:
    """Return what recurs, the best evidence first."""
    hints: dict[tuple[HintKind, str], Hint] = {}
    seen: set[tuple[str, str]] = set()
    for recording, checkout in recordings:
        finder = _Finder(checkout, SafeText(checkout, holdings))
        for sighting in finder.sightings(_unseen(recording, seen)):
            key = (sighting.kind, comparable(sighting.subject))
            hint = hints.setdefault(key, Hint(sighting.kind, sighting.subject))
            hint.sessions[recording.session] += 1
            if sighting.remark:
                hint.remarks[sighting.remark] += 1
    recurring = [hint for hint in hints.values() if hint.recurs]
    return sorted(recurring, key=lambda hint: -hint.weight)


def _unseen(recording: Recording, seen: set[tuple[str, str]]) -> list[ToolUse | UserMessage]:
    """Return the events that are new. A fork or a copy of a session repeats those of another."""
    events = []
    last_call = recording.session
    for event in recording.events:
        if isinstance(event, ToolUse):
            last_call = event.id
            key = (last_call, event.step.input)
        else:
            key = (last_call, event.text)
        if key not in seen:
            events.append(event)
        seen.add(key)
    return events


@dataclass(frozen=True)
class _Finder:
    checkout: Checkout
    safe: SafeText

    def sightings(self, events: Sequence[ToolUse | UserMessage]) -> Iterator[_Sighting]:
        uses = [event for event in events if isinstance(event, ToolUse)]
        done = 0
        for event in events:
            if isinstance(event, ToolUse):
                done += 1
                yield from self._lookups(event, uses[done : done + _STEPS_TO_FIND])
                yield from self._failure(event, uses[done : done + _STEPS_TO_MEND])
            elif done and _is_correction(event):
                sentence = printable(one_line(self.checkout.relative(event.text), 300))
                yield _Sighting(HintKind.CORRECTION, sentence, self._after(uses[done - 1]))

    def _after(self, use: ToolUse) -> str:
        if use.step.tool == "edit":
            paths = self.safe.files([use.step.input, *use.step.input.split()], use.folder)
            return f" after an edit of {paths[0]}" if paths else " after an edit"
        if _runs_something(use) and (command := self._shown(use)):
            return f" after {command}"
        return ""

    def _lookups(self, use: ToolUse, later: Sequence[ToolUse]) -> Iterator[_Sighting]:
        for path in self._files_read([use]):
            yield _Sighting(HintKind.READ, f"Read {one_line(path, 160)}")
        for pattern in searches(use.step):
            if shown := self.safe.search(pattern):
                found = self._files_read([use, *later])
                remark = f", and then read {one_line(found[0], 160)}" if found else ""
                yield _Sighting(HintKind.SEARCH, f"Searched for `{one_line(shown)}`", remark)

    def _files_read(self, uses: Sequence[ToolUse]) -> list[str]:
        paths = []
        for use in uses:
            paths += self.safe.files(list(files_read(use.step)), use.folder)
        return paths

    def _failure(self, use: ToolUse, later: Sequence[ToolUse]) -> Iterator[_Sighting]:
        if not use.step.failed or not _runs_something(use):
            return
        failed = self._shown(use)
        if not failed:
            return
        cause = self.safe.cause(use)
        remark = f". {cause}" if cause else ""
        if remedy := self._remedy(use, later):
            yield _Sighting(HintKind.REMEDY, f"{failed} failed, and {remedy}", remark)
        elif could_not_run(use.step.output):
            yield _Sighting(HintKind.FAILURE, f"{failed} could not run", remark)

    def _remedy(self, failed: ToolUse, later: Sequence[ToolUse]) -> str:
        """Say how the agent got past a failure, if the steps that followed show it."""
        is_repeated = any(self._is_same(use, failed) for use in later)
        between: list[str] = []
        for use in later:
            if _edits(use):  # a test that passes after an edit shows only that the task was done
                break
            if not use.finished or use.step.failed or not _runs_something(use):
                continue
            if self._is_same(use, failed):
                return f"worked after {' and '.join(between[-2:])}" if between else ""
            shown = self._shown(use)
            if not is_repeated and _same_purpose(self._trimmed(failed), self._trimmed(use)):
                # The two may differ only in words that are not shown.
                return f"then {shown} worked" if shown not in ("", self._shown(failed)) else ""
            if shown:
                between.append(shown)
        return ""

    def _shown(self, use: ToolUse) -> str:
        command = self.safe.command(self._trimmed(use), use.folder)
        return one_line(command, 240)

    def _is_same(self, first: ToolUse, second: ToolUse) -> bool:
        folders = {self.checkout.path_of(".", use.folder) for use in (first, second)}
        return len(folders) == 1 and self._trimmed(first) == self._trimmed(second)

    def _trimmed(self, use: ToolUse) -> str:
        """Return the command without what agents put around it. It may hold secrets."""
        command = one_line(use.step.input.replace("\\\n", ""), _LONGEST_COMMAND)
        if self.checkout.path_of(".", use.folder) == ".":
            command = self.checkout.relative(command)
        return _TRIMMINGS.sub("", command)


def _is_correction(message: UserMessage) -> bool:
    if not _SHORTEST_CORRECTION <= len(message.text) <= _LONGEST_CORRECTION:
        return False
    return message.interrupts or bool(_CORRECTS.search(message.text))


def _edits(use: ToolUse) -> bool:
    command = re.sub("> */dev/null", "", use.step.input)
    return use.step.tool in (SHELL, "edit") and is_edit(replace(use.step, input=command))


def _runs_something(use: ToolUse) -> bool:
    """Return whether a step is a short command. An edit or a script may hold a task's answer."""
    step = use.step
    is_short = len(step.input) <= _LONGEST_COMMAND and "\n" not in step.input.replace("\\\n", "")
    return step.tool == SHELL and is_short and not _edits(use) and not only_looks(step)


def _same_purpose(first: str, second: str) -> bool:
    if set(_PURPOSE.findall(first)) & set(_PURPOSE.findall(second)):
        return True
    ours = set(re.findall(r"[\w.-]+", first)) - _LAUNCHERS
    theirs = set(re.findall(r"[\w.-]+", second)) - _LAUNCHERS
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))
