"""Where the cases are in a JSON or YAML document."""

from collections.abc import Iterator

from gskill.suites.cases import SCRIPT, has_prompt, trigger_field
from gskill.suites.notes import SuiteNotes
from gskill.suites.records import LocatedMapping, Value, shown

_CASE_LISTS = (
    "evals",
    "cases",
    "test_cases",
    "tasks",
    "queries",
    "tests",
    "scenarios",
    "evaluations",
)
_TRIGGER_LISTS = {
    **dict.fromkeys(("positive", "positives", "positive_cases"), True),
    **dict.fromkeys(("negative", "negatives", "negative_cases"), False),
    **dict.fromkeys(("near_neighbor", "near_neighbors", "near_miss", "near_misses"), False),
    **dict.fromkeys(("should", "trigger"), True),
    **dict.fromkeys(("should_not", "no_trigger"), False),
}

Found = Iterator[tuple[LocatedMapping, bool | None]]


def find_cases(holder: LocatedMapping, notes: SuiteNotes, triggers: bool | None = None) -> Found:
    """Each case below `holder`, with whether its list says that it should load the skill."""
    for key in list(holder.unread()):
        value = holder.fields[key]
        said = triggers if _polarity(key) is None else _polarity(key)
        if _is_case_list(key, value) or _holds_cases(value):
            holder.take(key)
            if key == "skills" and isinstance(value, LocatedMapping):
                yield from _by_skill(value, notes)
            else:
                yield from _cases_of(value, key, holder, notes, said)
    notes.leftovers(holder)


def _by_skill(skills: LocatedMapping, notes: SuiteNotes) -> Found:
    for name, lists in skills.pairs:
        for case, triggers in _cases_of(lists, name, skills, notes, None):
            yield LocatedMapping([("skill", name), *case.pairs], case.source, case.line), triggers


def _cases_of(
    item: Value, key: str, holder: LocatedMapping, notes: SuiteNotes, triggers: bool | None
) -> Found:
    if isinstance(item, list):
        for inner in item:
            yield from _cases_of(inner, key, holder, notes, triggers)
    elif isinstance(item, str) and triggers is not None:
        yield LocatedMapping([("prompt", item)], holder.source, holder.line), triggers
    elif not isinstance(item, LocatedMapping):
        raise holder.error(f"{shown(item)} is not a case. Write an object that has a `prompt`.")
    elif _is_group(item):
        yield from find_cases(item, notes, triggers)
    elif all(name.startswith(("_", "//")) for name in item.fields) and item.fields:
        return  # a comment between the cases
    elif item is holder.fields.get(key) and "id" not in item:
        yield LocatedMapping([("id", key), *item.pairs], item.source, item.line), triggers
    else:
        yield item, triggers


def has_case_list(record: LocatedMapping) -> bool:
    return any(_is_case_list(key, value) for key, value in record.fields.items())


def _is_case_list(key: str, value: Value) -> bool:
    return isinstance(value, list) and (key in _CASE_LISTS or _polarity(key) is not None)


def _polarity(key: str) -> bool | None:
    return _TRIGGER_LISTS.get(key, trigger_field(key))


def _is_group(record: LocatedMapping) -> bool:
    if has_case_list(record) and not has_prompt(record):
        return True
    parts = (value for key, value in record.fields.items() if key not in ("assertions", "checks"))
    return not has_prompt(record) and any(map(_holds_cases, parts))


def _holds_cases(value: Value) -> bool:
    """For lists under a name that gskill does not know, so the evidence has to be plain."""
    if isinstance(value, list):
        return any(map(_holds_cases, value))
    if not isinstance(value, LocatedMapping):
        return False
    if isinstance(value.fields.get(value.first(("prompt", "query", "question")) or ""), str):
        return True
    if value.first(("input", "task", *SCRIPT)):
        return any(key.startswith(("expect", "assert")) for key in value.fields)
    return _is_group(value)
