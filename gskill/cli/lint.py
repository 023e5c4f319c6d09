"""`gskill lint`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from gskill.cli import options
from gskill.cli.output import Terminal, confirm_spending, show
from gskill.core.errors import InputError

if TYPE_CHECKING:
    from gskill.lint.run import LintMessage, LintResult

_HOSTS = "common, spec, claude, codex, gemini, cursor, copilot or opencode."
_Paths = Annotated[
    list[Path] | None,
    Argument(metavar="[PATH]...", help="Skills, or folders of them. [default: .]"),
]
_Host = Annotated[str, Option("--host", metavar="NAME", help=f"Whose errors count: {_HOSTS}")]
_Evals = Annotated[bool, Option("--evals", help="Check the eval suites too.")]
_Strict = Annotated[bool, Option("--strict", help="Exit 1 on warnings too.")]
_Disable = Annotated[list[str] | None, Option("--disable", metavar="RULE,...", help="Skip rules.")]
_Format = Annotated[str, Option("--format", metavar="NAME", help="text, json or github.")]
_Urls = Annotated[bool, Option("--urls", help="Request each URL, and report the dead ones.")]
_Checklist = Annotated[bool, Option("--checklist", help="Ask --model to review each SKILL.md.")]


def lint(
    paths: _Paths = None,
    host: _Host = "common",
    evals: _Evals = False,
    strict: _Strict = False,
    disable: _Disable = None,
    form: _Format = "text",
    urls: _Urls = False,
    checklist: _Checklist = False,
    model: options.ModelName = None,
    provider: options.Provider = None,
    api_base: options.ApiBase = None,
    config: options.ConfigPath = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Find faults in skills without running them."""
    from gskill.lint import run as workflow

    if form not in ("text", "json", "github"):
        raise InputError(f"There is no format {form!r}. Choose text, json or github.")
    if model and not checklist:
        raise InputError("Only the checklist uses a model. Add --checklist, or drop --model.")
    overrides = options.model_overrides(model, provider, api_base)
    confirm = (lambda _: None) if yes else confirm_spending
    with Terminal() as progress:
        report = workflow.lint(
            paths or [Path()],
            host=host,
            evals=evals,
            disable=disable or (),
            urls=urls,
            checklist=workflow.Checklist(config, overrides, confirm) if checklist else None,
            progress=progress,
        )
    lines = map(_annotation if form == "github" else _line, report.findings)
    document = {"host": host, "skills": report.skills, "findings": list(map(vars, report.findings))}
    show(document, "\n".join([*lines, _summary(report)]), as_json or form == "json")
    if report.count("error") or (strict and report.findings):
        raise Exit(1)


def _line(row: "LintMessage") -> str:
    # A line break in a file's name must not start a line, which CI would read as a command.
    line = f"{row.path}:{row.line}: {row.severity}: {row.message} [{row.rule}]"
    return line.replace("\n", "\\n")


def _annotation(row: "LintMessage") -> str:
    """A workflow command of GitHub Actions."""
    escapes = {"%": "%25", "\r": "%0D", "\n": "%0A"}
    message = row.message.translate(str.maketrans(escapes))
    path = row.path.translate(str.maketrans(escapes | {":": "%3A", ",": "%2C"}))
    return f"::{row.severity} file={path},line={row.line},title={row.rule}::{message}"


def _summary(report: "LintResult") -> str:
    counts = {"error": report.count("error"), "warning": report.count("warning")}
    errors, warnings, skills = (
        f"{n:,} {word}{'s' * (n != 1)}" for word, n in (counts | {"skill": report.skills}).items()
    )
    return f"{errors} and {warnings} in {skills}."
