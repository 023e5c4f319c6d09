"""What gskill asks of a model of each size. A small one holds 8,000 tokens, and rambles."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelSize:
    # One short decision a question: a rule and no edits, a request and no checks, and no advice.
    stepwise: bool = False
    needs_skill_at_hand: bool = False  # it opens no file, and follows only what it read last
    copies_preambles: bool = False  # it repeats DSPy's description of the format in its answers
    judged_characters: int = 1_000_000
    repaired_characters: int = 40_000
    judge_tokens: int | None = None  # caps on a reply
    router_tokens: int | None = None
    request_tokens: int | None = None
    derived_checks: int = 6


LARGE = ModelSize()
SMALL = ModelSize(
    stepwise=True,
    needs_skill_at_hand=True,
    copies_preambles=True,
    judged_characters=8_000,
    repaired_characters=5_000,
    judge_tokens=256,
    router_tokens=64,
    request_tokens=70,
    derived_checks=3,
)
