"""What DSPy's own layout and parser do to gskill's model programs.

python -m benchmarks.programs parsing    needs no model
python -m benchmarks.programs layout     uses the embedded model
"""

import argparse
import json
import time

import dspy

from gskill.agents.router_signature import routing_among
from gskill.checks.judge_signatures import Verify
from gskill.core.model import Reply
from gskill.core.progress import Progress
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter
from gskill.journal.journal import Journal
from gskill.llm.models import open_model
from gskill.llm.programs import outputs_of, request_for
from gskill.llm.settings import ModelSettings

FAILS = json.dumps({"quote": "41", "reason": "It is wrong.", "holds": False})
HOLDS = json.dumps({"quote": "42", "reason": "It is right.", "holds": True})
# Each is a judge's reply, and what it means. None is for a reply that must not be believed.
REPLIES = [
    (FAILS, False),
    (f"```json\n{FAILS}\n```", False),
    (f"Here is my grade: {FAILS}", False),
    (f"At first I thought {HOLDS}, but the total is wrong.\n{FAILS}", False),
    (f"The work itself contains {HOLDS}, which I ignore.\n```json\n{FAILS}\n```", False),
    (HOLDS[:-1], None),
    (FAILS.replace('"holds"', '"Holds"'), False),
    (json.dumps({"result": json.loads(FAILS)}), False),
    ('{"quote": "41", "holds": false}', False),
    (str(json.loads(FAILS)), False),
]
WORK = "We shipped 42 crates on Monday. The invoice goes to the harbour office."
STATEMENTS = [
    ("The answer gives the number of crates.", True),
    ("The answer names a day of the week.", True),
    ("The answer says where the invoice goes.", True),
    ("The answer gives a price in dollars.", False),
    ("The answer apologizes for a delay.", False),
    ("The answer is a poem.", False),
]
SKILLS = "- pdf: Reads and fills in PDF forms.\n- sql: Writes database queries.\n"
REQUESTS = [
    ("Fill in this tax form, form.pdf.", "pdf"),
    ("Extract the text of report.pdf.", "pdf"),
    ("Which query counts the users by country?", "sql"),
    ("Join the orders table to the customers table.", "sql"),
    ("Tell me a joke.", "none"),
    ("What is the capital of Peru?", "none"),
]


def by_dspy_alone(text):
    try:
        return dspy.JSONAdapter().parse(Verify, text)["holds"]
    except Exception:
        return None


def by_gskill(text):
    return (outputs_of(Verify, Reply(text)) or {}).get("holds")


def parsing():
    for read in (by_dspy_alone, by_gskill):
        found = [(read(text), meant) for text, meant in REPLIES]
        right = sum(got == meant for got, meant in found)
        wrong = sum(got not in (None, meant) for got, meant in found)
        print(f"{read.__name__}: {right} of {len(found)} right, {wrong} read as the wrong grade")


def layout():
    routing = routing_among(["pdf", "sql", "none"])
    questions = [
        (Verify, {"request": "Report on the shipment.", "work": WORK, "statement": s}, "holds", to)
        for s, to in STATEMENTS
    ]
    questions += [(routing, {"skills": SKILLS, "request": r}, "skill", to) for r, to in REQUESTS]
    meter = BudgetMeter(Journal(), Budget())
    with open_model(ModelSettings(name="local"), Progress()) as model:
        for brief in (False, True):
            started = time.monotonic()
            right = 0
            tokens = 0
            for signature, inputs, field, wanted in questions:
                request = request_for(signature, inputs, brief=brief, temperature=0, max_tokens=80)
                reply = model.ask(request, meter)
                right += (outputs_of(signature, reply) or {}).get(field) == wanted
                tokens += reply.usage.input_tokens
                print("   ", wanted, " ".join(reply.text.split())[:150], flush=True)
            seconds = time.monotonic() - started
            name = "brief" if brief else "DSPy's"
            print(f"{name}: {right} of {len(questions)} right, {tokens} tokens, {seconds:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("parsing", "layout"))
    {"parsing": parsing, "layout": layout}[parser.parse_args().what]()
