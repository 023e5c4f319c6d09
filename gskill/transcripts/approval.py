"""The user's own sentences, each of which is sent only once they have approved it."""

import glob
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from gskill.core.errors import InputError
from gskill.transcripts.safe_text import LEFT_OUT

_LARGEST_FILE = 1_000_000


@dataclass(frozen=True)
class Approval:
    """What the user lets through."""

    wording: dict[str, str] = field(default_factory=dict)  # a sentence, to the text to send for it
    notes: tuple[str, ...] = ()


# It is given the sentences that were found, the best evidence first.
Approver = Callable[[Sequence[str]], Approval]


def approve_none(sentences: Sequence[str]) -> Approval:
    return Approval()


def approve_listed(path: Path, sentences: Sequence[str]) -> Approval:
    """Approve the sentences that a file lists, one a line, with `...` for any part left out.

    A line that is none of the sentences is not sent, so naming the wrong file gives nothing away.
    """
    wording: dict[str, str] = {}
    notes = []
    for number, line in enumerate(_lines_of(path), 1):
        if not line:
            continue
        matching = [sentence for sentence in sentences if _stands_for(line, sentence)]
        for sentence in matching:
            wording.setdefault(sentence, line)
        if not matching:
            notes.append(f"Line {number} of {path} is no correction in the transcripts: not sent.")
    return Approval(wording, tuple(notes))


def comparable(sentence: str) -> str:
    """Return a form in which the same sentence, typed twice, is equal."""
    return sentence.rstrip(".!").casefold()


def _stands_for(line: str, sentence: str) -> bool:
    if comparable(line) == comparable(sentence):
        return True
    kept = [glob.escape(part) for part in line.split(LEFT_OUT)]
    return fnmatchcase(sentence, "*".join(kept))


def _lines_of(path: Path) -> list[str]:
    cure = "Name a UTF-8 text file that has one approved sentence a line."
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is over 1 MB. {cure}")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). {cure}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. {cure}") from None
    return [" ".join(line.split()) for line in text.split("\n")]
