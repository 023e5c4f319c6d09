"""Put one question to the model. An answer that is not whole and well typed is no answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gskill.core.digest import digest_json
from gskill.core.model import Meter, Model
from gskill.core.model_size import LARGE, ModelSize

Answer = dict[str, Any]

# Left to itself a small model rambles until its reply is cut off.
_SHORT_FIELDS = {"reason": 160, "right_line": 240, "command": 240, "expected": 60, "value": 60}
_SMALL_TOKENS = 200
_RETRY_TEMPERATURE = 0.7


@dataclass
class RepairQuestions:
    """Asks the model, and remembers each answer so that no question is paid for twice."""

    model: Model
    meter: Meter
    size: ModelSize = LARGE
    seed: int = 0
    temperature: float | None = None
    answers: dict[str, Answer | None] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # for the user: what the model was not shown

    @property
    def room(self) -> int:
        """Return how many characters of a skill the model is shown at once."""
        return self.size.repaired_characters

    def note(self, gap: str) -> None:
        """Keep a note for the user on something that was left out, unless it is empty or known."""
        if gap and gap not in self.gaps:
            self.gaps.append(gap)

    def ask(
        self,
        program: Any,
        *,
        choices: Mapping[str, Sequence[str]] | None = None,
        attempt: int = 0,
        tokens: int = _SMALL_TOKENS,
        **inputs: str,
    ) -> Answer | None:
        """Return the model's answer, or None if it cannot be read.

        `program` is a signature, or its name. `choices` limits some outputs to given values.
        `tokens` bounds a small model's reply. A later `attempt` asks the same question afresh.
        """
        key = digest_json([str(program), inputs, attempt])
        if key in self.answers:
            return self.answers[key]
        from gskill.llm.programs import outputs_of, request_for
        from gskill.repair.revising import signatures, small_signatures

        choices = choices or {}
        by_name = vars(small_signatures) | vars(signatures)
        signature = by_name.get(program, program)
        temperature = self.temperature
        if attempt:
            temperature = max(_RETRY_TEMPERATURE, temperature or 0)
        request = request_for(
            signature,
            inputs,
            seed=self.seed + 1000 * attempt,
            brief=self.size.copies_preambles,
            temperature=temperature,
            max_tokens=tokens if self.size.stepwise else None,
        )
        for name, shape in (request.schema or {})["properties"].items():
            if name in choices:
                shape["enum"] = list(choices[name])
            elif self.size.stepwise and name in _SHORT_FIELDS:
                shape["maxLength"] = _SHORT_FIELDS[name]
        answer = outputs_of(signature, self.model.ask(request, self.meter))
        if answer:
            answer = _if_among(choices, answer)
        self.answers[key] = answer
        return answer


def _if_among(choices: Mapping[str, Sequence[str]], answer: Answer) -> Answer | None:
    """Return the answer if it keeps to the choices, which not every server enforces."""
    chosen = {name: answer[name].strip() for name in choices}
    if all(chosen[name] in choices[name] for name in choices):
        return answer | chosen
    return None
