"""What is audited, in which parts, and what the budget can see of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from gskill.agents.target import Target
from gskill.audit.design import whole_pairs
from gskill.config.settings import Config
from gskill.core.errors import InputError
from gskill.core.skill import is_main_name
from gskill.core.task import Splits, Task
from gskill.experiment import on_project
from gskill.experiment.experiment import Experiment, is_stand_in
from gskill.experiment.owners_rules import OwnersRules
from gskill.experiment.parts import SkillDraft
from gskill.experiment.sources import skill_folder
from gskill.experiment.stats.part_effects import ASSUMED_NOISE, FEWEST_SPARE_PAIRS, smallest_seen
from gskill.experiment.suite import SkillCases
from gskill.journal import events
from gskill.journal.journal import is_run_folder, read_journal
from gskill.project.tasks import project_splits
from gskill.report.parts import name_of
from gskill.report.words import count, percent, some
from gskill.runs.forecast import Batch, Forecast
from gskill.runs.plan import Plan
from gskill.suites.answers import load_for_trial
from gskill.tasks.store import load_splits
from gskill.untestable.ledger import why_untestable

AUDIT = "audit"
DEFAULT_ROLLOUTS = 40  # It is enough to tell what the agent does with each rule.
_FEWEST_PAIRS = 2 * (FEWEST_SPARE_PAIRS + 1)


@dataclass(frozen=True)
class Audit:
    """An experiment whose arms each have some of the parts of what is on trial."""

    experiment: Experiment
    run_folder: Path | None = None

    @cached_property
    def tasks(self) -> list[Task]:
        """The tasks that it uses. The test split stays sealed, for a search that may follow."""
        return [*self.experiment.splits.train, *self.experiment.splits.val]

    @cached_property
    def rules(self) -> OwnersRules:
        experiment = self.experiment
        start = experiment.start
        return OwnersRules.of(experiment.config, start, experiment.target, writes_for_all=False)

    @property
    def stand_in(self) -> bool:
        return is_stand_in(self.experiment.sent_in_attempts(self.experiment.model))

    @cached_property
    def forecast(self) -> Forecast:
        attempts = Batch(self.experiment.cost_of_an_attempt(), 2 * self.most_pairs)
        return self.rules.added_to(Forecast([attempts], self.experiment.budget.max_cost))

    @property
    def most_pairs(self) -> int:
        return self.experiment.budget.rollouts_for(len(self.tasks)) // 2

    @property
    def likely_pairs(self) -> int:
        return self.forecast.likely_rollouts // 2

    @cached_property
    def most_parts(self) -> int:
        """How many parts there may be: one for each rule. An audit that goes on keeps its own."""
        folder = self.run_folder
        header = read_journal(folder).events[0] if folder and is_run_folder(folder) else {}
        return int(header.get("most_parts") or len(self.rules.pages.on_trial) or 1)

    def draft(self, causes: Mapping[str, str], most: int = 0) -> SkillDraft:
        """Cut the subject into parts. `causes` are those of the commands that cannot work."""
        why = partial(why_untestable, causes=causes)
        return SkillDraft(self.experiment.start, lambda path: True, most or self.most_parts, why)


def audit_of(
    config: Config,
    path: Path | None,
    suites: Sequence[Path] = (),
    run: Path | None = None,
    offline: bool = False,
) -> Audit:
    """Return the audit of a skill or an instructions file. `offline` is for a plan alone."""
    config = config.capped_at(DEFAULT_ROLLOUTS)
    if suites:
        cases = SkillCases(skill_folder(path, suites).resolve(), suites)
        experiment = cases.on_every_prompt(config, offline)
    elif path and (path.is_dir() or is_main_name(path.name)):
        experiment = on_project.with_skill(config, load_for_trial(path), skill_folder(path, ()))
    else:
        experiment = on_project.with_instructions(config, path)
    start = experiment.start
    if not any(file.data.strip() for file in start.files.values()):
        raise InputError(f"{start.main_path} is empty, so there is nothing to audit.")
    audit = Audit(_as_it_began(experiment, run), run)
    if not audit.tasks:
        raise InputError("All of this project's tasks are sealed. Run `gskill tasks mine`.")
    if audit.most_pairs < _FEWEST_PAIRS:
        raise InputError(f"An audit needs at least {2 * _FEWEST_PAIRS} rollouts. Allow more.")
    return audit


def _as_it_began(experiment: Experiment, run: Path | None) -> Experiment:
    """Give an audit that goes on the tasks and the team's other files that it began with."""
    if run is None or not is_run_folder(run):
        return experiment
    journal = read_journal(run)
    starts = journal.of_kind(events.AuditEvent)
    if not starts:
        return experiment
    about = starts[-1]
    target = Target.load(about["target"], journal.blobs) if about["target"] else None
    if "tasks" in about:
        return replace(experiment, splits=load_splits(about["tasks"], journal.blobs), target=target)
    # An audit that stored no tasks still names them.
    known = {task.id: task for _, task in project_splits(experiment.config)}
    if gone := [name for name in about["prompts"] if name not in known]:
        raise InputError(
            f"This audit began with tasks that it can no longer use: {some(gone)}. Start another "
            "audit in a new --run-dir."
        )
    splits = Splits(tuple(known[name] for name in about["prompts"]), ())
    return replace(experiment, splits=splits, target=target)


def make_plan(audit: Audit) -> Plan:
    """Say what the audit will do and cost, with no network, sandbox or key."""
    experiment = audit.experiment
    rules = audit.rules
    pairs = audit.likely_pairs
    parts = audit.draft({}).lines
    noise = audit.forecast.noise_or(ASSUMED_NOISE)
    of_parts = smallest_seen(pairs - whole_pairs(pairs), len(parts), noise)
    target = experiment.target
    subject = some(target.paths) if target and target.paths else name_of(experiment.start)
    tasks = f"Tasks: {len(audit.tasks)}"
    if not experiment.suite:
        tasks += f"; the {len(experiment.splits.test)} test tasks stay sealed"
    agent = experiment.setup.agent
    lines = [
        f"Auditing: {subject}, in {count(len(parts), 'part')}",
        *rules.plan_lines(),
        tasks,
        f"Agent: {agent.name} with {experiment.model.label}",
        f"Budget: {experiment.caps}",
    ]
    if seen := _changes_seen(pairs, len(parts), noise):
        lines.append(f"It can see {seen}, if attempts at one task vary by {percent(noise)}")
    larger = audit.forecast.twice_the_budget(experiment.budget)
    seen_with_more = _changes_seen(2 * pairs, len(parts), noise)
    if larger and seen_with_more != seen:
        lines.append(f"With {larger}: it could see {seen_with_more}")
    notes = [*experiment.notes, *rules.book.stale]
    if not of_parts:
        notes.append("The budget is likely too small to tell the parts apart. Allow more.")
    return Plan(
        AUDIT,
        experiment.config,
        lines,
        [*experiment.sent_in_attempts(experiment.model), *rules.sent, *rules.sent_to_a_judge],
        audit.forecast.likely_cost,
        "if the whole budget is used",
        agent,
        experiment.runs_commands if experiment.environment else None,
        notes,
        details={"parts": len(parts), "smallest_effect": of_parts, "max_rollouts": 2 * pairs},
        forecast=audit.forecast,
    )


def _changes_seen(pairs: int, parts: int, noise: float) -> str:
    """Say how small a change in cost so many pairs can see, or nothing if they can see none."""
    sizes = {
        "a part": smallest_seen(pairs - whole_pairs(pairs), parts, noise),
        "the whole": smallest_seen(whole_pairs(pairs) if parts else pairs, 1, noise),
    }
    seen = [f"{percent(size)} for {what}" for what, size in sizes.items() if size]
    return f"a change in cost of about {' and '.join(seen)}" if seen else ""
