"""Which rules a change adds, rewords and removes, and which tasks its lines bear on."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import product

from gskill.core.skill import Skill
from gskill.core.task import Task
from gskill.core.words import stems
from gskill.experiment.occasions import rare_among
from gskill.experiment.parts import SkillDraft
from gskill.project.merged_work import reference_change
from gskill.rules.book import CheckedRule, RuleBook
from gskill.skills.page_rules import pages_of
from gskill.skills.rules import line_changes
from gskill.untestable.ledger import why_untestable

_REWORDING = 0.6  # A new rule that shares this much with one that is gone is another wording of it.
_NAME = re.compile(r"`([^`\n]{3,})`")
_FEWEST_SHARED_WORDS = 3


@dataclass(frozen=True)
class RuleChanges:
    """The rules of the working tree, beside those of the revision that are gone."""

    now: RuleBook
    before: RuleBook

    @cached_property
    def gone(self) -> list[CheckedRule]:
        """The revision's rules that are not there word for word."""
        present = {each.rule.digest for each in self.now.rules}
        return [each for each in self.before.on_trial.rules if each.rule.digest not in present]

    @cached_property
    def new(self) -> list[CheckedRule]:
        known = {each.rule.digest for each in self.before.rules}
        return [each for each in self.now.on_trial.rules if each.rule.digest not in known]

    @property
    def removed(self) -> list[CheckedRule]:
        """Those that are gone, and have no other wording."""
        return [old for old in self.gone if not any(_rewords(new, old) for new in self.new)]

    @property
    def added_duties(self) -> list[CheckedRule]:
        """The new rules on what is delivered or checked, whose cost the team has asked for."""
        duties = [each for each in self.new if each.kind in ("delivery", "check")]
        return [new for new in duties if not any(_rewords(new, old) for old in self.gone)]

    @property
    def watched(self) -> RuleBook:
        """Every rule whose keeping is counted: those of the working tree, and the removed ones."""
        return RuleBook((*self.now.rules, *self.removed), self.now.stale)

    def untestable(self, causes: Mapping[str, str]) -> dict[CheckedRule, str]:
        """Return the changed rules that the sandbox cannot try, each with the reason.

        A rule's other wording goes with it, or one side would seem to lack the rule.
        """
        reasons = {}
        for rule in (*self.new, *self.gone):
            if reason := why_untestable(rule.rule.text, causes):
                reasons[rule] = reason
        for new, old in product(self.new, self.gone):
            reason = reasons.get(new) or reasons.get(old, "")
            if reason and _rewords(new, old):
                reasons.setdefault(new, reason)
                reasons.setdefault(old, reason)
        return reasons

    def without(self, rules: Collection[CheckedRule]) -> "RuleChanges":
        """Return the changes as they would be if neither side had these rules."""
        now = tuple(each for each in self.now.rules if each not in rules)
        before = tuple(each for each in self.before.rules if each not in rules)
        return RuleChanges(replace(self.now, rules=now), replace(self.before, rules=before))


def without_rules(skill: Skill, rules: Sequence[CheckedRule]) -> Skill:
    """Return the skill with these of its rules cut out, even any that are marked to be kept."""
    if not rules:
        return skill
    places = {(each.rule.path, each.rule.line) for each in rules}
    draft = SkillDraft.rule_by_rule(skill, heeds_marks=False)
    staying = [line for line in draft.lines if (line.path, line.parts[0].line) not in places]
    return draft.with_only(staying)[0]


def reads_alike(one: Skill, other: Skill) -> bool:
    """Return whether two skills differ in nothing but the white space of their pages."""
    pages = pages_of(one)
    other_pages = pages_of(other)
    for path in one.changes_to(other):
        is_page = path in pages or path in other_pages
        if not is_page or pages.get(path, "").split() != other_pages.get(path, "").split():
            return False
    return True


def tasks_borne_on(
    before: Skill, after: Skill, rules: RuleChanges, tasks: Sequence[Task]
) -> list[list[str]]:
    """Return, for each changed line that bears on only a few tasks, which those are.

    A line bears on a task if its rule would apply to the task's own fix, if it names something
    that the fix or the request has, or if it shares several words with the request.
    """
    fixes = {task.id: reference_change(task) for task in tasks}
    occasions = [
        [task.id for task in tasks if task.fix and rule.may_apply_to(fixes[task.id])]
        for rule in (*rules.new, *rules.gone)
    ]
    texts = {}
    for task in tasks:
        edits = fixes[task.id].edits
        added = [line for edit in edits for line in edit.added]
        texts[task.id] = "\n".join([task.prompt or "", *(edit.path for edit in edits), *added])
    requests = {task.id: stems(task.prompt or "") for task in tasks}
    changes = line_changes(before, after)
    for _, line in (*changes.added, *changes.removed):
        for name in _NAME.findall(line):
            occasions.append([task for task, text in texts.items() if name in text])
        own = stems(line)
        shared = {task: len(own & words) for task, words in requests.items()}
        occasions.append([task for task in shared if shared[task] >= _FEWEST_SHARED_WORDS])
    return rare_among(occasions, len(tasks))


def _rewords(new: CheckedRule, old: CheckedRule) -> bool:
    if new.checks and set(new.checks) == set(old.checks):
        return True
    old_words = old.rule.wording.lower().split()
    new_words = new.rule.wording.lower().split()
    return SequenceMatcher(None, old_words, new_words).ratio() > _REWORDING
