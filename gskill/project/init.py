"""Write the config, build the environment and check the tests, for `gskill init`."""

import datetime
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from gskill.checks.baseline import NoTestPasses, TestBaseline
from gskill.config.as_typed import config_values
from gskill.config.file import load_config
from gskill.config.settings import CONFIG_FORMAT, Config
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.disk.files import read_document, rewrite_document
from gskill.repository.agent_signs import AgentChoice, agent_of
from gskill.repository.detect import detect_settings, named_tests
from gskill.repository.fallbacks import Fallback, commit_date, other_installs
from gskill.repository.install import InstallFailed
from gskill.repository.languages import LANGUAGES
from gskill.repository.project import Project, Repository
from gskill.repository.proof import prove_tests_see_patches
from gskill.repository.settings import RepositorySettings
from gskill.repository.snapshot import empty_submodules
from gskill.repository.template import changed_section, new_section
from gskill.runs.sandboxes import open_project
from gskill.sandbox.interpreter import find_interpreter
from gskill.sandbox.select import candidates

_HEAD = f"# After a change, run `gskill init` again to check it.\nversion: {CONFIG_FORMAT}\n\n"
_TAIL = """
objective: auto  # cost if the agent mostly passes, else score
# model: PROVIDER/MODEL  # any LiteLLM name, or `local`; keys go in .env
"""


@dataclass(frozen=True)
class InitOptions:
    test: str | None = None
    python: str | None = None
    image: str | None = None
    sandbox: str | None = None


@dataclass(frozen=True)
class InitResult:
    project: Project
    baseline: TestBaseline
    unseen: list[str]  # sources that no test loads
    checks: list[str]  # those that the config keeps
    failing_checks: dict[str, str]  # on the clean tree, with what each said
    missing_tools: list[str]  # that the team's commands name
    agent: AgentChoice

    @property
    def empty_submodules(self) -> list[str]:
        return empty_submodules(self.project.root)


def init(path: Path, choices: InitOptions, progress: Progress) -> InitResult:
    """Write the config, build the environment, and check that the tests can be trusted.

    An existing config is kept, apart from what `choices` names and a better `install`.
    """
    _check(choices)
    old = read_document(path, 1_000_000) if path.exists() else ""
    text = _config_text(path, old, choices)
    if text != old:
        # Before anything can fail, so that there is a file to correct.
        rewrite_document(path.resolve(), text)
        progress.say(f"{'Updated' if old else 'Wrote'} {path}")
    config = load_config(path, {"sandbox": choices.sandbox})
    config, baseline = _working(path, config, choices, progress)
    with open_project(config, progress) as project:
        progress.say("Breaking the code, to see that the tests notice")
        unseen = prove_tests_see_patches(project, baseline)
        if config.repository.checks:
            progress.say("Running the checks")
        failing = project.failing_checks()
        missing = project.missing_tools()
    checks = list(config.repository.checks)
    if failing and not re.search(r"(?m)^\W*repository\b", old):  # they were only proposed
        checks = [command for command in checks if command not in failing]
        _save(path, {"checks": checks or None})
    agent = _agent(config, project.root)
    return InitResult(project, baseline, unseen, checks, failing, missing, agent)


def _agent(config: Config, root: Path) -> AgentChoice:
    """Say why the config's agent is the one, and whether the repository points to another."""
    found = agent_of(root)
    if found.name == config.agent.name:
        return found
    reason = "the config was kept"
    if found.name != "shell":
        reason += f"; consider `agent: {found.name}`, as {found.reason}"
    return AgentChoice(config.agent.name, reason)


def _working(
    path: Path, config: Config, choices: InitOptions, progress: Progress
) -> tuple[Config, TestBaseline]:
    """Return the config, or a variant of it under which more tests pass, which is then saved."""
    best, chosen = _measured(config, progress), config
    changes: dict[str, object] = {}
    for fallback in _fallbacks(config, choices, best):
        trouble = f"Tests that fail: {len(best.failing)}." if _ran(best) else str(best)
        progress.say(f"{trouble}\nTrying again {fallback.reason}.")
        settings = config.repository.model_copy(update=fallback.changes)
        other = config.model_copy(update={"repository": settings})
        outcome = _measured(other, progress)
        if _ran(outcome) and not (_ran(best) and len(outcome.passing) <= len(best.passing)):
            best, chosen, changes = outcome, other, fallback.changes
            break
        progress.say("That did no better." if _ran(outcome) else f"That failed too. {outcome}")
    if isinstance(best, InputError):
        raise best
    if changes:
        _save(path, changes)
        progress.say(f"That did better, so {path} keeps it.")
    return chosen, best


def _ran(outcome: TestBaseline | InputError) -> TypeGuard[TestBaseline]:
    return isinstance(outcome, TestBaseline)


def _measured(config: Config, progress: Progress) -> TestBaseline | InputError:
    try:
        with open_project(config, progress) as project:
            progress.say(f"Running the tests three times, in {project.sandboxes.name}")
            return project.baseline(again=True)
    except (InstallFailed, NoTestPasses) as error:
        return error


def _fallbacks(
    config: Config, choices: InitOptions, outcome: TestBaseline | InputError
) -> Iterator[Fallback]:
    if _ran(outcome) and not outcome.failing:
        return
    repository = Repository.at(config.folder, config.repository)
    settings, installed = repository.settings, not isinstance(outcome, InstallFailed)
    unclear = choices.test and not LANGUAGES[settings.language].runner_in(choices.test)
    if unclear and isinstance(outcome, NoTestPasses) and settings.runner not in ("tap", "junit"):
        yield Fallback("reading what the command prints as TAP", {"runner": "tap"})
    date = commit_date(repository.root)
    if date < str(datetime.date.today()) or not installed:
        yield from other_installs(repository.snapshot.tree, settings, date, installed=installed)


def _save(path: Path, changes: Mapping[str, object]) -> None:
    rewrite_document(path.resolve(), changed_section(read_document(path, 1_000_000), changes))


def _check(choices: InitOptions) -> None:
    if empty := [name for name, v in vars(choices).items() if v is not None and not v.strip()]:
        raise InputError(f"--{empty[0]} is empty. Give it a value, or leave it out.")
    candidates(choices.sandbox or "auto")
    if choices.python and (choices.image or choices.sandbox == "docker"):
        raise InputError(
            "--python names an interpreter that Docker cannot use. Choose one of them."
        )
    if choices.image and choices.sandbox in ("bubblewrap", "process"):
        raise InputError(f"--image is for Docker, not {choices.sandbox}. Choose one of them.")
    if choices.python:
        find_interpreter(_located(choices.python))


def _located(python: str) -> str:
    return os.path.normpath(Path(python).expanduser().absolute()) if "/" in python else python


def _config_text(path: Path, old: str, choices: InitOptions) -> str:
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Check the path.")
    known = load_config(path, {}) if old else None
    values = config_values(old, str(path))
    root = (path.parent / (known.repository.path if known else ".")).resolve()
    python = choices.python and _located(choices.python).replace(f"{root}/", "./", 1)
    if known and isinstance(values, dict) and "repository" in values:
        text = changed_section(old, _changes(known.repository, choices, python))
    else:
        found = detect_settings(root, test=choices.test, python=python, image=choices.image)
        section = new_section(found)
        if values:
            text = f"{old.rstrip()}\n\n{section}"
        else:
            text = old + _HEAD + section + _agent_entry(agent_of(root)) + _TAIL
    return _with_sandbox(text, choices.sandbox) if choices.sandbox else text


def _agent_entry(agent: AgentChoice) -> str:
    if agent.name == "shell":
        return "\n# agent: claude-code  # or codex or opencode; the default is `shell`\n"
    return f"\n# Chosen since {agent.reason}.\nagent: {agent.name}\n"


def _changes(
    old: RepositorySettings, choices: InitOptions, python: str | None
) -> dict[str, object]:
    changes: dict[str, object] = {}
    if choices.test:
        changes |= named_tests(choices.test, old.language, old.runner, old.report)
    if choices.image:
        changes |= {"image": choices.image, "dockerfile": None, "python": None}
    if python:
        changes |= {"python": python, "install": None}
    return {key: value or None for key, value in changes.items() if value != getattr(old, key)}


def _with_sandbox(text: str, kind: str) -> str:
    """Return the config's text with `sandbox` set to this kind.

    Later commands must use the kind whose environment was built.
    """
    changed, count = re.subn(r"(?m)^sandbox:[^#\n]*?(?=\s*(#|$))", f"sandbox: {kind}", text)
    return changed if count else f"{text.rstrip()}\n\nsandbox: {kind}\n"
