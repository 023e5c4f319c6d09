"""With the embedded model, on examples/skills/status-update: does calibration drop planted
general-knowledge cases, and does `evolve --skill` win back a rule that is cut out of the skill?"""

import argparse
import io
import json
import os
import shutil
import tempfile
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from gskill.cli.main import app
from gskill.config.file import load_optional_config
from gskill.core.cases import TextCheck, TextPattern
from gskill.core.progress import Progress
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.experiment.setup import Setup
from gskill.forge.calibration import calibrating
from gskill.forge.collector import CaseCollector
from gskill.forge.filter import CaseFilter
from gskill.forge.subject import ForgeNotes, SkillUnderTest
from gskill.forge.writer import CaseWriter
from gskill.llm.gateway import Gateway
from gskill.runs.session import Session
from gskill.suites.load import load_suite
from gskill.suites.suite import Case

EXAMPLE = Path(__file__).parents[1] / "examples/skills/status-update"
MODEL = ["--model", "local", "--max-tokens", "70"]
RULE = "Next update: 30 min"
PLANTED = {
    "What is the capital of France?": "Paris",
    "Which HTTP status code means that a page was not found?": "404",
    "What does the abbreviation DNS stand for?": "domain name",
    "How many minutes are in half an hour?": "30",
}


def calibration():
    skill, ledger = Skill.load(EXAMPLE), ForgeNotes()
    own = load_suite(EXAMPLE / "evals/evals.json").cases
    planted = [
        Case(Task(f"planted-{n}", prompt, checks=(TextCheck(wording=answer, match=match),)))
        for n, (prompt, answer) in enumerate(PLANTED.items())
        for match in [TextPattern(answer, ignore_case=True)]
    ]
    config = load_optional_config(None, {"model.name": "local", "model.max_tokens": 70})
    with (
        Session(config, Progress()) as session,
        session.journal("forge") as journal,
        calibrating(Setup(config, skill), session, journal) as here,
    ):
        author = CaseWriter(SkillUnderTest(skill), here.ask, ledger)
        smith = CaseCollector(
            author, CaseFilter(author.subject, ledger), here.scheduler, here.without_skill
        )
        for name, cases in (("need the skill", own), ("planted", planted)):
            kept = sum(here.scheduler.finish(smith.needs_skill(case)) for case in cases)
            print(f"{name}: kept {kept} of {len(cases)}", flush=True)
    print(*ledger.dropped, sep="\n")


def win_back(seeds, rollouts, folder):
    skill = Path(shutil.copytree(EXAMPLE, Path(folder, EXAMPLE.name), dirs_exist_ok=True))
    text = (skill / "SKILL.md").read_text().replace(f"{RULE}\n", "")
    (skill / "SKILL.md").write_text(text.replace("exactly three lines, and nothing else", "so"))
    os.chdir(folder)
    print("| seed | rule is back | held out | sealed test | verdict | rollouts |")
    for seed in seeds:
        command = ["evolve", "--skill", skill.name, *MODEL, "--seed", seed, "--json"]
        command += ["--suite", f"{skill.name}/evals/evals.json"]
        command += ["--max-rollouts", str(rollouts), "--candidates", "3"]
        with redirect_stdout(io.StringIO()) as output:
            app(command, standalone_mode=False)
        run = json.loads(output.getvalue())
        is_back = any(RULE in rule["text"] for rule in run["rules"])
        rates = [f"{run['baseline'][s]:.0%} → {run['best'][s]:.0%}" for s in ("val", "test")]
        cells = [seed, "yes" if is_back else "no", *rates, run["verdict"], run["rollouts"]]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def remember_replies():
    """At temperature 0 the embedded model repeats itself, so the seeds share its replies."""
    ask, replies = Gateway.ask, {}

    def remembering(self, request, meter):
        key = repr(request if request.temperature else replace(request, seed=0))
        if key not in replies:
            replies[key] = ask(self, request, meter)
        return replies[key]

    Gateway.ask = remembering


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["calibration", "evolve"])
    parser.add_argument("--seeds", default="0,1,2,3,4")
    parser.add_argument("--rollouts", type=int, default=100)
    parser.add_argument("--folder", help="keep the runs and the grown suite here")
    options = parser.parse_args()
    if options.part == "calibration":
        calibration()
    else:
        remember_replies()
        with tempfile.TemporaryDirectory() as scratch:
            win_back(options.seeds.split(","), options.rollouts, options.folder or scratch)
