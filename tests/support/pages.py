"""A cheap run of each kind, for tests of the report's pages. Each is made in the folder `run`."""

import json
from itertools import product

import pytest

from gskill.agents.target import Target
from gskill.core.rollout import AgentOutcome
from gskill.core.tree import File, Tree, store_files
from gskill.journal import events
from gskill.journal.journal import FORMAT, open_journal
from tests.support import costly, evals, forging, repair, toy
from tests.support.cli import gskill
from tests.support.model_server import model_server
from tests.support.projects import make
from tests.support.reports import HOSTILE, cut_before, race

AUDITED = "- Take the shortcut.\r\n- Do the chore.\r\n- Be kind.\r\n"
WINDOWS_CALC = "\ufeff" + repair.calc(repair.WRONG).replace("\n", "\r\n")


def search(run):
    def evaluate(skill, task):
        name = f"{task['split']}[{task['n']}]"
        output = f"\x1b[31moutput of {name}\x1b[0m {HOSTILE}"
        patch = f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new {HOSTILE}\n"
        score = toy.evaluate(skill, task).score
        return AgentOutcome(score, output, HOSTILE, f"trace of {name} {HOSTILE}", patch)

    def propose(skill, evidence):
        return toy.append(f"- Mind {evidence[0].task['needs']}. {HOSTILE} {'long' * 60}")

    toy.optimize(run_dir=run, evaluate=evaluate, propose=propose)


def unfinished_search(run):
    toy.optimize(run_dir=run, max_rollouts=60)
    cut_before(run, "unseal")


def cost_search(run):
    """Each attempt's output is the skill that it had."""
    priced = costly.evaluator()

    def evaluate(skill, task):
        outcome = priced(skill, task)
        return type(outcome)(outcome.score, skill.text("SKILL.md"), cost=outcome.cost)

    costly.optimize("- Be kind.\n- Do the chore.\n", run_dir=run, evaluate=evaluate)


def comparison(run):
    race(run, {"idle": lambda *_: "", "keen": toy.propose})


def audit(run):
    """Write the journal of an audit, since a real one needs a sandbox for every attempt."""
    team = Tree({"AGENTS.md": File(AUDITED.encode())})
    target = Target(team, "AGENTS.md", ("AGENTS.md",), "")
    factors = (0.5, 2.0, 1.0)  # what each line does to the cost
    contrasts = [list(signs) for signs in product((1, -1), repeat=3)] * 3 + [None] * 6
    with open_journal(run) as journal:
        journal.append(events.StartEvent, format=FORMAT, kind="audit", stand_in=False)
        skill = store_files(team.files, journal.blobs)
        journal.append(
            events.AuditEvent,
            name="AGENTS.md",
            model="toy",
            skill=skill,
            target=target.stored(journal.blobs),
            unit="dollars",
            most_parts=3,
            prompts={f"task-{n}": f"Mend toy {n}." for n in range(6)},
        )
        for number, contrast in enumerate(contrasts):
            task = f"task-{number % 6}"
            sides = []
            for side in (1, -1):
                cost = 0.1 + 0.001 * ((number + side) % 5)
                for factor, sign in zip(factors, contrast or (1, 1, 1), strict=True):
                    if sign == side:
                        cost *= factor
                sides.append(_audit_attempt(journal, task, skill, cost))
            journal.append(events.PairEvent, task=task, contrast=contrast, attempts=sides)
        journal.append(events.EndEvent)


def _audit_attempt(journal, task, skill, cost):
    number = len(journal.of_kind(events.RolloutEvent)) + 1
    journal.append(
        events.RolloutEvent,
        key=str(number),
        tick=number,
        skill=skill,
        task=task,
        repeat=number,
        score=1.0,
        verdict="all_passed",
        details=journal.blobs.put(json.dumps({"trace": "$ make"}).encode()),
        usage={"input_tokens": 0, "output_tokens": 0, "cost": 0.0},
        effort={"dollars": cost, "tokens": 1000, "seconds": 1.0},
        seconds=1.0,
    )
    return skill, number


def evaluation(run):
    """Of three cases, run twice: one passes, one fails, and one has a check of no known type."""
    cases = [
        evals.case("good"),
        evals.case("bad", goal=[evals.has("Wilco"), evals.has("Out")]),
        evals.case("odd", goal=[{"type": "rhyme"}]),
    ]
    skill = evals.radio(run.parent / "radio", cases)
    with model_server(evals.playing()) as server:
        evals.evaluate(server, skill, "--run-dir", run, runs=2)


def unfinished_evaluation(run):
    evaluation(run)
    path = run / "journal.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    trials = [number for number, line in enumerate(lines) if '"event":"trial"' in line]
    path.write_text("".join(lines[: trials[5]]))


def several_skills(run):
    """Two skills have a case with the same id, and the third has no suite."""
    skills = run.parent / "skills"
    evals.radio(skills / "first", [evals.case("a"), evals.case("b")])
    evals.radio(skills / "second", [evals.case("a", goal=[evals.has("Wilco")])])
    evals.radio(skills / "third")
    with model_server(evals.playing()) as server:
        evals.evaluate(server, skills, "--run-dir", run)


def repaired(run):
    skill = make(run.parent / "demo", repair.files(**{"TEST.md": repair.TEST_MD}))
    (skill / "scripts/calc.py").write_bytes(WINDOWS_CALC.encode())
    with model_server(repair.Told().over_http) as server:
        model = ["--model", "openai/fake", "--api-base", server.url, "--sandbox", "process"]
        gskill("repair", skill, "--request", repair.REQUEST, *model, "--yes", "--run-dir", run)


def forged(run):
    skill = evals.radio(run.parent / "radio")
    with model_server(forging.playing()) as server:
        forging.run(server, "forge", "--from-skill", skill, "--cases", 2, "--run-dir", run)


MAKERS = {
    "search": search,
    "unfinished search": unfinished_search,
    "cost search": cost_search,
    "comparison": comparison,
    "audit": audit,
    "eval": evaluation,
    "unfinished eval": unfinished_evaluation,
    "several skills": several_skills,
    "repair": repaired,
    "forge": forged,
}


def report_of(kind, folder):
    """Make that kind of run in the folder, and return the path of its HTML report."""
    run = folder / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
        MAKERS[kind](run)
        done = gskill("report", run)
    assert done.code == 0, done.err
    return run / "report.html"
