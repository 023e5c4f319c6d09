"""Variants of one case. They share a split, and count as one."""

from collections.abc import Sequence
from dataclasses import replace

from gskill.forge.filter import asked_in
from gskill.forge.words import VARIANT, likeness
from gskill.suites.suite import Case
from gskill.tasks.splits import groups_of

# More look-alikes than this are one template filled with different inputs.
_MOST_LOOK_ALIKES = 3


def with_families(cases: Sequence[Case]) -> list[Case]:
    """Variants get a site in common, which is how splits keep tasks together."""
    texts = {case.task.id: asked_in(case) for case in cases if case.task.prompt}
    alike = {
        name: [
            other for other in texts if other != name and likeness(text, texts[other]) >= VARIANT
        ]
        for name, text in texts.items()
    }

    def sites(case: Case) -> tuple[str, ...]:
        name = case.task.id
        found = alike.get(name, [])
        few = [o for o in found if max(len(found), len(alike[o])) <= _MOST_LOOK_ALIKES]
        same = [other for other in found if texts[other] == texts[name]]
        return tuple(f"case::{each}" for each in (name, case.variant_of, *few, *same) if each)

    return [replace(case, task=replace(case.task, sites=sites(case))) for case in cases]


def count_families(cases: Sequence[Case]) -> int:
    return len(groups_of([case.task for case in cases]))
