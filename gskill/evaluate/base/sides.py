"""Work out the sides on which `eval --base` tries one thing that differs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.tree import Blobs, store_files
from gskill.evaluate.base.lines import RuleChanges, reads_alike, without_rules
from gskill.evaluate.base.subjects import Subject
from gskill.rules.book import CheckedRule, RuleBook


@dataclass(frozen=True)
class TriedChange:
    """A change without those of its rules that the sandbox cannot try.

    Such a rule's command fails only here, so neither its cost nor its removal may count.
    """

    subject: Subject
    all_rules: RuleChanges
    causes: Mapping[str, str]  # These say why a command cannot work here.

    @cached_property
    def untestable(self) -> dict[CheckedRule, str]:
        return self.all_rules.untestable(self.causes)

    @cached_property
    def rules(self) -> RuleChanges:
        return self.all_rules.without(self.untestable)

    @cached_property
    def before(self) -> Skill:
        return without_rules(self.subject.before, self._left_out(self.all_rules.gone))

    @cached_property
    def after(self) -> Skill:
        return without_rules(self.subject.after, self._left_out(self.all_rules.new))

    @cached_property
    def advised(self) -> Skill:
        """The working tree's side without its new duties, whose cost is no failure."""
        if not self.rules.added_duties:
            return self.after
        cut = [*self._left_out(self.all_rules.new), *self.rules.added_duties]
        advised = without_rules(self.subject.after, cut)
        return self.before if reads_alike(advised, self.before) else advised

    @property
    def tasks(self) -> list[Task]:
        """The tasks to try it on. There are none if all of the change is untestable."""
        if self.untestable and reads_alike(self.before, self.after):
            return []
        return self.subject.tasks

    def stored(self, blobs: Blobs) -> dict[str, Any]:
        """Return its entry among the subjects of a journal's "base" event."""
        untestable = [
            {"rule": each.rule.wording, "reason": reason}
            for each, reason in self.untestable.items()
        ]
        return {
            "name": self.subject.name,
            "before": store_files(self.before.files, blobs),
            "after": store_files(self.after.files, blobs),
            "advised": store_files(self.advised.files, blobs),
            "rules": self.rules.now.stored(blobs),
            "removed": RuleBook(tuple(self.rules.removed)).stored(blobs),
            "duties": [each.rule.wording for each in self.rules.added_duties],
            "probed": self.subject.digests,
            "causes": dict(self.causes),
            "untestable": untestable,
            "unit": self.subject.experiment.unit,
            "prompts": {task.id: task.prompt or "" for task in self.tasks},
        }

    def _left_out(self, rules: list[CheckedRule]) -> list[CheckedRule]:
        return [each for each in rules if each in self.untestable]
