import random
from collections import Counter

from gskill.core.sandbox import Environment
from gskill.core.task import Splits, Task
from gskill.tasks.bundled import bundled_splits
from gskill.tasks.splits import extend


def split(tasks, seed):
    return extend(Splits((), ()), tasks, seed)[0]


def homes(splits):
    return {task.id: name for name, task in splits}


def task(name, *sites, tag="t"):
    return Task(name, prompt=name, tags=(tag,), sites=sites)


def test_kvtools_has_every_convention_in_each_split_and_most_bugs_sealed():
    deals = set()
    for seed in range(10):
        splits = bundled_splits(Environment(), seed)
        assert (
            list(Counter((name, t.tags) for name, t in splits).values())
            == [2] * 4 + [1] * 4 + [4] * 4
        )
        assert homes(splits) == homes(bundled_splits(Environment(), seed))
        deals.add(frozenset(homes(splits).items()))
    assert len(deals) == 10


def test_the_answers_are_not_in_the_demos_workspace():
    for _, bug in bundled_splits(Environment(), 0):
        assert "bugs.json" not in bug.workspace.tree.files
        assert bug.workspace.tree.changed(bug.fix) == bug.workspace.snapshot != bug.workspace.tree


def test_growing_moves_no_task_and_parts_no_site():
    for seed in range(30):
        rng = random.Random(seed)
        splits = Splits((), ())
        for night in range(4):
            new = [
                task(f"{night}-{n}", *rng.sample("abcdefghijklmnopqrst", rng.choice([0, 1, 1, 2])))
                for n in range(10)
            ]
            before = homes(splits)
            splits, left_out = extend(splits, new, rng.randrange(100))
            assert before.items() <= homes(splits).items()
            assert len(homes(splits)) + len(left_out) == len(before) + 10
            assert all(len(bug.sites) == 2 for bug in left_out)
            placed = {(site, name) for name, bug in splits for site in bug.sites}
            assert len(placed) == len(dict(placed))


def test_tasks_added_one_at_a_time_still_make_stratified_thirds():
    splits = Splits((), ())
    for n in range(45):
        splits, _ = extend(splits, [task(str(n), tag=str(n % 5))], seed=0)
    assert list(Counter((name, t.tags) for name, t in splits).values()) == [3] * 15


def test_the_order_of_the_input_does_not_matter():
    tasks = [task(str(n)) for n in range(9)]
    assert homes(split(tasks, 1)) == homes(split(reversed(tasks), 1))
