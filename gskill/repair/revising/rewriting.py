"""New code for the nodes that are to be repaired: for all of them, or for none."""

from collections.abc import Mapping, Sequence

from gskill.core.evidence import ProposalBrief
from gskill.core.proposal import Reason, Rejection
from gskill.core.text import clip
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.judging import failures_at
from gskill.repair.revising.package import RepairableSkill, failures_text, plain, rejected_text
from gskill.repair.revising.requirements import Requirement
from gskill.scripts.index import ScriptNode

Targets = Mapping[ScriptNode, Sequence[Requirement]]

_SHORT_NODE = 1200  # characters that a small model can write out again


def rewrite(
    asker: RepairQuestions,
    package: RepairableSkill,
    request: str,
    targets: Targets,
    preserve: Sequence[Requirement],
    brief: ProposalBrief,
) -> dict[ScriptNode, str]:
    """Raises a Rejection unless every target, and nothing else, is given code."""
    if asker.size.stepwise:
        return {n: _small(asker, package, n, own, preserve, brief) for n, own in targets.items()}
    paths = {node.path for node in targets}
    around = [node for node in package.index.nodes if node.kind == "imports" and node.path in paths]
    around += [other for node in targets for other in package.neighbours(node)]
    answer = asker.ask(
        "Rewrite",
        attempt=len(brief.rejected),
        request=request,
        targets="\n\n".join(
            package.show([node], 2 * len(node.text) + 2000)
            + "".join(f"\nMust: {r.text}\nNow: {r.reason}" for r in own)
            for node, own in targets.items()
        ),
        preserve="\n".join(f"- {r.text} ({r.node})" for r in preserve),
        context=package.show(
            (node for node in dict.fromkeys(around) if node not in targets), asker.room // 2
        ),
        failures=failures_text(brief.evidence, asker.room // 10),
        rejected=rejected_text(brief.rejected, asker.room // 6),
    )
    if answer is None:
        raise _garbled()
    given = [(package.node(item.node), item.code) for item in answer["replacements"]]
    replacements = {node: code for node, code in given if node}
    if len(given) != len(targets) or replacements.keys() != targets.keys():
        wanted = ", ".join(node.id for node in targets)
        raise Rejection(Reason.SCRIPT_SCOPE, f"Give code for exactly these nodes: {wanted}.")
    return replacements


def fix_line(
    asker: RepairQuestions, code: str, attempt: int, header: str = "", **inputs: str
) -> str:
    """The model picks a line from those that there are, so it cannot misquote one."""
    lines = code.split("\n")
    bare = [line.strip() for line in lines]
    unique = [x for x in bare if len(x) > 2 and bare.count(x) == 1 and x != header]
    unique = [x for x in unique if not x.startswith(("#", "//"))]
    if not unique:
        raise _garbled()
    choices = {"wrong_line": unique}
    answer = asker.ask("FixLine", choices=choices, attempt=attempt, tokens=200, code=code, **inputs)
    if answer is None:
        raise _garbled()
    at = bare.index(answer["wrong_line"])
    lines[at] = lines[at].replace(bare[at], answer["right_line"].strip())
    return "\n".join(lines)


def _small(
    asker: RepairQuestions,
    package: RepairableSkill,
    node: ScriptNode,
    own: Sequence[Requirement],
    preserve: Sequence[Requirement],
    brief: ProposalBrief,
) -> str:
    """One line at first. When that has failed, and the node is short, all of it."""
    inputs = {
        "context": plain(package.neighbours(node), asker.room // 4),
        "preserve": clip("\n".join(r.text for r in preserve if r.node == node.id), 400),
        "rejected": rejected_text(brief.rejected, 500),
        "failures": failures_text(failures_at(node, package, brief.evidence)[:1], 600),
        "requirement": clip("\n".join(r.text for r in own), 800),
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
        raise _garbled()
    return str(answer["fixed_code"])


def _garbled() -> Rejection:
    return Rejection(Reason.EDITS_UNPARSABLE, "The reply could not be read. Answer as asked.")
