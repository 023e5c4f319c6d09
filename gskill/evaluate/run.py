"""Carry out an evaluation's plan, on the engine that searches use."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from gskill.checks.grader import Grader
from gskill.checks.judge import ModelJudge
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.model import Model
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment, Sandboxes
from gskill.core.task import Task
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.rollout import AgentEvaluator
from gskill.engine.session import dispatching
from gskill.evaluate import advice, parts
from gskill.evaluate.earlier import EarlierEvaluation
from gskill.evaluate.evaluation import (
    NO_MODEL,
    OLD_SKILL,
    WITH_SKILL,
    Evaluation,
    forget_unfinished,
)
from gskill.evaluate.feedback import remarks_in, start_feedback
from gskill.evaluate.listing import is_stand_in, plan_event
from gskill.evaluate.plan import EvalPlan
from gskill.evaluate.publish import write_reports
from gskill.evaluate.report.results import EvalResults
from gskill.evolve.report.live import line_for
from gskill.journal.journal import EVENTS_FILE, FORMAT, Event, Journal, open_journal
from gskill.llm.models import open_model
from gskill.llm.settings import ModelSettings
from gskill.runs.cases import environment_for_cases, placed
from gskill.runs.history import earlier_looks, record_look
from gskill.runs.sandboxes import opened

_KIND = "eval"


def run_plan(plan: EvalPlan, folder: Path, progress: Progress) -> EvalResults:
    """In a folder that holds an evaluation already, only what is missing is paid for."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / EVENTS_FILE).exists():
        raise InputError(f"{folder} holds other files. Name a new or empty folder.")
    earlier = plan.rerun or plan.against
    remarks = remarks_in(earlier.folder) if isinstance(earlier, EarlierEvaluation) else {}
    with ExitStack() as stack:
        environment, isolation = _environment(plan), parts.runs_commands(plan)
        sandboxes = stack.enter_context(opened(plan.config, environment, isolation, progress))
        journal = stack.enter_context(open_journal(folder))
        _begin(plan, journal)
        needed = plan.models if any(order.model for order in plan.orders) else []
        models = {model: stack.enter_context(open_model(model, progress)) for model in needed}
        journal.listeners.append(_narrator(plan, progress))
        _evaluate(plan, journal, models, sandboxes, environment or Environment(), remarks)
        results = EvalResults(journal)
        write_reports(results, folder, plan.request.detail)
        if not plan.transfer:
            start_feedback(folder, [case["id"] for case in results.cases], remarks)
    return results


def _environment(plan: EvalPlan) -> Environment | None:
    if not parts.uses_sandboxes(plan):
        return None
    if plan.transfer:
        return plan.cases[0].task.workspace.environment
    return environment_for_cases(plan.config, in_image=bool(plan.request.image))


def _begin(plan: EvalPlan, journal: Journal) -> None:
    tasks = [case.task for case in plan.cases]
    counts = plan.transfer and not is_stand_in(plan)
    if not journal.events:
        looks = earlier_looks(plan.config.folder, tasks) if counts else 0
        about = {"id": uuid.uuid4().hex, "gskill": version("gskill"), "earlier_looks": looks}
        journal.append("start", format=FORMAT, kind=_KIND, **about)
    header = journal.events[0]
    if header.get("kind") != _KIND:
        raise InputError("That folder holds a search, not an evaluation. Name another --run-dir.")
    if counts and plan.orders:
        # Named after the skill too: another skill in the same folder is another look.
        record_look(plan.config.folder, f"{header['id']}-{plan.skill.digest[:8]}", tasks)
    forget_unfinished(journal)
    journal.append("evaluation", **plan_event(plan), earlier_looks=header["earlier_looks"])
    for unit in plan.runnable:
        for model in plan.labels(unit):
            if plan.rerun and (part := plan.carried(unit, model)):
                plan.rerun.carry(part, journal)
            elif isinstance(plan.against, EarlierEvaluation) and (part := plan.before(unit, model)):
                made = [trial for trial in part.arm(WITH_SKILL) if trial.ran]
                plan.against.copy(made, journal, arm=OLD_SKILL, model=model)


def _evaluate(
    plan: EvalPlan,
    journal: Journal,
    models: Mapping[ModelSettings, Model],
    sandboxes: Sandboxes,
    environment: Environment,
    remarks: Mapping[str, str],
) -> None:
    config, request = plan.config, plan.request
    orders = [replace(o, task=_placed(plan, o.task, environment)) for o in plan.orders]
    judge = None
    if plan.judge in models and plan.judge:
        judge = ModelJudge(models[plan.judge], request.passing_share, plan.judge.is_small)
    judging = digest_json([plan.judge and plan.judge.identity, request.passing_share])
    scorings = _scorings(plan, models, sandboxes, judge, judging)
    budget = Budget(max_cost=config.budget.max_cost, max_time=config.budget.max_time)
    with dispatching(
        journal, budget, len(orders), config.workers, sandboxes.close, config.max_outage
    ) as dispatcher:
        evaluation = Evaluation(dispatcher, scorings, config.workers)
        evaluation.run(orders)
        if request.blind and judge:
            evaluation.compare(orders, judge, judging)
        inputs = (
            advice.inputs_for(plan.skill, EvalResults(journal), remarks) if plan.advises else None
        )
        if inputs and plan.adviser in models and plan.adviser:
            ask = partial(advice.suggest, models[plan.adviser], inputs)
            evaluation.advise([inputs, plan.adviser.identity], ask)


def _placed(plan: EvalPlan, task: Task, environment: Environment) -> Task:
    task = replace(task, timeout=plan.request.timeout or task.timeout)
    return task if plan.transfer else placed(task, environment)


def _scorings(
    plan: EvalPlan,
    models: Mapping[ModelSettings, Model],
    sandboxes: Sandboxes,
    judge: ModelJudge | None,
    judging: str,
) -> dict[str, Scoring]:
    resources, decoys = parts.resources(plan), parts.decoys(plan)
    grader = Grader(judge, plan.skill, resources)
    scripts = AgentEvaluator(None, None, sandboxes, grader, decoys=decoys, keeps_records=True)
    shared = [tree.digest for tree in (plan.skill, plan.skill.set_aside, resources, *decoys)]
    scorings = {NO_MODEL: Scoring(scripts, digest_json(shared))}
    for solver in (solver for solver in plan.solvers if solver in models):
        agent, router = parts.solver_agent(plan, solver), plan.crew.router(solver)
        evaluator = replace(scripts, agent=agent, model=models[solver], router=router)
        settings = digest_json([shared, judging, plan.agent.identity, solver.identity])
        scorings[solver.label] = Scoring(evaluator, settings)
    return scorings


def _narrator(plan: EvalPlan, progress: Progress) -> Callable[[Event], None]:
    total, done = sum(order.runs * len(order.arms) for order in plan.orders), 0

    def listen(event: Event) -> None:
        nonlocal done
        if event["event"] == "trial":
            done += 1
            progress.advance("Evaluating", done, total, f"{done} of {total} rollouts")
        elif event["event"] == "retry" and (line := line_for(event)):
            progress.say(line)

    return listen
