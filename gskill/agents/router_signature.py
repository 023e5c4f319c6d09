"""The router's language-model program. Importing this module imports DSPy."""

from collections.abc import Sequence
from typing import Any, Literal

import dspy


class Route(dspy.Signature):  # type: ignore[misc]
    """You are an assistant who can load one skill before working on a user's request.

    Load a skill only if its description fits the request. Many requests need none.
    """

    skills: str = dspy.InputField(desc="The skills")
    request: str = dspy.InputField(desc="The user's request")
    skill: str = dspy.OutputField(desc='the name of the skill to load, or "none"')


def routing_among(names: Sequence[str]) -> Any:
    """With the names as the answer's type, so that a server that can will allow no other."""
    return Route.with_updated_fields("skill", type_=Literal[tuple(names)])
