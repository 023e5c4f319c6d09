"""What a check's type asks for.

No standard names the types, but nearly all are made of a few words: not_contains_pattern,
file_contains, output-matches. A type is known when every one of its words is.
"""

from dataclasses import dataclass
from functools import lru_cache

from gskill.suites.records import snake

# In order of precedence: `contains_pattern` is a regex.
_ACTIONS = {
    "json": "json",
    "exists": "exists exist created",
    "regex": "regex regexp pattern patterns matches",
    "exact": "equals equal exact",
    "contains": "contains contain icontains includes include excludes keyword keywords substring",
}
_SUBJECTS = {"file": "file files artifact", "transcript": "transcript trace trajectory logs"}
_NEGATIONS = {"not", "no", "never", "excludes", "forbidden", "absent"}
_FILLERS = {
    *("output", "response", "answer", "content", "text", "string", "phrase", "phrases", "must"),
    *("should", "does", "is", "valid", "all", "any", "match", "expected", "expect", "required"),
}


@dataclass(frozen=True)
class CheckType:
    action: str  # a key of _ACTIONS, or of the types that are known by their whole name
    subject: str = "answer"
    negate: bool = False
    any_of: bool = False
    ignore_case: bool = False


@lru_cache(maxsize=1024)
def read_search_type(name: str) -> CheckType | None:
    """None unless it is a known way to look for something."""
    words = set(snake(name).split("_"))
    actions = [action for action, known in _ACTIONS.items() if words & set(known.split())]
    subjects = [subject for subject, known in _SUBJECTS.items() if words & set(known.split())]
    vocabulary = " ".join([*_ACTIONS.values(), *_SUBJECTS.values()]).split()
    if not actions or words - _NEGATIONS - _FILLERS - set(vocabulary):
        return None
    if actions[0] in ("json", "exists") and len(actions) > 1:  # such as json_contains
        return None
    if actions[0] == "json" and not words & {"valid", "is"}:  # expected_json holds a value
        return None
    if actions[0] == "exists" and subjects != ["file"]:
        return None
    return CheckType(
        action=actions[0],
        subject=subjects[0] if subjects else "answer",
        negate=bool(words & _NEGATIONS),
        any_of="any" in words,
        ignore_case="icontains" in words,
    )
