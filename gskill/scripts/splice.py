"""Replace nodes, all or none, so that every other byte stays, and no signature changes unasked."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeVar

from gskill.core.diff import with_line_ends_of
from gskill.core.markdown import unfenced
from gskill.core.proposal import Reason, Rejection
from gskill.core.text import one_line, with_lf
from gskill.core.tree import File, Tree
from gskill.scripts.index import Script, ScriptIndex, ScriptNode, index_of, read_script, unnumbered
from gskill.scripts.pieces.types import ScriptPiece
from gskill.syntax.errors import Unparsed

T = TypeVar("T", bound=Tree)

_COMMENT = re.compile(r"\s*(#|//)")


@dataclass(frozen=True)
class SignatureChange:
    path: str
    name: str
    old: str
    new: str  # empty if the name is gone, or is given more or fewer meanings than it had


IsAsked = Callable[[SignatureChange], bool]


def splice(tree: T, replacements: Mapping[ScriptNode, str], is_asked: IsAsked | None = None) -> T:
    """Raises a Rejection whose detail tells a model how to mend its code."""
    index, changes = index_of(tree), dict[str, File]()
    nodes = sorted(replacements, key=lambda node: (node.path, node.start))
    for path, own in groupby(nodes, key=lambda node: node.path):
        old = index.scripts[path]
        fitted = {node: _fitted(old, node, replacements[node]) for node in own}
        data = old.data
        for node, code in reversed(fitted.items()):
            data = data[: node.start] + code + data[node.end :]
        new = parsed(path, data)
        _check_scope(old, new, fitted)
        check_signatures(index, new, is_asked)
        check_names(old, new)
        changes[path] = replace(tree.files[path], data=data)
    return tree.changed(changes)


def parsed(path: str, data: bytes) -> Script:
    try:
        return read_script(path, data)
    except Unparsed as error:
        raise Rejection(Reason.SCRIPT_SYNTAX, f"{path} {error.reason}. Correct it.") from None


def signature_changes(before: ScriptIndex, new: Script) -> Iterator[SignatureChange]:
    """Of public names: all but those that start with _ or #, and that no other file uses."""
    for name, old in before.scripts[new.path].signatures.items():
        now = new.signatures.get(name, [])
        if now == old or not _is_public(before, new.path, name):
            continue
        if len(now) != len(old):
            yield SignatureChange(new.path, name, next(filter(None, old)), "")
        else:
            pairs = (pair for pair in zip(old, now, strict=True) if pair[0] != pair[1])
            yield from (SignatureChange(new.path, name, *pair) for pair in pairs)


def check_signatures(before: ScriptIndex, new: Script, is_asked: IsAsked | None = None) -> None:
    for change in signature_changes(before, new):
        old, now = one_line(change.old, 200), one_line(change.new, 200)
        if not now:
            fault = f"removes `{old}` from {new.path}, or gives its name to something else too"
        elif is_asked and is_asked(change):
            continue
        else:
            fault = f"changes `{old}` in {new.path} to `{now}`, which nobody asked for"
        detail = f"The new code {fault}. Other code may use it, so keep it as it was."
        raise Rejection(Reason.SCRIPT_SIGNATURE, detail)


def check_names(old: Script | None, new: Script) -> None:
    if new.language != "python":
        return
    from gskill.scripts.pieces.python import undefined_names

    for name in sorted(undefined_names(new.data) - undefined_names(old.data if old else b"")):
        raise Rejection(
            Reason.SCRIPT_SCOPE,
            f"`{name}` is not defined in {new.path}. Use what is there, or import it where it is "
            "used.",
        )


def _is_public(index: ScriptIndex, path: str, name: str) -> bool:
    own = name.rpartition(".")[2]
    if not own.startswith(("_", "#")) or own.endswith("__"):
        return True
    nodes = index.resolve(f"{path}::{name}")
    return any(caller.path != path for node in nodes for caller in index.callers(node))


def _fitted(script: Script, node: ScriptNode, reply: str) -> bytes:
    """Code in the file's own margin, indentation, line ends and encoding."""
    lines = re.sub(r"\A\s*\n", "", unfenced(with_lf(reply))).rstrip().split("\n")
    if "\n".join(lines) == node.text.rstrip():
        return script.data[node.start : node.end]
    # A comment above a definition lies outside it, where one may well stand already.
    while node.kind in ("function", "constant") and lines[1:] and _COMMENT.match(lines[0]):
        del lines[0]
    if re.search(r"^\t", node.text, re.MULTILINE) and not any(x.startswith("\t") for x in lines):
        lines = _with_tabs(lines)
    code = "\n".join(_at_margin(lines, script.margin_at(node.start), script)).lstrip()
    encoding = script.reading.encoding
    usual = "\r\n" if 2 * script.data.count(b"\r\n") > script.data.count(b"\n") else "\n"
    old = script.data[node.start : node.end].decode(encoding, errors="replace")
    try:
        return with_line_ends_of(old, code, usual).encode(encoding)
    except UnicodeEncodeError as error:
        detail = f"{node.path} cannot hold {error.object[error.start]!a}. Write it as an escape."
        raise Rejection(Reason.SCRIPT_SYNTAX, detail) from None


def _with_tabs(lines: list[str]) -> list[str]:
    unit = min(filter(None, (len(x) - len(x.lstrip(" ")) for x in lines if x.strip())), default=4)
    return [re.sub(rf"^(?: {{{unit}}})+", lambda m: "\t" * (len(m[0]) // unit), x) for x in lines]


def _at_margin(lines: list[str], margin: str, script: Script) -> list[str]:
    """Models give a method with its margin, without it, or with only the first line bare."""
    own = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    depth = min((len(x) - len(x.lstrip()) for x in lines[1:] if x.strip()), default=0)
    opens_block = script.language == "python" and lines[0].startswith(("def ", "async def "))
    if own == margin or (not own and depth >= len(margin) + opens_block):
        return lines
    return [margin + line.removeprefix(own) if line.strip() else line for line in lines]


def _check_scope(old: Script, new: Script, fitted: Mapping[ScriptNode, bytes]) -> None:
    """The same bytes can come to mean something else, as after a quote that is left open."""

    def moved(offset: int) -> int:
        earlier = (node for node in fitted if node.end <= offset)
        return offset + sum(len(fitted[node]) - (node.end - node.start) for node in earlier)

    remaining = list(new.reading.pieces)
    for node, code in fitted.items():
        start = moved(node.start)
        inside = [p for p in remaining if start <= p.start and p.end <= start + len(code)]
        if not _stands_for(node, inside):
            wanted = "statements, with no new definition"
            if node.kind in ("function", "constant"):
                wanted = f"that one {node.kind}, under its name, with nothing before or after it"
            raise Rejection(Reason.SCRIPT_SCOPE, f"The code for {node.id} must be {wanted}.")
        remaining = [piece for piece in remaining if piece not in inside]
    expected = [
        replace(piece, start=moved(piece.start), end=moved(piece.start) + piece.end - piece.start)
        for piece in old.reading.pieces
        if not any(node.start <= piece.start < node.end for node in fitted)
    ]
    if remaining != expected or new.language != old.language:
        detail = (
            f"The new code changes how the rest of {old.path} is read. Close all that it opens."
        )
        raise Rejection(Reason.SCRIPT_SCOPE, detail)


def _stands_for(node: ScriptNode, pieces: list[ScriptPiece]) -> bool:
    if not pieces or any(piece.owner != node.owner for piece in pieces):
        return False
    if node.kind not in ("function", "constant"):
        return not any(piece.kind in ("function", "header") for piece in pieces)
    name = unnumbered(node.name).removeprefix(f"{node.owner}.")
    return [(piece.kind, piece.name) for piece in pieces] == [(node.kind, name)]
