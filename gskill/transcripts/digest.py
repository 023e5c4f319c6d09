"""Make the short text that is all that a model is told of the transcripts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gskill.report.words import count
from gskill.repository.settings import RepositorySettings
from gskill.transcripts.approval import Approver, approve_none
from gskill.transcripts.hints import Hint, HintKind, hints_in
from gskill.transcripts.holdings import holdings_of
from gskill.transcripts.read import read_sessions

MAX_CHARACTERS = 8_000

_ROOM_FOR_OMISSIONS = 250


@dataclass(frozen=True)
class TranscriptDigest:
    """What transcripts suggest. Only `text` may be sent or stored: the rest is for the user."""

    text: str
    sessions: int
    matched_by: str
    notes: tuple[str, ...]
    awaiting_approval: tuple[str, ...]  # the user's corrections that are not in `text`


def digest_transcripts(
    folder: Path,
    repository: Path,
    settings: RepositorySettings | None = None,
    approve: Approver = approve_none,
) -> TranscriptDigest:
    """Return what recurs in the repository's sessions below `folder`. No model is asked."""
    sessions = read_sessions(folder, repository)
    holdings = holdings_of(repository, settings or RepositorySettings())
    found = hints_in(sessions.recordings, holdings)
    sentences = [hint.subject for hint in found if hint.kind is HintKind.CORRECTION]
    approval = approve(sentences)
    sendable = []
    awaiting = []
    for hint in found:
        if hint.kind is not HintKind.CORRECTION:
            sendable.append(hint)
        elif wording := approval.wording.get(hint.subject):
            sendable.append(replace(hint, subject=f'The user said "{wording}"'))
        else:
            awaiting.append(hint.subject)
    notes = [*sessions.notes, *approval.notes]
    if awaiting:
        notes.append(
            f"Not sent without your approval: {count(len(awaiting), 'correction')} that you typed. "
            "Read `awaiting_approval` in --dry-run --json, and list those to send in a file for "
            "--approved. At a terminal, and without --yes, gskill asks instead."
        )
    text = _text(sendable, sessions.count)
    return TranscriptDigest(
        text, sessions.count, sessions.matched_by, tuple(notes), tuple(awaiting)
    )


def _text(hints: Sequence[Hint], sessions: int) -> str:
    source = f"{count(sessions, 'recorded session')} in this repository"
    if not hints:
        return f"Nothing recurs in {source}."
    heading = (
        f"From {source}, the best evidence first. These only suggest, and may be outdated. "
        "An ellipsis stands for words that are kept private."
    )
    lines = []
    room = MAX_CHARACTERS - _ROOM_FOR_OMISSIONS - len(heading)
    for hint in hints:
        room -= len(hint.line) + 1
        if room < 0:
            break
        lines.append(hint.line)
    if left := Counter(hint.kind.plural for hint in hints[len(lines) :]):
        counts = "; ".join(f"{kind}: {number:,}" for kind, number in left.items())
        lines.append(f"Left out for lack of room, with less evidence: {counts}.")
    return "\n".join([heading, *lines])
