"""Let a reflector add scripts, and send its changes to existing ones through repair."""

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
_MOST_CRASHES_TO_REPAIR = 2
_LONGEST_COMMAND = 200
_LONGEST_CRASH = 600
_LONGEST_SKETCH = 6000

_ON_SCRIPTS = (
    "You may add a script, in Python, JavaScript or shell, if it would save steps that agents "
    "keep repeating. Start it with a #! line, make it answer --help, keep it general, and show "
    "its command in SKILL.md. To change a script that exists, say in the rationale what it must "
    "do, as well as editing it."
)


def scripts_are_editable(skill: Skill, policy: EditPolicy) -> bool:
    """Return whether the policy allows a new helper script, or a change to an existing one."""
    return any(policy.allows(path) for path in [*_HELPERS, *_scripts_in(skill)])


def scripts_note(evidence: Sequence[Evidence]) -> str:
    """Tell the reflector that it may add a script, and which steps one could save."""
    note = _ON_SCRIPTS
    repeated = repeated_steps(evidence)
    if repeated:
        note += " Steps like these were repeated:"
    for step, times in repeated:
        note += f"\n- {times} times: {step}"
    return note


def repeated_steps(evidence: Sequence[Evidence]) -> list[tuple[str, int]]:
    """Return an example and a count of each command that recurs, whatever its paths and words."""
    times_run: Counter[str] = Counter()
    attempts_with: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for item in evidence:
        shapes = set()
        for step in item.steps:
            command = _command(step)
            if _LOOKS_ONLY.fullmatch(command):
                continue
            shape = _VARIES.sub("_", command)
            shapes.add(shape)
            times_run[shape] += 1
            examples.setdefault(shape, command)
        attempts_with.update(shapes)
    repeated = []
    for shape, times in times_run.most_common():
        if times >= _FEWEST_REPEATS or attempts_with[shape] > 1:
            repeated.append((examples[shape], times))
    return repeated[:_MOST_SHOWN]


def _scripts_in(skill: Skill) -> list[str]:
    return [path for path, file in skill.files.items() if is_script(path, file)]


def _command(step: Step) -> str:
    text = step.input if step.tool.lower() == "bash" else f"{step.tool} {step.input}"
    return one_line(text, _LONGEST_COMMAND)


@dataclass(frozen=True)
class WithScripts:
    """Wraps a reflector so that it can work on scripts, if any is editable."""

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
        scripts = _scripts_in(skill)
        crashes = _crashes([path for path in scripts if self.policy.allows(path)], brief.evidence)
        # A small reflector writes only rules, so a script that failed goes straight to repair.
        if self.size.stepwise and crashes and not brief.rejected:
            first = crashes[:_MOST_CRASHES_TO_REPAIR]
            request = " ".join(f"The command `{crash.task}` must work." for crash in first)
            return self._repairer(request).propose(skill, replace(brief, evidence=crashes), meter)
        note = scripts_note(brief.evidence) if brief.goal == "improve" else ""
        reply = self.reflector.propose(skill, replace(brief, note=note), meter)
        return self._with_repairs(skill, reply, crashes, brief.seed, meter)

    def _with_repairs(
        self, skill: Skill, reply: str, crashes: tuple[Evidence, ...], seed: int, meter: Meter
    ) -> str:
        """Return the reply, with each change to an existing script made by repair instead."""
        try:
            proposal = parse_edits(reply)
            wished = apply_edits(skill, proposal)
        except Rejection:
            return reply  # The run counts it, and tells the reflector.
        scripts = _scripts_in(skill)
        wishes = {}
        for path, file in skill.changes_to(wished).items():
            if file and path in scripts:
                wishes[path] = file
        if not wishes or not all(self.policy.allows(path) for path in wishes):
            return reply
        # Repair starts from the reflector's other edits, with the scripts as they were.
        base = wished.changed({path: skill.files[path] for path in wishes})
        sketch = clip(unified_diff(skill, wishes), _LONGEST_SKETCH)
        request = f"{proposal.rationale}\n\nA sketch of the change, which may be wrong:\n{sketch}"
        reviser = self._repairer(request).reviser(base, meter, seed)
        revision = reviser.revise(base, ProposalBrief(crashes, seed=seed))
        if not any(requirement.edited for requirement in revision.requirements):
            # All or none: the other edits may describe a script that was not changed.
            return format_edits(Proposal((), str(revision.refusal or "No repair was confident.")))
        edits = proposal_between(skill, revision.skill).edits
        return format_edits(Proposal(edits, proposal.rationale))

    def _repairer(self, request: str) -> RepairProposer:
        return RepairProposer(self.model, request, self.policy, self.size)


def _crashes(scripts: Sequence[str], evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Return the steps in which one of these scripts was run, and failed."""
    names = [posixpath.basename(path) for path in scripts]
    outputs = {}
    for item in evidence:
        for step in item.steps:
            if step.failed and any(name in step.input for name in names):
                outputs[_command(step)] = clip(step.output, _LONGEST_CRASH)
    return tuple(Evidence(command, 0, output) for command, output in outputs.items())
