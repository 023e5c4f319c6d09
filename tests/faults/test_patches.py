"""Patches that fork, eat memory or flood their output fail their task, and harm nothing else.

Each stops by itself at a few times its limit, so a broken limit fails the test and no more.
"""

import json
from contextlib import suppress

import pytest

from gskill.core.sandbox import Environment
from gskill.tasks.bundled import bundled_splits
from tests.support.model_server import stand_in
from tests.support.nights import WHOLE, night

_FORK = """
for _ in range(1500):
    if not os.fork():
        os.setsid()
        os.execvp("sleep", ["sleep", "300"])
"""
_EAT = "hoard = [b'x' * 2**20 for _ in range(600)]"
_FLOOD = "for _ in range(600): print('x' * 2**20)"
_UNCHECKED = "nothing stopped this patch"


def hostile(code):
    """An assignment, which the one-call agent keeps, and which runs on import."""
    script = f"import os\n{code}\nraise SystemExit({_UNCHECKED[::-1]!r}[::-1])"
    return f"```python\nHARM = exec({script!r}, {{}})\n```"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"] if WHOLE else ["bubblewrap"])
def test_patches_that_fork_eat_memory_and_flood(place, tmp_path):
    # What a training task printed steers the search, as it should, so those are spared.
    spared = [task.prompt for task in bundled_splits(Environment(), seed=0).train]
    left = [hostile(code) for code in (_FORK, _EAT, _FLOOD)]

    def answer(body):
        reply = stand_in(body)
        held_out = not any(issue in body["messages"][-1]["content"] for issue in spared)
        with suppress(IndexError):
            if held_out and reply.startswith("I see nothing"):
                return left.pop()
        return reply

    with night(tmp_path, answer, **place, repository={"memory_mb": 192}) as run:
        run.check(run.go().wait())
        details = [
            json.loads((run.folder / "blobs" / name[:2] / name[2:]).read_bytes())
            for name in (event["details"] for event in run.events("rollout"))
        ]
        harmful = [each["feedback"] for each in details if "HARM" in each.get("patch", "")]
        assert len(harmful) == 3
        assert not [text for text in harmful if _UNCHECKED in text]
        assert sum(path.stat().st_size for path in run.folder.rglob("*")) < 2_000_000
