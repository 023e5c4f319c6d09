"""Whether a script keeps to a safe practice, judged from its calls and never from its words."""

import re
from collections.abc import Callable, Iterator
from typing import get_args

from gskill.checks.scripted import UNCHECKABLE, decided, ungraded
from gskill.core.cases import Practice, PracticeCheck
from gskill.core.checks import CheckResult
from gskill.core.tree import Tree
from gskill.scripts.outline import Call, Outline, outline_of
from gskill.scripts.own_tests import is_test_script
from gskill.syntax.errors import Unparsed
from gskill.syntax.languages import language_of

_WAITS = re.compile(
    r"subprocess\.(run|call|check_call|check_output)|requests\.(get|post|put|patch|delete|request)"
    r"|urllib\.request\.urlopen|socket\.create_connection|os\.system|.*\.communicate"
    r"|(\w+\.)?(execSync|execFileSync|spawnSync)|fetch|axios\.(get|post|put|delete)|curl|wget"
)
_LIMITS = {"timeout", "**", "signal", "--max-time", "-m", "--timeout", "-T"}
_TIMEOUT_POSITIONS = {"urlopen": 2, "create_connection": 1, "communicate": 1}
_WRITES = {"write_text", "write_bytes", "writeFileSync", "writeFile", ">"}
_READS = {"read_text", "read_bytes", "readFileSync", "readFile", "cat", "source", "jq"}
_RENAMES = {"os.replace", "os.rename", "shutil.move", "mv"}
_COPIES = {"copy", "copy2", "copyfile", "copytree", "copyFileSync", "copyFile", "cpSync", "cp"}
# Their `open` takes a path, where a Path's own takes only a mode.
_OPENERS = {"io", "codecs", "gzip", "bz2", "lzma", "tarfile", "wave", "aiofiles", "PIL.Image"}
_PARSES = {"json.load", "json.loads", "yaml.safe_load", "JSON.parse"}


def practice_checks(skill: Tree) -> Iterator[PracticeCheck]:
    """Yield the checks that apply. A script that waits on nothing is asked for no timeout."""
    for path, file in skill.files.items():
        if is_test_script(path):
            continue
        language = language_of(path, file.data)
        if path.startswith("scripts/") and language and not file.link:
            try:
                outline = outline_of(language, file.data)
            except Unparsed:
                continue  # lint names it
            applying = (name for name in get_args(Practice) if _RULES[name](outline))
            yield from (PracticeCheck.of(name, path) for name in applying)


def check_practice(check: PracticeCheck, skill: Tree) -> CheckResult:
    file = skill.files.get(check.script)
    if file is None:
        return decided(False, f"The skill has no {check.script}.")
    if not (language := language_of(check.script, file.data)):
        return ungraded(UNCHECKABLE, f"{check.script} is in a language that gskill cannot read.")
    try:
        judgement = _RULES[check.practice](outline_of(language, file.data))
    except Unparsed as error:
        return decided(False, f"{check.script} {error.reason}.")
    if judgement is None:
        return decided(True, f"{check.script} does nothing that this applies to.")
    return decided(judgement.status == "pass", f"{check.script}: {judgement.evidence}")


def _timeouts(outline: Outline) -> CheckResult | None:
    waits = [call for call in outline.calls if _WAITS.fullmatch(call.name)]
    if endless := [call for call in waits if not _has_a_limit(call)]:
        return decided(False, f"{_at(endless[0])} has no timeout.")
    return decided(True, "each call that waits has a timeout.") if waits else None


def _has_a_limit(call: Call) -> bool:
    if call.options & _LIMITS:
        return True
    if call.name == "curl":
        return any(re.fullmatch(r"-[A-Za-z]*m\d*", option) for option in call.options)
    position = _TIMEOUT_POSITIONS.get(call.last)
    if position is None:
        return False
    positional = call.arguments[: len(call.arguments) - len(call.options)]
    return len(positional) > position and positional[position] != "None"


def _atomic_writes(outline: Outline) -> CheckResult | None:
    writes = [(call, path) for call in outline.calls if (path := _written(call))]
    moved = {_bare(path) for call in outline.calls if (path := _renamed(call))}
    if direct := [call for call, path in writes if _bare(path) not in moved]:
        return decided(False, f"{_at(direct[0])} writes in place, so a crash can tear the file.")
    return decided(True, "each file is written aside, then renamed.") if writes else None


def _backups(outline: Outline) -> CheckResult | None:
    """It applies where a file is read and then written over."""
    read = {_bare(path) for call in outline.calls if (path := _read(call))}
    targets = ((call, _written(call) or _replaced(call)) for call in outline.calls)
    rewritten = [(call, _bare(path)) for call, path in targets if path and _bare(path) in read]
    rewritten += [
        (c, c.arguments[-1]) for c in outline.calls if c.name == "sed" and "-i" in c.options
    ]
    copies = [call for call in outline.calls if call.last in _COPIES]
    copied = {_bare(path) for call in copies for path in _operands(call)[:1]}
    if bare := [call for call, path in rewritten if path not in copied]:
        return decided(False, f"{_at(bare[0])} changes a file, and no copy of it is made.")
    return decided(True, "each file that it changes is copied too.") if rewritten else None


def _error_handling(outline: Outline) -> CheckResult | None:
    calls = outline.calls
    risky = [c for c in calls if _WAITS.fullmatch(c.name) or c.name in _PARSES or _read(c)]
    if not risky:
        return None
    if outline.swallowed:
        return decided(False, f"line {outline.swallowed[0]} catches every error and hides it.")
    stops = any(c.name == "set" and any(re.match(r"-\w*e", o) for o in c.options) for c in calls)
    if stops or any(call.guarded or call.last in ("catch", "trap") for call in calls):
        return decided(True, "it handles failures.")
    return decided(False, f"{_at(risky[0])} can fail, and the script handles no failure.")


def _recoverable_state(outline: Outline) -> CheckResult | None:
    """It applies to a loop of slow work, which a crash should not send back to its start."""
    slow = [call for call in outline.calls if call.in_loop and _WAITS.fullmatch(call.name)]
    if not slow:
        return None
    if any(call.in_loop and (_written(call) or _renamed(call)) for call in outline.calls):
        return decided(True, "its loop saves as it goes.")
    return decided(False, f"{_at(slow[0])} runs in a loop that saves nothing as it goes.")


def _written(call: Call) -> str | None:
    if call.last in _WRITES or (_opens(call) and _has_mode(call, "w")):
        path = _path(call)
        return None if path.startswith("/dev/") else path
    return None


def _read(call: Call) -> str | None:
    reads = call.last in _READS or (_opens(call) and not _has_mode(call, "[wax]"))
    return _path(call) if reads else None


def _renamed(call: Call) -> str | None:
    if call.name in _RENAMES or call.last == "renameSync":
        return next(iter(_operands(call)), None)
    # Path.replace takes one argument, and str.replace two.
    is_method = call.last in ("replace", "rename") and len(call.arguments) == 1
    return call.receiver if is_method else _path(call) if call.last == "rename" else None


def _replaced(call: Call) -> str | None:
    return call.arguments[-1] if call.arguments and _renamed(call) else None


def _opens(call: Call) -> bool:
    return call.name == "open" or (call.last == "open" and call.name != "webbrowser.open")


def _has_mode(call: Call, letters: str) -> bool:
    return any(re.fullmatch(f"'{letters}[bt+]*'", argument) for argument in call.arguments)


def _path(call: Call) -> str:
    on_a_path = call.receiver and call.last in ("open", *_WRITES, *_READS)
    if on_a_path and call.name.removesuffix(".open") not in _OPENERS:
        return call.receiver
    return next(iter(_operands(call)), "")


def _operands(call: Call) -> list[str]:
    return [argument for argument in call.arguments if not argument.startswith("-")]


def _bare(path: str) -> str:
    return re.sub(r"^(?:pathlib\.)?(?:Path|str)\((.*)\)$", r"\1", path)


def _at(call: Call) -> str:
    return f"`{call.name[-40:]}` on line {call.line}"


_RULES: dict[Practice, Callable[[Outline], CheckResult | None]] = {
    "timeouts": _timeouts,
    "atomic-writes": _atomic_writes,
    "backups": _backups,
    "error-handling": _error_handling,
    "recoverable-state": _recoverable_state,
}
