"""Carry out an evaluation's plan, on the engine that searches use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.sandbox import Environment
from gskill.core.task import Task
from gskill.engine.attempts import Scoring
from gskill.evaluate import advice
from gskill.evaluate.earlier import EarlierEvaluation
from gskill.evaluate.evaluation import OLD_SKILL, WITH_SKILL, Evaluation
from gskill.evaluate.feedback import remarks_in, start_feedback
from gskill.evaluate.listing import plan_event
from gskill.evaluate.plan import EvalPlan
from gskill.evaluate.publish import write_reports
from gskill.evaluate.report.results import EvalResults
from gskill.experiment.arm import Arm
from gskill.experiment.keys import preference_key
from gskill.experiment.setup import Setup
from gskill.experiment.workspaces import environment_for_cases, placed
from gskill.journal import events
from gskill.journal.events import Event, is_a
from gskill.journal.journal import Journal
from gskill.runs.history import earlier_looks, record_look
from gskill.runs.session import Session


def run_plan(plan: EvalPlan, session: Session, folder: Path | None = None) -> EvalResults:
    """Run the evaluation. In a folder that holds one already, only what is missing is paid for."""
    earlier = plan.rerun or plan.against
    remarks = remarks_in(earlier.folder) if isinstance(earlier, EarlierEvaluation) else {}
    tasks = [case.task for case in plan.cases]
    environment = _environment(plan)
    solvers = plan.solvers if any(work.model for work in plan.to_run) else []
    arms = [plan.setup.arm(model) for model in (None, *solvers)]
    made = session.scorings(partial(_scorings, plan.setup, arms, environment))
    scorings = dict(zip(arms, made, strict=True))
    is_a_look = plan.unseals and not plan.stand_in  # A real model will see the sealed tasks.
    looks = earlier_looks(plan.config.folder, tasks) if is_a_look else 0
    with session.journal("eval", folder, earlier_looks=looks) as journal:
        header = journal.events[0]
        if journal.of_kind(events.SkillsEvent):
            raise InputError(
                f"{session.folder} holds a run of several skills. Name another --run-dir."
            )
        if is_a_look and plan.to_run:
            # Named after the skill too: another skill in the same folder is another look.
            record_look(plan.config.folder, f"{header['id']}-{plan.skill.digest[:8]}", tasks)
        _begin(plan, journal)
        journal.listeners.append(partial(_narrate, session.progress, plan.rollouts, count(1)))
        to_run = [replace(work, task=_placed(plan, work.task, environment)) for work in plan.to_run]
        with session.dispatching(journal) as dispatcher:
            evaluation = Evaluation(dispatcher, scorings, session.workers)
            evaluation.run(to_run)
            if plan.request.blind and plan.judge and solvers:
                judge = plan.setup.model_judge(session)
                evaluation.compare(to_run, judge, preference_key(plan.judge))
            adviser = plan.adviser if plan.advises and solvers else None
            if adviser and (inputs := advice.inputs_for(plan.skill, EvalResults(journal), remarks)):
                ask = partial(advice.suggest, session.model(adviser), inputs)
                evaluation.advise([inputs, adviser.identity], ask)
        results = EvalResults(journal)
        home = folder or session.run_folder
        write_reports(results, home)
        if not plan.transfer:
            start_feedback(home, [case["id"] for case in results.cases], remarks)
    return results


def _environment(plan: EvalPlan) -> Environment | None:
    """Return the environment that the cases run in, or None if they need no sandbox."""
    if not (plan.to_run and plan.setup.uses_sandboxes()):
        return None
    if plan.transfer:
        return plan.cases[0].task.workspace.environment
    return environment_for_cases(plan.config, in_image=bool(plan.request.image))


def _begin(plan: EvalPlan, journal: Journal) -> None:
    """Start a sitting, and copy in the results that --rerun or --against takes over."""
    listed = plan_event(plan) | {"earlier_looks": journal.events[0]["earlier_looks"]}
    journal.append(events.EvaluationEvent, **listed)
    for unit in plan.runnable:
        for model in plan.labels(unit):
            if plan.rerun and (part := plan.carried(unit, model)):
                plan.rerun.carry(part, journal)
            elif isinstance(plan.against, EarlierEvaluation) and (part := plan.before(unit, model)):
                made = [trial for trial in part.arm(WITH_SKILL) if trial.ran]
                plan.against.copy(made, journal, arm=OLD_SKILL, model=model)


def _placed(plan: EvalPlan, task: Task, environment: Environment | None) -> Task:
    """Give a task the requested timeout, and the environment unless it has the project's."""
    task = replace(task, timeout=plan.request.timeout or task.timeout)
    return task if plan.transfer else placed(task, environment or Environment())


def _scorings(
    setup: Setup, arms: Sequence[Arm], environment: Environment | None, session: Session
) -> list[Scoring]:
    # Every run that was asked for is made, even by a model that would only repeat itself.
    return [replace(setup.scoring(session, arm, environment), deterministic=False) for arm in arms]


def _narrate(progress: Progress, total: int, trials: Iterator[int], event: Event) -> None:
    if is_a(event, events.TrialEvent):
        done = next(trials)
        progress.advance("Evaluating", done, total, f"{done} of {total} runs")
