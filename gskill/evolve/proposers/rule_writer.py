"""The reflector for small models: one failure in, one rule out.

A model of a billion parameters or two cannot write EDITS, or read a diff. The rule that it follows
best is a bare quotation, which gskill reads off the fix or the check. Where that fails, it is
shown the wrong lines beside the right ones and says what changed, and gskill writes the edit.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from gskill.core.evidence import Evidence, Goal, ProposalBrief
from gskill.core.model import Meter, Model
from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.core.text import clip, one_line
from gskill.evolve.proposers.swaps import swap_in
from gskill.skills.edits import format_edits
from gskill.skills.frontmatter import read_main, text_field, with_description

_PART = 400
_LONGEST_IDIOM = 100
_REPLY_TOKENS = 60
# Left to itself a small model rambles on into the wrong code, which the agent would then copy.
_OPENING = "The right code "
_LONGEST_CLAUSE = 100
_ONE_CLAUSE = rf'^{_OPENING}[a-z][^"\\,]{{5,{_LONGEST_CLAUSE}}}[,.]$'
# The first answer to a failure is the likeliest one; later ones must differ from it.
_RETRY_TEMPERATURE = 0.8


@dataclass(frozen=True)
class RuleWriter:
    model: Model
    goals: tuple[Goal, ...] = ("improve",)

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        from gskill.evolve.proposers.signatures import StateAdvice, StateRule

        if brief.saves:
            return self._shorten(skill, brief, meter)
        failure = min(brief.evidence, key=lambda item: item.score)
        if failure.should_load is not None:
            return self._describe(skill, failure, brief, meter)
        wrong, right = _side(failure.fix, "-"), _side(failure.fix, "+")
        tried = [skill.text(skill.main_path), *(edit.change for edit in brief.rejected)]
        for rule, why in _quoted_rules(wrong, right, failure, brief):
            if not any(rule in text for text in tried):
                edit = Edit(skill.main_path, "append", f"{rule}\n")
                return format_edits(Proposal((edit,), why))
        inputs = {
            "rejected": "\n".join(
                f"{one_line(edit.change, 160)} ({one_line(edit.reason, 120)})"
                for edit in brief.rejected[-1:]
            ),
            "attempt": _attempt(failure),
            "issue": clip(str(failure.task), _PART),
            "wrong": wrong,
            "right": right,
        }
        temperature = _RETRY_TEMPERATURE if brief.rejected else 0
        options = {"temperature": temperature, "seed": brief.seed}
        signature, field = (StateRule, "difference") if failure.fix else (StateAdvice, "rule")
        patterns = {field: _ONE_CLAUSE} if failure.fix else {}
        said, reply = self._ask(signature, field, inputs, meter, patterns=patterns, **options)
        if not said:
            return reply
        rule = _rule(said, right) if failure.fix else f"- {said}\n"
        if rule in skill.text(skill.main_path):
            rule = ""  # said twice, it could only win by chance; the validator sends it back
        return format_edits(Proposal((Edit(skill.main_path, "append", rule),), said))

    def _shorten(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        from gskill.evolve.proposers.signatures import StateShortcut

        inputs = {
            "rejected": "\n".join(one_line(edit.change, 160) for edit in brief.rejected[-1:]),
            "attempt": clip(brief.evidence[0].trace, 2 * _PART),
        }
        said, reply = self._ask(StateShortcut, "rule", inputs, meter, seed=brief.seed)
        if not said:
            return reply
        return format_edits(Proposal((Edit(skill.main_path, "append", f"- {said}\n"),), said))

    def _describe(self, skill: Skill, failure: Evidence, brief: ProposalBrief, meter: Meter) -> str:
        from gskill.evolve.proposers.signatures import NameRequest

        options = {"temperature": _RETRY_TEMPERATURE * bool(brief.rejected), "seed": brief.seed}
        inputs = {"request": clip(str(failure.task), _PART)}
        said, reply = self._ask(NameRequest, "kind", inputs, meter, **options)
        if not (kind := one_line(said, _LONGEST_CLAUSE)):
            return reply
        sentence = f"{'Use' if failure.should_load else 'Not'} for: {kind.rstrip('.')}."
        text = with_description(
            skill, f"{text_field(read_main(skill).fields, 'description')} {sentence}"
        )
        return format_edits(Proposal((Edit(skill.main_path, "write", text),), sentence))

    def _ask(
        self, signature: Any, field: str, inputs: dict[str, str], meter: Meter, **options: Any
    ) -> tuple[str, str]:
        """That field on one line, empty if the reply is garbled, and the whole reply."""
        from gskill.llm.programs import outputs_of, request_for

        request = request_for(signature, inputs, max_tokens=_REPLY_TOKENS, **options)
        reply = self.model.ask(request, meter)
        return one_line((outputs_of(signature, reply) or {}).get(field, "")), reply.text


def _quoted_rules(
    wrong: str, right: str, failure: Evidence, brief: ProposalBrief
) -> list[tuple[str, str]]:
    """Rules that take no model, each with its rationale. What most failures lack comes first."""
    if swap := swap_in(wrong, right):
        return [("- Replace `{}` with `{}`.".format(*swap), "The reference fix makes this swap.")]
    lacking = Counter(text for item in brief.evidence for text in item.wanted)
    return [
        (f"- Include `{text}` in the answer.", "A check looks for this text.")
        for text in sorted(failure.wanted, key=lambda text: (-lacking[text], -len(text)))
        if "`" not in text and len(text) <= _LONGEST_IDIOM
    ]


def _side(diff: str, sign: str) -> str:
    lines = re.findall(rf"^\{sign}(?!\{sign}\{sign} )(.*)$", diff, re.MULTILINE)
    return clip("\n".join(line.strip() for line in lines if line.strip()), _PART)


def _attempt(failure: Evidence) -> str:
    tried = _side(failure.patch, "+")
    result = ": ".join(filter(None, [failure.verdict, clip(failure.feedback, _PART)]))
    return "\n".join(filter(None, [tried, result]))


def _rule(sentence: str, right: str) -> str:
    """The idiom is quoted from the fix, because a small model misquotes it."""
    clause = sentence.removeprefix(_OPENING).rstrip(",.")
    if len(clause) > _LONGEST_CLAUSE:
        clause = clause.rpartition(" ")[0]  # the limit fell in the middle of a word
    if right and "\n" not in right and "`" not in right and len(right) <= _LONGEST_IDIOM:
        return f"- Correct code {clause}: `{right}`\n"
    return f"- Correct code {clause}.\n"
