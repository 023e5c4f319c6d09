"""A small package with a fault across a call, and a model that answers as a test tells it to."""

import functools
import json

from gskill.core.model import Reply
from gskill.core.skill import Skill
from tests.support.skills import skill_md

REQUEST = "The mean must divide by the number of values. Keep rounding to --digits places."
PAGE = """# Stats

- You must never round the values before you pass them.

Run it:

```bash
python3 scripts/cli.py 1 2 6 --digits 1
```
"""
CLI = """import argparse

from calc import mean


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("values", nargs="+", type=float)
    parser.add_argument("--digits", type=int, default=2)
    args = parser.parse_args()
    print(round(mean(args.values), args.digits))


if __name__ == "__main__":
    main()
"""
RIGHT = "def mean(values):\n    # No weights.\n    return sum(values) / len(values)"
WRONG = RIGHT.replace("len(values)", "(len(values) + 1)")
CRASHES = RIGHT.replace("len(values)", "0")
TEST_MD = """```yaml
id: mean
script_cmd: python3 scripts/cli.py 2 4
expected_output: "3.0"
```
"""
MEAN, MAIN = "scripts/calc.py::mean", "scripts/cli.py::main"


def calc(mean):
    return f"# Arithmetic.\n\n\n{mean}\n\n\ndef total(values):\n    return sum(values)\n"


def files(mean=WRONG, page=PAGE, **more):
    scripts = {"scripts/cli.py": CLI, "scripts/calc.py": calc(mean)}
    return {"SKILL.md": skill_md(page), **scripts, **more}


def package(mean=WRONG, page=PAGE, **more):
    return Skill.from_files(files(mean, page, **more))


def judged(judgement, node=None, confident=True):
    return {"reason": "Traced.", "judgement": judgement, "confident": confident, "node": node}


def rewritten(code, node=MEAN):
    return {"replacements": [{"node": node, "code": code}]}


def _judge(prompt):
    about_the_mean = "requirement ## ]]\nDivide" in prompt
    return judged("satisfied" if RIGHT in prompt or not about_the_mean else "repair")


FOUND = [
    {"text": "Divide by the count.", "quote": "divide by the number of values", "node": MEAN},
    {"text": "Round as asked.", "quote": "rounding to --digits places", "node": "main"},
]
COMPETENT = {
    "Discover": {"requirements": FOUND},
    "Judge": _judge,
    "Rewrite": rewritten(RIGHT),
    "Align": {"edits": []},
    "ReviewEdit": {"needed": True, "weakens": False},
}


class Told:
    """For each program a reply, a function of the prompt, or a list whose last reply repeats."""

    def __init__(self, **replies):
        self.replies = COMPETENT | replies
        self.asked = []

    def prompts(self, program):
        return [prompt for name, prompt in self.asked if name == program]

    def answer(self, program, prompt):
        self.asked.append((program, prompt))
        reply = self.replies.get(program, "I cannot say.")
        if isinstance(reply, list):
            reply = reply[min(len(self.prompts(program)), len(reply)) - 1]
        reply = reply(prompt) if callable(reply) else reply
        return reply if isinstance(reply, str) else json.dumps(reply)

    def ask(self, request, meter):
        return Reply(self.answer(request.schema["title"], request.messages[-1]["content"]))

    def over_http(self, body):
        system, user = (message["content"] for message in body["messages"])
        return self.answer(_programs()[system], user)


@functools.cache
def _programs():
    """Return the name of each of repair's programs, by its system message."""
    import dspy

    from gskill.repair.revising import signatures

    return {
        dspy.JSONAdapter().format_system_message(signature): name
        for name, signature in vars(signatures).items()
        if hasattr(signature, "instructions")
    }
