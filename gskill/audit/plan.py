"""What is audited, in which parts, and what the budget can see of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from gskill.agents.target import Target
from gskill.audit.design import most_parts, whole_pairs
from gskill.audit.effects import FEWEST_SPARE_PAIRS, smallest_seen
from gskill.config.file import Overrides
from gskill.config.models import config_with_model
from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.objective import ASSUMED_NOISE
from gskill.core.skill import is_main_name
from gskill.core.task import Splits, Task
from gskill.evolve.experiment import Experiment
from gskill.evolve.optimizers.lines.draft import SkillDraft
from gskill.evolve.plan import caps_of
from gskill.journal import events
from gskill.journal.journal import is_run_folder, read_journal
from gskill.project.run_tasks import tasks_for_run
from gskill.project.targets import instructions_target, skill_target, target_notes
from gskill.project.tasks import project_splits, task_notes
from gskill.report.parts import name_of
from gskill.report.words import count, percent, some
from gskill.runs.plan import Plan, cost_of
from gskill.skills.frontmatter import body
from gskill.suites.answers import load_for_trial
from gskill.tasks.store import load_splits
from gskill.untestable.ledger import why_untestable

AUDIT = "audit"
_TASKS_SAMPLED = 50
_UNRECORDED_MAX_OUTPUT = 10_000
_FEWEST_PAIRS = 2 * (FEWEST_SPARE_PAIRS + 1)


@dataclass(frozen=True)
class Audit:
    experiment: Experiment
    run_folder: Path | None = None

    @cached_property
    def tasks(self) -> list[Task]:
        """The test split stays sealed, for the search that may follow."""
        return [*self.experiment.splits.train, *self.experiment.splits.val]

    @cached_property
    def cost_of_a_rollout(self) -> float | None:
        experiment, sample = self.experiment, self.tasks[:_TASKS_SAMPLED]
        text = Usage(len(body(experiment.start)) // 8)
        uses = (experiment.agent.likely_usage(task) + text for task in sample)
        return cost_of((experiment.model, usage, 1 / len(sample)) for usage in uses)

    @property
    def most_pairs(self) -> int:
        return self.experiment.budget.rollouts_for(len(self.tasks)) // 2

    @property
    def likely_pairs(self) -> int:
        dollars, each = self.experiment.budget.max_cost, self.cost_of_a_rollout
        return (
            min(self.most_pairs, int(dollars / each / 2)) if dollars and each else self.most_pairs
        )

    @cached_property
    def most_parts(self) -> int:
        """An audit that goes on keeps its parts, or it would pay for everything again."""
        folder = self.run_folder
        header = read_journal(folder).events[0] if folder and is_run_folder(folder) else {}
        return int(header.get("most_parts") or most_parts(self.likely_pairs))

    def draft(self, causes: Mapping[str, str]) -> SkillDraft:
        """Cut the subject into parts. `causes` are those of the commands that cannot work.

        A part never spans two sections or files if the budget allows, so this may take tries.
        """
        why = partial(why_untestable, causes=causes)
        for most in range(self.most_parts, 0, -1):
            draft = SkillDraft(self.experiment.start, lambda path: True, most, why)
            if len(draft.lines) <= self.most_parts:
                break
        return draft


def audit_of(path: Path | None, file: Path | None, given: Overrides, run: Path | None) -> Audit:
    config = config_with_model(file, given, needs_file=True)
    if path and (path.is_dir() or is_main_name(path.name)):
        start = load_for_trial(path)
        home = (path if path.is_dir() else path.parent).absolute()
        skill = config.skill.model_copy(update={"path": home})
        config = config.model_copy(update={"skill": skill})
        target = skill_target(config)
    else:
        target, start = instructions_target(config, path)
    if not any(file.data.strip() for file in start.files.values()):
        raise InputError(f"{start.main_path} is empty, so there is nothing to audit.")
    tasks = tasks_for_run(config, [target.team, start])
    experiment = Experiment(config, start, tasks.splits, tasks.notes, target=target)
    audit = Audit(_as_it_began(experiment, run), run)
    if not audit.tasks:
        raise InputError("All of this project's tasks are sealed. Run `gskill tasks synth`.")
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
    target = Target.load(about["target"], journal.blobs)
    if "tasks" in about:
        splits = load_splits(about["tasks"], journal.blobs)
        return replace(experiment, splits=splits, target=target)
    # An audit that stored no tasks names them, and its attempts saw less of a command's output.
    known = {task.id: task for _, task in project_splits(experiment.config)}
    if gone := [name for name in about["prompts"] if name not in known]:
        raise InputError(
            f"This audit began with tasks that the project no longer has: {some(gone)}. Start "
            "another audit in a new --run-dir."
        )
    splits = Splits(tuple(known[name] for name in about["prompts"]), (), experiment.splits.test)
    config = experiment.config
    if "max_output" not in config.agent.model_fields_set:
        agent = config.agent.model_copy(update={"max_output": _UNRECORDED_MAX_OUTPUT})
        config = config.model_copy(update={"agent": agent})
    return replace(experiment, config=config, splits=splits, target=target)


def make_plan(audit: Audit) -> Plan:
    experiment, pairs, parts = audit.experiment, audit.likely_pairs, audit.draft({}).lines
    config, start, each = experiment.config, experiment.start, audit.cost_of_a_rollout
    rules = sum(len(part.parts) for part in parts)
    of_parts = smallest_seen(pairs - whole_pairs(pairs), len(parts))
    of_whole = smallest_seen(whole_pairs(pairs) if parts else pairs, 1)
    sizes = [
        f"{percent(size)} for {what}"
        for size, what in ((of_parts, "a part"), (of_whole, "the whole"))
        if size
    ]
    grouped = f" (its {rules} rules in groups, as the budget is too small for each)"
    target = experiment.target
    notes = [*(target_notes(target) if target else ()), *task_notes(experiment.splits)]
    notes += experiment.notes
    if not of_parts:
        notes.append("The budget is likely too small to tell the parts apart. Allow more.")
    lines = [
        f"Auditing: {some(target.paths) if target and target.paths else name_of(start)}, in "
        + count(len(parts), "part")
        + grouped * (rules > len(parts)),
        f"Tasks: {len(audit.tasks)}; the {len(experiment.splits.test)} test tasks stay sealed",
        f"Agent: {config.agent.name} with {experiment.model.label}",
        f"Budget: {caps_of(experiment)}",
        *[
            f"It can see a change in cost of about {' and '.join(sizes)}, if attempts at one task "
            f"vary by {percent(ASSUMED_NOISE)}"
        ]
        * bool(sizes),
    ]
    return Plan(
        AUDIT,
        config,
        lines,
        experiment.sent[:1],
        each and each * 2 * pairs,
        "if the whole budget is used",
        config.agent,
        experiment.runs_commands,
        notes,
        details={"parts": len(parts), "smallest_effect": of_parts, "max_rollouts": 2 * pairs},
    )
