"""TEST.md: a case in each fenced block of YAML."""

import re
from collections.abc import Iterator

from gskill.core.cases import CaseCheck, CommandCheck, Mode, RubricCheck, TextPattern
from gskill.core.errors import LineError
from gskill.core.markdown import block_tokens
from gskill.core.skill import CASE_FIELD
from gskill.core.task import Task
from gskill.suites.cases import with_origin
from gskill.suites.documents import parse_yaml
from gskill.suites.notes import SuiteNotes
from gskill.suites.observations import asks, checked
from gskill.suites.records import LocatedMapping, as_list, as_text, shown
from gskill.suites.suite import Case

_METADATA = re.compile(r"^skill_name[ \t]*:", re.MULTILINE)
_CASE_KEYS = ("trigger", "script_cmd", "expected_agent_response", "expected_output")
_MODES: dict[str, Mode] = {"contains": "contains", "regex": "regex", "exact": "exact"}


def read_test_md(text: str, source: str, notes: SuiteNotes) -> list[Case]:
    cases = []
    for block, line in _blocks(text, notes):
        for item in as_list(parse_yaml(block, source, line, notes)):
            if isinstance(item, LocatedMapping) and any(key in item for key in _CASE_KEYS):
                cases.append(_case(item, notes))
            elif isinstance(item, LocatedMapping) and "skill_name" in item:
                item.text("skill_name")  # so that it is no leftover
                notes.leftovers(item)
            elif CASE_FIELD.search(block):
                problem = "this block is not a case. Write `trigger: ...` at its top level."
                raise LineError(source, line, problem)
    return cases


def _blocks(text: str, notes: SuiteNotes) -> Iterator[tuple[str, int]]:
    """Yield the YAML of each block that is a case or the header, with its first line."""
    for token in block_tokens(text, html=False):
        line = token.map[0] + 1 if token.map else 1
        is_yaml = token.info.strip().lower().startswith(("yaml", "yml"))
        is_case = CASE_FIELD.search(token.content)
        if token.type == "fence" and (is_case or (is_yaml and _METADATA.search(token.content))):
            yield token.content, line + 1
        elif is_yaml or is_case:
            message = "This is not read as a case. A case is a fenced YAML block with `trigger:`."
            notes.add("unread-field", line, message)


def _case(record: LocatedMapping, notes: SuiteNotes) -> Case:
    checks = list(_command(record))
    if record.fields.get("script_cmd") and record.fields.get("expected_output", "") is None:
        message = (
            "`expected_output` has no value, so any output passes. Put text such as null, ~ or "
            "a # heading in quotes, or remove the field."
        )
        notes.add("misread", record.line, message, may_decide=True)
    trigger = record.text("trigger")
    expected = as_text(record.take("expected_agent_response")).strip()
    runs_agent = not record.flag("skip_agent") and bool(trigger.strip())
    if runs_agent and expected:
        checks.append(RubricCheck(wording=expected, scored=True))
    elif expected and "trigger" not in record:
        raise record.error("this case expects a response but has no `trigger`. Add one.")
    task = Task(
        id=record.text("id").strip(),
        prompt=trigger if runs_agent else None,
        checks=tuple(checks),
        tags=(record.text("type") or "normal",),
    )
    case = with_origin(Case(task, record.line, record.text("name"), expected), record)
    notes.leftovers(record)
    return case


def _command(record: LocatedMapping) -> Iterator[CaseCheck]:
    mode = record.text("expected_output_mode").strip().lower() or "contains"
    if mode not in _MODES:
        raise record.error(f"the mode {shown(mode)} is unknown. Use contains, regex or exact.")
    command = record.text("script_cmd").strip().replace("{REGRESSION_DIR}", "{TESTRES_DIR}")
    if not command:
        return
    # The output is stripped, so the line end that closes a `|` block would not be found in it.
    pattern = record.text("expected_output").rstrip("\n")
    if mode == "exact" and record.fields.get("expected_output") == "":
        wording = "The command succeeds, and prints nothing"
        nothing = TextPattern("", "exact")
        yield CommandCheck(wording=wording, command=command, match=nothing, exit_code=0)
        return
    if not pattern:
        yield CommandCheck(wording="The command succeeds", command=command)
        return
    match = checked(TextPattern(pattern, _MODES[mode], ignore_case=mode == "regex"), record)
    yield CommandCheck(wording=f"The command's output {asks(match)}", command=command, match=match)
