"""What a reader has to tell the author, so that nothing is dropped in silence."""

import re

from gskill.suites.records import LocatedMapping, shown
from gskill.suites.suite import SuiteNote

# Fields that describe a case, a check or a suite, and ask for nothing.
_DESCRIPTIVE = {
    *("id", "name", "title", "label", "slug", "description", "note", "notes", "comment"),
    *("comments", "category", "family", "difficulty", "priority", "source", "trap", "route"),
    *("reason", "rationale", "why", "tags", "type", "scenario_type", "failure_mode", "version"),
    *("schema", "schema_version", "generated_by", "maintainer", "author", "suite", "metadata"),
}
_FIELD = re.compile(r"[\s\"'-]*([^\s\"':{\[]+)[\"']?\s*:")


class SuiteNotes:
    def __init__(self, text: str = "") -> None:
        """`text` is that of the file which the notes are about."""
        self._text_lines = text.split("\n")
        self._lines: dict[tuple[str, str], list[int]] = {}  # by rule and message
        self._deciding: list[SuiteNote] = []

    def add(self, rule: str, line: int, message: str, *, may_decide: bool = False) -> None:
        """Record a note. With `may_decide`, grades would rest on what it names."""
        self._lines.setdefault((rule, message), []).append(line)
        if may_decide:
            self._deciding.append(SuiteNote(rule, line, message))

    def misread(self, line: int, message: str) -> None:
        """Record text that is read otherwise than it looks. In a mere label that does no harm."""
        written = "".join(self._text_lines[line - 1 : line])
        field = _FIELD.match(written)
        is_label = field and _asks_nothing(field[1])
        self.add("misread", line, message, may_decide=not is_label)

    def deciding(self) -> tuple[SuiteNote, ...]:
        return tuple(sorted(self._deciding, key=lambda note: note.line))

    def leftovers(self, record: LocatedMapping) -> None:
        """Name every field of `record` that may ask for something and has not been read."""
        for key in record.unread():
            if not _asks_nothing(key):
                message = (
                    f"gskill does not use the field {shown(key)}. If it states a requirement, "
                    "write that as an assertion."
                )
                self.add("unread-field", record.line, message)
        for key in record.overwritten():
            if not _is_remark(key):
                message = f"{shown(key)} is set twice, and only the last counts. Keep one."
                self.add("duplicate-key", record.line, message, may_decide=not _asks_nothing(key))

    def gathered(self) -> tuple[SuiteNote, ...]:
        notes = []
        for (rule, message), (line, *more) in self._lines.items():
            count = f" (And {len(more)} more like it.)" if more else ""
            notes.append(SuiteNote(rule, line, message + count))
        return tuple(sorted(notes, key=lambda note: note.line))


def _asks_nothing(key: str) -> bool:
    """Tell whether a field of this name only describes something."""
    return _is_remark(key) or key in _DESCRIPTIVE


def _is_remark(key: str) -> bool:
    return key.startswith(("_", "$", "//", "#"))
