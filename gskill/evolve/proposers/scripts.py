"""Scripts in a search. A reflector may add one; those that exist change only through repair."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gskill.core.evidence import Evidence, Goal, ProposalBrief, Proposer
from gskill.core.model import Meter, Model
from gskill.core.model_size import ModelSize
from gskill.core.proposal import Proposal, Rejection
from gskill.core.skill import Skill
from gskill.core.text import clip, one_line
from gskill.core.transcript import Step
from gskill.core.tree import unified_diff
from gskill.repair.revising.proposer import RepairProposer
from gskill.skills.edits import apply_edits, format_edits, parse_edits, proposal_between
from gskill.skills.validate import EditPolicy
from gskill.syntax.languages import is_script

_HELPERS = ("scripts/helper.py", "scripts/helper.sh", "scripts/helper.js")
_LOOKS_ONLY = re.compile(r"(ls|cat|cd|pwd|echo|head|tail|nl|sed -n|Read|Edit|Write|Skill)\b[^;&|]*")
_VARIES = re.compile(r"'[^']*'|\"[^\"]*\"|\S*/\S*|\S+\.\w+\S*|\b\d+\b")
_FEWEST_REPEATS = 3
_MOST_SHOWN = 4
_LONGEST_CRASH = 600

_ON_SCRIPTS = (
    "You may add a script, in Python, JavaScript or shell, if it would save steps that agents "
    "keep repeating. Start it with a #! line, make it answer --help, keep it general, and show "
    "its command in SKILL.md. To change a script that exists, say in the rationale what it must "
    "do, as well as editing it."
)


def scripts_are_editable(skill: Skill, policy: EditPolicy) -> bool:
    own = (path for path, file in skill.files.items() if is_script(path, file))
    return any(map(policy.allows, (*_HELPERS, *own)))


def scripts_note(evidence: Sequence[Evidence]) -> str:
    repeated = [f"\n- {times} times: {step}" for step, times in repeated_steps(evidence)]
    return _ON_SCRIPTS + "".join([" Steps like these were repeated:", *repeated] * bool(repeated))


def repeated_steps(evidence: Sequence[Evidence]) -> list[tuple[str, int]]:
    """An example of each command that recurs, whatever paths and words it was given."""
    times, attempts = Counter[str](), Counter[str]()
    examples: dict[str, str] = {}
    for item in evidence:
        shapes = set()
        for step in map(_command, item.steps):
            if not _LOOKS_ONLY.fullmatch(step):
                shapes.add(shape := _VARIES.sub("_", step))
                times[shape] += 1
                examples.setdefault(shape, step)
        attempts.update(shapes)
    common = [(s, n) for s, n in times.most_common() if n >= _FEWEST_REPEATS or attempts[s] > 1]
    return [(examples[shape], count) for shape, count in common[:_MOST_SHOWN]]


def _command(step: Step) -> str:
    return one_line(step.input if step.tool.lower() == "bash" else f"{step.tool} {step.input}", 200)


@dataclass(frozen=True)
class WithScripts:
    """Where no script is editable, this is just `reflector`."""

    reflector: Proposer
    model: Model
    policy: EditPolicy
    size: ModelSize

    @property
    def goals(self) -> tuple[Goal, ...]:
        return self.reflector.goals

    def propose(self, skill: Skill, brief: ProposalBrief, meter: Meter) -> str:
        if not scripts_are_editable(skill, self.policy):
            return self.reflector.propose(skill, brief, meter)
        scripts = [path for path, file in skill.files.items() if is_script(path, file)]
        crashes = _crashes([path for path in scripts if self.policy.allows(path)], brief.evidence)
        # A small reflector writes only rules, so a script that failed goes straight to repair.
        if self.size.stepwise and crashes and not brief.rejected:
            request = " ".join(f"The command `{crash.task}` must work." for crash in crashes[:2])
            return self._repairer(request).propose(skill, replace(brief, evidence=crashes), meter)
        note = scripts_note(brief.evidence) if brief.goal == "improve" else ""
        reply = self.reflector.propose(skill, replace(brief, note=note), meter)
        try:
            proposal = parse_edits(reply)
            wished = apply_edits(skill, proposal)
        except Rejection:
            return reply  # the Run counts it, and tells the reflector
        wishes = {p: f for p, f in skill.changes_to(wished).items() if f and p in scripts}
        if not wishes or not all(map(self.policy.allows, wishes)):
            return reply
        base = wished.changed({path: skill.files[path] for path in wishes})
        sketch = clip(unified_diff(skill, wishes), 6000)
        request = f"{proposal.rationale}\n\nA sketch of the change, which may be wrong:\n{sketch}"
        repair = ProposalBrief(crashes, seed=brief.seed)
        revision = self._repairer(request).reviser(base, meter, brief.seed).revise(base, repair)
        if not any(requirement.edited for requirement in revision.requirements):
            # All or none: the other edits may describe a script that was not changed.
            return format_edits(Proposal((), str(revision.refusal or "No repair was confident.")))
        edits = proposal_between(skill, revision.skill).edits
        return format_edits(Proposal(edits, proposal.rationale))

    def _repairer(self, request: str) -> RepairProposer:
        return RepairProposer(self.model, request, self.policy, self.size)


def _crashes(scripts: Sequence[str], evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """The steps in which one of these scripts was run, and failed."""
    names = [posixpath.basename(path) for path in scripts]
    found = {
        _command(step): clip(step.output, _LONGEST_CRASH)
        for item in evidence
        for step in item.steps
        if step.failed and any(name in step.input for name in names)
    }
    return tuple(Evidence(step, 0, result) for step, result in found.items())
