"""Turn one failure into one rule. This is the reflector for small models.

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

_PART = 400  # The most characters in one part of a prompt.
_LONGEST_REJECTED_EDIT = 160
_LONGEST_REASON = 120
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
    """Proposes one line at a time, and asks the model for no more than a clause of it."""

    model: Model
    goals: tuple[Goal, ...] = ("improve",)

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        if brief.saves:
            return self._shorten(skill, brief, meter)
        failure = min(brief.evidence, key=lambda item: item.score)
        if failure.should_load is not None:
            return self._describe(skill, failure, brief, meter)
        tried = [skill.text(skill.main_path), *(edit.change for edit in brief.rejected)]
        for rule, why in _quoted_rules(failure, brief):
            if not any(rule in text for text in tried):
                return _appending(skill, f"{rule}\n", why)
        return self._state_a_rule(skill, failure, brief, meter)

    def _state_a_rule(
        self, skill: Skill, failure: Evidence, brief: ProposalBrief, meter: Meter
    ) -> str:
        """Ask what the reference fix does differently or, if there is no fix, for advice."""
        from gskill.evolve.proposers.signatures import StateAdvice, StateRule

        rejected = ""
        if brief.rejected:
            latest = brief.rejected[-1]
            change = one_line(latest.change, _LONGEST_REJECTED_EDIT)
            rejected = f"{change} ({one_line(latest.reason, _LONGEST_REASON)})"
        right = _side(failure.fix, "+")
        inputs = {
            "rejected": rejected,
            "attempt": _attempt(failure),
            "issue": clip(str(failure.task), _PART),
            "wrong": _side(failure.fix, "-"),
            "right": right,
        }
        options = {"temperature": _RETRY_TEMPERATURE if brief.rejected else 0, "seed": brief.seed}
        if failure.fix:
            patterns = {"difference": _ONE_CLAUSE}
            said, reply = self._ask(
                StateRule, "difference", inputs, meter, patterns=patterns, **options
            )
        else:
            said, reply = self._ask(StateAdvice, "rule", inputs, meter, patterns={}, **options)
        if not said:
            return reply
        rule = _rule(said, right) if failure.fix else f"- {said}\n"
        if rule in skill.text(skill.main_path):
            rule = ""  # Said twice, it could only win by chance. The validator sends it back.
        return _appending(skill, rule, said)

    def _shorten(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        """Ask for a rule that would have made the first attempt shorter."""
        from gskill.evolve.proposers.signatures import StateShortcut

        rejected = ""
        if brief.rejected:
            rejected = one_line(brief.rejected[-1].change, _LONGEST_REJECTED_EDIT)
        inputs = {"rejected": rejected, "attempt": clip(brief.evidence[0].trace, 2 * _PART)}
        said, reply = self._ask(StateShortcut, "rule", inputs, meter, seed=brief.seed)
        if not said:
            return reply
        return _appending(skill, f"- {said}\n", said)

    def _describe(self, skill: Skill, failure: Evidence, brief: ProposalBrief, meter: Meter) -> str:
        """Add to the description a kind of request that the skill is for, or is not for."""
        from gskill.evolve.proposers.signatures import NameRequest

        options = {"temperature": _RETRY_TEMPERATURE if brief.rejected else 0.0, "seed": brief.seed}
        inputs = {"request": clip(str(failure.task), _PART)}
        said, reply = self._ask(NameRequest, "kind", inputs, meter, **options)
        kind = one_line(said, _LONGEST_CLAUSE)
        if not kind:
            return reply
        opening = "Use for" if failure.should_load else "Not for"
        sentence = f"{opening}: {kind.rstrip('.')}."
        description = text_field(read_main(skill).fields, "description")
        text = with_description(skill, f"{description} {sentence}")
        return format_edits(Proposal((Edit(skill.main_path, "write", text),), sentence))

    def _ask(
        self, signature: Any, field: str, inputs: dict[str, str], meter: Meter, **options: Any
    ) -> tuple[str, str]:
        """Return that field on one line, or "" if the reply is garbled, and the whole reply."""
        from gskill.llm.programs import outputs_of, request_for

        request = request_for(signature, inputs, brief=True, max_tokens=_REPLY_TOKENS, **options)
        reply = self.model.ask(request, meter)
        outputs = outputs_of(signature, reply) or {}
        return one_line(outputs.get(field, "")), reply.text


def _appending(skill: Skill, text: str, rationale: str) -> str:
    """Return a proposer's reply that adds the text to the skill's main file."""
    return format_edits(Proposal((Edit(skill.main_path, "append", text),), rationale))


def _quoted_rules(failure: Evidence, brief: ProposalBrief) -> list[tuple[str, str]]:
    """Return rules that take no model, each with its rationale. What most lack comes first."""
    swap = swap_in(_side(failure.fix, "-"), _side(failure.fix, "+"))
    if swap:
        goes, comes = swap
        return [(f"- Replace `{goes}` with `{comes}`.", "The reference fix makes this swap.")]
    lacking: Counter[str] = Counter()
    for item in brief.evidence:
        lacking.update(item.wanted)
    rules = []
    for text in sorted(failure.wanted, key=lambda text: (-lacking[text], -len(text))):
        if "`" not in text and len(text) <= _LONGEST_IDIOM:
            rules.append((f"- Include `{text}` in the answer.", "A check looks for this text."))
    return rules


def _side(diff: str, sign: str) -> str:
    """Return the lines that a diff adds ("+") or removes ("-"), without its file headers."""
    lines = re.findall(rf"^\{sign}(?!\{sign}\{sign} )(.*)$", diff, re.MULTILINE)
    return clip("\n".join(line.strip() for line in lines if line.strip()), _PART)


def _attempt(failure: Evidence) -> str:
    """Say what the agent wrote, and how that ended."""
    tried = _side(failure.patch, "+")
    result = ": ".join(filter(None, [failure.verdict, clip(failure.feedback, _PART)]))
    return "\n".join(filter(None, [tried, result]))


def _rule(sentence: str, right: str) -> str:
    """Make a rule of the model's sentence. The code is quoted from the fix, as it misquotes."""
    clause = sentence.removeprefix(_OPENING).rstrip(",.")
    if len(clause) > _LONGEST_CLAUSE:
        clause = clause.rpartition(" ")[0]  # the limit fell in the middle of a word
    if right and "\n" not in right and "`" not in right and len(right) <= _LONGEST_IDIOM:
        return f"- Correct code {clause}: `{right}`\n"
    return f"- Correct code {clause}.\n"
