"""What the readers of every language hand to the index."""

from dataclasses import dataclass, field
from typing import Literal

# A header opens a class. It is no node, so it can never be edited.
Kind = Literal["function", "constant", "imports", "statements", "header"]


@dataclass(frozen=True)
class ScriptPiece:
    """One statement of a file or of a class, as a range of bytes. Pieces never overlap."""

    kind: Kind
    start: int
    end: int
    name: str = ""  # of a function, constant or class
    owner: str = ""  # the class that holds it
    # Each name that it binds, with its signature, which is empty for a plain value.
    declares: tuple[tuple[str, str], ...] = ()
    uses: tuple[str, ...] = ()  # dotted names, as written


@dataclass(frozen=True)
class ParsedScript:
    pieces: tuple[ScriptPiece, ...]
    # A local name to a module's path, less any suffix, and the name in it ("" for the module).
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)
    includes: tuple[str, ...] = ()  # modules whose names are all in scope
    encoding: str = "utf-8"


def qualified(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name
