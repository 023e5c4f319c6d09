"""`gskill eval`, as a user runs it, against a model server on loopback."""

import itertools
import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from gskill.disk.files import bundled
from gskill.disk.trees import read_tree
from gskill.evaluate.feedback import remarks_in
from tests.support import evals
from tests.support.cli import COMMAND, gskill
from tests.support.evals import (  # noqa: F401
    _at_home,
    _server,
    asked,
    case,
    evaluate,
    has,
    playing,
    radio,
    statuses,
    text_of,
)
from tests.support.model_server import completion, error, model_server
from tests.support.projects import make

SIX = [case(name) for name in "abcdef"]
NO_ADVICE = "--no-ai-suggestions"


def read(done, path):
    return (Path(done.json["run_dir"]) / path).read_text()


def test_listing_needs_only_the_file(tmp_path):
    make(tmp_path, {"t.json": '[{"query": "Call", "should_trigger": true}]'})
    done = gskill("eval", "--suite", "t.json", "--list", "--json")
    (listed,) = done.json["cases"]
    assert (done.code, listed["prompt"], len(listed["checks"])) == (0, "Call", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]


def test_the_example_lists_its_prompts_and_triggers():
    done = gskill("eval", bundled("examples/skills/status-update"), "--list", "--json")
    assert {c["checks"][0]["kind"] for c in done.json["cases"]} == {"text", "skill_loaded"}
    assert not any(suite["notes"] for suite in done.json["suites"])


def test_a_skill_that_helps_ships(tmp_path, server):
    skill = radio(tmp_path / "radio", [*SIX[:5], case("f", instruction=["Signs off"])])
    before = read_tree(skill)
    done = evaluate(server, skill, "--blind", "--workers", 3, runs=2)
    (model,) = done.json["models"]
    assert (done.code, done.json["verdict"], model["beyond_chance"]) == (0, "ship", True)
    arms = [model[arm] for arm in ("with_skill", "without_skill")]
    rates = [(a["pass_rate"]["mean"], a["goal"], a["instruction"], a["all_of_k"]) for a in arms]
    assert rates == [(1, 1, 1, 1), (0.5, 1, 0, 0)]
    assert model["blind"] == {"won": 6, "tied": 0, "lost": 0, "ungraded": 0}
    triage = [check["results"][0]["triage"] for check in done.json["cases"][0]["checks"]]
    assert triage == ["always_passes", "skill_adds_value"]
    assert len(asked(server, "solver")) == 24 and not asked(server, "adviser")
    assert done.json["tokens"] == 120 * len(server.requests) and done.json["cost"] is None
    assert read_tree(skill) == before


def test_repeats_earn_ship_for_the_cases_that_ran_and_too_few_do_not(tmp_path, server):
    skill = radio(tmp_path / "radio", SIX[:2])
    (model,) = evaluate(server, skill, runs=3).json["models"]
    assert (model["comparison"]["tasks"], model["comparison"]["p_value"]) == (2, 1 / 64)
    assert model["verdict"] == "ship" and "covers the 2 cases" in model["reason"]
    (model,) = evaluate(server, skill, runs=2).json["models"]
    assert model["verdict"] == "iterate" and "could be chance" in model["reason"]


def test_a_skill_that_the_model_does_not_need_is_to_be_deleted(tmp_path):
    with model_server(playing(solver=lambda _: "Roger. OVER")) as server:
        done = evaluate(server, radio(tmp_path / "radio", SIX[:2]))
    assert (done.code, done.json["verdict"]) == (0, "delete")


def test_a_flaky_case_fails_and_gets_suggestions(tmp_path):
    answers = itertools.cycle(["Roger. OVER", "Roger.", "Roger.", "Roger."])
    with model_server(playing(solver=lambda _: next(answers))) as server:
        skill = radio(tmp_path / "radio", SIX[:1])
        done = evaluate(server, skill, runs=2)
        quiet = evaluate(server, skill, NO_ADVICE, runs=2)
    ours = done.json["models"][0]["with_skill"]
    assert (done.code, done.json["verdict"], ours["pass_at_k"], ours["all_of_k"]) == (
        1,
        "iterate",
        1,
        0,
    )
    assert any(
        "Only some runs" in text and "Says OVER" in text for text in done.json["suggestions"]
    )
    assert done.json["model_suggestions"] == ["Name the station."]
    assert quiet.json["model_suggestions"] == [] and len(asked(server, "adviser")) == 1


def test_results_have_what_readers_of_either_dialect_look_for(tmp_path, server):
    unknown = {"type": "audio"}
    done = evaluate(server, radio(tmp_path / "radio", [case("../up", [has("Roger"), unknown])]))
    run = "eval-..-up/without_skill/run-1"
    grading = json.loads(read(done, f"{run}/grading.json"))
    assert grading["assertion_results"] == grading["expectations"]
    assert [(row["text"], row["passed"]) for row in grading["expectations"]] == [
        ("Says Roger", True),
        ("Says OVER", False),
    ]
    assert grading["summary"] == {"passed": 1, "failed": 1, "total": 2, "pass_rate": 0.5}
    assert [row["text"] for row in grading["ungraded"]] == ["audio"]
    timing = json.loads(read(done, f"{run}/timing.json"))
    assert timing["total_tokens"] == 120 and {"duration_ms", "total_duration_seconds"} <= set(
        timing
    )
    assert read(done, f"{run}/outputs/answer.txt") == "Roger that."
    benchmark = json.loads(read(done, "benchmark.json"))
    assert list(benchmark["run_summary"]) == ["with_skill", "without_skill", "delta"]
    assert benchmark["run_summary"]["delta"]["pass_rate"] == 0.5
    assert [
        (r["eval_id"], r["configuration"], r["result"]["pass_rate"]) for r in benchmark["runs"]
    ] == [
        (1, "with_skill", 1),
        (1, "without_skill", 0.5),
    ]
    assert (done.code, statuses(done)) == (0, {"../up": "ungraded"})


def test_what_a_model_or_a_suite_wrote_stays_text(tmp_path):
    markup = "````\n# Title\n<script>alert(1)</script> ![x](http://x.invalid/a) | *b* \x1b[2J\x00"
    with model_server(playing(solver=lambda _: markup)) as server:
        skill = radio(tmp_path / "radio", [case("<b>1</b>", prompt=markup[:-1])])
        done = evaluate(server, skill, "--detail")
    report = read(done, "report.md")
    page = MarkdownIt("commonmark").enable("table").render(report)
    assert "&lt;script&gt;" in page and "\x1b" not in report
    assert not any(tag in page for tag in ("<script", "<img", "<a ", "<b>", "<em>", "Title</h1>"))
    ((test,),) = JUnitXml.fromstring(read(done, "junit.xml").encode())
    assert test.name == "<b>1</b>" and test.is_failure


def test_several_models_share_one_judge(tmp_path):
    def solver(body):
        return "Roger." if body["model"] == "weak" else evals.solver(body)

    skill = radio(tmp_path / "radio", [case("a", instruction=["Signs off"])])
    with model_server(playing(solver=solver)) as server:
        models = ["--model", "openai/weak", "--judge-model", "openai/wise"]
        done = evaluate(server, skill, *models, runs=5)
    verdicts = {model["model"]: model["verdict"] for model in done.json["models"]}
    assert verdicts == {"openai/weak": "iterate", "openai/made-up": "ship"}
    assert [body["model"] for body in asked(server, "judge")] == ["wise"] * 20
    assert done.code == 1 and json.loads(read(done, "model-openai-weak/benchmark.json"))["runs"]


def test_a_judge_that_invents_quotes_leaves_cases_ungraded_until_a_rerun(tmp_path):
    skill = radio(tmp_path / "radio", [case("a"), case("b", instruction=["Signs off"])])
    invented = json.dumps({"quote": "Over and out", "reason": "Yes.", "holds": True})
    with model_server(playing(judge=lambda _: invented)) as server:
        done = evaluate(server, skill)
        assert (done.code, statuses(done)) == (3, {"a": "pass", "b": "ungraded"})
        assert done.json["verdict"] is None and 'errors="1"' in read(done, "junit.xml")
        server.answer, server.requests[:] = playing(), []
        rerun = gskill("eval", "--rerun", done.json["run_dir"], "--yes", "--json")
        resumed = evaluate(server, skill, "--run-dir", done.json["run_dir"])
    for again in (rerun, resumed):
        assert (again.code, statuses(again)) == (0, {"a": "pass", "b": "pass"})
    assert ["station b" in text_of(body) for body in asked(server, "solver")] == [True] * 4


@pytest.mark.parametrize(
    "cases", [[{"prompt": "Call"}], [case("a", files=["evals/gone.csv"])], [{"id": 1}]]
)
def test_nothing_graded_is_not_success(tmp_path, server, cases):
    assert evaluate(server, radio(tmp_path / "radio", cases)).code == 2


def test_a_case_that_lacks_its_input_is_not_run_and_bars_a_verdict(tmp_path, server):
    done = evaluate(server, radio(tmp_path / "radio", [*SIX, case("g", files=["evals/gone.csv"])]))
    assert (done.code, done.json["verdict"], statuses(done)["g"]) == (2, None, "ungraded")
    assert len(server.requests) == 12 and "gone.csv" in read(done, "report.md")


def test_a_broken_check_is_bad_input_and_costs_nothing(tmp_path, server):
    done = evaluate(server, radio(tmp_path / "one", [case("a", [has("(")])]))
    assert done.code == 2 and "regex" in done.complaint
    suite = "tasks: [{id: a, prompt: Call, judge: {type: pytest, test_file: t.py}}]"
    done = evaluate(server, radio(tmp_path / "two", task_suite_yaml=suite, t_py="def ("))
    assert done.code == 2 and "t.py" in done.complaint and not server.requests


def test_triggers_give_precision_and_recall(tmp_path, server):
    prompts = {"Call station 9": True, "Hail the ship": True, "Find a petrol station": False}
    prompts |= {"Sing": False, "Greet station 4": True}
    triggers = json.dumps([{"query": q, "should_trigger": s} for q, s in prompts.items()])
    skill = radio(tmp_path / "radio", [case(1)], evals__triggers_json=triggers)
    make(tmp_path, {"others/tv/SKILL.md": "---\nname: tv\ndescription: Shows pictures.\n---\n"})
    done = evaluate(server, skill, "--decoys", "others", runs=3)
    found = done.json["models"][0]["triggers"]
    assert (found["precision"], found["recall"], done.code) == (2 / 3, 2 / 3, 1)
    assert "router" in found["chosen_by"] and done.json["models"][0]["comparison"]["tasks"] == 1
    assert [i for i, s in statuses(done).items() if s == "fail"] == ["triggers-2", "triggers-3"]
    assert ["Shows pictures." in text_of(body) for body in asked(server, "router")] == [True] * 15


@pytest.mark.parametrize(
    ("choices", "status"),
    [
        (["none", "none", "radio"], "pass"),
        (["none", "radio", "radio"], "fail"),
        (["none", "none", "?"], "pass"),
        (["none", "radio", "?"], "ungraded"),
        (["?", "?", "?"], "ungraded"),
    ],
)
def test_runs_with_no_result_never_tip_a_trigger(tmp_path, choices, status):
    replies = iter(choices)
    skill = radio(tmp_path / "radio", triggers_json='[{"query": "Sing", "should_trigger": false}]')
    with model_server(playing(router=lambda _: json.dumps({"skill": next(replies)}))) as server:
        assert statuses(evaluate(server, skill, runs=3)) == {"1": status}


def test_cases_that_check_files_get_an_agent_with_a_shell(tmp_path, bubblewrap_sandboxes):
    def solver(body):
        if body["messages"][-1]["role"] == "tool":
            return "Written."
        offered = [word for word in text_of(body).split() if word.endswith("SKILL.md)")]
        command = (
            "ls -R; mkdir outputs; ln -s /etc/hostname outputs/link; cp *.txt */*/*.txt outputs"
        )
        command += "".join(f"; tail -1 {path[:-1]} > outputs/call.log" for path in offered)
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        return completion(None, tool_calls=[{"id": "1", "type": "function", "function": function}])

    made = {"text": "Logs the call", "check": {"type": "file_exists", "glob": "outputs/*.log"}}
    cases = [case("a", [has("Written")], [made], files=["evals/files/in.txt"])]
    skill = radio(tmp_path / "radio", cases, evals__files__in_txt="wind", references__more_md="Hm.")
    with model_server(playing(solver=solver)) as server:
        model = {"name": "openai/made-up", "api_base": server.url, "tool_calls": True}
        make(tmp_path, {"gskill.yaml": json.dumps({"model": model, "sandbox": "bubblewrap"})})
        done = gskill("eval", skill, "--runs", 2, "--yes", "--json")
    (result,) = done.json["models"]
    assert (done.code, done.json["agent"], result["without_skill"]["instruction"]) == (
        0,
        "shell",
        0,
    )
    assert result["unread_references"] == ["references/more.md"]
    outputs = Path(done.json["run_dir"], "eval-a/with_skill/run-2/outputs")
    assert sorted(path.name for path in outputs.iterdir()) == ["answer.txt", "call.log", "in.txt"]
    assert not any("evals.json" in text_of(body) for body in server.requests)


def test_a_skill_that_was_never_loaded_is_not_called_useless(tmp_path, bubblewrap_sandboxes):
    with model_server(playing(solver=lambda _: "Roger. OVER")) as server:
        model = ["--model", "openai/made-up", "--api-base", server.url, "--runs", 1, "--yes"]
        agent = ["--agent", "shell", "--sandbox", "bubblewrap"]
        done = gskill("eval", radio(tmp_path / "radio", SIX[:1]), *model, *agent)
    assert "Verdict: iterate" in done.out and "never loaded the skill in 1 of 1 run" in done.out


def test_a_paid_run_asks_first_and_a_dry_run_sends_nothing(tmp_path, server):
    model = [radio(tmp_path / "radio", SIX), "--model", "openai/made-up", "--api-base", server.url]
    refused, dry = gskill("eval", *model), gskill("eval", *model, "--dry-run", "--json")
    assert refused.code == 2 and "--yes" in refused.complaint and server.url in refused.err
    assert (dry.code, dry.json["rollouts"]) == (0, 36)
    assert "prices" in gskill("eval", *model, "--max-cost", 1, "--yes").complaint
    assert not server.requests and not (tmp_path / ".gskill").exists()


def test_a_budget_holds_and_a_larger_one_pays_only_for_the_rest(tmp_path, server):
    prices = {"input": 0, "output": 1000}
    model = {"name": "openai/made-up", "prices": prices, "max_tokens": 20}
    make(tmp_path, {"gskill.yaml": json.dumps({"model": model})})
    arguments = [radio(tmp_path / "radio", SIX), "--run-dir", "run", "--workers", 3, "--max-cost"]
    done = evaluate(server, *arguments, 0.11)
    assert done.code == 3 and done.json["cut_short"] and done.json["verdict"] is None
    assert 0 < done.json["cost"] <= 0.11
    done = evaluate(server, *arguments, 1)
    assert (done.code, len(server.requests), done.json["cost"]) == (0, 12, pytest.approx(0.24))


def test_a_killed_evaluation_loses_nothing(tmp_path):
    stuck, release = threading.Event(), threading.Event()

    def solver(body):
        if len(server.requests) == 6:
            stuck.set()
            release.wait(60)
        return evals.solver(body)

    skill = radio(tmp_path / "radio", SIX)
    with model_server(playing(solver=solver)) as server:
        model = ["--model", "openai/made-up", "--api-base", server.url, "--runs", "1", "--yes"]
        with subprocess.Popen([*COMMAND, "eval", skill, "--run-dir", "run", *model]) as process:
            assert stuck.wait(120)
            process.send_signal(signal.SIGKILL)
        release.set()
        done = evaluate(server, skill, "--run-dir", "run")
    assert (done.code, len(server.requests)) == (0, 12 + 1)
    assert "gskill eval" in gskill("export", "run").complaint


def test_an_answer_that_is_too_slow_fails_its_case_and_is_not_retried(tmp_path):
    release = threading.Event()
    with model_server(lambda body: release.wait(60) and "Roger. OVER") as server:
        done = evaluate(server, radio(tmp_path / "radio", SIX[:1]), "--timeout", 0.3, NO_ADVICE)
        release.set()
    assert (done.code, len(server.requests)) == (1, 2)
    assert "within 0.3 s" in done.json["cases"][0]["checks"][0]["evidence"]


def test_a_bad_key_stops_the_run_and_scores_nothing(tmp_path):
    with model_server([error(401, "Incorrect API key")]) as server:
        done = evaluate(server, radio(tmp_path / "radio", SIX))
    assert (done.code, len(server.requests)) == (3, 1) and "gskill resume" in done.complaint


def test_remarks_reach_the_next_run(tmp_path, server):
    skill = radio(tmp_path / "radio", [case("a b"), case("c", [has("Wilco")])])
    first = Path(evaluate(server, skill).json["run_dir"])
    assert json.loads((first / "feedback.json").read_text()) == {"eval-a-b": "", "eval-c": ""}
    viewed = {"reviews": [{"run_id": "eval-c-with_skill-run-1", "feedback": "Too long."}]}
    (first / "feedback.json").write_text(json.dumps(viewed))
    assert remarks_in(first) == {"c": "Too long."}
    (first / "feedback.json").write_bytes('{\r\n"eval-a-b": "Too curt."}'.encode("utf-16"))
    again = evaluate(server, "--rerun", first)
    assert "Too curt." in text_of(asked(server, "adviser")[-1])
    assert remarks_in(Path(again.json["run_dir"])) == {"a b": "Too curt."}
    for text in ('{"eval-z": "Lost?"}', "{", "[]", '{"eval-c": 3}'):
        (first / "feedback.json").write_text(text)
        assert "feedback.json" in evaluate(server, "--rerun", first).complaint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["radio", "--runs", "0"], "--runs"),
        (["radio", "--threshold", "70"], "--threshold"),
        (["radio", "--timeout", "nan"], "--timeout"),
        (["radio", "--backend", "cron"], "--backend"),
        (["radio", "--backend", "api", "--agent", "shell"], "--backend"),
        (["radio", "--agent", "nobody"], "agent"),
        (["radio", "--rerun", "radio"], "No run"),
        (["radio", "--against", "nowhere"], "nowhere"),
        (["radio", "--run-dir", "radio"], "other files"),
        (["radio", "--decoys", "nowhere"], "--decoys"),
        (["radio", "--require", "iterate"], "--require"),
        (["radio", "--case", "nothing"], "The ids are"),
        (["radio", "bare", "--against", "radio"], "is neither"),
        (["radio", "--upload-hook", "./nowhere"], "hook"),
        (["radio", "--test-split"], "no tasks"),
        (["bare"], "--suite"),
        ([], "SKILL.md"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, arguments, cause):
    radio(tmp_path / "radio", SIX[:1])
    radio(tmp_path / "bare")
    done = gskill("eval", *arguments, "--model", "scripted")
    assert done.code == 2 and cause in done.complaint
    assert not list(tmp_path.rglob("journal.jsonl"))
