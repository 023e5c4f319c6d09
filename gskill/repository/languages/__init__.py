"""Detection and installation: a module for each `project` that syntax/languages.py names."""

from importlib import import_module

from gskill.core.sandbox import Environment
from gskill.repository.languages.base import InstallScripts, Language
from gskill.syntax.languages import PROJECT_SUFFIXES

_OTHER = Language(
    manifests=(),
    detect=lambda tree: {"runner": "junit"},
    image=lambda tree: "buildpack-deps:stable",
    recipe=lambda tree, settings, site: InstallScripts(Environment()),
)

LANGUAGES: dict[str, Language] = {
    name: _OTHER if name == "other" else import_module(f"{__name__}.{name}").LANGUAGE
    for name in PROJECT_SUFFIXES
}
