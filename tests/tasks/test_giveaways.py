"""Which lines of today's instructions give a past task away."""

import pytest

from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.tree import File, Tree
from gskill.tasks.past.giveaways import Giveaway, giveaway
from tests.support.projects import committed

RULES = "- Prices are in `price`, and use `max(n, 0)` nowhere.\n"
BEFORE = {"cart.py": "def price(n):\n    return n * 3\n", "AGENTS.md": RULES}
FIX = {
    "cart.py": "def price(n, *, allow_refund=False):\n"
    "    # Clamp the amount against the lower bound.\n"
    "    return clamp_amount(n + 0) * 3\n",
    "bounds.py": "def clamp_amount(n):\n    return n if n > 0 else 0\n",
}
REQUEST = "Charge nothing below zero, unless `allow_refund` is given."


def files(texts):
    return {path: File(text.encode()) for path, text in texts.items()}


def found(tmp_path, line, is_own, name="past-work"):
    page = f"{RULES}{line}\n"
    root = committed(tmp_path, BEFORE | FIX | {"AGENTS.md": page if is_own else RULES})
    branch = (root / ".git/HEAD").read_text().split()[1]
    commit = (root / ".git" / branch).read_text()[:10]
    workspace = Workspace(Tree(files(BEFORE)))
    task = Task(f"{name}-{commit}", REQUEST, workspace, fix=files(FIX), depth=2)
    return giveaway(task, Tree(files({"AGENTS.md": page})), root)


@pytest.mark.parametrize(
    "line, is_own",
    [
        ("- Never write `n if n > 0 else 0` twice.", False),
        ("- Use clamp_amount for amounts.", False),
        ("- Limits are in bounds.py.", False),
        ("- Without `allow_refund`, clamp the amount at the lower bound.", False),
        ("- Amounts get a clamp at the lower bound.", True),
        ("- Refunds are settled by price().", True),
    ],
)
def test_a_line_that_tells_the_fix_gives_the_task_away(tmp_path, line, is_own):
    assert found(tmp_path, line, is_own) == Giveaway("AGENTS.md", 2)


@pytest.mark.parametrize(
    "line, is_own",
    [
        ("- Run `pytest -q` before you finish.", True),
        ("- Nothing is charged below zero without `allow_refund`.", True),
        ("- Keep price() free of side effects.", False),
        ("- Document `allow_refund` in the manual.", False),
    ],
)
def test_a_line_that_tells_nothing_costs_no_task(tmp_path, line, is_own):
    assert found(tmp_path, line, is_own) is None


def test_an_injected_bug_is_newer_than_every_line(tmp_path):
    assert found(tmp_path, "- Use clamp_amount for amounts.", False, name="drop-guard") is None
