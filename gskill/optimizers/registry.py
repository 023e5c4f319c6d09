"""The optimizers that have names."""

import importlib.util

from gskill.core.errors import InputError
from gskill.engine.search import SearchFunction
from gskill.optimizers import baselines
from gskill.optimizers.default.search import search
from gskill.optimizers.gepa_adapter import gepa_search

OPTIMIZERS: dict[str, SearchFunction] = {
    "gskill": search,
    "greedy": baselines.greedy,
    "best-of-n": baselines.best_of_n,
    "skillopt": baselines.skillopt,
    "gepa": gepa_search,
}


def optimizer_named(name: str) -> SearchFunction:
    if name not in OPTIMIZERS:
        raise InputError(f"There is no optimizer {name!r}. Choose from {', '.join(OPTIMIZERS)}.")
    if name == "gepa" and importlib.util.find_spec("gepa") is None:
        raise InputError("The optimizer gepa needs gskill's extra `gepa`: pip install '.[gepa]'.")
    return OPTIMIZERS[name]
