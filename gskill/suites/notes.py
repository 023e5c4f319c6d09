"""What a reader has to tell the author, so that nothing is dropped in silence."""

from gskill.suites.records import LocatedMapping, shown
from gskill.suites.suite import SuiteNote

# Fields that describe a case, a check or a suite, and ask for nothing.
_DESCRIPTIVE = {
    *("id", "name", "title", "label", "slug", "description", "note", "notes", "comment"),
    *("comments", "category", "family", "difficulty", "priority", "source", "trap", "route"),
    *("reason", "rationale", "why", "tags", "type", "scenario_type", "failure_mode", "version"),
    *("schema", "schema_version", "generated_by", "maintainer", "author", "suite", "metadata"),
}


class SuiteNotes:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], list[int]] = {}  # by rule and message

    def add(self, rule: str, line: int, message: str) -> None:
        self._lines.setdefault((rule, message), []).append(line)

    def leftovers(self, record: LocatedMapping) -> None:
        """Name every field of `record` that may ask for something and has not been read."""
        for key in record.unread():
            if not _is_remark(key) and key not in _DESCRIPTIVE:
                message = (
                    f"gskill does not use the field {shown(key)}. If it states a requirement, "
                    "write that as an assertion."
                )
                self.add("unread-field", record.line, message)
        for key in record.overwritten():
            if not _is_remark(key):
                message = f"{shown(key)} is set twice, and only the last counts. Keep one."
                self.add("duplicate-key", record.line, message)

    def gathered(self) -> tuple[SuiteNote, ...]:
        notes = (
            SuiteNote(rule, line, f"{message} (And {len(more)} more like it.)" if more else message)
            for (rule, message), (line, *more) in self._lines.items()
        )
        return tuple(sorted(notes, key=lambda note: note.line))


def _is_remark(key: str) -> bool:
    return key.startswith(("_", "$", "//", "#"))
