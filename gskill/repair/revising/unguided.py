"""Repair with no requirements and no nodes. It exists to measure what they add."""

from gskill.core.evidence import ProposalBrief
from gskill.core.proposal import Edit, Proposal
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill, failures_text, rejected_text
from gskill.repair.revising.rewriting import fix_line
from gskill.scripts.splice import parsed
from gskill.skills.edits import apply_edits


def edit_freely(
    asker: RepairQuestions, package: RepairableSkill, request: str, brief: ProposalBrief
) -> Skill:
    skill, attempt, request = package.skill, len(brief.rejected), clip(request, asker.room // 3)
    scripts = {p: skill.text(p) for p in package.index.scripts if p not in package.left_alone}
    failures = failures_text(brief.evidence, asker.room // 10)
    rejected = rejected_text(brief.rejected, asker.room // 10)
    edits = []
    if asker.small:
        for path, code in scripts.items():
            seen = {"failures": failures, "requirement": request}
            if len(code) > asker.room:
                continue
            answer = asker.ask("Breaks", code=code, failures=failures, requirement=request)
            if answer and answer["code_is"] == "buggy":
                fixed = fix_line(asker, code, attempt, rejected=rejected, **seen)
                edits.append(Edit(path, "write", fixed))
    else:
        code = "\n".join(f'<file path="{path}">\n{text}</file>' for path, text in scripts.items())
        answer = asker.ask(
            "EditFreely",
            attempt=attempt,
            request=request,
            code=clip(code, asker.room),
            failures=failures,
            rejected=rejected,
        )
        found = [item for item in (answer["edits"] if answer else []) if item.path in scripts]
        edits = [Edit(item.path, "replace", item.new, item.old) for item in found]
    revised = apply_edits(skill, Proposal(tuple(edits)))
    for edit in edits:
        parsed(edit.path, revised.files[edit.path].data)
    return revised
