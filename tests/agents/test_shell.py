"""The shell agent's real loop in real sandboxes, driven by scripted replies."""

import json
import random
from dataclasses import replace

import pytest

from gskill.agents.dialects import FenceFormat
from gskill.agents.registry import agent_for
from gskill.agents.settings import AgentSettings
from gskill.core.errors import Failure, Fault
from gskill.core.model import Reply, ToolCall, Usage
from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.tree import File
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter
from gskill.engine.rollout import AgentEvaluator
from gskill.journal.journal import Journal
from gskill.llm.gateway import Gateway
from gskill.llm.scripted import ScriptedModel
from gskill.llm.settings import ModelSettings
from tests.support.agents import (
    NO_SKILL,
    SKILL,
    Script,
    attempt,
    calling,
    fixing_command,
    kvtools_tasks,
)
from tests.support.model_server import completion, error, model_server
from tests.support.repositories import workspace_of

BUG = next(
    task
    for task in kvtools_tasks()
    if task.tags[0] == "partial-page" and "kvtools/paging.py" in task.fix
)
CHORE = Task("chore", "Add up the numbers.", workspace_of({"numbers.txt": "1\n2\n"}))


def counting(request):
    return calling(f"echo {len(request.messages)}")


def evaluate(model, sandboxes, skill=NO_SKILL, settings=None, **limits):
    settings = settings or ModelSettings(name="scripted", tool_calls=True)
    evaluator = AgentEvaluator(agent_for(AgentSettings(**limits), settings), model, sandboxes)
    return evaluator(skill, BUG, 0, BudgetMeter(Journal(), Budget()))


def test_it_fixes_a_bug_over_http_in_spite_of_rate_limits(process_sandboxes):
    def over_http(command):
        return completion(None, "tool_calls", tool_calls=calling(command).message["tool_calls"])

    limit = error(429, retry_after=0)
    replies = [limit, over_http("ls"), limit, limit, over_http(fixing_command(BUG)), "Fixed."]
    with model_server(replies) as server:
        settings = ModelSettings(name="openai/made-up", api_base=server.url, tool_calls=True)
        outcome = evaluate(Gateway(settings), process_sandboxes, SKILL, settings, max_steps=3)
    assert (outcome.verdict, outcome.steps, outcome.skill_loaded) == ("all_passed", 2, False)
    assert "Fixed." in outcome.trace
    result = server.requests[-1]["messages"][3]
    assert result["role"] == "tool" and "pyproject.toml" in result["content"]


@pytest.mark.parametrize("skill, score", [(SKILL, 1), (NO_SKILL, 0)])
def test_the_stand_in_drives_the_loop_with_fences(skill, score, process_sandboxes):
    outcome = evaluate(ScriptedModel(), process_sandboxes, skill, ModelSettings(name="scripted"))
    assert (outcome.score, outcome.skill_loaded) == (score, True if score else None)


def test_a_general_task_gives_an_answer_files_and_a_transcript(process_sandboxes):
    model = Script([calling("ls -A", "echo 3 > sum.txt", "exit 4", said="Let me see."), "It is 3."])
    result = attempt(model, CHORE, process_sandboxes)
    assert model.requests[0].messages[1]["content"] == CHORE.prompt
    assert "A skill" not in model.requests[0].messages[0]["content"]
    assert (result.answer, result.changes) == ("It is 3.", {"sum.txt": File(b"3\n")})
    assert [(step.output, step.failed, step.said) for step in result.transcript] == [
        ("numbers.txt", False, "Let me see."),
        ("", False, ""),
        ("(exit code 4)", True, ""),
    ]


def test_a_general_task_keeps_its_commits_and_oddly_named_files(process_sandboxes):
    model = Script([calling("git init -q", r"touch $'\xff'"), "Done."])
    result = attempt(model, CHORE, process_sandboxes)
    assert ".git/HEAD" in result.changes and "\udcff" in result.changes
    only_odd = attempt(Script([calling(r"touch $'\xff'"), "Done."]), CHORE, process_sandboxes)
    assert "Changed: ?" in only_odd.trace


def test_the_skill_is_offered_by_its_description_or_preloaded(process_sandboxes):
    offered, preloaded = Script(["Done."]), Script(["Done."])
    assert attempt(offered, BUG, process_sandboxes, SKILL).skill_loaded is False
    assert attempt(preloaded, BUG, process_sandboxes, SKILL, {"small": True}).skill_loaded is None
    offer, preload = (json.dumps(model.requests[0].messages) for model in (offered, preloaded))
    assert "Use when fixing kvtools." in offer and "A partial page counts" not in offer
    assert "A partial page counts" in preload


def test_a_fix_that_is_only_described_is_asked_for_once(process_sandboxes):
    heeding = Script(["Round up.", calling(fixing_command(BUG)), "Done."])
    assert attempt(heeding, BUG, process_sandboxes).changes == BUG.fix
    stubborn = Script(["Round up."])
    assert attempt(stubborn, BUG, process_sandboxes).answer == "Round up."
    assert len(stubborn.requests) == 2
    assert "No file has changed" in stubborn.requests[1].messages[-1]["content"]


def test_a_skill_with_no_instructions_preloads_nothing(process_sandboxes):
    empty = Skill.from_files({"SKILL.md": "---\nname: empty\ndescription: Nothing yet.\n---\n"})
    with_it, without = Script(["Done."]), Script(["Done."])
    attempt(with_it, BUG, process_sandboxes, empty, preload_skill=True)
    attempt(without, BUG, process_sandboxes)
    assert with_it.requests[0].messages[1] == without.requests[0].messages[1]


@pytest.mark.parametrize(
    "then, limits, ending",
    [
        (counting, {"max_steps": 3}, "all 3 steps"),
        (calling("ls", usage=Usage(1, 1, 0.6)), {"max_cost": 1}, "all its $1"),
        (calling("ls"), {}, "repeating"),
        ("", {}, "repeating"),
    ],
)
def test_work_done_before_a_limit_is_graded(then, limits, ending, process_sandboxes):
    model = Script([calling(fixing_command(BUG)), then])
    outcome = evaluate(model, process_sandboxes, **limits)
    assert outcome.score == 1 and ending in outcome.trace
    assert len(model.requests) == (3 if limits else 5)


@pytest.mark.parametrize(
    "then, verdict",
    [
        (Fault(Failure.REFUSAL, "No."), "refusal"),
        (Fault(Failure.CONTEXT_OVERFLOW, "No room."), "context_overflow"),
    ],
)
def test_some_endings_fail_the_task_and_keep_the_trace(then, verdict, process_sandboxes):
    outcome = evaluate(Script([calling(fixing_command(BUG)), then]), process_sandboxes)
    assert (outcome.score, outcome.verdict) == (0, verdict)
    assert "kvtools/paging.py" in outcome.trace


def test_running_out_of_time_fails_the_task(process_sandboxes):
    result = attempt(Script([calling("sleep 600")]), replace(CHORE, timeout=0.3), process_sandboxes)
    assert result.stopped is Failure.AGENT_TIMEOUT and result.forfeited


def test_a_slow_or_loud_command_costs_one_step(process_sandboxes):
    model = Script([calling("echo begun; sleep 600"), "Done."])
    slow = attempt(model, CHORE, process_sandboxes, command_timeout=0.5)
    assert slow.answer == "Done." and "timed out" in slow.transcript[0].output
    loud = attempt(Script([calling("seq 900000"), "Done."]), CHORE, process_sandboxes)
    output = loud.transcript[0].output
    assert len(output) <= 52_000 and output.startswith("1\n") and output.endswith("900000")


def test_odd_commands_and_output_cost_one_step_each(sandboxes, environment):
    odd = ["echo a\0b", "echo " + "x" * 300_000, r"printf '\377\000'", "cat", "-x", "kill $$"]
    task = replace(CHORE, workspace=replace(CHORE.workspace, environment=environment))
    result = attempt(Script([calling(*odd), "Done."]), task, sandboxes)
    assert [step.failed for step in result.transcript] == [True, True, False, False, True, True]
    assert (result.answer, result.changes) == ("Done.", {})


@pytest.mark.parametrize("kind", [Failure.BAD_KEY, Failure.RATE_LIMIT, Failure.UNKNOWN])
def test_a_fault_that_is_not_the_agents_gives_no_attempt(kind, process_sandboxes):
    with pytest.raises(Fault) as caught:
        attempt(Script([calling("ls"), Fault(kind, "It failed.")]), CHORE, process_sandboxes)
    assert caught.value.kind is kind


def test_it_stops_paying_once_the_sandbox_is_dead(sandboxes, environment):
    def kill(request):
        sandboxes.close()
        return calling("ls")

    model = Script([calling("ls"), kill, counting])
    with pytest.raises(Fault) as caught:
        attempt(model, kvtools_tasks(environment)[0], sandboxes)
    assert (caught.value.kind, len(model.requests)) == (Failure.SANDBOX_DOWN, 2)


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("python", '{"command": "ls"}'),
        ("bash", '{"comm'),
        ("bash", "[]"),
        ("bash", '{"command":1}'),
    ],
)
def test_a_malformed_call_is_explained_and_goes_back_as_json(name, arguments, process_sandboxes):
    sent = {"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}
    message = {"role": "assistant", "content": None, "tool_calls": [sent]}
    bad = Reply("", tool_calls=(ToolCall("c", name, arguments),), message=message)
    model = Script([bad, "Done."])
    assert attempt(model, CHORE, process_sandboxes).transcript[0].failed
    *_, call, result = model.requests[-1].messages
    going_back = call["tool_calls"][0]["function"]["arguments"]
    assert going_back == (arguments if arguments.endswith("}") else "{}")
    assert result["tool_call_id"] == "c" and "only tool is bash" in result["content"]


@pytest.mark.parametrize(
    "text, cut_off, commands",
    [
        ("```bash\nls\n```python\nprint(1)\n```", False, ["ls"]),
        ("Look.\n```bash\nls\n```\nIt shows a.py.\n```bash\nrm a.py\n```", False, ["ls"]),
        ("```sh\r\nls\r\n```", False, ["ls"]),
        ("Let me look: ```bash\nls\n```", False, ["ls"]),
        ("1. Look\n   ```bash\n   cat <<E\n   a\n   E\n   ```", False, ["cat <<E\na\nE"]),
        ("```bash\ncat >a <<'E'\n```\nx\n```\nE\n```", False, ["cat >a <<'E'\n```\nx\n```\nE"]),
        ("```bash\nls", False, ["ls"]),
        ("```bash\nrm -rf build/te", True, [""]),
        ("```bash\ncat >a <<E\n```\nhal", True, [""]),
        ("```bash\n```", False, []),
        ("Use this:\n```python\nprint(1)\n```", False, []),
    ],
)
def test_fenced_commands(text, cut_off, commands):
    turn = FenceFormat().read(Reply(text, cut_off=cut_off))
    assert [action.command for action in turn.actions] == commands


@pytest.mark.parametrize("told", [True, False], ids=["window known", "window unknown"])
@pytest.mark.parametrize("tools", [True, False], ids=["tools", "fences"])
def test_a_long_attempt_fits_a_small_window(told, tools, process_sandboxes):
    rng, overflows, steps = random.Random(0), [], iter(range(24))

    def with_8k_window(request):
        tokens = len(json.dumps(request.messages)) // 2
        if tokens > 8192 - 400:
            overflows.append(tokens)
            return Fault(Failure.CONTEXT_OVERFLOW, "No room.")
        if (step := next(steps, None)) is None:
            return "Done."
        command = f"seq {rng.choice([5, 500, 50_000])}; echo step{step} | tee log # {'x' * 900}"
        usage = Usage(tokens, 1)
        return calling(command, usage=usage) if tools else Reply(f"```bash\n{command}\n```", usage)

    model = Script([with_8k_window])
    window = {"name": "scripted", "context_tokens": 8192 if told else None, "max_tokens": 400}
    result = attempt(model, BUG, process_sandboxes, NO_SKILL, window | {"tool_calls": tools})
    assert (result.answer, result.steps) == ("Done.", 24)
    # The longest result is five times the window, so halving takes three refusals and one to trim.
    assert len(overflows) <= (0 if told else 4)
    for request in model.requests:
        assert BUG.prompt in request.messages[1]["content"]
        roles = [message["role"] for message in request.messages[2:]]
        assert roles == ["assistant", "tool" if tools else "user"] * (len(roles) // 2)
    assert "step23" in model.requests[-1].messages[-1]["content"]


def test_the_past_is_not_rewritten_while_there_is_room(process_sandboxes):
    model = Script([counting])
    attempt(model, CHORE, process_sandboxes, max_steps=5)
    last = model.requests[-1].messages
    assert all(r.continued and r.messages == last[: len(r.messages)] for r in model.requests)
