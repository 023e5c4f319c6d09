"""What a user asks of `gskill forge`, checked before anything is spent."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast, get_args

from gskill.config.settings import Config
from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.evaluate.sources import skill_folder
from gskill.evolve.experiment import reflection_model_of
from gskill.evolve.plan import endpoint_of, model_problems
from gskill.forge.spec import SkillSpec, load_spec, skill_from
from gskill.forge.subject import ForgeNotes
from gskill.llm.catalog import may_cost_money
from gskill.llm.settings import ModelSettings
from gskill.runs.cases import CaseSetup
from gskill.skills.folder import load_skill
from gskill.suites.load import find_suites, load_suite
from gskill.suites.suite import Case
from gskill.suites.write import MAIN_FILES, Layout, is_as_forged, triggers_file

DEFAULT_CASES = 10
MOST_CASES = 200


@dataclass(frozen=True)
class ForgeRequest:
    config: Config
    from_skill: Path | None = None
    from_spec: Path | None = None
    output: Path | None = None
    format: str = "task_suite"
    cases: int = DEFAULT_CASES
    error_cases: int | None = None
    compare: Path | None = None
    mock: bool = False
    evaluate: bool = False
    auto_improve: bool = False
    force: bool = False
    ledger: ForgeNotes = field(default_factory=ForgeNotes)

    def check(self) -> None:
        if (self.from_skill is None) == (self.from_spec is None):
            raise InputError("Give either --from-skill DIR or --from-spec FILE.")
        if self.format not in get_args(Layout):
            raise InputError(f"--format takes {', '.join(get_args(Layout))}, not {self.format!r}.")
        if not 1 <= self.cases <= MOST_CASES or not 0 <= self.errors <= self.cases:
            raise InputError(f"--cases takes 1 to {MOST_CASES}, and --error-cases is part of it.")
        if self.config.model is None and self.measures:
            raise InputError("A grade comes from a measured pass rate, so pass --model as well.")
        if self.config.model is None and not self.mock:
            raise InputError("No model is named. Pass --model (`local` is free), or --mock.")
        for problem in model_problems(
            self.config, self.models, CaseSetup(self.config, []).settings
        ):
            raise InputError(problem)
        self.existing  # noqa: B018  (a bad file is named now)
        paths = [MAIN_FILES[self.layout], *[triggers_file(self.layout)] * self.writes_triggers]
        planned: dict[str, bytes | None] = dict.fromkeys(paths)
        if self.spec:
            planned["SKILL.md"] = self.skill.files["SKILL.md"].data
        self.require_free(planned)

    def require_free(self, files: dict[str, bytes | None]) -> None:
        for path, data in files.items():
            target = self.destination / path
            blocked = next((p for p in target.parents if p.exists() and not p.is_dir()), None)
            if blocked or target.is_dir():
                raise InputError(f"{blocked or target} is in the way. Name another --output.")
            if self.is_a_persons(path, data) and not self.force:
                raise InputError(
                    f"{target} is not as gskill forge wrote it. Name another --output, or pass "
                    "--force to replace it and keep a copy."
                )

    def is_a_persons(self, path: str, data: bytes | None) -> bool:
        target = self.destination / path
        if not target.exists():
            return False
        found = target.read_bytes()
        return found != data and not is_as_forged(found)

    @property
    def layout(self) -> Layout:
        return cast(Layout, self.format)

    @property
    def errors(self) -> int:
        return self.cases // 5 if self.error_cases is None else self.error_cases

    @property
    def measures(self) -> bool:
        return self.evaluate or self.auto_improve

    @property
    def writes_triggers(self) -> bool:
        return not self.mock or self.layout == "evals"

    @cached_property
    def spec(self) -> SkillSpec | None:
        return load_spec(self.from_spec, self.ledger) if self.from_spec else None

    @cached_property
    def skill(self) -> Skill:
        """From a spec, as it is without a model."""
        return skill_from(self.spec) if self.spec else load_skill(self.skill_folder)

    @property
    def skill_folder(self) -> Path:
        return self.destination if self.spec else skill_folder(self.from_skill, ())

    @property
    def destination(self) -> Path:
        if self.spec:
            return (self.output or Path()) / self.spec.name
        return self.output or self.skill_folder

    @cached_property
    def existing(self) -> list[Case] | None:
        """The cases to compare with: those named, or else a person's in the skill's folder."""
        if self.compare:
            return list(load_suite(self.compare).cases)
        cases: list[Case] = []
        for path in find_suites(self.skill_folder):
            try:
                cases += () if is_as_forged(path.read_bytes()) else load_suite(path).cases
            except InputError as error:
                self.ledger.notes.append(f"Not compared: {error}")
        return cases or None

    @property
    def models(self) -> list[ModelSettings]:
        if self.mock and not self.measures:
            return []
        crew = CaseSetup(self.config, [])
        return list(dict.fromkeys([crew.model, reflection_model_of(self.config), crew.judge]))

    @property
    def paid(self) -> bool:
        return any(map(may_cost_money, self.models))

    def announcement(self) -> list[str]:
        stages = [f"write and calibrate up to {self.cases} cases"] * (not self.mock)
        stages += ["evaluate the skill"] * self.measures
        stages += ["evolve it if it is below SOLID"] * self.auto_improve
        lines = [f"{', '.join(m.label for m in self.models)} will {', then '.join(stages)}."]
        endpoints = dict.fromkeys(endpoint_of(model) for model in self.models if not model.builtin)
        lines += [f"Sent to {endpoint}: the skill and its cases" for endpoint in endpoints]
        return lines if stages else []
