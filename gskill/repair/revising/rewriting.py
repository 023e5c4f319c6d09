"""Ask for new code for the nodes that are to be repaired, which are called targets."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gskill.core.evidence import ProposalBrief
from gskill.core.proposal import Reason, Rejection
from gskill.core.text import clip
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.judging import failures_at
from gskill.repair.revising.package import RepairableSkill, failures_text, plain, rejected_text
from gskill.repair.revising.requirements import Requirement
from gskill.repair.revising.wording import quotes
from gskill.scripts.index import ScriptNode, unnumbered
from gskill.scripts.splice import SignatureChange

Targets = Mapping[ScriptNode, Sequence[Requirement]]
# A fix holds a target's new code, and that of the nodes around it which go with it.
Fix = dict[ScriptNode, str]

_SHORT_NODE = 1200  # characters that a small model can write out again
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_IN_ANY_SIGNATURE = {"none", "null", "true", "false", "str", "int", "float", "bool", "string"}
_TIGHT_BOUNDS = (
    "Change only the targets. Keep each signature exactly, defaults included. If you need a "
    "module that is not imported, import it inside the target."
)
_WIDER_BOUNDS = (
    "Where a target's repair needs it, you may also give new code for nodes around it, such as "
    "its callers or the imports. Change a signature or a default only if the request calls for it."
)


@dataclass
class Rewritten:
    """The model's new code, and why any of its reply was refused."""

    fixes: list[Fix] = field(default_factory=list)
    refusals: list[Rejection] = field(default_factory=list)
    # The signatures, by path and name, for whose change the model quoted the request.
    asked: set[tuple[str, str]] = field(default_factory=set)


def rewrite(
    asker: RepairQuestions,
    package: RepairableSkill,
    request: str,
    targets: Targets,
    preserve: Sequence[Requirement],
    brief: ProposalBrief,
) -> Rewritten:
    """Return the model's fixes. A target that it leaves out gets none, and that is no refusal."""
    if asker.size.stepwise:
        result = Rewritten()
        for node, unmet in targets.items():
            try:
                code = _by_a_small_model(asker, package, node, unmet, preserve, brief)
            except Rejection as rejection:
                result.refusals.append(rejection)
            else:
                result.fixes.append({node: code})
        return result
    around = {target: _nodes_around(target, package) for target in targets}
    context: list[ScriptNode] = []
    for nodes in around.values():
        context += [node for node in nodes if node not in targets]
    answer = asker.ask(
        "Rewrite",
        attempt=len(brief.rejected),
        request=request,
        targets=_targets_text(targets, package),
        preserve="\n".join(f"- {each.text} ({each.node})" for each in preserve),
        context=package.show(dict.fromkeys(context), asker.room // 2),
        bounds=_WIDER_BOUNDS if package.owners_request else _TIGHT_BOUNDS,
        failures=failures_text(brief.evidence, asker.room // 10),
        rejected=rejected_text(brief.rejected, asker.room // 6),
    )
    if answer is None:
        return Rewritten(refusals=[garbled()])
    return _sorted_out(answer["replacements"], package, around)


def _nodes_around(target: ScriptNode, package: RepairableSkill) -> list[ScriptNode]:
    """Return the imports of the target's script, and its neighbours."""
    nodes = package.index.nodes
    imports = [node for node in nodes if node.kind == "imports" and node.path == target.path]
    return [*imports, *package.neighbours(target)]


def _targets_text(targets: Targets, package: RepairableSkill) -> str:
    texts = []
    for node, unmet in targets.items():
        text = package.show([node], 2 * len(node.text) + 2000)  # room enough to show it whole
        for requirement in unmet:
            text += f"\nMust: {requirement.text}\nNow: {requirement.reason}"
        texts.append(text)
    return "\n\n".join(texts)


def _sorted_out(
    replacements: Sequence[Any],
    package: RepairableSkill,
    around: Mapping[ScriptNode, list[ScriptNode]],
) -> Rewritten:
    """Group the reply's code by target. `around` has the nodes that were shown with each one."""
    allowed = set(around)
    if package.owners_request:
        allowed.update(*around.values())
    nodes = [package.node(replacement.node) for replacement in replacements]
    times_given = Counter(nodes)
    result = Rewritten()
    code: Fix = {}
    for node, given in zip(nodes, replacements, strict=True):
        if node is None or node not in allowed:
            fault = f"The reply has code for {given.node}, which is not among what may be changed."
            result.refusals.append(Rejection(Reason.SCRIPT_SCOPE, fault))
        elif times_given[node] > 1:
            fault = f"The reply has code for {node.id} more than once."
            result.refusals.append(Rejection(Reason.SCRIPT_SCOPE, fault))
        else:
            code[node] = given.code
            if quotes(given.asked, package.owners_request):
                result.asked.add((node.path, unnumbered(node.name)))
    for target, near in around.items():
        not_targets = [node for node in near if node not in around]
        fix = {node: code[node] for node in (target, *not_targets) if node in code}
        if fix:
            result.fixes.append(fix)
    return result


def is_spelled_out(change: SignatureChange, request: str) -> bool:
    """Return whether the request has each name and value that a signature gains, or else loses."""
    old = _tokens(change.old)
    new = _tokens(change.new)
    differing = (new - old) or (old - new)
    telling = differing - _IN_ANY_SIGNATURE
    return bool(telling) and telling <= _tokens(request)


def _tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text.lower()))


def fix_line(
    asker: RepairQuestions, code: str, attempt: int, header: str = "", **inputs: str
) -> str:
    """Return the code with one line replaced, which is never `header`. Raise a Rejection.

    The model picks the line from those that there are, so it cannot misquote one.
    """
    lines = code.split("\n")
    stripped = [line.strip() for line in lines]
    offered = []
    for line in stripped:
        is_code = len(line) > 2 and not line.startswith(("#", "//"))
        if is_code and line != header and stripped.count(line) == 1:
            offered.append(line)
    if not offered:
        raise garbled()
    choices = {"wrong_line": offered}
    answer = asker.ask("FixLine", choices=choices, attempt=attempt, tokens=200, code=code, **inputs)
    if answer is None:
        raise garbled()
    at = stripped.index(answer["wrong_line"])
    lines[at] = lines[at].replace(stripped[at], answer["right_line"].strip())
    return "\n".join(lines)


def _by_a_small_model(
    asker: RepairQuestions,
    package: RepairableSkill,
    node: ScriptNode,
    unmet: Sequence[Requirement],
    preserve: Sequence[Requirement],
    brief: ProposalBrief,
) -> str:
    """Return a node's new code. Attempts change one line and all of a short node, by turns."""
    constraints = [each.text for each in preserve if each.node == node.id]
    inputs = {
        "context": plain(package.neighbours(node), asker.room // 4),
        "preserve": clip("\n".join(constraints), 400),
        "rejected": rejected_text(brief.rejected, 500),
        "failures": failures_text(failures_at(node, package, brief.evidence)[:1], 600),
        "requirement": clip("\n".join(each.text for each in unmet), 800),
    }
    attempt = len(brief.rejected)
    if attempt % 2 == 0 or len(node.text) > _SHORT_NODE:
        first, _, rest = node.text.partition("\n")
        header = first.strip() if node.kind == "function" and rest else ""  # it cannot change
        return fix_line(asker, node.text, attempt, header, **inputs)
    tokens = 100 + len(node.text) // 2
    answer = asker.ask(
        "FixNode", choices=None, attempt=attempt, tokens=tokens, code=node.text, **inputs
    )
    if answer is None:
        raise garbled()
    return str(answer["fixed_code"])


def garbled() -> Rejection:
    """Return the rejection of a reply that could not be read."""
    return Rejection(Reason.EDITS_UNPARSABLE, "The reply could not be read. Answer as asked.")
