"""Real Dask processes on loopback."""

import gc
import json
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from gskill.core.errors import Failure, Fault
from gskill.core.model import Usage
from gskill.core.progress import Progress
from gskill.core.rollout import Outcome
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.engine.attempts import Scoring
from gskill.engine.budget import Budget
from gskill.engine.cluster import driver, worker
from gskill.engine.meter import BudgetMeter
from gskill.journal.journal import Journal
from gskill.sandbox.process import ProcessSandboxes
from tests.support import evals, forging, toy
from tests.support.cli import gskill
from tests.support.clusters import loopback_cluster
from tests.support.model_server import model_server, stand_in
from tests.support.nights import KEY, night
from tests.support.processes import traces_of, until


@pytest.fixture
def dask(tmp_path):
    with loopback_cluster(tmp_path / "cluster") as cluster:
        yield cluster


def test_a_worker_is_killed_mid_run_and_the_result_is_that_of_threads(dask, tmp_path):
    doomed = dask.add_worker(OPENAI_API_KEY="first-worker-key")
    keyless = dask.add_worker()
    replaced, calling = threading.Event(), threading.Event()

    def answer(body):
        if len(run.server.requests) > 3 and "first-worker-key" in run.server.keys[3:]:
            calling.set()
            replaced.wait()
        return stand_in(body)

    model = {"api_key_env": "OPENAI_API_KEY"}
    with night(tmp_path / "driver", answer, model=model) as run:
        process = run.go("--scheduler", dask.address)
        until(lambda: calling.is_set() or not process.running, "a call")
        assert process.running, process.said
        doomed.send(signal.SIGKILL)
        dask.add_worker(OPENAI_API_KEY="second-worker-key")
        replaced.set()
        run.check(done := process.wait())
    assert f"Not using the worker {keyless.address}: " in done.err and "OPENAI_API_KEY" in done.err
    assert len({event["key"] for event in run.events("rollout")}) == done.json["rollouts"]
    keys, spent = Counter(run.server.keys), run.events("spend")
    assert keys[KEY] == done.json["proposals"], "the driver's key is for the reflector alone"
    assert keys["first-worker-key"] and keys["second-worker-key"]
    lost = [event for event in spent if event["usage"]["cost"] is None]
    assert lost and all(event["dollars"] > 0 for event in lost)
    assert len(spent) - len(lost) <= len(run.server.requests)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"worker-key" in path.read_bytes()]


def test_on_a_suite_the_result_is_that_of_threads(dask, tmp_path, monkeypatch):
    dask.add_worker(OPENAI_API_KEY="worker-key")
    monkeypatch.chdir(tmp_path)
    Path("gskill.yaml").write_text("skill: {editable: ['*.md', 'scripts/**']}")
    folder = forging.without_the_rule(evals.radio(tmp_path / "radio"))
    prompts = [f"Call station {forging.words(1000 + n)}" for n in range(30)]
    rows = [{"trigger": prompt, "expected_agent_response": "Signs off"} for prompt in prompts]
    Path("TEST.md").write_text(evals.blocks(*rows, {"script_cmd": "test -f SKILL.md"}))

    def reflector(body):
        if "skill-script-fails" in evals.text_of(body):
            return forging.adding_the_rule(body)
        edit = {"path": "scripts/new.py", "content": "import not_installed\n"}
        return json.dumps({"rationale": "A helper.", "edits": [edit]})

    def result(*more):
        search = ["--optimizer", "greedy", "--candidates", 2, "--max-rollouts", 56, "--workers", 2]
        done = forging.run(
            server, "evolve", "--skill", folder, "--suite", "TEST.md", *search, *more
        )
        assert done.code == 0, done.err
        return [done.json[name] for name in ("structural_rejections", "rules", "rollouts", "test")]

    with model_server(forging.playing(reflector=reflector)) as server:
        on_threads = result()
        assert result("--scheduler", dask.address) == on_threads
    assert on_threads[0]["skill-script-fails"] and evals.RULE in on_threads[1][0]["text"]
    calls = zip(map(evals.role_of, server.requests), server.keys, strict=True)
    assert {role for role, key in calls if key == "worker-key"} == {"solver", "judge"}


def recipe_of(evaluate):
    @contextmanager
    def recipe():
        sandboxes = ProcessSandboxes()
        try:
            yield (
                [Scoring(lambda _, task, __, meter: evaluate(task.value, meter, sandboxes))],
                "toys",
            )
        finally:
            sandboxes.close()

    return recipe


@contextmanager
def remotely(dask, evaluate, budget=Budget()):  # noqa: B008  (it is frozen)
    """Gives a function of a task's value, and the one wallet."""
    wallet = BudgetMeter(Journal(), budget)
    with driver.open_cluster(dask.address, recipe_of(evaluate), Progress()) as cluster:
        remote = cluster.place(Scoring(None)).evaluate
        yield lambda value: remote(toy.start(), Task("t", value=value), 0, wallet), wallet


def test_all_workers_draw_on_one_budget_and_errors_keep_their_kind(dask):
    def evaluate(value, meter, sandboxes):
        if value == "refuse":
            raise Fault(Failure.REFUSAL, "No.")
        if value == "crash":
            raise KeyError(threading.Lock())  # which cannot be pickled
        meter.reserve(0.25)
        time.sleep(0.02)
        meter.settle(0.25, Usage(1, 1, 0.125))
        return Outcome(1, Path.cwd().name)

    dask.add_worker(4), dask.add_worker(4)
    with (
        remotely(dask, evaluate, Budget(max_cost=2)) as (attempt, wallet),
        ThreadPoolExecutor(8) as pool,
    ):
        calls = [pool.submit(attempt, n) for n in range(24)]
        paid = [call.result().feedback for call in calls if not call.exception()]
        assert (len(paid), wallet.dollars, len(set(paid))) == (15, 1.875, 2)
        assert {type(c.exception()).__name__ for c in calls} == {"NoneType", "BudgetExhausted"}
        with pytest.raises(Fault) as refusal:
            attempt("refuse")
        assert refusal.value.kind is Failure.REFUSAL
        with pytest.raises(RuntimeError, match="KeyError"):
            attempt("crash")


def test_a_result_that_is_given_up_on_leaves_no_traceback(dask, caplog):
    dask.add_worker(1)
    with driver.open_cluster(dask.address, recipe_of(None), Progress()) as cluster:
        client = cluster._client
        never = client.submit(int, workers=["absent"])
        with suppress(TimeoutError):  # pytest.raises would keep the abandoned task alive
            client.sync(client._gather, [never], callback_timeout=0.5)
        never.cancel()
        client.nthreads()
    gc.collect()
    assert not [record.getMessage() for record in caplog.records if record.name == "asyncio"]


def test_a_worker_whose_key_is_refused_is_set_aside_unless_it_is_the_last(dask):
    def evaluate(value, meter, sandboxes):
        if value == "all" or Path.cwd().name == "node-1":
            raise Fault(Failure.BAD_KEY, "The key was refused.")
        return Outcome(1)

    dask.add_worker(1)
    last = dask.add_worker(1)
    with remotely(dask, evaluate) as (attempt, _), ThreadPoolExecutor(2) as pool:
        assert [outcome.score for outcome in pool.map(attempt, range(4))] == [1] * 4
        with pytest.raises(Fault, match=f"{last.address}: The key was refused"):
            attempt("all")


@pytest.mark.parametrize("ending", ["driver", "scheduler"])
def test_sandboxes_on_a_worker_end_with_the(ending, dask):
    def evaluate(value, meter, sandboxes):
        with sandboxes.open(Workspace()) as sandbox:
            sandbox.exec(["sleep", "600"], timeout=600)
        return Outcome(0)

    folder = dask.add_worker().home / "tmp"
    with ThreadPoolExecutor(1) as pool:
        with remotely(dask, evaluate) as (attempt, _):
            running = pool.submit(attempt, 0)
            until(lambda: len(traces_of(folder)) > 2, "the command to start")
            if ending == "scheduler":
                dask.scheduler.send(signal.SIGKILL)
                assert f"The scheduler {dask.address} is gone" in str(running.exception())
        assert running.exception()
    until(lambda: not traces_of(folder), "the sandbox to end", patience=100)


def test_a_cluster_that_cannot_work_is_refused_before_anything_is_spent(
    dask, monkeypatch, tmp_path
):
    def complaint(address):
        options = ["--sandbox", "process", "--run-dir", tmp_path / "run", "--scheduler", address]
        done = gskill("demo", "--model", "scripted", *options)
        assert done.code in (2, 3) and not (tmp_path / "run").exists()
        return done.complaint

    monkeypatch.setattr(driver, "_SECONDS_FOR_A_FIRST_WORKER", 0)
    assert "has no workers" in complaint(dask.address)
    dask.add_worker()
    monkeypatch.setattr(worker, "code_digest", lambda: "of another checkout")
    assert "Its gskill is not the driver's" in complaint(dask.address)
    assert "tcp://HOST:8786" in complaint("nonsense://127.0.0.1:1:1")
    dask.scheduler.send(signal.SIGKILL).wait()
    monkeypatch.setattr(driver, "_CONNECT_SECONDS", 0.3)
    assert "No Dask scheduler answers" in complaint(dask.address)
