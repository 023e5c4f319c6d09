"""Evolve a skill against an evaluator of your own. Runs with no model, sandbox or file.

The "agent" here writes a changelog line, and follows a house rule only if the skill states it.
Replace `evaluate` with a call to your agent, and `propose=` with `model="provider/name"`.
"""

import json

import gskill

HOUSE_RULES = {
    "fix": "Start a bug fix with 'Fixed'.",
    "feature": "Start a new feature with 'Added'.",
    "removal": "Start a removal with 'Removed'.",
}
START = "---\nname: changelog\ndescription: Writes changelog lines. Use for a release.\n---\n"


def evaluate(skill, task):
    rule = HOUSE_RULES[task["kind"]]
    if rule in skill.text("SKILL.md"):
        return gskill.Outcome(score=1)
    return gskill.Outcome(score=0, feedback=rule)


def propose(skill, evidence):
    edit = {"path": "SKILL.md", "append": f"- {evidence[0].feedback}\n"}
    return f"<EDITS>{json.dumps({'edits': [edit]})}</EDITS>"


tasks = [{"change": number, "kind": kind} for number in range(10) for kind in HOUSE_RULES]
problem = {
    "train": tasks[:12],
    "val": tasks[12:21],
    "test": tasks[21:],
    "evaluate": evaluate,
    "propose": propose,
}

if __name__ == "__main__":
    result = gskill.optimize(gskill.Skill.from_files({"SKILL.md": START}), **problem)
    print(result.best.text("SKILL.md"))
    print(f"{result.verdict}, after {result.rollouts} rollouts")
