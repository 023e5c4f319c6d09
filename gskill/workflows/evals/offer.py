"""The suite that `eval` would forge for a skill that has none."""

from gskill.core.errors import InputError
from gskill.workflows.evals.estimate import key_obstacles
from gskill.workflows.evals.models import config_for
from gskill.workflows.evals.plan import NoModel, make_plan
from gskill.workflows.evals.request import Request
from gskill.workflows.evals.sources import NoSuite
from gskill.workflows.evals.variables import Variables
from gskill.workflows.forge.request import DEFAULT_CASES, Order


def order_for(
    request: Request, variables: Variables, cases: int | None, errors: int | None
) -> Order | None:
    """None if the evaluation has cases already."""
    try:
        make_plan(request, variables)
    except NoModel:
        return None
    except NoSuite as lack:
        config, cases = config_for(request, variables), DEFAULT_CASES if cases is None else cases
        if config.model is None:
            raise
        order = Order(config, lack.folder, format="evals", cases=cases, error_cases=errors)
        for obstacle in key_obstacles(config, order.models, variables):
            raise InputError(obstacle) from None
        return order
    return None
