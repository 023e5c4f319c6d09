"""Work out what a search will do and cost, with no network, sandbox or key."""

from dataclasses import asdict, dataclass, replace

from gskill.config.notes import unmatched, unmatched_in
from gskill.core.errors import InputError
from gskill.core.estimate import Estimate, saving_at_noise
from gskill.core.model import Usage
from gskill.core.skill import SKILL_MD
from gskill.engine.budget import (
    ROLLOUTS_AN_EDIT,
    check_workable,
    rollouts_for_a_few_edits,
    rollouts_to_learn,
    test_pairs_within,
    test_tasks_within,
)
from gskill.evolve.evolution import NO_CHECKS, Evolution
from gskill.evolve.optimizers.lines.sizing import USUAL_LINES_A_DRAFT, drafts_within
from gskill.evolve.optimizers.registry import missing_for_optimizer
from gskill.experiment.experiment import Experiment
from gskill.experiment.objective import MOSTLY_PASSES, Objective
from gskill.experiment.objective_names import objective_for
from gskill.experiment.stats.part_effects import ASSUMED_NOISE
from gskill.experiment.stats.proof import FEWEST_FOR_A_VERDICT
from gskill.llm.settings import SCRIPTED
from gskill.report.words import count, percent, some
from gskill.runs.forecast import Batch, Forecast, total_of
from gskill.runs.plan import Plan
from gskill.runs.prior import one_call
from gskill.runs.session import SEARCH
from gskill.skills.findings import find_faults
from gskill.skills.frontmatter import body, skill_name
from gskill.skills.instructions import Instructions
from gskill.skills.page_rules import rules_of

_REFLECTION = Usage(input_tokens=10_000, output_tokens=500)
# A search for lower cost drafts seldom, and one for a higher score reflects on every failure.
_MOST_ROLLOUTS_A_REFLECTION = 50
_USUAL_ROLLOUTS_A_REFLECTION = 12
_FEWEST_ROLLOUTS_A_REFLECTION = 4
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

    rules = None if started else evolution.rules
    if config.objective == "rules" and not started:
        _check_for_rules(evolution, runs)
    forecast = replace(make_forecast(experiment), runs=max(1, runs))
    forecast = rules.added_to(forecast) if rules else forecast
    rollouts = forecast.likely_rollouts
    noise = forecast.noise_or(ASSUMED_NOISE)
    test_tasks = test_tasks_within(rollouts, splits, evolution.rollouts_a_test_task)

    names = ["score", "cost"] if config.objective == "auto" else [config.objective]
    prospects = [_prospect(experiment, objective_for(name), rollouts, noise) for name in names]
    # `auto` has two prospects. The warnings go by the last one, which is that for cost.
    prospect_to_warn_of = prospects[-1]

    may_count_cost = config.objective != "score"
    test_pairs = test_pairs_within(rollouts, splits, evolution.rollouts_a_test_task, may_count_cost)
    verdict_arms = 2  # the starting skill and the evolved one
    if config.control:
        verdict_arms += 1  # the starting skill with advice that would suit any project
    if versus:
        verdict_arms += 1

    sizes = {name: len(tasks) for name, tasks in vars(splits).items()}
    lines = [
        *_subject(experiment),
        *(rules.plan_lines() if rules else ()),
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
        f"Budget: {experiment.caps}; the verdict takes {test_pairs * verdict_arms} rollouts",
        *_what_the_dollars_buy(forecast),
        *(_describe_prospect(prospect, noise) for prospect in prospects),
        *_what_more_would_buy(experiment, forecast, prospects[-1]),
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
        sent=[*evolution.sent, *([*rules.sent, *rules.sent_to_a_judge] if rules else ())],
        likely_cost=forecast.likely_cost,
        cost_note="if the whole budget is used",
        agent=config.agent,
        isolation=experiment.runs_commands if experiment.environment else None,
        notes=[
            *_warnings(experiment, rollouts, test_tasks, prospect_to_warn_of),
            *(rules.book.stale if rules else ()),
        ],
        problems=missing_for_optimizer(config.optimizer),
        details=details,
        forecast=forecast,
    )


def _check_for_rules(evolution: Evolution, runs: int) -> None:
    """Refuse a search for wordings that could not work."""
    if runs or evolution.experiment.config.optimizer != "gskill":
        raise InputError("Only gskill's own optimizer has --objective rules, so none is compared.")
    reflector = evolution.reflection_model
    if reflector.size.stepwise or reflector.name == SCRIPTED:
        raise InputError(
            "--objective rules needs a model that can reword a rule and keep its meaning. Name "
            "one that is not small with --reflection-model."
        )
    rules = evolution.rules
    if not rules or not rules.pages.on_trial or not (rules.writer or rules.book.on_trial.watched):
        raise InputError(NO_CHECKS)


def make_forecast(experiment: Experiment) -> Forecast:
    """Estimate the search's attempts, its reflection, and the cases that must be written first."""
    budget = experiment.budget
    splits = experiment.splits
    evolution = Evolution(experiment)
    attempt = experiment.cost_of_an_attempt()
    batch = Batch(attempt, budget.rollouts_for(len(list(splits))))
    forecast = Forecast([batch], budget.max_cost, beside_each=_reflection(experiment))
    rollouts = forecast.likely_rollouts
    test_tasks = test_tasks_within(rollouts, splits, evolution.rollouts_a_test_task)

    once: list[tuple[Estimate | None, float]] = []
    once.append((attempt.each, ROLLOUTS_AN_EDIT * _cases_to_write(experiment)))
    if evolution.versus:
        # Its attempts take the place of some that the batch has counted.
        once.append((experiment.cost_of_an_attempt(evolution.versus).each, test_tasks))
        once.append((attempt.each, -test_tasks))
    forecast = replace(forecast, once=total_of(once))

    if experiment.config.objective in ("cost", "auto"):
        noise = forecast.noise_or(ASSUMED_NOISE)
        saving = _prospect(experiment, objective_for("cost"), rollouts, noise).smallest_gain
        if saving:
            forecast = replace(forecast, provable=(saving, noise))
    return forecast


def _reflection(experiment: Experiment) -> Estimate | None:
    """Estimate one rollout's share of what the reflector costs."""
    skill = Usage(len(experiment.start.text(SKILL_MD)) // _CHARACTERS_A_TOKEN)
    call = one_call(Evolution(experiment).reflection_model, _REFLECTION + skill)
    if call is None:
        return None
    return Estimate(
        low=call.low / _MOST_ROLLOUTS_A_REFLECTION,
        likely=call.likely / _USUAL_ROLLOUTS_A_REFLECTION,
        high=call.high / _FEWEST_ROLLOUTS_A_REFLECTION,
    )


def _what_the_dollars_buy(forecast: Forecast) -> list[str]:
    """Say how many rollouts a cap on dollars pays for, if it is likely to end the search."""
    uncapped = forecast.uncapped
    if not forecast.max_cost or not uncapped or forecast.likely_rollouts == forecast.rollouts:
        return []
    fewest = int(forecast.rollouts * forecast.max_cost / uncapped.high)
    most = int(forecast.rollouts * min(1, forecast.max_cost / uncapped.low))
    likely = count(forecast.likely_rollouts, "rollout")
    return [f"That pays for about {likely} ({fewest:,} to {most:,})"]


def _what_more_would_buy(experiment: Experiment, forecast: Forecast, now: Prospect) -> list[str]:
    """Say what twice the rollouts or dollars could do, if that is more."""
    larger = forecast.twice_the_budget(experiment.budget)
    rollouts = 2 * forecast.likely_rollouts
    noise = forecast.noise_or(ASSUMED_NOISE)
    more = _prospect(experiment, objective_for(now.objective), rollouts, noise)
    if more == now or not larger:
        return []
    tries, proves = _tries_and_proves(more)
    return [f"With {larger}: it could try about {tries}, and prove {proves}"]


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
        "rules": "more of your rules kept, without solving less",
        "auto": f"cost if {percent(MOSTLY_PASSES)} of the opening attempts pass, else score",
    }[experiment.config.objective]


def _prospect(
    experiment: Experiment, objective: Objective, rollouts: int, noise: float
) -> Prospect:
    """Estimate how many edits the budget can try, and the smallest gain that it can prove."""
    arms = Evolution(experiment).rollouts_a_test_task
    test_pairs = test_pairs_within(rollouts, experiment.splits, arms, objective.counts_cost)
    spare_rollouts = rollouts_to_learn(
        rollouts=rollouts,
        splits=experiment.splits,
        arms=arms,
        counts_cost=objective.counts_cost,
    )
    if objective.counts_cost:
        spare_pairs = spare_rollouts // 2  # Lines are tried in pairs of rollouts.
        drafts = drafts_within(spare_pairs, rules=len(list(rules_of(experiment.start))))
    else:
        drafts = spare_rollouts // ROLLOUTS_AN_EDIT
    if experiment.budget.max_proposals:
        drafts = min(drafts, experiment.budget.max_proposals)

    # For score, a draft is one edit. For cost or time, it is several lines that each count as one.
    edits = drafts * USUAL_LINES_A_DRAFT if objective.counts_cost else drafts
    gain = None
    if test_pairs >= FEWEST_FOR_A_VERDICT:
        gain = objective.smallest_gain(test_pairs)
    if gain and objective.name == "cost":
        gain = saving_at_noise(gain, ASSUMED_NOISE, noise)
    return Prospect(objective.name, edits, gain)


def _describe_prospect(prospect: Prospect, noise: float) -> str:
    """Return the line of the plan that says what the budget can try and prove."""
    tries, proves = _tries_and_proves(prospect)
    if prospect.smallest_gain and prospect.objective in ("cost", "time"):
        assumed = noise if prospect.objective == "cost" else ASSUMED_NOISE
        proves += f", if attempts at one task vary by {percent(assumed)}"
    return f"For {prospect.objective}: it can try about {tries}, and prove {proves}"


def _tries_and_proves(prospect: Prospect) -> tuple[str, str]:
    gain = prospect.smallest_gain
    proves = "nothing, however large the gain"
    if prospect.objective == "score":
        tries = count(prospect.edits, "edit")
        if gain:
            proves = f"a gain of {100 * gain:.0f} points or more"
    elif prospect.objective == "rules":
        tries = count(prospect.edits, "new wording")
        if gain:
            proves = f"that a rule is won back in {percent(gain)} of attempts or more"
    else:
        tries = f"{count(prospect.edits, 'new line')} beside the skill's own"
        if gain:
            proves = f"a saving of about {percent(gain)} or more"
    return tries, proves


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
    if test_tasks < FEWEST_FOR_A_VERDICT and prospect.smallest_gain:
        found.append(
            f"With {count(test_tasks, 'test task')}, a verdict on {prospect.objective} repeats "
            f"them, and covers only those. Any other claim takes at least {FEWEST_FOR_A_VERDICT}."
        )
    elif test_tasks < FEWEST_FOR_A_VERDICT:
        found.append(
            f"With {count(test_tasks, 'test task')} the verdict can never be `improved`: "
            f"that takes at least {FEWEST_FOR_A_VERDICT}."
        )
    return found
