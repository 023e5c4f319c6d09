"""What a user asks of `gskill repair`. It is checked in full before anything is spent."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gskill.config.settings import Config
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.disk.files import read_document
from gskill.engine.budget import Budget
from gskill.evaluate.evaluation import layers_of
from gskill.evolve.experiment import required_model
from gskill.evolve.plan import endpoint_of, model_problems
from gskill.journal.journal import EVENTS_FILE, Event, open_journal
from gskill.llm.catalog import may_cost_money, prices_of
from gskill.llm.models import open_model
from gskill.llm.settings import SCRIPTED, ModelSettings
from gskill.repair.revising.proposer import RepairOptions
from gskill.repair.run import RepairResult, begin, repair_skill
from gskill.repair.script_checks import ScriptCheck
from gskill.report.words import count, dollars
from gskill.runs.cases import environment_for_cases
from gskill.runs.sandboxes import sandboxes_for
from gskill.sandbox.select import works
from gskill.skills.frontmatter import skill_name
from gskill.suites.load import find_suites, load_suite
from gskill.syntax.languages import is_script, language_of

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

    @property
    def model(self) -> ModelSettings:
        return required_model(self.config)

    @property
    def paid(self) -> bool:
        return may_cost_money(self.model)

    @cached_property
    def suite(self) -> list[ScriptCheck]:
        """The commands of the skill's eval files. Prompts would need an agent."""
        suites = [load_suite(path, self.folder) for path in find_suites(self.folder)]
        cases = [case for suite in suites for case in suite.cases if not case.missing_files]
        return [
            ScriptCheck("suite", replace(task, id=one_line(f"{task.id}: {name}"), checks=(check,)))
            for case in cases
            if (task := layers_of(case.task).get("script"))
            for check in task.checks
            if check.kind == "command" and "TESTRES_DIR" not in check.command
            for name in [case.name if case.name and not task.checks[1:] else check.wording]
        ]

    def plan(self) -> str:
        """Raises what stands in the way."""
        model = self.model
        for obstacle in model_problems(self.config, [model]):
            raise InputError(obstacle)
        name = skill_name(self.skill) or self.folder.name
        own = f"{count(len(self._scripts), 'script')}, {count(len(self.suite), 'eval command')}"
        lines = [f"Skill: {name} ({own})", f"Model: {model.label}"]
        if not model.builtin:
            endpoint = endpoint_of(model)
            lines.append(f"Sent to {endpoint}: the request, the skill, and what its checks print")
        if self.paid:
            size = min(_MOST_SHOWN, sum(len(file.data) for file in self.skill.files.values()))
            prices, tokens = prices_of(model), _PROMPT_TOKENS + _SHOWINGS * size // 4
            cost = prices and f"about {dollars(prices.of(tokens, _REPLY_TOKENS))} an attempt"
            lines.append(
                f"Likely cost: {cost or 'unknown'}; {RepairOptions.retries + 1} attempts at most"
            )
        return "\n".join(lines)

    def run(self, run_folder: Path, progress: Progress) -> RepairResult:
        config, model = self.config, self.model
        used = run_folder.is_dir() and any(run_folder.iterdir())
        if used and not (run_folder / EVENTS_FILE).exists():
            raise InputError(f"{run_folder} holds other files. Name a new or empty folder.")
        with ExitStack() as stack:
            sandboxes, environment = None, Environment()
            if self._scripts or self.suite:
                environment = self._environment()
                # What a model wrote is run, so `auto` never falls back on a plain process.
                sandboxes = sandboxes_for(config, environment, needs_isolation=True)
                progress.say(f"Sandbox: {stack.enter_context(closing(sandboxes)).description}")
            journal = stack.enter_context(open_journal(run_folder))
            about = {"model": model.label, "stand_in": model.name == SCRIPTED}
            begin(journal, **about, sandbox=sandboxes and sandboxes.name)
            journal.listeners.append(_Narrator(progress))
            return repair_skill(
                self.skill,
                self.request,
                model=stack.enter_context(open_model(model, progress)),
                small=model.is_small,
                sandboxes=sandboxes,
                environment=environment,
                proposal=self.proposal,
                method=RepairOptions(verifier=self.verifier, seed=config.seed),
                suite=self.suite,
                policy=config.skill.policy,
                journal=journal,
                budget=Budget(max_cost=config.budget.max_cost, max_time=config.budget.max_time),
                model_identity=digest_json(model.identity),
            )

    @cached_property
    def _scripts(self) -> list[str | None]:
        """The language of each."""
        files = self.skill.files.items()
        return [language_of(path, file.data) for path, file in files if is_script(path, file)]

    def _environment(self) -> Environment:
        config, repository = self.config, self.config.repository
        # The machine's own Node and tools are likelier to suit a skill than a bare Python image.
        is_left_open = config.sandbox == "auto" and not (repository.image or repository.python)
        if is_left_open and works("bubblewrap"):
            return Environment()
        return environment_for_cases(config, in_image=bool(repository.image))


class _Narrator:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._calls = 0

    def __call__(self, event: Event) -> None:
        if event["event"] == "proposal":
            self._calls += 1
            if self._calls % 5 == 1:
                self._progress.say(f"Judging and revising: {count(self._calls, 'call')} so far")
            if "error" in event:
                self._progress.say(f"A model call failed: {event['error']}")
        elif event["event"] == "candidate":
            self._progress.say("Checking a revision")
        elif event["event"] == "retry":
            self._progress.say(f"Trying again in {event['seconds']:.2g}s. {event['reason']}")
