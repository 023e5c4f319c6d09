"""What an agent spent on one attempt, or on one step of it."""

from dataclasses import dataclass
from typing import Literal

Unit = Literal["dollars", "tokens", "seconds"]


@dataclass(frozen=True)
class Effort:
    """The agent's own: no judge, no waiting, and no discount from another attempt's cache."""

    dollars: float | None = None  # None where it is not known, and so for tokens
    tokens: float | None = None
    seconds: float = 0.0

    def amount(self, unit: Unit) -> float | None:
        amount: float | None = getattr(self, unit)
        return amount
