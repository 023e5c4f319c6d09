"""Make tasks from a repository, for `tasks synth` and `tasks mine`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import PurePosixPath

from gskill.agents.hiding import visible_tests
from gskill.checks.expected import folder_of_tests
from gskill.checks.protect import listed_files
from gskill.config.settings import Config
from gskill.core.checks import TestsCheck
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.progress import Progress
from gskill.core.text import one_line
from gskill.disk.files import state_folder
from gskill.llm.catalog import prices_of
from gskill.project.run_tasks import kind_left_out
from gskill.project.tasks import Document, describe, thread_pool, workers_of
from gskill.repository.project import Project, Repository
from gskill.runs.plan import Plan, cost_of
from gskill.runs.sandboxes import open_project
from gskill.runs.session import Session
from gskill.tasks.author import BugWriter
from gskill.tasks.bugs_json import without_answers
from gskill.tasks.candidate import LazyCandidate
from gskill.tasks.collector import TaskCollector
from gskill.tasks.file import KEPT, TaskFile
from gskill.tasks.mining import mined_leads, read_history
from gskill.tasks.synthesis import synthetic_leads
from gskill.tasks.trials.plain import CodeUnderTest
from gskill.tasks.trials.trials import BugTester

# What a task takes: an issue, sometimes a second try, and its share of the model's bugs.
_A_TASK = Usage(1200, 400)
_A_REQUEST = Usage(6000, 800)
_TERSE = (
    "With no model, a request is put together from the change's own words and its tests' titles. "
    "With --model, each is written afresh and checked against the tests."
)
_EASIER = (
    "With no model, each issue names its failing tests, so these tasks are easier than real work. "
    "With --model, an issue gives only a symptom."
)
_CANNOT_MUTATE = (
    "gskill cannot put bugs into this project's code ({kinds}), only into Python, Go, Rust, "
    "JavaScript and TypeScript. Make tasks from past work with `gskill tasks mine --features`."
)


def tasks_plan(config: Config, count: int, features: bool = False) -> Plan:
    models = [config.model] if config.model else []
    sent = [(model, "source code and test output") for model in models]
    cost = cost_of((model, _A_REQUEST if features else _A_TASK, count) for model in models)
    if features:
        sent = [(model, "past changes' messages, changelog entries and tests") for model in models]
    lines, notes = [f"Tasks: up to {count}"], [] if models else [_TERSE if features else _EASIER]
    return Plan("tasks", config, lines, sent, cost, "if none is there yet", notes=notes)


def synthesize(session: Session, count: int) -> Document:
    """Inject bugs until there are `count` of them for this tree and this seed."""
    return _make(session, "synth", count, None)


def mine(session: Session, count: int) -> Document:
    root = Repository.at(session.config.folder, session.config.repository).root
    history = read_history(root)
    return _make(session, "mine", count, lambda subject: mined_leads(root, history, subject))


def subject_of(project: Project) -> CodeUnderTest:
    passing = project.baseline().passing
    if len(passing) < 2:
        raise InputError(
            "Only one test passes, and a bug must break some tests but not all. Add tests, or "
            "name a command that runs more with `gskill init --test COMMAND`."
        )
    tests = listed_files(TestsCheck(project.suite, (), passing))
    # Helpers that stand among the tests are no code under test.
    folders = tuple(set(map(folder_of_tests, tests)) - {""})
    sources = [path for path in project.source_files if path not in tests]
    sources = [path for path in sources if not path.startswith(folders)] or sources
    if not sources:
        raise InputError("There is no source file. Correct `repository.sources` in the config.")
    workspace = without_answers(project.workspace)
    return CodeUnderTest(workspace, project.suite, project.sandboxes, passing, sources)


def _kinds_of(paths: Iterable[str]) -> str:
    """Name the commonest endings among these files."""
    endings = Counter(PurePosixPath(path).suffix or "no ending" for path in paths)
    return ", ".join(ending for ending, _ in endings.most_common(3)) or "no files"


def _make(
    session: Session,
    command: str,
    count: int,
    past_leads: Callable[[CodeUnderTest], Iterable[LazyCandidate]] | None,
) -> Document:
    config, progress = session.config, session.progress
    file, workers = TaskFile(config.folder), workers_of(config)
    searches = file.read().searches
    with open_project(config, progress) as project, ExitStack() as stack:
        if not past_leads and not project.can_be_mutated:
            raise InputError(_CANNOT_MUTATE.format(kinds=_kinds_of(project.source_files)))
        subject = subject_of(project)
        workspace = subject.workspace
        content = [workspace.snapshot.digest, asdict(workspace.environment), asdict(subject.suite)]
        search = digest_json([command, config.seed, *content])[:20]
        if kept := Counter(searches.get(search, {}).values())[KEPT]:
            progress.say(f"{kept} tasks from this tree and seed are there already.")
        if kept < count:
            if not config.model and not session.folder:  # then no plan was shown
                progress.say(_EASIER)
            author = stack.enter_context(issue_writer(session))
            pool = stack.enter_context(thread_pool(workers))
            progress.say(f"Timing the {len(subject.passing)} tests.")
            trials = BugTester(subject)
            if past_leads:
                leads = past_leads(subject)
            else:
                progress.say("Finding what they cover.")
                trials.measure_coverage(pool, state_folder(config.folder) / "coverage", progress)
                if not trials.has_coverage:
                    progress.say("Coverage could not be measured, so any line may be tried.")
                leads = synthetic_leads(trials, config.seed, author)
            collector = TaskCollector(
                trials, file, search, count, config.seed, author, not past_leads
            )
            collector.run(leads, pool, workers, progress)
    _warn_of_visible_tests(file, search, progress)
    say_what_runs_use(file, progress)
    return summary_of(session, file, search)


def say_what_runs_use(file: TaskFile, progress: Progress) -> None:
    """Say so if the project now has two kinds of task that cannot share a run."""
    clashing, note = kind_left_out(file.read().splits)
    if clashing:
        progress.say(note)


@contextmanager
def issue_writer(session: Session) -> Iterator[BugWriter | None]:
    """Yield the writer of bugs and their issues, or None if no model is named.

    Its calls come from many threads. The task file keeps what they give.
    """
    config = session.config
    with session.journal("tasks") as journal:
        meter = session.meter(journal)
        writer = (
            BugWriter(session.model(config.model), meter, config.seed, config.model.size)
            if config.model
            else None
        )
        try:
            yield writer
        finally:
            meter.stopping.set()
    if writer and writer.out_of_budget:
        session.progress.say("The budget ran out, so the later tasks were made without the model.")


def _warn_of_visible_tests(file: TaskFile, search: str, progress: Progress) -> None:
    contents = file.read()
    made = contents.searches.get(search, {})
    if shown := [test for _, t in contents.splits if t.id in made for test in visible_tests(t)[:1]]:
        progress.say(
            f"In {len(shown)} of these tasks a failing test cannot be hidden from the agent, such "
            f"as {one_line(shown[0], 100)}."
        )


def summary_of(session: Session, file: TaskFile, search: str) -> Document:
    contents, model = file.read(), session.config.model
    outcomes = contents.searches.get(search, {})
    return {
        "tasks": [
            describe(s, task) for s, task in contents.splits if outcomes.get(task.id) == KEPT
        ],
        "tried": len(outcomes),
        "dropped": dict(Counter(why for why in outcomes.values() if why != KEPT).most_common()),
        "cost": session.spent.dollars if not model or prices_of(model) else None,
    }
