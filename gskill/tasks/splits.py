"""Dealing tasks into train, val and test, so that nothing already dealt ever moves."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

from gskill.core.task import Splits, Task

_NAMES = ("train", "val", "test")


def extend(splits: Splits, tasks: Iterable[Task], seed: int) -> tuple[Splits, list[Task]]:
    """`splits` with `tasks` added, and the tasks left out for having sites in two splits.

    It deals thirds, stratified by first tag. Tasks that share a site share a split.
    """
    dealer = _SplitAssigner()
    for name, task in splits:
        dealer.deal(task, name)
    groups = groups_of(sorted(tasks, key=lambda task: task.id))
    random.Random(seed).shuffle(groups)
    # Bound and large groups go first, so that the free and small ones can even the splits out.
    groups.sort(key=lambda group: (not dealer.homes_of(group), -len(group)))
    straddling = []
    for group in groups:
        chosen = dealer.neediest(group)
        for task in group:
            homes = dealer.homes_of([task]) or [chosen]
            if len(homes) == 1:
                dealer.deal(task, homes[0])
            else:
                straddling.append(task)
    return Splits(*(tuple(dealer.hands[name]) for name in _NAMES)), straddling


def _bonds(task: Task) -> tuple[str, ...]:
    return (*task.sites, task.digest)


def groups_of(tasks: Sequence[Task]) -> list[list[Task]]:
    """The tasks that are linked by shared sites, directly or through other tasks."""
    leaders: dict[str, str] = {}

    def leader(bond: str) -> str:
        while leaders.setdefault(bond, bond) != bond:
            bond = leaders[bond]
        return bond

    for task in tasks:
        for site in task.sites:
            leaders[leader(task.digest)] = leader(site)
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(leader(task.digest), []).append(task)
    return list(groups.values())


class _SplitAssigner:
    def __init__(self) -> None:
        self.hands: dict[str, list[Task]] = {name: [] for name in _NAMES}
        self._homes: dict[str, str] = {}
        self._tagged: Counter[tuple[str, tuple[str, ...]]] = Counter()

    def deal(self, task: Task, name: str) -> None:
        self.hands[name].append(task)
        self._tagged[name, task.tags[:1]] += 1
        self._homes.update(dict.fromkeys(_bonds(task), name))

    def homes_of(self, tasks: Iterable[Task]) -> list[str]:
        homes = {self._homes.get(bond) for task in tasks for bond in _bonds(task)}
        return [name for name in _NAMES if name in homes]

    def neediest(self, group: Sequence[Task]) -> str:
        """Of the splits open to the group, the one with the fewest tasks of its tags."""

        def load(name: str) -> tuple[int, int]:
            return sum(self._tagged[name, task.tags[:1]] for task in group), len(self.hands[name])

        return min(self.homes_of(group) or _NAMES, key=load)
