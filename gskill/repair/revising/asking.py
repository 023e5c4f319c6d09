"""One question to the model. An answer that is not whole and well typed is no answer."""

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
    model: Model
    meter: Meter
    size: ModelSize = LARGE
    seed: int = 0
    temperature: float | None = None
    answers: dict[str, Answer | None] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # for the user: what the model was not shown

    @property
    def room(self) -> int:
        return self.size.repaired_characters

    def noting(self, text: str, gap: str) -> str:
        """`text`, once any gap in it is noted."""
        if gap and gap not in self.gaps:
            self.gaps.append(gap)
        return text

    def ask(
        self,
        program: Any,
        *,
        choices: Mapping[str, Sequence[str]] | None = None,
        attempt: int = 0,
        tokens: int = _SMALL_TOKENS,
        **inputs: str,
    ) -> Answer | None:
        """`program` is a signature, or its name. In one attempt, no question is paid for twice."""
        key, choices = digest_json([str(program), inputs, attempt]), choices or {}
        if key in self.answers:
            return self.answers[key]
        from gskill.llm.programs import outputs_of, request_for
        from gskill.repair.revising import signatures, small_signatures

        signature = (vars(small_signatures) | vars(signatures)).get(program, program)
        request = request_for(
            signature,
            inputs,
            seed=self.seed + 1000 * attempt,
            temperature=max(_RETRY_TEMPERATURE, self.temperature or 0)
            if attempt
            else self.temperature,
            brief=self.size.copies_preambles,
            max_tokens=tokens if self.size.stepwise else None,
        )
        for name, shape in (request.schema or {})["properties"].items():
            if name in choices:
                shape["enum"] = list(choices[name])
            elif self.size.stepwise and name in _SHORT_FIELDS:
                shape["maxLength"] = _SHORT_FIELDS[name]
        answer = outputs_of(signature, self.model.ask(request, self.meter))
        self.answers[key] = answer and _within(choices, answer)
        return self.answers[key]


def _within(choices: Mapping[str, Sequence[str]], answer: Answer) -> Answer | None:
    chosen = {name: answer[name].strip() for name in choices}
    return answer | chosen if all(chosen[name] in choices[name] for name in choices) else None
