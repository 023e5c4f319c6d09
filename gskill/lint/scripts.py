"""Find scripts that cannot start. They are parsed, and never run."""

import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Iterator

from gskill.core.skill import Skill
from gskill.skills.findings import Finding
from gskill.skills.references import is_markdown
from gskill.syntax.errors import MAX_SCRIPT_BYTES, Unparsed, bad_syntax
from gskill.syntax.languages import language_of
from gskill.syntax.python import symbols

_INTERPRETER = re.compile(rb"\b(python[\d.]*|py|uv run|(ba|z)?sh|node|bun|deno|tsx|ruby|source) ")


def script_findings(skill: Skill) -> Iterator[Finding]:
    for path, file in skill.files.items():
        top, slash, _ = path.partition("/")
        if file.link or (slash and top not in ("scripts", "bin", "hooks")):
            continue
        try:
            _check_syntax(path, file.data)
        except Unparsed as fault:
            message = f"{path} {fault.reason}. Correct it."
            yield Finding("skill-script-syntax", path, fault.line, message)
        if file.data.startswith(b"#!") and not file.executable and _is_run_directly(skill, path):
            message = f"{path} starts with #! but has no run bit. Set it with chmod +x."
            yield Finding("skill-script-not-executable", path, 1, message)


def _is_run_directly(skill: Skill, path: str) -> bool:
    """Return whether an agent may try to run the script without naming an interpreter.

    It may well do so unless a page shows the script after an interpreter.
    """
    name = os.fsencode(posixpath.basename(path))
    pages = (file.data for page, file in skill.files.items() if is_markdown(page))
    lines = [line for page in pages if name in page for line in page.split(b"\n") if name in line]
    if not lines:
        return path.count("/") <= 1  # deeper ones are modules and tests
    return not any(_INTERPRETER.search(line.rpartition(name)[0]) for line in lines)


def _check_syntax(path: str, data: bytes) -> None:
    """Check the syntax of a Python, JavaScript or shell script.

    TypeScript is not checked, because the grammar at hand lags behind the language.
    """
    language = language_of(path, data) if len(data) <= MAX_SCRIPT_BYTES else None
    if language == "python":
        symbols(data)
    elif language == "javascript":
        from gskill.syntax.trees import parse_tree  # only a skill with such a script pays for it

        parse_tree(language, data)
    elif language == "shell":
        _check_shell(data)


def _check_shell(data: bytes) -> None:
    """Check a shell script's syntax with bash, since tree-sitter refuses some scripts that run."""
    if b"\r\n" in data:
        raise bad_syntax(1, "a shell cannot read CRLF line ends")
    if not (bash := shutil.which("bash")):
        return
    # -n only parses, and an empty environment names no start-up file.
    command = [bash, "--noprofile", "--norc", "-n", "-O", "extglob"]
    try:
        done = subprocess.run(command, input=data, capture_output=True, env={}, timeout=5)
    except subprocess.TimeoutExpired:
        return
    said = re.search(r"line (\d+): (?!warning)(.*)", done.stderr.decode(errors="replace"))
    if done.returncode and said:
        raise bad_syntax(int(said[1]), said[2])
