"""What a search will do and cost, worked out with no network, sandbox or key."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from gskill.agents.registry import agent_obstacles
from gskill.agents.settings import AgentSettings
from gskill.config.settings import Config
from gskill.core.cases import RubricCheck
from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.objective import ASSUMED_NOISE, MOSTLY_PASSES, Objective, objective_for
from gskill.core.stats import FEWEST_FOR_A_VERDICT
from gskill.engine.budget import (
    ROLLOUTS_AN_EDIT,
    check_workable,
    rollouts_for_a_few_edits,
    rollouts_to_learn,
    test_tasks_within,
)
from gskill.evolve.experiment import Experiment, beside_solver
from gskill.evolve.optimizers.lines.sizing import drafts_within
from gskill.evolve.optimizers.registry import optimizer_named
from gskill.llm.catalog import prices_of, provider_of
from gskill.llm.models import obstacles
from gskill.llm.settings import LOCAL, ModelSettings
from gskill.llm.weights import weights_path
from gskill.report.words import count, dollars, duration, percent
from gskill.sandbox.select import missing_for
from gskill.skills.findings import find_faults
from gskill.skills.frontmatter import skill_name

JUDGEMENT = Usage(input_tokens=1200, output_tokens=100)

_REFLECTION = Usage(input_tokens=4000, output_tokens=400)
_TASKS_SAMPLED = 50
_LINES_A_DRAFT = 4


@dataclass(frozen=True)
class Plan:
    lines: list[str]
    tasks: dict[str, int]
    max_rollouts: int | None
    test_tasks: int
    likely_cost: float | None
    paid: bool
    sends: list[dict[str, str]]
    warnings: list[str]
    missing: list[str]  # a dry run lists these; a real one stops at the first
    objective: str
    prospects: list["Prospect"]  # two, where the opening will choose the objective

    def __str__(self) -> str:
        return "\n".join([self.without_missing(), *(f"Missing: {text}" for text in self.missing)])

    def without_missing(self) -> str:
        return "\n".join([*self.lines, *(f"Warning: {text}" for text in self.warnings)])

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "lines"}


@dataclass(frozen=True)
class Prospect:
    """What the budget can do under one objective."""

    objective: str
    edits: int
    smallest_gain: float | None  # None where no verdict can be `improved`


def make_plan(experiment: Experiment, runs: int = 1) -> Plan:
    config, splits, budget = experiment.config, experiment.splits, experiment.budget
    check_workable(budget, splits, experiment.arms)
    each = _cost_per_rollout(experiment)
    rollouts = budget.rollouts_for(len(list(splits)))
    if each and budget.max_cost:
        rollouts = min(rollouts, int(budget.max_cost / each))
    tested = test_tasks_within(rollouts, splits, experiment.arms)
    cost = None if each is None else each * (rollouts + ROLLOUTS_AN_EDIT * experiment.writes) * runs
    if cost is not None and experiment.versus and not budget.max_cost:
        other = _cost_per_rollout(experiment.solved_by(experiment.versus))
        cost += tested * ((other or 0) - (each or 0))
    sizes = {name: len(tasks) for name, tasks in vars(splits).items()}
    sends = _sends(experiment)
    names = ["score", "cost"] if config.objective == "auto" else [config.objective]
    prospects = [_prospect(experiment, objective_for(name), rollouts, tested) for name in names]
    attempts = 2 + config.control + bool(config.versus)
    lines = [
        f"Skill: {skill_name(experiment.start) or experiment.start.folder_name}, "
        + (f"from {config.skill.path}" if config.skill.path else "starting empty"),
        f"Tasks: {sizes['train']} to train on, {sizes['val']} held out for the gate, "
        f"{sizes['test']} sealed for the verdict",
        f"Agent: {config.agent.name} with {experiment.model.label}",
        *(
            [f"Reflector: {m.label}"]
            if (m := experiment.reflection_model) != experiment.model
            else []
        ),
        *([f"Versus: {experiment.versus.label}, with no skill"] if experiment.versus else []),
        f"Objective: {_objective(experiment)}",
        f"Budget: {_caps(experiment)}; the verdict takes {tested * attempts} rollouts",
        *map(_told, prospects),
        *([f"Runs: {runs}, each with that budget"] if runs > 1 else []),
        f"Likely cost: {_likely(cost)}",
        *(f"Sent to {item['endpoint']}: {item['what']}" for item in sends),
    ]
    warnings = _warnings(experiment, rollouts, tested, prospects[-1])
    paid = cost != 0
    return Plan(
        lines,
        sizes,
        budget.max_rollouts,
        tested,
        cost,
        paid,
        sends,
        warnings,
        _missing(experiment),
        config.objective,
        prospects,
    )


def _objective(experiment: Experiment) -> str:
    cost = "dollars" if experiment.priced else "tokens (the model has no price)"
    return {
        "score": "a higher score",
        "cost": f"fewer {cost} per solved task, without solving less",
        "time": "less of the agent's time per solved task, without solving less",
        "auto": f"cost if {percent(MOSTLY_PASSES)} of the opening attempts pass, else score",
    }[experiment.config.objective]


def _prospect(experiment: Experiment, objective: Objective, rollouts: int, tested: int) -> Prospect:
    spare = rollouts_to_learn(rollouts, experiment.splits, experiment.arms, objective.counts_cost)
    drafts = drafts_within(spare // 2) if objective.counts_cost else spare // ROLLOUTS_AN_EDIT
    edits = min(drafts, experiment.budget.max_proposals or drafts)
    if objective.counts_cost:
        edits *= _LINES_A_DRAFT
    gain = objective.smallest_gain(tested) if tested >= FEWEST_FOR_A_VERDICT else None
    return Prospect(objective.name, edits, gain)


def _told(prospect: Prospect) -> str:
    gain, name = prospect.smallest_gain, prospect.objective
    if name == "score":
        tries = count(prospect.edits, "edit")
        proves = gain and f"a gain of {100 * gain:.0f} points or more"
    else:
        tries = f"{count(prospect.edits, 'new line')} beside the skill's own"
        noise = f"if attempts at one task vary by {percent(ASSUMED_NOISE)}"
        proves = gain and f"a saving of about {percent(gain)} or more, {noise}"
    return f"For {name}: it can try about {tries}, and prove {proves or 'no gain'}"


def check_ready(experiment: Experiment) -> None:
    """Sandboxes are left to fail when they start, with their own causes."""
    for problem in model_problems(experiment.config, experiment.models, experiment.config.agent):
        raise InputError(problem)
    optimizer_named(experiment.config.optimizer)


def _caps(experiment: Experiment) -> str:
    budget = experiment.budget
    caps = [
        budget.max_rollouts and count(budget.max_rollouts, "rollout"),
        budget.max_proposals and count(budget.max_proposals, "proposal"),
        budget.max_cost and dollars(budget.max_cost),
        budget.max_time and duration(budget.max_time),
    ]
    return "at most " + ", ".join(str(cap) for cap in caps if cap)


def _likely(cost: float | None) -> str:
    if cost is None:
        return "unknown, because a model has no known price"
    return f"about {dollars(cost)} if the whole budget is used" if cost else "nothing"


def _cost_per_rollout(experiment: Experiment) -> float | None:
    solver, reflector = prices_of(experiment.model), prices_of(experiment.reflection_model)
    judging = _cost_of_judging(experiment)
    unknown = experiment.versus and prices_of(experiment.versus) is None
    if solver is None or reflector is None or judging is None or unknown:
        return None
    usages = map(experiment.agent.likely_usage, experiment.splits.train[:_TASKS_SAMPLED])
    skill_tokens = len(experiment.start.text("SKILL.md")) // 4
    attempt = fmean(solver.of(u.input_tokens + skill_tokens, u.output_tokens) for u in usages)
    reflection = reflector.of(_REFLECTION.input_tokens + skill_tokens, _REFLECTION.output_tokens)
    return attempt + judging + reflection / ROLLOUTS_AN_EDIT


def _cost_of_judging(experiment: Experiment) -> float | None:
    """For one rollout. A case that is yet to be written is taken to need one judgement."""
    tasks = [task for _, task in experiment.splits]
    rubrics = sum(isinstance(check, RubricCheck) for task in tasks for check in task.checks)
    if not (judgements := (rubrics + experiment.writes) / len(tasks)):
        return 0.0
    prices = prices_of(beside_solver(experiment.config.judge_model, experiment.model))
    if prices is None:
        return None
    return judgements * prices.of(JUDGEMENT.input_tokens, JUDGEMENT.output_tokens)


def _sends(experiment: Experiment) -> list[dict[str, str]]:
    sent = dict.fromkeys((endpoint_of(m), what) for m, what in experiment.sent if not m.builtin)
    return [{"endpoint": endpoint, "what": what} for endpoint, what in sent]


def endpoint_of(model: ModelSettings) -> str:
    return model.api_base or f"the {provider_of(model)} API"


def _warnings(experiment: Experiment, rollouts: int, tested: int, prospect: Prospect) -> list[str]:
    splits = experiment.splits
    found = [f"The starting skill: {fault.message}" for fault in find_faults(experiment.start)][:5]
    found += experiment.notes
    if not prospect.edits:
        needed = rollouts_for_a_few_edits(splits, experiment.arms, prospect.objective != "score")
        found.append(
            f"The budget pays for about {count(rollouts, 'rollout')}, which may be too few to try "
            f"an edit. A few edits take about {needed}."
        )
    elif tested < len(splits.test):
        found.append(f"The budget scores only {tested} of the {len(splits.test)} test tasks.")
    if tested < FEWEST_FOR_A_VERDICT:
        found.append(
            f"With {count(tested, 'test task')} the verdict can never be `improved`: "
            f"that takes at least {FEWEST_FOR_A_VERDICT}."
        )
    if (
        any(m.name == LOCAL and not m.gguf for m in experiment.models)
        and not weights_path().exists()
    ):
        found.append("The first run downloads the embedded model (3.4 GB, kept as 1 GB).")
    return found


def model_problems(
    config: Config, models: Sequence[ModelSettings], agent: AgentSettings | None = None
) -> list[str]:
    problems = [problem for model in models for problem in obstacles(model)]
    problems += agent_obstacles(agent) if agent and models else []
    if config.budget.max_cost is not None:
        problems += [
            f"--max-cost needs prices for {model.name}. Give `prices: {{input: ..., output: ...}}` "
            "(dollars per million tokens) with that model in the config."
            for model in models
            if prices_of(model) is None
        ]
    return problems


def _missing(experiment: Experiment) -> list[str]:
    missing = model_problems(experiment.config, experiment.models, experiment.config.agent)
    if experiment.environment:
        missing += missing_for(experiment.config.sandbox, needs_isolation=experiment.runs_commands)
    try:
        optimizer_named(experiment.config.optimizer)
    except InputError as error:
        missing.append(str(error))
    return missing
