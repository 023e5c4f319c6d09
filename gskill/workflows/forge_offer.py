"""Plan the suite that `eval` would forge for a skill that has none."""

from gskill.config.models import NoModel, key_obstacles
from gskill.config.variables import SetupVariables
from gskill.core.errors import InputError
from gskill.evaluate.planning import config_for, make_plan
from gskill.evaluate.request import EvalRequest
from gskill.experiment.sources import NoSuite
from gskill.forge.request import DEFAULT_CASES, ForgeRequest


def forging_for(
    request: EvalRequest, variables: SetupVariables, cases: int | None, errors: int | None
) -> ForgeRequest | None:
    """Return the request to forge a suite, or None if there are cases already or no model."""
    try:
        make_plan(request, variables)
    except NoModel:
        return None
    except NoSuite as lack:
        config, cases = config_for(request, variables), DEFAULT_CASES if cases is None else cases
        if config.model is None:
            raise
        job = ForgeRequest(config, lack.folder, format="evals", cases=cases, error_cases=errors)
        for obstacle in key_obstacles(config, [config.model], variables):
            raise InputError(obstacle) from None
        return job
    return None
