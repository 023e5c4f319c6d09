"""Evolve an Agent Skill, and measure honestly whether it helps.

The names in `__all__` are the public API. Everything else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gskill.api.optimize import optimize
    from gskill.api.project import Project
    from gskill.api.results import Result
    from gskill.core.errors import GskillError
    from gskill.core.rollout import Outcome
    from gskill.core.run import Run
    from gskill.core.skill import Skill

__all__ = ["GskillError", "Outcome", "Project", "Result", "Run", "Skill", "optimize"]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "GskillError": "core.errors",
    "Outcome": "core.rollout",
    "Project": "api.project",
    "Result": "api.results",
    "Run": "core.run",
    "Skill": "core.skill",
    "optimize": "api.optimize",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gskill' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"gskill.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
