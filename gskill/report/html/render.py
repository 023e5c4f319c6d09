"""Show a Page as HTML. The template escapes every string, and lets only our own script run."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from gskill.core.text import printable
from gskill.report.html import charts
from gskill.report.html.rollouts import pack
from gskill.report.page import STAND_IN, Page

_SCRIPTS = ("elements", "patches", "attempts", "grid", "list", "start")
_DIFF_HEADERS = ("+++ b/", "+++ /dev/null", "--- a/", "--- /dev/null", "@@")


def html(page: Page) -> str:
    """Return the page as one file that fetches nothing."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script = "\n".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    document = environment.from_string(_asset("page.html")).render(
        page=page,
        sections=[section for section in page.sections if section.blocks],
        stand_in=STAND_IN,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        kind_of=lambda block: type(block).__name__,
        diff_lines=_diff_lines,
        base64=_base64,
        charts=charts,
        pack=pack,
    )
    return printable(document)


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Return each line with its CSS class. patches.js does the same for a rollout's patch."""
    return [(_diff_class(line), line) for line in diff.removesuffix("\n").split("\n")]


def _diff_class(line: str) -> str:
    if line.startswith(_DIFF_HEADERS):
        return "meta"
    if line.startswith("+"):
        return "add"
    if line.startswith("-"):
        return "del"
    return ""
