"""Work out what a search will do and cost, with no network, sandbox or key."""

from dataclasses import asdict, dataclass

from gskill.config.models import second_model
from gskill.config.notes import unmatched, unmatched_in
from gskill.core.cases import RubricCheck
from gskill.core.model import Usage
from gskill.core.skill import SKILL_MD
from gskill.engine.budget import (
    ROLLOUTS_AN_EDIT,
    check_workable,
    rollouts_for_a_few_edits,
    rollouts_to_learn,
    test_tasks_within,
)
from gskill.evolve.evolution import Evolution
from gskill.evolve.optimizers.lines.sizing import drafts_within
from gskill.evolve.optimizers.registry import missing_for_optimizer
from gskill.experiment.experiment import Experiment
from gskill.experiment.objective import MOSTLY_PASSES, Objective, objective_for
from gskill.experiment.stats.part_effects import ASSUMED_NOISE
from gskill.experiment.stats.proof import FEWEST_FOR_A_VERDICT
from gskill.llm.settings import ModelSettings
from gskill.report.words import count, percent, some
from gskill.runs.plan import JUDGEMENT, Plan, cost_of
from gskill.runs.session import SEARCH
from gskill.skills.findings import find_faults
from gskill.skills.frontmatter import body, skill_name
from gskill.skills.instructions import Instructions

_REFLECTION = Usage(input_tokens=4000, output_tokens=400)
_TASKS_SAMPLED = 50
_LINES_A_DRAFT = 4
_CHARACTERS_A_TOKEN = 4
_MOST_FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Prospect:
    """Says what the budget can do under one objective."""

    objective: str
    edits: int  # edits to try, or new lines to try if the objective counts cost
    smallest_gain: float | None  # None where no verdict can be `improved`


def make_plan(experiment: Experiment, runs: int = 0, started: bool = False) -> Plan:
    """Return what the search will do and cost.

    `runs` is the number of searches in a comparison of optimizers, and is 0 for a single search.
    `started` is true for a resumed search, whose splits and budget are not checked again.
    """
    config = experiment.config
    splits = experiment.splits
    budget = experiment.budget
    evolution = Evolution(experiment)
    versus = evolution.versus  # a second model, which attempts the test tasks with no skill
    reflector = evolution.reflection_model
    if not started:
        check_workable(budget, splits, evolution.rollouts_a_test_task)

    rollout_dollars = _cost_per_rollout(experiment, experiment.model)
    rollouts = budget.rollouts_for(len(list(splits)))
    if rollout_dollars and budget.max_cost:
        rollouts = min(rollouts, int(budget.max_cost / rollout_dollars))
    test_tasks = test_tasks_within(rollouts, splits, evolution.rollouts_a_test_task)

    # Under a cap on dollars, `rollouts` already allows for the price of the `versus` model.
    versus_rollout_dollars = rollout_dollars
    if versus and not budget.max_cost:
        versus_rollout_dollars = _cost_per_rollout(experiment, versus)
    cost = None
    if rollout_dollars is not None and versus_rollout_dollars is not None:
        rollouts_to_write_cases = ROLLOUTS_AN_EDIT * _cases_to_write(experiment)
        extra_for_versus = test_tasks * (versus_rollout_dollars - rollout_dollars)
        cost = rollout_dollars * (rollouts + rollouts_to_write_cases) + extra_for_versus
        cost *= max(1, runs)

    names = ["score", "cost"] if config.objective == "auto" else [config.objective]
    prospects = [_prospect(experiment, objective_for(name), rollouts, test_tasks) for name in names]
    # `auto` has two prospects. The warnings go by the last one, which is that for cost.
    prospect_to_warn_of = prospects[-1]

    verdict_arms = 2  # the starting skill and the evolved one
    if config.control:
        verdict_arms += 1  # the starting skill with advice that would suit any project
    if versus:
        verdict_arms += 1

    sizes = {name: len(tasks) for name, tasks in vars(splits).items()}
    lines = [
        *_subject(experiment),
        f"Tasks: {sizes['train']} to train on, {sizes['val']} held out for the gate, "
        f"{sizes['test']} sealed for the verdict",
        f"Agent: {config.agent.name} with {experiment.model.label}",
    ]
    if reflector != experiment.model:
        lines.append(f"Reflector: {reflector.label}")
    if versus:
        lines.append(f"Versus: {versus.label}, with no skill")
    if experiment.hints_source:
        lines.append(f"Transcripts: {experiment.hints_source}; --dry-run --json shows what is sent")
    lines += [
        f"Objective: {_objective(experiment)}",
        f"Budget: {experiment.caps}; the verdict takes {test_tasks * verdict_arms} rollouts",
        *map(_describe_prospect, prospects),
    ]
    if runs > 1:
        lines.append(f"Runs: {runs}, each with that budget")
    details: dict[str, object] = {
        "tasks": sizes,
        "max_rollouts": budget.max_rollouts,
        "test_tasks": test_tasks,
    }
    if experiment.hints:
        details["hints"] = experiment.hints
        details["awaiting_approval"] = list(experiment.awaiting_approval)
    details["objective"] = config.objective
    details["prospects"] = [asdict(prospect) for prospect in prospects]
    return Plan(
        kind="compare" if runs else SEARCH,
        config=config,
        lines=lines,
        sent=evolution.sent,
        likely_cost=cost,
        cost_note="if the whole budget is used",
        agent=config.agent,
        isolation=experiment.runs_commands if experiment.environment else None,
        notes=_warnings(experiment, rollouts, test_tasks, prospect_to_warn_of),
        problems=missing_for_optimizer(config.optimizer),
        details=details,
    )


def _cases_to_write(experiment: Experiment) -> int:
    """Return how many cases a model must write before the search starts."""
    return experiment.suite.to_write if experiment.suite else 0


def _subject(experiment: Experiment) -> list[str]:
    """Say which skill or instructions the search starts from."""
    start = experiment.start
    target = experiment.target
    path = experiment.config.skill.path
    if target and target.paths:
        origin = "as they are" if body(start).strip() else "starting empty"
        return [f"Instructions: {some(target.paths)}, {origin}"]
    origin = f"from {path}" if path else "starting empty"
    lines = [f"Skill: {skill_name(start) or start.folder_name}, {origin}"]
    if target and target.team.files:
        lines.append(f"On both sides: {some(sorted(target.team.files))}")
    return lines


def _objective(experiment: Experiment) -> str:
    """Describe what the search counts as better."""
    cost = "dollars" if experiment.priced else "tokens (the model has no price)"
    return {
        "score": "a higher score",
        "cost": f"fewer {cost} per solved task, without solving less",
        "time": "less of the agent's time per solved task, without solving less",
        "auto": f"cost if {percent(MOSTLY_PASSES)} of the opening attempts pass, else score",
    }[experiment.config.objective]


def _prospect(
    experiment: Experiment, objective: Objective, rollouts: int, test_tasks: int
) -> Prospect:
    """Estimate how many edits the budget can try, and the smallest gain that it can prove."""
    spare_rollouts = rollouts_to_learn(
        rollouts=rollouts,
        splits=experiment.splits,
        arms=Evolution(experiment).rollouts_a_test_task,
        counts_cost=objective.counts_cost,
    )
    if objective.counts_cost:
        spare_pairs = spare_rollouts // 2  # Lines are tried in pairs of rollouts.
        drafts = drafts_within(spare_pairs)
    else:
        drafts = spare_rollouts // ROLLOUTS_AN_EDIT
    if experiment.budget.max_proposals:
        drafts = min(drafts, experiment.budget.max_proposals)

    # For score, a draft is one edit. For cost or time, it is several lines that each count as one.
    edits = drafts * _LINES_A_DRAFT if objective.counts_cost else drafts
    gain = None
    if test_tasks >= FEWEST_FOR_A_VERDICT:
        gain = objective.smallest_gain(test_tasks)
    return Prospect(objective.name, edits, gain)


def _describe_prospect(prospect: Prospect) -> str:
    """Return the line of the plan that says what the budget can try and prove."""
    gain = prospect.smallest_gain
    proves = "nothing, however large the gain"
    if prospect.objective == "score":
        tries = count(prospect.edits, "edit")
        if gain:
            proves = f"a gain of {100 * gain:.0f} points or more"
    else:
        tries = f"{count(prospect.edits, 'new line')} beside the skill's own"
        if gain:
            noise = f"if attempts at one task vary by {percent(ASSUMED_NOISE)}"
            proves = f"a saving of about {percent(gain)} or more, {noise}"
    return f"For {prospect.objective}: it can try about {tries}, and prove {proves}"


def _cost_per_rollout(experiment: Experiment, solver: ModelSettings) -> float | None:
    """Estimate the dollars for one attempt, with its share of reflection and of judging."""
    config = experiment.config
    tasks = [task for _, task in experiment.splits]
    reading_the_skill = Usage(len(experiment.start.text(SKILL_MD)) // _CHARACTERS_A_TOKEN)

    # Each entry is a model, the usage of one call, and how many such calls a rollout takes.
    calls = []
    sample = tasks[:_TASKS_SAMPLED]
    for task in sample:
        usage = experiment.agent.likely_usage(task) + reading_the_skill
        calls.append((solver, usage, 1 / len(sample)))
    reflector = Evolution(experiment).reflection_model
    calls.append((reflector, _REFLECTION + reading_the_skill, 1 / ROLLOUTS_AN_EDIT))

    judgements = _cases_to_write(experiment)  # A case that is yet to be written needs one.
    for task in tasks:
        judgements += sum(isinstance(check, RubricCheck) for check in task.checks)
    judge = second_model(config, config.judge_model)
    calls.append((judge, JUDGEMENT, judgements / len(tasks)))
    return cost_of(calls)


def _warnings(
    experiment: Experiment, rollouts: int, test_tasks: int, prospect: Prospect
) -> list[str]:
    """Return what the user should know of the skill, the settings and the budget before paying."""
    splits = experiment.splits
    faults = () if isinstance(experiment.start, Instructions) else find_faults(experiment.start)
    found = [f"The starting skill: {fault.message}" for fault in faults]
    found = found[:_MOST_FAULTS_SHOWN]
    found += experiment.notes
    found += unmatched_in(experiment.config.skill, experiment.start)
    repository_tasks = [task for task in splits.train if task.tests]
    if repository_tasks:
        protect = experiment.config.repository.protect
        paths = repository_tasks[0].workspace.tree.files
        found += unmatched("repository.protect", protect, paths, "the repository")
    if not prospect.edits:
        needed = rollouts_for_a_few_edits(
            splits=splits,
            arms=Evolution(experiment).rollouts_a_test_task,
            counts_cost=prospect.objective != "score",
        )
        found.append(
            f"The budget pays for about {count(rollouts, 'rollout')}, which may be too few to try "
            f"an edit. A few edits take about {needed}."
        )
    elif test_tasks < len(splits.test):
        found.append(f"The budget scores only {test_tasks} of the {len(splits.test)} test tasks.")
    if test_tasks < FEWEST_FOR_A_VERDICT:
        found.append(
            f"With {count(test_tasks, 'test task')} the verdict can never be `improved`: "
            f"that takes at least {FEWEST_FOR_A_VERDICT}."
        )
    return found
