import random
import re

import pytest

from gskill.agents.traces import TRACE_CHARACTERS, condense
from gskill.core.transcript import Step

FILES = ["src/lexer.py", "src/parser.py"]
FAILURE = "....F\n" + "noise\n" * 500 + "E   KeyError: 'loop'\n=== 1 failed, 4 passed in 1s ==="


def bash(command, output="", failed=False):
    return Step("bash", command, output, failed)


def test_the_middle_of_a_long_attempt_is_not_lost():
    looking = [bash(f"grep -n word{n} /workspace/src/lexer.py", "a\nb") for n in range(200)]
    middle = [bash("sed -i s/a/b/ src/parser.py"), *[bash("pytest -q", FAILURE, True)] * 3]
    steps = [*looking[:100], *middle, *looking[100:]]
    trace = condense(steps, ending="It gave up.", repository=FILES, changed=["src/parser.py"])
    for fact in (
        "Steps: 204, of which 3 failed",
        "src/lexer.py (200 times)",
        "100 before it reached a file that it changed",
        "`pytest -q` gave the same result 3 times",
        "101. sed -i s/a/b/ src/parser.py",
        "102-104. pytest -q -> FAILED: E KeyError: 'loop' | 1 failed, 4 passed",
        "It gave up.",
    ):
        assert fact in trace


@pytest.mark.parametrize("seed", range(15))
def test_a_trace_is_bounded_and_accounts_for_every_step(seed):
    rng = random.Random(seed)
    paths = [f"{'deep/' * rng.randrange(60)}{n}.py" for n in range(100)]
    steps = [
        bash(
            f"cat {rng.choice(paths)}" * rng.choice([1, 30]),
            "error\n" * rng.choice([0, 1, 300]),
            rng.random() < 0.3,
        )
        for _ in range(rng.choice([0, 1, 10, 40, 300]))
    ]
    trace = condense(steps, ending="x" * 9000, repository=paths, changed=paths, skill_use="y" * 900)
    assert len(trace) <= TRACE_CHARACTERS
    spans = re.findall(r"^(\d+)(?:-(\d+))?\. ", trace, re.MULTILINE)
    numbers = [n for first, last in spans for n in range(int(first), int(last or first) + 1)]
    assert numbers == list(range(1, len(steps) + 1))
