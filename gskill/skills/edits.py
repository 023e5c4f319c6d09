"""The EDITS format: read a proposal from a model's reply, write one, and apply one."""

import codecs
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from gskill.core.diff import with_line_ends_of
from gskill.core.proposal import Edit, Proposal, Reason, Rejection
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import (
    decode,
    encoding_of,
    is_legacy,
    is_text,
    one_line,
    with_lf,
)
from gskill.core.tree import File, is_safe_path

MAX_REPLY_CHARACTERS = 4_000_000
_MAX_FALSE_STARTS = 200  # each can cost a pass over the reply

_FORMS = (
    '{"path", "content"}, {"path", "append"}, {"path", "old", "new"} or {"path", "delete": true}'
)
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
EDIT_SCHEMA = {
    "anyOf": [
        {"type": "object", "properties": {"path": _TEXT, **fields}, "required": ["path", *fields]}
        for fields in (
            {"append": _TEXT},
            {"old": _TEXT, "new": _TEXT},
            {"content": _TEXT},
            {"delete": _FLAG},
        )
    ]
}
_EXAMPLE = '<EDITS>{"edits": [{"path": "SKILL.md", "append": "- A rule.\\n"}]}</EDITS>'
_NOT_UTF_8 = "it is not in UTF-8, so new text that is not ASCII may be garbled. Save it as UTF-8."
_JSON_START = r'(?=\{\s*"|\[\s*[{\]])'
_TAG = r"(?P<tag><\s*edits\s*>\s*(?:(?:`{3,9}|~{3,9})\w{0,9}\s*)?)"
_TAGGED = re.compile(_TAG + _JSON_START, re.IGNORECASE)
_ANYWHERE = re.compile(f"{_TAG}?{_JSON_START}", re.IGNORECASE)
_END_TAG = re.compile(r"</\s*edits\s*>|\Z", re.IGNORECASE)
_MORE_JSON = re.compile(r'[\s\]},]*(?:\{\s*"path"|"edits"\s*:)')
# Not strict: models often put real line breaks inside a string.
_DECODER = json.JSONDecoder(strict=False)


def parse_edits(text: str) -> Proposal:
    """The proposal in a reply. Of several, the last counts: earlier ones are drafts or examples."""
    if len(text) > MAX_REPLY_CHARACTERS:
        raise Rejection(Reason.TOO_LARGE, "The reply is too long. Propose a smaller edit.")
    found = list(_values(text))
    if not found:
        raise _unparsable(f"The reply holds no edits. Answer like this: {_EXAMPLE}")
    values = [value for tagged, value in found if tagged] or [value for _, value in found]
    value = values[-1]
    if len(values) > 1 and isinstance(value, dict) and "edits" not in value:
        raise _unparsable(f"Put all the edits in one list, like this: {_EXAMPLE}")
    if isinstance(value, json.JSONDecodeError):
        near = one_line(value.doc[max(0, value.pos - 40) : value.pos + 20])
        raise _unparsable(
            f"The JSON is not valid ({value.msg.removesuffix(' at')}, near {near!r}). Escape "
            "quotes and backslashes in strings, close every bracket, and keep the edit short."
        )
    return _proposal(value)


def _values(text: str) -> Iterator[tuple[bool, object]]:
    """Whether each proposal is tagged, and its JSON value or error.

    The decoder finds where a value ends, so tags and fences inside its strings do no harm.
    """
    start, position = _ANYWHERE, 0
    for attempt in range(2 * _MAX_FALSE_STARTS):
        if not (match := start.search(text, position)):
            return
        tagged = bool(match["tag"])
        try:
            value, position = _decode(text, match.end())
        except json.JSONDecodeError as error:
            # What follows the fault is the rest of a broken proposal, and must not apply alone.
            position = match.end() + 1
            if tagged:
                position = next(_END_TAG.finditer(text, position)).end()
                yield True, error
            elif re.search(r'"(edits|path|rationale)"', text[match.end() : error.pos]):
                start = _TAGGED
                yield False, error
        else:
            if tagged or _is_proposal(value):
                yield tagged, value
        if attempt == _MAX_FALSE_STARTS:
            start = _TAGGED
    raise _unparsable(f"The reply holds too many proposals. Send only one: {_EXAMPLE}")


def _decode(text: str, start: int) -> tuple[object, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError):
        raise json.JSONDecodeError("Nested too deeply, or a huge number", text, start) from None
    if _MORE_JSON.match(text, end):
        raise json.JSONDecodeError("Edits outside the list", text, end)
    return value, end


def _is_proposal(value: object) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and "path" in item for item in value)
    return isinstance(value, dict) and ("edits" in value or "path" in value)


def _proposal(value: object) -> Proposal:
    if not isinstance(value, dict):
        value = {"edits": value}
    items = value.get("edits", [value] if "path" in value else None)
    if not isinstance(items, list):
        raise _unparsable(f'"edits" must be a list. Answer like this: {_EXAMPLE}')
    rationale = value.get("rationale")
    return Proposal(
        tuple(_edit(item, number) for number, item in enumerate(items, 1)),
        rationale.encode(errors="replace").decode() if isinstance(rationale, str) else "",
    )


def _edit(item: object, number: int) -> Edit:
    # Replies made to a schema fill the keys that they don't use with null or false.
    pairs = item.items() if isinstance(item, dict) else ()
    given = {key: value for key, value in pairs if value is not None and value is not False}
    keys = tuple(key for key in ("content", "append", "old", "new", "delete") if key in given)
    path = given.get("path")
    if isinstance(path, str):
        path = _whole(path, number).removeprefix("./")
        match keys, [given[key] for key in keys]:
            case ("content",), [str(content)]:
                return Edit(path, "write", _whole(content, number))
            case ("append",), [str(content)]:
                return Edit(path, "append", _whole(content, number))
            case ("old", "new"), [str(old), str(new)]:
                return Edit(path, "replace", _whole(new, number), _whole(old, number))
            case (("delete",), [True]) | (("content", "delete"), ["", True]):
                return Edit(path, "delete")
    raise _unparsable(f"Edit {number} must be exactly one of {_FORMS}, with strings as values.")


def _whole(text: str, number: int) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _unparsable(f"Edit {number} holds half of a \\u escape pair. Remove it.") from None
    return text


def _unparsable(detail: str) -> Rejection:
    return Rejection(Reason.EDITS_UNPARSABLE, detail)


def format_edits(proposal: Proposal) -> str:
    """The text that `parse_edits` reads back as `proposal`."""
    document = {"rationale": proposal.rationale, "edits": [_form(e) for e in proposal.edits]}
    return f"<EDITS>{json.dumps(document, ensure_ascii=False)}</EDITS>"


def _form(edit: Edit) -> dict[str, object]:
    match edit.operation:
        case "write":
            return {"path": edit.path, "content": edit.content}
        case "append":
            return {"path": edit.path, "append": edit.content}
        case "replace":
            return {"path": edit.path, "old": edit.old, "new": edit.content}
        case "delete":
            return {"path": edit.path, "delete": True}


def apply_edits(skill: Skill, proposal: Proposal) -> Skill:
    """The skill after every edit, in order, or a Rejection. The result still needs validating."""
    changes: dict[str, File | None] = {}
    for edit in proposal.edits:
        path = skill.main_path if edit.path == SKILL_MD else edit.path
        if not is_safe_path(path):
            raise Rejection(
                Reason.UNSAFE_PATH,
                f"{one_line(path)!r} is not a path inside the skill. Use one such as "
                "references/notes.md, with no leading / and no .. in it.",
            )
        changes[path] = _edited(changes.get(path, skill.files.get(path)), edit)
    return skill.changed(changes)


def _edited(file: File | None, edit: Edit) -> File | None:
    if file is None:
        if edit.operation in ("delete", "replace"):
            raise _does_not_apply(edit, 'there is no such file. Create one with "content".')
        return File(edit.content.encode(), executable=edit.content.startswith("#!"))
    if edit.operation == "delete":
        return None
    if file.link:
        raise Rejection(Reason.UNSAFE_PATH, f"{edit.path} is a link. Edit the file it leads to.")
    if not is_text(file.data):
        raise _does_not_apply(edit, "it is not a text file. Leave it as it is.")
    return replace(file, data=_edited_bytes(file.data, edit))


def _edited_bytes(old: bytes, edit: Edit) -> bytes:
    """Apply the edit in the file's own encoding."""
    is_plain_ascii = old.isascii() and b"\0" not in old
    encoding = "utf-8" if is_plain_ascii else encoding_of(old)
    text = _edited_text(old.decode(encoding), edit)
    if encoding in ("utf-16", "utf-32"):
        order = "le" if old.startswith(codecs.BOM_LE) else "be"
        return f"\ufeff{text}".encode(f"{encoding}-{order}")
    if not is_legacy(old):
        return text.encode(encoding)
    # Whether or not the guess is right, ASCII and the file's own words, byte for byte, are safe.
    with suppress(UnicodeEncodeError):
        new = text.encode(encoding)
        if all(map(bytes.isascii, set(new.split()) - set(old.split()))):
            return new
    raise _does_not_apply(edit, _NOT_UTF_8)


def _edited_text(text: str, edit: Edit) -> str:
    """New lines take the file's prevailing line end, and the others keep their own."""
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    end = max(counts, key=counts.__getitem__)
    content = with_lf(edit.content).replace("\n", end)
    if edit.operation == "write":
        content = with_lf(content).removeprefix("\ufeff")
        return text if content == with_lf(text) else with_line_ends_of(text, content, end)
    if edit.operation == "append":
        return _ended(text, end) + _ended(content, end) if content else text
    start, stop = _span(text, edit)
    return text[:start] + content + text[stop:]


def _span(text: str, edit: Edit) -> tuple[int, int]:
    plain, old = with_lf(text), with_lf(edit.old)
    first = plain.find(old)
    if not old or first < 0:
        raise _does_not_apply(edit, '"old" is not in the file. Copy the passage exactly.')
    if plain.find(old, first + 1) >= 0:
        raise _does_not_apply(edit, '"old" occurs more than once. Include more text around it.')
    # Where each CRLF stands in `plain`, which is one character shorter for each.
    pairs = [pair.start() - n for n, pair in enumerate(re.finditer("\r\n", text))]
    last = first + len(old)
    return first + bisect_left(pairs, first), last + bisect_left(pairs, last)


def _ended(text: str, end: str) -> str:
    return text if not text or text.endswith(("\n", "\r")) else text + end


def _does_not_apply(edit: Edit, why: str) -> Rejection:
    return Rejection(Reason.EDIT_DOES_NOT_APPLY, f"Cannot edit {one_line(edit.path)}: {why}")


def proposal_between(parent: Skill, child: Skill) -> Proposal:
    """Edits that give `parent` the text of `child`. EDITS cannot state run bits or binary files."""
    edits = []
    for path, file in parent.changes_to(child).items():
        if file is None:
            edits.append(Edit(path, "delete"))
            continue
        old = parent.files.get(path)
        if not is_text(file.data):
            raise _does_not_apply(Edit(path, "write"), "it is not a text file.")
        if is_legacy(file.data) and not (old and is_legacy(old.data)):
            raise _does_not_apply(Edit(path, "write"), _NOT_UTF_8)
        text = decode(file.data, path)
        if not old and not encoding_of(file.data).startswith(("utf-16", "utf-32")):
            text = file.data.decode()  # a new file is written as given, so keep its line ends
        edits.append(Edit(path, "write", text))
    return Proposal(tuple(edits))
