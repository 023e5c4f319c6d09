"""Define `gskill clean`."""

from typing import Annotated

from typer import Option

from gskill.cli.options import Json
from gskill.cli.output import show

_Environments = Annotated[
    bool, Option("--environments", help="Also remove every environment that init has built.")
]


def clean(environments: _Environments = False, as_json: Json = False) -> None:
    """Remove containers and folders that killed runs left."""
    from gskill.project import clean as workflow

    removed = workflow.clean(environments=environments)
    text = "\n".join(f"Removed {name}" for name in removed) or "Nothing to remove."
    show({"findings": [{"removed": name} for name in removed]}, text, as_json)
