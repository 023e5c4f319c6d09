"""Forge a suite, and from a spec the skill too, and write them."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.core.skill import Skill
from gskill.disk.files import state_folder, write_atomically
from gskill.experiment.setup import Setup
from gskill.forge.calibration import Calibrator, calibrating
from gskill.forge.collector import CaseCollector, mock_cases, practice_cases
from gskill.forge.coverage import untested
from gskill.forge.filter import CaseFilter, capped
from gskill.forge.needs import EnvironmentNeed, needs_of
from gskill.forge.request import ForgeRequest
from gskill.forge.spec import SkillSpec, skill_from
from gskill.forge.subject import ForgeNotes, SkillUnderTest
from gskill.forge.templates import template_triggers
from gskill.forge.writer import CaseWriter
from gskill.report.words import some
from gskill.runs.session import Session
from gskill.skills.findings import find_faults
from gskill.skills.frontmatter import body
from gskill.suites.suite import Case
from gskill.suites.write import MAIN_FILES, fitted, suite_files, triggers_file

_TRIGGERS = 10  # of each kind
_FEWEST_TRIGGERS = 8


@dataclass(frozen=True)
class ForgedSuite:
    files: list[Path]
    suites: list[Path]
    cases: list[Case]
    ledger: ForgeNotes
    calibration: str  # "measured" or "heuristic"
    needs: list[EnvironmentNeed]
    untested: list[Case] | None
    pages: dict[str, int]  # how many cases test each


def forge(job: ForgeRequest, session: Session) -> ForgedSuite:
    ledger = job.ledger
    subject = SkillUnderTest(job.skill)
    if not body(job.skill).strip():
        raise InputError(f"{job.skill_folder} has nothing to test: its SKILL.md has no body.")
    with session.journal("forge") as journal:
        if job.mock:
            cases = mock_cases(subject, lambda case: _fit(case, job), job.cases, ledger)
            drafts = template_triggers(subject) if job.writes_triggers else ()
            triggers = list(filter(CaseFilter(subject, ledger).admits, drafts))
            ledger.note("No case was run, so it is only a guess that these cases need the skill.")
        else:
            setup = Setup(job.config, job.skill, keeps_records=True)
            with calibrating(setup, session, journal) as here:
                if job.spec:
                    subject = SkillUnderTest(_drafted(job.spec, here, ledger))
                cases, triggers = _written(job, subject, here, session.progress)
    cases += filter(None, (_fit(case, job) for case in practice_cases(subject)))
    if not cases:
        raise _nothing_kept(job)
    cases = [*capped(cases, job.cases, ledger), *triggers]
    pages = _pages_tested(subject, cases, job)
    files = {path: file.data for path, file in subject.skill.files.items()} if job.spec else {}
    files |= suite_files(subject.name, cases, job.layout)
    job.require_free({**files})
    persons = [path for path, data in files.items() if job.is_a_persons(path, data)]
    if persons:
        shelf = keep_copies(job.destination, persons, job.config.folder)
        ledger.notes.append(f"What --force replaced is kept in {shelf}.")
    for path, data in files.items():
        write_atomically(job.destination / path, data)
    suites = [p for p in (MAIN_FILES[job.layout], triggers_file(job.layout)) if p in files]
    if triggers and job.layout != "evals":
        ledger.notes.append(f"{suites[0]} cannot hold trigger prompts, so they are in {suites[1]}.")
    return ForgedSuite(
        files=[job.destination / path for path in files],
        suites=[job.destination / path for path in suites],
        cases=cases,
        ledger=ledger,
        calibration="heuristic" if job.mock else "measured",
        needs=needs_of(subject.skill),
        untested=job.existing and untested(cases, job.existing),
        pages=pages,
    )


def _pages_tested(
    subject: SkillUnderTest, cases: Sequence[Case], job: ForgeRequest
) -> dict[str, int]:
    prompted = (case for case in cases if case.task.prompt and not case.is_trigger)
    tested = Counter(case.page or subject.skill.main_path for case in prompted)
    if bare := [page for page in list(subject.pages)[1:] if not tested[page]]:
        few = job.cases - job.errors < len(subject.pages)
        job.ledger.note(f"No case tests {some(bare, 20)}.{' Raise --cases.' * few}")
    return {page: tested[page] for page in subject.pages}


def keep_copies(folder: Path, paths: Sequence[str], project: Path) -> Path:
    """Back the files up where no host will load them as a second skill, and return that folder."""
    shelf = Path(tempfile.mkdtemp(prefix="backup-", dir=state_folder(project)))
    for path in (path for path in paths if (folder / path).exists()):
        (shelf / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / path, shelf / path)
    return shelf


def _fit(case: Case, job: ForgeRequest) -> Case | None:
    if not case.checks:
        return case
    held, losses = fitted(case, job.layout)
    notes = (f"In {MAIN_FILES[job.layout]}, {loss}." for loss in losses)
    job.ledger.notes += [note for note in notes if note not in job.ledger.notes]
    if held is None:
        job.ledger.drop(case.task.id, "format-cannot-hold", losses[0])
    return held


def _drafted(spec: SkillSpec, here: Calibrator, ledger: ForgeNotes) -> Skill:
    from gskill.forge.signatures import DraftSkill

    outputs = here.scheduler.finish(here.ask(DraftSkill, {"spec": str(spec)}, {}))
    if outputs and not any(find_faults(skill := skill_from(spec, outputs))):
        return skill
    ledger.notes.append(
        "The model's draft was unusable, so the skill holds only what the spec says."
    )
    return skill_from(spec)


def _written(
    job: ForgeRequest,
    subject: SkillUnderTest,
    here: Calibrator,
    progress: Progress,
) -> tuple[list[Case], list[Case]]:
    """Return the cases and the trigger prompts that the model wrote and that were kept."""
    ledger = job.ledger
    total = job.cases + 2 * _TRIGGERS
    done = count(1)
    writer = CaseWriter(subject, here.ask, ledger, here.writer.size, job.config.seed)
    collector = CaseCollector(
        writer,
        CaseFilter(subject, ledger),
        here.scheduler,
        here.without_skill,
        fit=lambda case: _fit(case, job),
        on_kept=lambda case: progress.advance("Forging", next(done), total, case.task.id),
        with_skill=partial(here.with_skill, subject.skill),
    )
    errors = collector.cases(job.errors, errors=True) if job.errors else []
    cases = collector.cases(job.cases - len(errors))
    triggers = []
    for loads, name in ((True, "should"), (False, "should not")) if cases or errors else ():
        triggers += (written := collector.triggers(_TRIGGERS, loads))
        if len(written) < _FEWEST_TRIGGERS:
            ledger.notes.append(
                f"The model wrote only {len(written)} usable prompts that {name} load the skill."
            )
    progress.advance("Forging", total, total)
    if 0 < len(cases) + len(errors) < job.cases and not collector.cut_short:
        ledger.note(f"{job.cases} cases were wanted, but the model's other drafts were dropped.")
    if collector.cut_short:
        ledger.notes.append(f"Cut short: {collector.cut_short}")
    return [*cases, *errors], triggers


def _nothing_kept(job: ForgeRequest) -> InputError:
    reasons = {drop.reason: drop for drop in job.ledger.dropped}
    start = f"No case could be forged for {job.skill_folder}"
    if reasons.keys() <= {"passes-without-skill"}:
        how, ending = (
            ("as far as can be told without a model, ", ", or forge with one.")
            if job.mock
            else ("", ".")
        )
        return InputError(
            f"{start}: {how}a model does all that it asks even without it. Add its own "
            f"terms, an example or an output format{ending}"
        )
    found = " ".join(f"{drop.id} ({reason}): {drop.detail}" for reason, drop in reasons.items())
    advice = "Add an example or an output format" if job.mock else "Try a stronger model"
    return InputError(f"{start}. {found} {advice}.")
