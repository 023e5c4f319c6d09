"""The lines that would give a held-out task away, kept from whoever edits the skill.

A repository holds the right code for every bug that was put into it, so an agent's output on a
training task may well show a held-out fix. Such a fix is often one line, which the leak audit
would pass as a quotation.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from gskill.core.evidence import Evidence
from gskill.core.proposal import Reason, Rejection
from gskill.core.skill import Skill
from gskill.core.task import Splits, Task
from gskill.skills.passages import fixed_lines
from gskill.skills.rules import line_changes

_HIDDEN = "[...]"  # as for any text that was shortened, so that it marks no place
_TELLING_LENGTH = 10  # shorter lines, such as `else:`, are in every file
_EVERYDAY = re.compile(r"return (None|True|False|true|false|nil|null|self);?|if err != nil \{")
_QUOTES_A_FIX = "The edit quotes a line of a task's fix. Say where to look, not what to write."


class HeldOutAnswers:
    """What a training task's own fix shows is a lesson, and so is not among them."""

    def __init__(self, splits: Splits) -> None:
        self._splits = splits

    @cached_property
    def _lines(self) -> list[str]:
        splits = self._splits
        held_out = (*splits.val, *splits.test)
        of_bugs = telling_lines(task for task in held_out if not task.depth)
        of_past_work = telling_lines(task for task in held_out if task.depth)
        if of_past_work:
            # A merged change writes many everyday lines, such as `subprocess.run(`. One that the
            # oldest tree has already tells nothing of a later change.
            past_work = (task for _, task in splits if task.depth)
            of_past_work -= _lines_of(min(past_work, key=lambda task: task.depth))
        lines = (of_bugs | of_past_work) - telling_lines(splits.train)
        return sorted(lines, key=lambda line: (-len(line), line))

    def hidden_in(self, text: str) -> str:
        for line in self._lines:
            text = text.replace(line, _HIDDEN)
        return text

    def hidden_from(self, item: Evidence) -> Evidence:
        if not self._lines:
            return item
        hide = self.hidden_in
        steps = (
            replace(step, input=hide(step.input), output=hide(step.output), said=hide(step.said))
            for step in item.steps
        )
        return replace(
            item,
            feedback=hide(item.feedback),
            trace=hide(item.trace),
            patch=hide(item.patch),
            fix=hide(item.fix),
            steps=tuple(steps),
        )

    def __call__(self, parent: Skill, candidate: Skill) -> None:
        """A check for the Validator's `extra`."""
        if self._lines:
            added = "\n".join(text for _, text in line_changes(parent, candidate).added)
            if self.hidden_in(added) != added:
                raise Rejection(Reason.LEAK, _QUOTES_A_FIX)


def _lines_of(task: Task) -> set[str]:
    files = task.workspace.tree.files.values()
    texts = (file.data.decode(errors="replace") for file in files)
    return {line.strip() for text in texts for line in text.splitlines()}


def telling_lines(tasks: Iterable[Task]) -> set[str]:
    """The lines of these tasks' fixes that are not in every program."""
    lines = {line.strip() for task in tasks for line in fixed_lines(task)}
    return {s for s in lines if len(s) >= _TELLING_LENGTH and not _EVERYDAY.fullmatch(s)}
