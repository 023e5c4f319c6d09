"""The config of an evaluation, and the models that it names. No gskill.yaml is needed."""

import os
from pathlib import Path

from gskill.config.file import load_dotenv, load_optional_config, overridden
from gskill.config.settings import Config, is_builtin
from gskill.config.variables import BASE_URL, KEY, MODEL, USUAL_ADDRESS, SetupVariables
from gskill.core.errors import InputError
from gskill.evaluate.request import EvalRequest
from gskill.evolve.experiment import beside_solver
from gskill.llm.settings import ModelSettings


def config_for(request: EvalRequest, variables: SetupVariables) -> Config:
    """Its `model` is the first of the request's, or else whichever is set up."""
    folder = request.config.parent if request.config else Path.cwd()
    load_dotenv(folder)
    found = variables.of(folder)
    values = {name: value for name, (value, _) in found.items()}
    theirs = _litellm_name(values) if MODEL in found else None
    # SR_LLM_MODEL beats gskill.yaml, unless it is only the user's saved default.
    beats = theirs and not (variables.is_saved(found[MODEL][1]) or os.environ.get("GSKILL_MODEL"))
    config = _load(request, next(iter(request.models), theirs if beats else None))
    model = config.model or (_changed(None, config, name=theirs) if theirs else None)
    if model is None:
        return config
    homeless = not (model.api_base or model.api_key_env or request.api_base)
    if model.name == theirs or (model.name.startswith("openai/") and homeless):
        model = _at_their_server(model, config, values)
    model = _changed(model, config, api_base=request.api_base, max_tokens=request.max_tokens)
    return config.model_copy(update={"model": model})


def _load(request: EvalRequest, model: str | None) -> Config:
    python = request.python
    overrides = {
        "model.name": model,
        "agent.name": request.agent_name,
        "sandbox": request.sandbox,
        "workers": request.workers,
        "budget.max_cost": request.max_cost,
        "budget.max_time": request.max_time,
        "repository.image": request.image,
        "repository.python": str(Path(python).absolute()) if python and "/" in python else python,
    }
    return load_optional_config(request.config, overrides)


def solvers_for(config: Config, request: EvalRequest) -> list[ModelSettings]:
    if config.model is None:
        return []
    models = [config.model, *(_beside(config, name, request) for name in request.models[1:])]
    return list({model.label: model for model in models}.values())


def judge_for(config: Config, request: EvalRequest) -> ModelSettings | None:
    """One judge for all the solvers, so that their rates can be compared."""
    own = config.judge_model
    if request.judge_model and (own is None or own.name != request.judge_model):
        return _beside(config, request.judge_model, request)
    return config.model and beside_solver(own, config.model)


def _beside(config: Config, name: str, request: EvalRequest) -> ModelSettings:
    """Another model, which shares the first one's address and key if it is of its provider."""
    return _changed(config.model, config, name=name, max_tokens=request.max_tokens)


def _litellm_name(values: dict[str, str]) -> str:
    name = values[MODEL]
    as_it_is = is_builtin(name) or ("/" in name and BASE_URL not in values)
    return name if as_it_is else f"openai/{name}"


def _at_their_server(model: ModelSettings, config: Config, values: dict[str, str]) -> ModelSettings:
    if model.builtin or not values.keys() & {BASE_URL, KEY}:
        return model
    if KEY in values:
        os.environ[KEY] = values[KEY]  # where the gateway looks for it
    # Spelled out, or OPENAI_BASE_URL in a checked-out .env would say where the key goes.
    usual = USUAL_ADDRESS if model.name.startswith("openai/") else None
    address = values.get(BASE_URL) or model.api_base or usual
    try:
        return _changed(model, config, api_base=address, api_key_env=KEY if KEY in values else None)
    except InputError:
        raise InputError(f"{BASE_URL} must be an address such as https://host/v1.") from None


def _changed(model: ModelSettings | None, config: Config, **fields: object) -> ModelSettings:
    if str(name := fields.get("name")).lower().endswith(".gguf"):
        fields["name"] = Path(str(name)).expanduser().absolute()
    values = {"model": model.model_dump(mode="json", exclude_unset=True)} if model else {}
    overrides = {f"model.{key}": value for key, value in fields.items()}
    changed = overridden(values, overrides, config.folder).model
    assert changed is not None
    return changed
