"""What a reader has to tell the author, so that nothing is dropped in silence."""

from dataclasses import replace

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
        self._notes: dict[tuple[str, str], SuiteNote] = {}
        self._repeats: dict[tuple[str, str], int] = {}

    def add(self, rule: str, line: int, message: str) -> None:
        key = rule, message
        self._notes.setdefault(key, SuiteNote(rule, line, message))
        self._repeats[key] = self._repeats.get(key, -1) + 1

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
            replace(note, message=f"{note.message} (And {more} more like it.)") if more else note
            for note, more in zip(self._notes.values(), self._repeats.values(), strict=True)
        )
        return tuple(sorted(notes, key=lambda note: note.line))


def _is_remark(key: str) -> bool:
    return key.startswith(("_", "$", "//", "#"))
