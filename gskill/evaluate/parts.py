"""The agents, decoys and resources that a plan calls for."""

from pathlib import Path

from gskill.agents.decoys import decoys_for
from gskill.agents.registry import agent_for
from gskill.core.cases import CommandCheck
from gskill.core.errors import InputError
from gskill.core.rollout import Agent
from gskill.core.skill import Skill
from gskill.core.tree import Tree, is_safe_path
from gskill.disk.skill_folder import read_skill_tree
from gskill.evaluate.plan import EvalPlan
from gskill.llm.settings import ModelSettings
from gskill.skills.folder import load_skill

ROUTER = "a router that sees only descriptions, not a real host"

_USUAL_SPACE = "~/.skill-regression-space"
_MOST_DECOYS = 100


def solver_agent(plan: EvalPlan, model: ModelSettings) -> Agent:
    return agent_for(plan.agent, model) if plan.transfer else plan.crew.solver(model)


def runs_commands(plan: EvalPlan) -> bool:
    if plan.transfer:
        return bool(plan.orders) and plan.agent.name != "one-call"
    return plan.crew.runs_commands(order.task for order in plan.orders)


def uses_sandboxes(plan: EvalPlan) -> bool:
    return plan.crew.uses_sandboxes([order.task for order in plan.orders])


def decoys(plan: EvalPlan) -> tuple[Skill, ...]:
    folder = plan.request.decoys
    if folder is None:
        return decoys_for(plan.skill)
    pages = sorted(folder.glob("*/SKILL.md"))
    if not 0 < len(pages) <= _MOST_DECOYS:
        raise InputError(f"--decoys takes a folder of 1 to {_MOST_DECOYS} skills, unlike {folder}.")
    return decoys_for(plan.skill, [load_skill(page) for page in pages])


def resources_folder(plan: EvalPlan) -> Path | None:
    """Where {TESTRES_DIR} is copied from, if some command uses it."""
    checks = (check for order in plan.orders for check in order.task.checks)
    if not any(isinstance(c, CommandCheck) and "TESTRES_DIR" in c.command for c in checks):
        return None
    root = (plan.request.space_dir or Path(_USUAL_SPACE).expanduser()) / "testres"
    names = [n for n in (plan.name, plan.folder.name) if is_safe_path(n) and "/" not in n]
    return next((root / name for name in names if (root / name).is_dir()), root / plan.folder.name)


def resources(plan: EvalPlan) -> Tree:
    folder = resources_folder(plan)
    return read_skill_tree(folder, lambda name: False) if folder and folder.is_dir() else Tree()
