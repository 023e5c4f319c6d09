"""From a model's settings to something that can be asked."""

from collections.abc import Iterator
from contextlib import contextmanager

from gskill.core.errors import InputError
from gskill.core.model import Model
from gskill.core.progress import Progress
from gskill.llm.catalog import missing_variables
from gskill.llm.embedded import serving
from gskill.llm.gateway import Gateway
from gskill.llm.scripted import ScriptedModel
from gskill.llm.settings import LOCAL, SCRIPTED, ModelSettings
from gskill.llm.weights import CONVERTER_MODULES, ensure_weights, missing_modules, weights_path


def obstacles(settings: ModelSettings) -> list[str]:
    """What stands in the way of using the model, found without the network."""
    found = [
        f"The model {settings.name} needs {name}. Set it in the environment or in .env."
        for name in missing_variables(settings)
    ]
    if settings.name == LOCAL:
        ready = settings.gguf or weights_path().exists()
        if missing_modules(["xllamacpp", *(() if ready else CONVERTER_MODULES)]):
            found.append("The model `local` needs gskill's extra `local`: pip install '.[local]'.")
        if settings.gguf and not settings.gguf.is_file():
            found.append(f"There is no GGUF file at {settings.gguf}. Check the path.")
    return found


@contextmanager
def open_model(settings: ModelSettings, progress: Progress) -> Iterator[Model]:
    if found := obstacles(settings):
        raise InputError(found[0])
    if settings.name == SCRIPTED:
        yield ScriptedModel()
    elif settings.name == LOCAL:
        with serving(settings.gguf or ensure_weights(progress), settings.context_tokens) as server:
            yield Gateway(settings, server)
    else:
        yield Gateway(settings)
