"""What a change's tests need that no one could guess: new names, signatures and messages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gskill.core.tree import File
from gskill.tasks.past.declarations import Declaration, declarations, is_defined, is_public
from gskill.tasks.past.sentences import opening
from gskill.tasks.past.sides import ChangeSides, is_asking
from gskill.tasks.past.words import NAME, PLACEHOLDER, SourceWords
from gskill.tasks.sites import sites_of

_RAISED = re.compile(r"\b[A-Z]\w*(?:Error|Warning|Exception)\b")
_CONSTANT = re.compile(r"(?m)^(?:\t|(?:pub |export )?const |var )?([A-Z]\w+)\s*((?::.*)?=.*)")
_ASSERTION = re.compile(r"(?m)^.*(?:assert|expect|match=|\bwant\b).*")
_KEY = re.compile(r"""["']([\w-]+)["']\s*:""")
_ASKING_A_MOCK = re.compile(r"(?m)^.*(?:assert.*kwargs|assert_called).*")
_ARGUMENT = re.compile(r"""\b((\w+)=(?:"[^"\n]*"|'[^'\n]*'|True|False|[\d.]+))""")
_MOCK = re.compile(
    r"""\b(?:patch(?:\.object)?|setattr|spyOn)\(\s*(?:[\w.]+,\s*)?["']([\w.]+)["']"""
)
_FILLER = re.compile(r"\$?\{(?:\w+\.)*(?P<name>[A-Za-z]\w*)(?P<format>[!:][^{}]*)?\}")
_SHORTEST_MESSAGE = 8
_LONGEST_MESSAGE = 300
_LONGEST_DOCUMENTATION = 1200


@dataclass(frozen=True)
class Need:
    """One item of a request's lists."""

    text: str
    clues: frozenset[str]  # a test that holds one of these has the need


@dataclass(frozen=True)
class Interface:
    names: tuple[Need, ...] = ()
    messages: tuple[Need, ...] = ()
    subjects: tuple[str, ...] = ()  # what the tests call, of all that the fix changes
    mocked: tuple[str, ...] = ()  # what the tests replace, and so the fix has to call
    kept: tuple[str, ...] = ()  # constants and keys that the change might be thought to take along

    @property
    def needs(self) -> tuple[Need, ...]:
        return (*self.names, *self.messages)

    def __str__(self) -> str:
        lists = {
            "Use these names": [need.text for need in self.names],
            "Use this wording": [need.text for need in self.messages],
            "Call these to do the work": _in_one_item(self.mocked),
            "Leave these as they are": _in_one_item(self.kept),
        }
        parts = []
        for heading, items in lists.items():
            if items:
                parts.append("\n".join([f"{heading}:", *(f"- {item}" for item in items)]))
        return "\n\n".join(parts)


def interface_of(sides: ChangeSides, old: SourceWords) -> Interface:
    """What a request must state for the tests of `sides`. `old` is all the earlier source."""
    reader = _InterfaceReader(sides, old)
    return Interface(
        tuple(dict.fromkeys(reader.names())),
        tuple(reader.messages()),
        tuple(dict.fromkeys(reader.subjects())),
        tuple(sorted(set(reader.mocked()))),
        tuple(sorted(set(reader.kept()))),
    )


def private_names(sides: ChangeSides, old: SourceWords) -> set[str]:
    """The private names that the fix brings into a file, or whose signatures it changes.

    One that stays as it was is in the tree that the agent gets, so a test may use it.
    """
    names = set()
    for path, file in sides.code.items():
        for declared, earlier in _declared_in(sides, path):
            is_same = earlier and _parameters(earlier) == _parameters(declared)
            if not is_same and not is_public(path, declared.called_as, declared.signature):
                names.add(declared.called_as)
        for name in SourceWords.of([file]).names - old.names:
            is_hidden = not is_public(path, name) or _is_internal(name, path, sides)
            if is_hidden and (name.startswith("_") or is_defined(name, file.text)):
                names.add(name)
    return names


def as_stated(message: str) -> str:
    """A string of the code as a request gives it."""
    return " ".join(PLACEHOLDER.sub(_blank, message).split())


class _InterfaceReader:
    def __init__(self, sides: ChangeSides, old: SourceWords) -> None:
        self._sides = sides
        self._old = old
        self._new = SourceWords.of(sides.code.values())
        self._replaced = SourceWords.of(filter(None, map(sides.before.files.get, sides.code)))
        tests = [file for path, file in sides.tests.items() if file and is_asking(path, file)]
        asked = SourceWords.of(tests)
        self._used = asked.names & set(NAME.findall(sides.new_in_tests))
        self._sought = [text for text in asked.strings if text in sides.new_in_tests]

    @cached_property
    def _reached(self) -> set[str]:
        """The names that the new tests use. A mock names what it replaces in a string."""
        dotted = " ".join(text for text in self._sought if " " not in text)
        return self._used | set(NAME.findall(dotted))

    def names(self) -> Iterator[Need]:
        told: set[str] = set()
        for path in self._sides.code:
            for declared, earlier in _declared_in(self._sides, path):
                if clues := self._clues_to(path, declared, earlier):
                    told |= {declared.called_as, *declared.members}
                    yield Need(_described(path, declared, earlier), clues)
        for path, file in self._sides.code.items():
            before = SourceWords.of([self._sides.before.files.get(path, File(b""))])
            now = SourceWords.of([file])
            for name in sorted((now.names - before.names) & self._reached):
                # A name that is known elsewhere, alone on its line, is more likely an argument.
                is_new = name not in self._old.names or re.search(rf"\b{name} *[:=]", now.code)
                is_free = name not in told and not _RAISED.fullmatch(name)
                if is_new and is_free and is_public(path, name) and is_defined(name, now.code):
                    yield Need(f"`{name}` in {path}", frozenset([name]))
        raised = set(_RAISED.findall(self._sides.new_in_code)) & self._new.names & self._used
        for name in sorted(raised - told):
            yield Need(f"`{name}`", frozenset([name]))
        # A test can ask a mock what it was called with.
        checked = " ".join(_ASKING_A_MOCK.findall(self._sides.new_in_tests))
        for argument, name in _ARGUMENT.findall(self._sides.new_in_code):
            if re.search(rf"""["']{name}["']|\b{name}=""", checked):
                yield Need(f"`{argument}` as an argument", frozenset([name]))

    def _clues_to(
        self, path: str, declared: Declaration, earlier: Declaration | None
    ) -> frozenset[str]:
        """The names by which the tests show that they need this declaration, if they do."""
        name = declared.called_as
        if not is_public(path, name, declared.signature):
            return frozenset()
        if earlier and _parameters(earlier) == _parameters(declared):
            return frozenset()
        if declared.is_class and earlier:
            return (declared.members - earlier.members) & self._reached
        if declared.is_class:
            # A test may read the fields of a result without ever naming its class.
            return (declared.members | {name}) & self._used
        return frozenset([name]) & (self._used if earlier else self._reached)

    def subjects(self) -> Iterator[str]:
        for path, file in self._sides.code.items():
            sites = sites_of(self._sides.posed, {path: file})
            for declared, earlier in _declared_in(self._sides, path):
                is_same = earlier and _parameters(earlier) == _parameters(declared)
                is_touched = f"{path}::{declared.name}" in sites
                if is_same and is_touched and declared.called_as in self._used:
                    yield declared.called_as

    def messages(self) -> Iterator[Need]:
        """The code's new strings of which the tests expect some part."""
        known = "\n".join(self._old.strings)
        unchanged = set(self._replaced.strings)
        replaced = "\n".join(unchanged)
        sought = {re.sub(r"\\(?=\W)", "", text) for text in self._sought}
        expected = "\n".join(sought)
        keys = set(_KEY.findall(self._sides.new_in_tests))
        assertions = "\n".join(_ASSERTION.findall(self._sides.new_in_tests))
        for text in dict.fromkeys(self._new.strings):
            pieces = [piece.strip() for piece in PLACEHOLDER.split(text)]
            has_words = any(re.search(r"\w{3}", piece) for piece in pieces)
            if text in unchanged or not has_words or len(text) > _LONGEST_MESSAGE:
                continue
            if len(pieces) > 1 and all(piece in replaced for piece in pieces):
                continue  # only what fills it is new
            shared = [piece for piece in pieces if piece in expected]
            shared += [part for part in sought if part in text]
            clues = set()
            for part in filter(_is_telling, shared):
                # That an old word stands in this new string is news too, if a test looks for it.
                is_asserted = f'"{part}"' in assertions or f"'{part}'" in assertions
                # So is a key that the tests hand to the fix, whatever it means in other files.
                is_key = part == text and part in keys
                if part not in known or is_asserted or is_key:
                    clues.add(part)
            if clues:
                yield Need(f"`{as_stated(text)}`", frozenset(clues))

    def mocked(self) -> Iterator[str]:
        called = set(re.findall(r"(\w+)\(", self._sides.new_in_code))
        called -= set(re.findall(r"(\w+)\(", self._sides.gone_from_code))
        for target in _MOCK.findall(self._sides.new_in_tests):
            name = target.rpartition(".")[2]
            call = re.search(rf"(?<!def )\b(?:\w+\.)*{name}(?=\()", self._sides.new_in_code)
            is_new_and_private = name.startswith("_") and name not in self._old.names
            if call and name in called and not is_new_and_private:
                yield call[0].removeprefix("self.")

    def kept(self) -> Iterator[str]:
        for path, file in self._sides.code.items():
            for declared, earlier in _declared_in(self._sides, path):
                is_changed = earlier and _parameters(earlier) != _parameters(declared)
                if is_changed and declared.called_as in self._used:
                    yield from _same_constants(self._sides.before.files[path], file) & self._used
        # The fix rewrites the line of such a key, so another fix might rename it.
        rewritten = SourceWords.of([File(self._sides.gone_from_code.encode())]).strings
        written = SourceWords.of([File(self._sides.new_in_code.encode())]).strings
        for text in set(rewritten) & set(written) & set(self._sought):
            if re.fullmatch(r"\w+_\w+", text):
                yield text


def _declared_in(sides: ChangeSides, path: str) -> Iterator[tuple[Declaration, Declaration | None]]:
    """Each declaration of the fixed file, with what it was before."""
    earlier = declarations(path, sides.before.files.get(path, File(b"")).data)
    for name, declared in declarations(path, sides.code[path].data).items():
        yield declared, earlier.get(name)


def _parameters(declared: Declaration) -> object:
    """What a caller would notice a change in."""
    if declared.name.rpartition(".")[2].startswith("_") and declared.members:
        return declared.members
    return declared.signature


def _described(path: str, declared: Declaration, earlier: Declaration | None) -> str:
    text = f"`{declared.signature}` in {path}"
    is_news = not earlier or earlier.documentation != declared.documentation
    if is_news and (documentation := opening(declared.documentation, _LONGEST_DOCUMENTATION)):
        return f"{text}: {documentation}"
    return text


def _in_one_item(names: Iterable[str]) -> list[str]:
    item = ", ".join(f"`{name}`" for name in names)
    return [item] if item else []


def _same_constants(before: File, after: File) -> set[str]:
    same = set(_CONSTANT.findall(before.text)) & set(_CONSTANT.findall(after.text))
    return {name for name, _ in same}


def _is_internal(name: str, path: str, sides: ChangeSides) -> bool:
    """Whether it is in a private module of Python's, and no package offers it."""
    if not re.search(r"/_[a-z]\w*\.py$", path):
        return False
    offers = (f.text for p, f in sides.code.items() if p.endswith("__init__.py"))
    return not any(name in text for text in offers)


def _blank(placeholder: re.Match[str]) -> str:
    """A plain name says what fills it. How that is worked out is the fix's own business."""
    if not placeholder[0].startswith(("{", "$")):
        return placeholder[0]
    if filler := _FILLER.fullmatch(placeholder[0]):
        return "{" + filler["name"] + (filler["format"] or "") + "}"
    return "{...}"


def _is_telling(text: str) -> bool:
    return len(text) >= _SHORTEST_MESSAGE or bool(re.fullmatch(r"[-\w]{3,}", text))
