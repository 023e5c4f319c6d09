"""What a user is told before an evaluation starts: its size, its cost and what it sends."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gskill.config.settings import Config
from gskill.config.variables import KEY, TARGET_AGENT, SetupVariables
from gskill.core.cases import PytestCheck, RubricCheck
from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.evaluate import parts
from gskill.evaluate.earlier import EarlierEvaluation
from gskill.evaluate.evaluation import CaseToRun
from gskill.evaluate.plan import EvalPlan
from gskill.evolve.plan import JUDGEMENT, endpoint_of, model_problems
from gskill.llm.catalog import may_cost_money, prices_of
from gskill.llm.settings import ModelSettings
from gskill.report.words import count, dollars, some
from gskill.sandbox.select import missing_for


@dataclass(frozen=True)
class Estimate:
    lines: list[str]
    cases: int
    rollouts: int
    likely_cost: float | None
    paid: bool
    warnings: list[str]
    obstacles: list[str]  # a real run stops at the first
    missing: list[str]  # for a dry run: those, and what sandboxes lack

    def __str__(self) -> str:
        warnings = [f"Warning: {text}" for text in self.warnings]
        return "\n".join([*self.lines, *warnings, *(f"Missing: {text}" for text in self.missing)])

    def as_json(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if k not in ("lines", "obstacles")}

    def require_ready(self) -> None:
        for obstacle in self.obstacles:
            raise InputError(obstacle)


def make_estimate(plan: EvalPlan) -> Estimate:
    _check_judges_parse(plan)
    parts.decoys(plan)  # refuses a bad folder before anything starts
    rollouts = sum(order.runs * len(order.arms) for order in plan.orders)
    models = plan.models if plan.orders else []
    paid, cost = any(map(may_cost_money, models)), _likely_cost(plan)
    source = some([suite.path.name for suite in plan.suites]) or "this project's test split"
    lines = [
        f"Skill: {plan.name}",
        f"Cases: {len(plan.cases)} from {source}; {count(rollouts, 'rollout')}",
    ]
    if plan.solvers:
        lines.append(f"Agent: {plan.agent.name} with {', '.join(m.label for m in plan.solvers)}")
    if plan.judge:
        lines.append(f"Judge: {plan.judge.label}")
    if paid:
        lines.append(f"Likely cost: {'about ' + dollars(cost) if cost else 'unknown'}")
    lines += [
        f"Sent to {endpoint}: the skill, the cases and their files, and what the agent does"
        for endpoint in dict.fromkeys(endpoint_of(model) for model in models if not model.builtin)
    ]
    problems = missing = list(_obstacles(plan, models))
    if parts.uses_sandboxes(plan):
        isolation = parts.runs_commands(plan)
        missing = problems + missing_for(plan.config.sandbox, needs_isolation=isolation)
    notes = [f"{s.path.name}:{note.line}: {note.message}" for s in plan.suites for note in s.notes]
    told = [*notes, *warnings(plan)]
    return Estimate(lines, len(plan.cases), rollouts, cost, paid, told, problems, missing)


def warnings(plan: EvalPlan) -> Iterator[str]:
    """What a reader of the results needs to know too."""
    if plan.crew.needs_tools and plan.agent.name == "one-call" and not plan.transfer:
        yield "The agent one-call has no tools, and some cases need them. Try --agent shell."
    if plan.runs("prompt") > 1 and (same := [m.name for m in plan.solvers if m.deterministic]):
        yield f"The model {same[0]} answers alike each time, so repeats do not show how it varies."
    if (folder := parts.resources_folder(plan)) and not folder.is_dir():
        yield f"There is no folder {folder}, so {{TESTRES_DIR}} is empty. See --space-dir."
    target, _ = plan.variables.of(plan.config.folder).get(TARGET_AGENT, ("main", ""))
    if plan.agent.name == "openclaw" and target != "main":
        yield "SR_TARGET_AGENT has no effect: each run has a fresh OpenClaw with one agent."
    if plan.agent.name == "codex" and any(order.layer == "trigger" for order in plan.orders):
        yield "Codex lists skills by name alone, so its triggers say nothing of descriptions."
    pairs = [(unit, model) for unit in plan.runnable for model in plan.labels(unit)]
    if plan.rerun and any(plan.carried(*pair) for pair in pairs):
        if plan.rerun.results.plan["skill"]["digest"] != plan.skill.digest:
            yield "The skill has changed since the cases that are carried over were run."
        elif plan.solvers and not plan.transfer:
            yield "Only failures had a second try, so the rates are higher than a fresh run's."
    if isinstance(plan.against, EarlierEvaluation) and (
        new := [unit.task.id for unit, model in pairs if not plan.before(unit, model)]
    ):
        yield f"New or changed since that run, so not compared: {some(list(dict.fromkeys(new)))}."


def _check_judges_parse(plan: EvalPlan) -> None:
    for check in (check for order in plan.orders for check in order.task.checks):
        if isinstance(check, PytestCheck) and check.source:
            try:
                compile(check.source, check.test_file, "exec", dont_inherit=True)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                raise InputError(f"The judge {check.test_file} is not Python: {error}.") from None


def _obstacles(plan: EvalPlan, models: list[ModelSettings]) -> Iterator[str]:
    yield from key_obstacles(plan.config, models, plan.variables)
    yield from model_problems(plan.config, models, plan.agent)


def key_obstacles(
    config: Config, models: Sequence[ModelSettings], variables: SetupVariables
) -> Iterator[str]:
    for model in models:
        if model.api_key_env == KEY and not variables.may_send_key(config.folder, model.api_base):
            yield (
                f"Your saved key is for another address than {endpoint_of(model)}. Set {KEY} for "
                "this one, or run `gskill eval --setup` again."
            )


def _likely_cost(plan: EvalPlan) -> float | None:
    solvers = {model.label: model for model in plan.solvers}
    prices = {model: prices_of(model) for model in plan.models}
    total = 0.0
    for order in (order for order in plan.orders if order.model):
        judgements = len(order.arms) * sum(isinstance(c, RubricCheck) for c in order.task.checks)
        judgements += 4 * (plan.request.blind and order.layer == "prompt")
        solver = solvers[order.model]
        for model, usage, times in (
            (solver, _likely_usage(plan, order, solver), len(order.arms)),
            (plan.judge or solver, JUDGEMENT, judgements),
        ):
            if (price := prices[model]) is None:
                return None
            total += order.runs * times * price.of(usage.input_tokens, usage.output_tokens)
    return total


def _likely_usage(plan: EvalPlan, order: CaseToRun, model: ModelSettings) -> Usage:
    if order.layer == "trigger":
        return plan.crew.router(model).likely_usage(order.task)
    pages = sum(len(file.data) for path, file in plan.skill.files.items() if path.endswith(".md"))
    return parts.solver_agent(plan, model).likely_usage(order.task) + Usage(pages // 4)
