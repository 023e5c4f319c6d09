"""The text of a file that an attempt was given or wrote, be it plain, an office file or a PDF."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from gskill.checks import formats
from gskill.core.text import is_legacy, is_text
from gskill.core.tree import File

# Why a file's text is not known. Each is worded to follow the file's name.
NO_TEXT = "with no text that can be read"
NOT_UNICODE = "in an encoding that can only be guessed"
PAST_THE_LIMITS = "too large to be read"

# The reader's own limit is on CPU time. This one is far longer, so a busy machine changes no grade.
_WAITING_SECONDS = 300


@dataclass(frozen=True)
class FileText:
    """A file's text, or else the reason why it is not known."""

    text: str | None = None
    problem: str = ""

    @property
    def lacks_results(self) -> bool:
        """Whether it is a workbook with formulas that no program has calculated."""
        return formats.UNCALCULATED in (self.text or "")


def text_of(path: str, file: File) -> str | None:
    """Return the file's text, or None if that is not known."""
    return read_text(path, file).text


def read_text(path: str, file: File) -> FileText:
    """Read a file as its user would see it."""
    if file.link:
        return FileText(f"(a link to {file.text})")
    if is_document(path, file):
        return _read_document(_suffix(path), file.data)
    if not is_text(file.data):
        return FileText(problem=NO_TEXT)
    if is_legacy(file.data):
        return FileText(problem=NOT_UNICODE)
    return FileText(file.text)


def is_document(path: str, file: File) -> bool:
    """Tell whether it is an office file or a PDF, by its name and by its first bytes."""
    return _suffix(path) in formats.READERS and file.data.startswith((b"PK", b"%PDF"))


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


@lru_cache(maxsize=32)
def _read_document(suffix: str, data: bytes) -> FileText:
    """Read it in a process of its own, since a few kilobytes can keep a library busy for hours."""
    # -P keeps the user's folder, which may hold a docx.py, off the reader's path.
    command = [sys.executable, "-P", "-m", formats.__name__, suffix]
    variables = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        # openpyxl imports numpy, which would set memory aside for a thread on each core.
        "OPENBLAS_NUM_THREADS": "1",
    }
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, env=variables, timeout=_WAITING_SECONDS
        )
    except subprocess.TimeoutExpired:
        return FileText(problem=PAST_THE_LIMITS)
    if done.returncode == 0:
        return FileText(done.stdout.decode())
    if done.returncode == formats.EXIT_NO_TEXT:
        return FileText(problem=NO_TEXT)
    return FileText(problem=PAST_THE_LIMITS)
