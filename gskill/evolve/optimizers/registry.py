"""Find an optimizer by its name."""

import importlib.util
from random import Random

from gskill.core.errors import InputError
from gskill.evolve.optimizers import baselines
from gskill.evolve.optimizers.failures.search import search as learn_from_failures
from gskill.evolve.optimizers.gepa_adapter import gepa_search
from gskill.evolve.optimizers.lines.search import search as try_every_line
from gskill.evolve.search.driver import SearchFunction
from gskill.evolve.search.run import SearchRun


def search(run: SearchRun, rng: Random) -> None:
    """Run the default search for the run's objective.

    One failure shows whether an edit mends it, but a few percent of cost shows only in bulk.
    """
    if run.objective.counts_cost:
        try_every_line(run, rng)
    else:
        learn_from_failures(run, rng)


OPTIMIZERS: dict[str, SearchFunction] = {
    "gskill": search,
    "greedy": baselines.greedy,
    "best-of-n": baselines.best_of_n,
    "skillopt": baselines.skillopt,
    "gepa": gepa_search,
}


def optimizer_named(name: str) -> SearchFunction:
    """Return the optimizer, or raise InputError if it is unknown or not installed."""
    if name not in OPTIMIZERS:
        raise InputError(f"There is no optimizer {name!r}. Choose from {', '.join(OPTIMIZERS)}.")
    missing = missing_for_optimizer(name)
    if missing:
        raise InputError(missing[0])
    return OPTIMIZERS[name]


def missing_for_optimizer(name: str) -> list[str]:
    """Return a sentence for each thing that the optimizer needs and that is not installed."""
    if name == "gepa" and importlib.util.find_spec("gepa") is None:
        needs = "gskill's extra `gepa`, and Python 3.14 or earlier: pip install '.[gepa]'"
        return [f"The optimizer gepa needs {needs}."]
    return []
