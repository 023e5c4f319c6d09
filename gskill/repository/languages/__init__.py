"""Detection and installation, for each language."""

from gskill.core.sandbox import Environment
from gskill.repository.languages.base import InstallScripts, Language
from gskill.repository.languages.go import GO
from gskill.repository.languages.javascript import JAVASCRIPT
from gskill.repository.languages.python import PYTHON

_OTHER = Language(
    manifests=(),
    detect=lambda tree: {"runner": "junit"},
    image=lambda tree: "buildpack-deps:stable",
    recipe=lambda tree, settings, site: InstallScripts(Environment()),
)

LANGUAGES = {"python": PYTHON, "go": GO, "javascript": JAVASCRIPT, "other": _OTHER}
