"""`eval --base` and `repeat`, on real git histories."""

import json
from pathlib import Path

import pytest

from gskill.journal import events
from gskill.journal.journal import read_journal
from gskill.tasks.file import TaskFile
from tests.support import evals, ruled
from tests.support.cli import gskill
from tests.support.instructed import project
from tests.support.projects import committed, git, make
from tests.support.providers import KEY, Say, provider

SKILL = ".claude/skills/radio"
OPENING = "---\nname: radio\ndescription: Talks on the radio.\n---\n"
SIGN_OFF = "- End every answer with OVER.\n"
WORDY = "- Think aloud at length.\n"
DUTY = "- Every answer lists all stations.\n"
SLOPPY = "- Endings do not matter.\n"
MUTE = "- Say nothing.\n"
CHECKS = """\
rules:
  - {rule: End every answer with OVER, kept: [{type: regex, pattern: OVER}]}
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


def talking(request):
    if ruled.asks_for_checks(request):
        reply = json.loads(ruled.written_entries(request.text))
        for entry in reply["entries"]:
            if f"[[{entry['number']}]] {DUTY}" in request.text:
                listing = [{"outcome": "kept", "answer": "station"}, {"outcome": "broken"}]
                kept = [{"type": "answer", "pattern": "station"}]
                entry |= {"kind": "delivery", "kept": kept, "attempts": listing}
        return json.dumps(reply)
    words = ["Hm." if MUTE in request.text else "Roger."]
    words += ["well"] * (400 if WORDY in request.text else 40)
    words += ["station"] * (400 if DUTY in request.text else 0)
    is_able = "opus" in request.body["model"]
    if is_able or (SIGN_OFF in request.text and SLOPPY not in request.text):
        words.append("OVER")
    return [Say(" ".join(words))]


@pytest.fixture
def server():
    cases = [{"id": n, "prompt": f"Call {n}", "assertions": [evals.has("Roger")]} for n in "abcd"]
    with provider("messages", talking) as running:
        files = {
            f"{SKILL}/SKILL.md": f"{OPENING}{SIGN_OFF}- Be kind.\n",
            f"{SKILL}/evals/evals.json": json.dumps({"evals": cases}),
            "gskill-rules.yaml": CHECKS,
            "gskill.yaml": f"model: {{name: {running.model}, api_base: '{running.api_base}'}}\n",
        }
        committed(Path(), files)
        yield running


def checked(rules, *more):
    Path(SKILL, "SKILL.md").write_text(f"{OPENING}{rules}- Be kind.\n")
    return gskill("eval", "--base", "HEAD", "--run-dir", "run", "--yes", "--json", *more)


def test_nothing_is_called_if_nothing_that_the_agent_reads_differs(server):
    make(Path(), {"README.md": "New.", f"{SKILL}/evals/notes.md": "New."})
    Path("gskill.yaml").unlink()
    done = gskill("eval", "--base", "HEAD", "--json")
    assert (done.code, done.json["verdict"]) == (0, "unchanged")
    assert not server.requests and not Path(".gskill").exists()


def test_a_harmless_change_passes_early_and_says_what_it_could_have_missed(server):
    done = checked(f"{SIGN_OFF}- It is a radio.\n")
    assert (done.code, done.json["verdict"]) == (0, "no_loss_found")
    assert done.json["rollouts"] < 40
    assert 0 < done.json["changes"][0]["could_have_missed"]["pass_rate"] < 0.3
    assert "could have missed" in gskill("report", "run", "--format", "md").out


@pytest.mark.parametrize("line, lost", [(WORDY, "cost"), (MUTE, "pass_rate"), (SLOPPY, "rule")])
def test_a_loss_fails_and_stops_the_run(server, line, lost):
    done = checked(SIGN_OFF + line)
    (change,) = done.json["changes"]
    losses = {name: change[name]["worse"] for name in ("cost", "pass_rate")}
    losses["rule"] = change["rules"][0]["worse"]
    assert [name for name, is_lost in losses.items() if is_lost] == [lost]
    assert done.code == 1 and done.json["rollouts"] < 40


def test_a_budget_in_which_no_loss_could_show_never_passes_a_change(server):
    assert "at least 16 rollouts" in checked(SIGN_OFF + WORDY, "--max-rollouts", 14).complaint
    done = checked(SIGN_OFF + DUTY + WORDY, "--max-rollouts", 16)
    assert done.json["verdict"] != "no_loss_found" and done.code != 0


def test_a_removed_rule_is_reported_and_is_no_failure(server):
    done = checked("")
    (removed,) = done.json["changes"][0]["removed"]
    assert done.code == 0 and removed["after"][0] == 0 < removed["before"][0]


@pytest.mark.parametrize(
    "lines, flags, code",
    [
        (DUTY, [], 0),
        (f"## Duties <!-- gskill: keep -->\n{DUTY}## Manners\n", [], 0),
        (DUTY, ["--max-rule-cost", "50%"], 1),
        (DUTY + WORDY, [], 1),
    ],
)
def test_a_new_duty_may_cost_up_to_the_teams_limit_and_hides_no_dear_advice(
    server, lines, flags, code
):
    done = checked(SIGN_OFF + lines, *flags)
    assert done.code == code and done.json["changes"][0]["cost"]["of_new_rules"] > 0.5


def test_an_unknown_revision_and_a_shallow_clone_name_their_cures(server, tmp_path):
    assert "git fetch" in gskill("eval", "--base", "nowhere").complaint
    assert "no revision" in gskill("eval", "--base", "--output=x").complaint
    git(Path(), "commit", "--allow-empty", "-m", "More")
    git(Path(), "clone", "--depth=1", f"file://{tmp_path}", "shallow")
    refused = gskill("eval", "--base", "HEAD~1", "--config", "shallow/gskill.yaml")
    assert refused.code == 2 and "fetch-depth: 0" in refused.complaint
    assert "does not go with --base" in gskill("eval", "--base", "HEAD", "--test-split").complaint


def test_instructions_are_compared_on_the_projects_tasks_and_never_the_sealed_ones():
    tasks = []
    with provider("messages", ruled.with_its_own_ways(tasks)) as server:
        tasks += project({"AGENTS.md": ruled.TEXT.replace(f"{ruled.TWIN}\n", "")}, server)
        committed(Path(), {})
        assert "nothing that" in gskill("eval", "--base", "HEAD").out.lower()
        Path("AGENTS.md").write_text(f"# Rules\n\n{ruled.FACT}\n")
        asked = ["--max-rollouts", 16, "--run-dir", "run", "--yes", "--json"]
        done = gskill("eval", "--base", "HEAD", "AGENTS.md", *asked)
    changelog = done.json["changes"][0]["what_else_changed"]["changelog_touched"]
    assert (done.code, changelog["before"], changelog["after"]) == (0, [8, 8], [0, 8])
    tried = {event["task"] for event in read_journal(Path("run")).of_kind(events.RolloutEvent)}
    assert tried.isdisjoint(task.id for task in TaskFile(Path.cwd()).read().splits.test)


@pytest.mark.parametrize("other_line, rollouts", [("", 0), ("- The code is in Python.\n", 16)])
def test_a_rule_that_the_sandbox_cannot_try_is_on_neither_side(other_line, rollouts):
    tasks = []
    with provider("messages", ruled.with_its_own_ways(tasks)) as server:
        tasks += project({"AGENTS.md": f"# Rules\n\n{ruled.FACT}\n- Run `gh pr view`.\n"}, server)
        committed(Path(), {})
        new_rule = "- Before you finish, publish it with `npm publish`.\n"
        Path("AGENTS.md").write_text(f"# Rules\n\n{ruled.FACT}\n{new_rule}{other_line}")
        asked = ["--max-rollouts", 16, "--run-dir", "run", "--yes", "--json"]
        done = gskill("eval", "--base", "HEAD", *asked)
    (change,) = done.json["changes"]
    assert (done.code, done.json["rollouts"]) == (0, rollouts)
    assert len(change["untestable"]) == 2 and not change["removed"]
    attempts = [each.text for each in server.requests if not ruled.asks_for_checks(each)]
    assert not any("npm publish" in text or "gh pr view" in text for text in attempts)
    summary = gskill("report", "run", "--format", "md").out
    assert "Untestable" in summary and "npm publish" in summary


def test_a_repeat_with_a_new_model_lists_the_rule_that_is_no_longer_needed(server):
    suite = ["--suite", f"{SKILL}/evals/evals.json"]
    gskill("audit", SKILL, *suite, "--max-rollouts", 20, "--run-dir", "old", "--yes")
    newer = ["--model", "anthropic/claude-opus-5-5", "--run-dir", "new"]
    assert "Pass --yes" in gskill("repeat", "old", *newer).complaint
    found = gskill("repeat", "old", *newer, "--yes", "--json").json
    change, *_ = found["changes"]
    assert change["heading"] == "No longer needed" and "OVER" in change["name"]
    assert found["after"]["model"].endswith("opus-5-5") and not found["files_differ"]


def test_a_repeat_of_an_evaluation_lists_the_checks_that_need_the_skill_no_more(server):
    evals.radio(Path("radio"), [evals.case("a")], SKILL_md=OPENING + SIGN_OFF)
    gskill("eval", "radio", "--runs", 1, "--no-ai-suggestions", "--run-dir", "old", "--yes")
    done = gskill("repeat", "old", "--model", "anthropic/claude-opus-5-5", "--yes")
    assert "No longer needed:\n  a: Says OVER" in done.out
