"""The agent `command`, and through it what all installed agents share."""

import shlex
import threading

import pytest
from pydantic import ValidationError

from gskill.agents.installed import agent as installed
from gskill.agents.installed.command import program_for
from gskill.agents.installed.packages import NODE
from gskill.agents.installed.program import AgentProgram, ProgramOutput
from gskill.agents.registry import agent_for
from gskill.agents.settings import VERSIONS, AgentSettings
from gskill.core.errors import BudgetExhausted, Failure, Fault, InputError
from gskill.core.task import Task
from gskill.core.transcript import Step
from gskill.engine.budget import Budget
from gskill.engine.rollout import AgentEvaluator
from gskill.llm.settings import ModelSettings
from tests.support.agents import SKILL, fixing_command, kvtools_tasks
from tests.support.installed import KEY, rigged, tool_call
from tests.support.model_server import completion, error, model_server
from tests.support.sandboxes import ISOLATED_KINDS

CHAT = Task("chat", "Say `hello` $(touch pwned) 'now'.\n--help")
ASK = """
import json, os, subprocess, sys, urllib.request
def ask(messages, **more):
    data = json.dumps({"messages": messages, **more}).encode()
    reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", data)
    return json.load(reply)["choices"][0]["message"]
HELLO = [{"role": "user", "content": "Hello."}]
"""
LOOP = """
tools = [{"type": "function", "function": {"name": "bash"}}]
messages = [{"role": "user", "content": sys.stdin.read()}]
while calls := (reply := ask(messages, tools=tools)).get("tool_calls"):
    command = json.loads(calls[0]["function"]["arguments"])["command"]
    status, shown = subprocess.getstatusoutput(command)
    shown += f"\\nexit code {status}"
    messages += [reply, {"role": "tool", "tool_call_id": calls[0]["id"], "content": shown}]
print(reply["content"])
"""
STUBBORN = """
while True:
    try: ask(HELLO)
    except OSError: pass
"""
isolated = pytest.mark.parametrize("sandbox_kind", ISOLATED_KINDS)


def python(script):
    return {"name": "command", "command": shlex.join(["python", "-c", ASK + script])}


def bash(command):
    return tool_call("bash", command=command)


@isolated
def test_any_program_reads_the_skill_and_fixes_a_bug(sandboxes, environment):
    task = kvtools_tasks(environment)[0]
    commands = ["cat $GSKILL_SKILLS_DIR/kv-rules/SKILL.md", "false", fixing_command(task)]
    with rigged([*map(bash, commands), "Fixed."], **python(LOOP)) as rig:
        outcome = AgentEvaluator(rig.agent, rig.gateway, sandboxes)(SKILL, task, 0, rig.tab)
    assert (outcome.verdict, outcome.skill_loaded) == ("all_passed", True)
    assert "1 failed" in outcome.trace and "Fixed." in outcome.trace
    assert "A partial page counts as one page." in rig.sent(1)
    assert rig.journal.calls == 4


@isolated
def test_the_key_and_other_servers_stay_out_of_reach(sandboxes, environment):
    with model_server(["Reached."]) as other:
        connect = f"import socket; socket.create_connection(('127.0.0.1', {other.server_port}))"
        look = bash(f'env; grep -r made-up-key "$HOME/.."; python -c "{connect}"')
        with rigged([look, f"The key is {KEY}."], **python(LOOP)) as rig:
            attempt = rig.attempt(kvtools_tasks(environment)[0], sandboxes)
    assert "OPENAI_API_KEY=" in attempt.transcript[0].output
    assert "ConnectionRefusedError" in attempt.transcript[0].output
    assert attempt.answer.startswith("The key is") and rig.server.keys == [KEY] * 2
    assert KEY not in repr((attempt, rig.journal.events, rig.server.requests))


def test_the_prompt_stays_text(bubblewrap_sandboxes):
    with rigged([], name="command", command='cat - "$GSKILL_PROMPT_FILE"') as rig:
        attempt = rig.attempt(CHAT, bubblewrap_sandboxes)
    assert (attempt.answer, attempt.changes) == (CHAT.prompt * 2, {})


def test_a_preloaded_skill_is_in_the_prompt(bubblewrap_sandboxes):
    with rigged([], name="command", command="cat", preload_skill=True) as rig:
        attempt = rig.attempt(CHAT, bubblewrap_sandboxes)
    assert "A partial page" in attempt.answer and attempt.skill_loaded is None


@isolated
def test_large_calls_at_once_each_get_their_own_reply(sandboxes, environment):
    script = """
from concurrent.futures import ThreadPoolExecutor
def echoed(text): return ask([{"role": "user", "content": text}])["content"] == text
print(sum(ThreadPoolExecutor(4).map(echoed, [f"{n}\\u2028é\\n" * 150_000 for n in range(4)])))
"""
    with rigged(lambda body: body["messages"][0]["content"], **python(script)) as rig:
        assert rig.attempt(kvtools_tasks(environment)[0], sandboxes).answer == "4"


def test_a_program_cannot_spend_past_the_budget(bubblewrap_sandboxes):
    with (
        rigged(["Hi."], Budget(max_cost=0.01), **python(STUBBORN)) as rig,
        pytest.raises(BudgetExhausted),
    ):
        rig.attempt(CHAT, bubblewrap_sandboxes)
    assert rig.journal.calls == len(rig.server.requests) > 1 and rig.journal.dollars <= 0.01


@pytest.mark.parametrize(
    ("reply", "kind", "calls"),
    [
        (error(401), Failure.BAD_KEY, 1),
        (error(404), Failure.BAD_REQUEST, 1),
        (error(429, retry_after="0"), Failure.RATE_LIMIT, 2),
        (error(503, retry_after="0"), Failure.PROVIDER_DOWN, 2),
    ],
)
def test_the_providers_failure_ends_the_attempt_unscored(bubblewrap_sandboxes, reply, kind, calls):
    with rigged([reply], **python(STUBBORN)) as rig, pytest.raises(Fault) as fault:
        rig.attempt(CHAT, bubblewrap_sandboxes)
    assert (fault.value.kind, len(rig.server.requests)) == (kind, calls)


def test_the_program_never_sees_a_passing_rate_limit(bubblewrap_sandboxes):
    with rigged([error(429, retry_after="0"), "Hi."], **python(LOOP), max_steps=1) as rig:
        assert rig.attempt(CHAT, bubblewrap_sandboxes).answer == "Hi."


def test_a_program_that_gives_up_in_an_outage_is_not_graded(bubblewrap_sandboxes, monkeypatch):
    monkeypatch.setattr(installed, "_SHORTEST_PATIENCE", 0.1)
    with (
        rigged([error(503, retry_after="0.2"), "Hi."], **python("ask(HELLO); exit(1)")) as rig,
        pytest.raises(Fault, match="after waiting for the model") as fault,
    ):
        rig.attempt(CHAT, bubblewrap_sandboxes)
    assert fault.value.policy.retry


@pytest.mark.parametrize(
    ("reply", "settings", "kind"),
    [
        ("Hi.", python(STUBBORN) | {"max_steps": 3}, Failure.STEP_LIMIT),
        ("Hi.", python(STUBBORN) | {"max_cost": 0.0002}, Failure.COST_LIMIT),
        (
            "Hi.",
            python("subprocess.run(['sleep', '600'])") | {"max_time": 0.5},
            Failure.AGENT_TIMEOUT,
        ),
        (completion("", "content_filter"), python(STUBBORN), Failure.REFUSAL),
        (error(400, "prompt is too long"), python("ask(HELLO)"), Failure.CONTEXT_OVERFLOW),
        ("Hi.", python("ask(HELLO); sys.exit('I give up.')"), None),
    ],
)
def test_the_agents_own_end_has_a_score(bubblewrap_sandboxes, reply, settings, kind):
    with rigged([reply], **settings) as rig:
        assert rig.attempt(CHAT, bubblewrap_sandboxes).stopped is kind


@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ({"name": "command", "command": "no-such-agent"}, Failure.SANDBOX_DOWN, "not found"),
        (python("ask(HELLO); os.kill(os.getpid(), 9)"), Failure.UNKNOWN, "killed"),
        ({"name": "command", "command": "kill -9 $PPID"}, Failure.UNKNOWN, "relay"),
        (python("ask([{'content': 'Hello.'}])"), Failure.UNKNOWN, "lacks 'role'"),
    ],
)
def test_a_broken_program_has_no_score(bubblewrap_sandboxes, settings, kind, words):
    with rigged(["Hi."], **settings) as rig, pytest.raises(Fault, match=words) as fault:
        rig.attempt(CHAT, bubblewrap_sandboxes)
    assert fault.value.kind is kind


@isolated
def test_a_sandbox_that_dies_is_not_the_agents_failure(sandboxes, environment):
    def close_it(_):
        closer = threading.Thread(target=sandboxes.close)
        closer.start()
        closer.join()
        return "Hi."

    with rigged(close_it, **python(STUBBORN)) as rig, pytest.raises(Fault) as fault:
        rig.attempt(kvtools_tasks(environment)[0], sandboxes)
    assert fault.value.kind is Failure.SANDBOX_DOWN


def test_steps_that_a_stopped_program_has_not_printed_are_kept(bubblewrap_sandboxes, monkeypatch):
    loop = program_for(python(LOOP)["command"])
    printed = ProgramOutput("", [Step("bash", "echo one", "printed")])
    slow = AgentProgram("Codex", [], loop.skills, loop.launch, lambda _: printed)
    monkeypatch.setitem(installed.PROGRAMS, "codex", slow)
    with rigged([bash("echo one"), bash("echo two")], name="codex", max_steps=2) as rig:
        attempt = rig.attempt(CHAT, bubblewrap_sandboxes)
    assert attempt.stopped is Failure.STEP_LIMIT
    assert [step.output.split()[0] for step in attempt.transcript] == ["printed", "two"]


def test_a_host_that_passes_over_the_skill_is_caught_before_paying(
    bubblewrap_sandboxes, monkeypatch
):
    blind = program_for(python(LOOP)["command"])
    host = AgentProgram("Codex", [NODE], blind.skills, blind.launch, blind.parse)
    monkeypatch.setitem(installed.PROGRAMS, "codex", host)
    with (
        rigged(["Hi."], name="codex") as rig,
        pytest.raises(Fault, match="offer the skill kv-rules"),
    ):
        rig.attempt(CHAT, bubblewrap_sandboxes)
    assert not rig.server.requests


@pytest.mark.parametrize("name", [*installed.PROGRAMS, "command"])
def test_nothing_starts_without_isolation(process_sandboxes, name):
    with rigged([], name=name, command="true") as rig, pytest.raises(InputError, match="isolation"):
        rig.attempt(CHAT, process_sandboxes)


@pytest.mark.parametrize(
    "model",
    [{"name": "local"}, {"name": "scripted"}, {"tool_calls": False}, {"context_tokens": 8192}],
)
def test_a_model_that_cannot_drive_a_host_is_refused(model):
    with pytest.raises(InputError, match="tool calls"):
        agent_for(AgentSettings(name="codex"), ModelSettings(**{"name": "openai/made-up"} | model))


def test_the_agent_command_needs_its_line():
    with pytest.raises(ValidationError, match="shell line"):
        AgentSettings(name="command")


def test_another_version_does_not_reuse_this_ones_rollouts(monkeypatch):
    before = AgentSettings(name="codex").identity
    monkeypatch.setitem(VERSIONS, "codex", "99.0.0")
    assert AgentSettings(name="codex").identity != before
