"""A Page as HTML. The template escapes every string, and its policy lets only our script run."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from gskill.core.text import printable
from gskill.report.html import charts
from gskill.report.html.rollouts import pack
from gskill.report.page import STAND_IN, Page


def html(page: Page) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script = _asset("page.js")
    document = environment.from_string(_asset("page.html")).render(
        page=page,
        sections=[section for section in page.sections if section.blocks],
        stand_in=STAND_IN,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        kind_of=lambda block: type(block).__name__,
        diff_lines=_diff_lines,
        charts=charts,
        pack=pack,
    )
    return printable(document)


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its class. page.js does the same for patches."""
    starts = ("+++ b/", "+++ /dev/null", "--- a/", "--- /dev/null", "@@")
    return [
        ("meta" if line.startswith(starts) else {"+": "add", "-": "del"}.get(line[:1], ""), line)
        for line in diff.removesuffix("\n").split("\n")
    ]
