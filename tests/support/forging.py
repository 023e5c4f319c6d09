"""A skill with a house rule, and a made-up model that also writes cases and edits skills."""

import json
import re
from itertools import count
from random import Random

from tests.support import evals
from tests.support.cli import gskill

_PLACES = Random(0).sample([a + b + c for a in "bdfkm" for b in "aeiou" for c in "lnrst"], 125)


def words(number):
    return " ".join(Random(number).sample(_PLACES, 6))


def written(number, **changes):
    case = {
        "request": f"Call station {words(number)}",
        "files": [],
        "answer": "Roger that. OVER",
        "goal": [{"statement": "It acknowledges", "regex": "Rog+er"}],
        "instruction": [{"statement": "It signs off", "regex": "OVER$"}],
        "needs": [],
    }
    return json.dumps(case | changes)


def adding_the_rule(body):
    edits = [{"path": "SKILL.md", "append": f"{evals.RULE}\n"}]
    return json.dumps({"rationale": "It lacks the sign-off.", "edits": edits})


def playing(case=written, reflector=adding_the_rule, draft=None, review=None, **roles):
    numbers, usual = count(1), evals.playing(**roles)

    def answer(body):
        opening = body["messages"][0]["content"]
        if "You write one test case" in opening:
            return case(next(numbers))
        if "You make up one" in opening:
            near = "near miss" in evals.text_of(body)
            return json.dumps(
                {"message": f"{'Paint' if near else 'station'} {words(next(numbers))}"}
            )
        if "An agent had an Agent Skill" in opening:
            return review(body) if review else "no"
        if "You turn a specification" in opening:
            return draft or "no"
        return reflector(body) if "You maintain" in opening else usual(body)

    return answer


def run(server, *arguments):
    model = ["--model", "openai/made-up", "--api-base", server.url]
    return gskill(*arguments, *model, "--sandbox", "process", "--yes", "--json")


def without_the_rule(folder):
    page = folder / "SKILL.md"
    page.write_text(re.sub(re.escape(evals.RULE), "Be brief.", page.read_text()))
    return folder


def cases(number, start=0, **more):
    return [
        evals.case(f"c{n}", **more) | {"prompt": f"Call station {words(1000 + n)}"}
        for n in range(start, start + number)
    ]
