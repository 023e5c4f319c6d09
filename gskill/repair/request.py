"""What a user asks of `gskill repair`. It is checked in full before anything is spent."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from gskill.config.models import required_model
from gskill.config.notes import unmatched_in
from gskill.config.settings import Config
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.disk.files import read_document
from gskill.engine.attempts import Scoring
from gskill.experiment.layers import layers_of
from gskill.experiment.setup import Setup
from gskill.experiment.workspaces import environment_for_cases, resources_for
from gskill.journal import events
from gskill.journal.events import is_a
from gskill.llm.settings import SCRIPTED, ModelSettings
from gskill.repair.revising.proposer import RepairOptions
from gskill.repair.run import RepairResult, repair_skill
from gskill.repair.script_checks import ScriptCheck, given_probe
from gskill.report.words import count
from gskill.runs.plan import Plan, cost_of
from gskill.runs.session import Session
from gskill.sandbox.select import works
from gskill.skills.frontmatter import skill_name
from gskill.suites.gradable import load_gradable_suite
from gskill.suites.load import find_suites
from gskill.suites.suite import Suite
from gskill.syntax.languages import is_script

_LONGEST_REQUEST = 40_000
# One attempt shows the package about three times over, in some twelve calls.
_SHOWINGS, _MOST_SHOWN, _PROMPT_TOKENS, _REPLY_TOKENS = 3, 60_000, 12_000, 4_000


def request_from(text_or_file: str) -> str:
    path = Path(os.path.expanduser(text_or_file))  # noqa: PTH111
    if os.path.exists(path) and text_or_file.strip():  # noqa: PTH110 (prose can be too long a name)
        text = read_document(path, 4 * _LONGEST_REQUEST)
    elif len(text_or_file.split()) == 1 and path.suffix in (".md", ".txt"):
        raise InputError(
            f"There is no file {text_or_file}. Check the path, or give the text itself."
        )
    else:
        text = text_or_file.encode(errors="replace").decode()
    if not text.strip():
        raise InputError("The request is empty. Say what the skill's scripts must do.")
    if len(text) > _LONGEST_REQUEST:
        raise InputError(f"The request is over {_LONGEST_REQUEST:,} characters. Shorten it.")
    return text.strip()


@dataclass(frozen=True)
class RepairRequest:
    config: Config
    folder: Path
    skill: Skill
    request: str
    proposal: Skill | None = None
    verifier: bool = False
    checks: Sequence[str] = ()  # the user's own commands

    def __post_init__(self) -> None:
        if not all(map(str.strip, self.checks)):
            raise InputError(
                "A --check is empty. Give a shell command that exits with 0 if all is well."
            )

    @property
    def model(self) -> ModelSettings:
        return required_model(self.config)

    @cached_property
    def suite(self) -> list[ScriptCheck]:
        """The user's commands, then those of the eval files. Prompts would need an agent."""
        cases = [case for suite in self._suites for case in suite.cases if not case.missing_files]
        return [given_probe(command) for command in dict.fromkeys(self.checks)] + [
            ScriptCheck("suite", replace(task, id=one_line(f"{task.id}: {name}"), checks=(check,)))
            for case in cases
            if (task := layers_of(case.task).get("script"))
            for check in task.checks
            if check.kind == "command"
            for name in [case.name if case.name and not task.checks[1:] else check.wording]
        ]

    def plan(self) -> Plan:
        model, name = self.model, skill_name(self.skill) or self.folder.name
        own = f"{count(len(self._scripts), 'script')}, {count(len(self.suite), 'check')}"
        size = min(_MOST_SHOWN, sum(len(file.data) for file in self.skill.files.values()))
        return Plan(
            "repair",
            self.config,
            [f"Skill: {name} ({own})", f"Model: {model.label}"],
            [(model, "the request, the skill, and what its checks print")],
            cost_of([(model, Usage(_PROMPT_TOKENS + _SHOWINGS * size // 4, _REPLY_TOKENS), 1)]),
            f"an attempt; {RepairOptions.retries + 1} attempts at most",
            isolation=True if self._scripts or self.suite else None,
            notes=[
                *unmatched_in(self.config.skill, self.skill),
                *(note for suite in self._suites for note in suite.warnings()),
            ],
        )

    def run(self, session: Session) -> RepairResult:
        config, model, scoring, environment = self.config, self.model, None, None
        if self._scripts or self.suite:
            environment = self._environment()
            tasks = [probe.task for probe in self.suite]
            setup = Setup(config, self.skill, tasks, resources_for(self.skill, tasks))
            (scoring,) = session.scorings(partial(_scorings, setup, environment))
        about: dict[str, Any] = {"model": model.label, "stand_in": model.name == SCRIPTED}
        about["sandbox"] = scoring and scoring.sandboxes and scoring.sandboxes.name
        with (
            session.journal("repair", **about) as journal,
            session.dispatching(journal) as dispatcher,
        ):
            journal.listeners.append(partial(_narrate, session.progress, itertools.count(1)))
            return repair_skill(
                self.skill,
                self.request,
                dispatcher,
                model=session.model(model),
                size=model.size,
                scoring=scoring,
                environment=environment,
                proposal=self.proposal,
                method=RepairOptions(verifier=self.verifier, seed=config.seed),
                suite=self.suite,
                policy=config.skill.policy,
                model_identity=digest_json(model.identity),
            )

    @cached_property
    def _suites(self) -> list[Suite]:
        return [load_gradable_suite(path, self.folder) for path in find_suites(self.folder)]

    @cached_property
    def _scripts(self) -> list[str]:
        return [path for path, file in self.skill.files.items() if is_script(path, file)]

    def _environment(self) -> Environment:
        config, repository = self.config, self.config.repository
        # The machine's own Node and tools are likelier to suit a skill than a bare Python image.
        is_left_open = config.sandbox == "auto" and not (repository.image or repository.python)
        if is_left_open and works("bubblewrap"):
            return Environment()
        return environment_for_cases(config, in_image=bool(repository.image))


def _scorings(setup: Setup, environment: Environment, session: Session) -> list[Scoring]:
    # What a model wrote is run, so `auto` never falls back on a plain process.
    setup = replace(setup, keeps_records=True, isolates=True)
    return [setup.scoring(session, setup.arm(None), environment)]


def _narrate(progress: Progress, calls: Iterator[int], event: events.Event) -> None:
    if is_a(event, events.ProposalEvent) and (made := next(calls)) % 5 == 1:
        progress.say(f"Reading and revising the skill: {count(made, 'model call')} so far")
    elif is_a(event, events.CandidateEvent):
        progress.say("Checking a revision")
