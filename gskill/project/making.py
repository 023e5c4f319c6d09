"""Making tasks from a repository: `tasks synth` and `tasks mine`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict

from gskill.checks.protect import listed_files
from gskill.config.settings import Config
from gskill.core.checks import TestsCheck
from gskill.core.digest import digest_json
from gskill.core.errors import InputError
from gskill.core.progress import Progress
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter
from gskill.evolve.plan import model_problems
from gskill.journal.journal import Journal
from gskill.llm.catalog import may_cost_money, prices_of
from gskill.llm.models import open_model
from gskill.project.tasks import Document, describe, thread_pool, workers_of
from gskill.repository.project import Project, Repository
from gskill.runs.sandboxes import open_project
from gskill.tasks.author import BugWriter
from gskill.tasks.bug import LazyCandidate
from gskill.tasks.bugs_json import without_answers
from gskill.tasks.collector import TaskCollector
from gskill.tasks.file import KEPT, TaskFile
from gskill.tasks.mining import mined_leads, read_history
from gskill.tasks.synthesis import synthetic_leads
from gskill.tasks.trials.plain import CodeUnderTest
from gskill.tasks.trials.trials import BugTester

Confirm = Callable[[str], None]

# What a task takes: an issue, sometimes a second try, and its share of the model's bugs.
_TOKENS_PER_TASK = (1200, 400)


def synthesize(config: Config, count: int, confirm: Confirm, progress: Progress) -> Document:
    """Bring the bugs injected into this tree with this seed up to `count`."""
    return _make(config, "synth", count, confirm, progress, None)


def mine(config: Config, count: int, confirm: Confirm, progress: Progress) -> Document:
    root = Repository.at(config.folder, config.repository).root
    history = read_history(root)
    return _make(config, "mine", count, confirm, progress, lambda s: mined_leads(root, history, s))


def subject_of(project: Project) -> CodeUnderTest:
    passing = project.baseline().passing
    if len(passing) < 2:
        raise InputError(
            "Only one test passes, and a bug must break some tests but not all. Add tests, or "
            "name a command that runs more with `gskill init --test COMMAND`."
        )
    tests = listed_files(TestsCheck(project.suite, (), passing))
    sources = [path for path in project.source_files if path not in tests]
    if not sources:
        raise InputError("There is no source file. Correct `repository.sources` in the config.")
    workspace = without_answers(project.workspace)
    return CodeUnderTest(workspace, project.suite, project.sandboxes, passing, sources)


def _make(
    config: Config,
    command: str,
    count: int,
    confirm: Confirm,
    progress: Progress,
    past_leads: Callable[[CodeUnderTest], Iterable[LazyCandidate]] | None,
) -> Document:
    file, workers = TaskFile(config.folder), workers_of(config)
    wallet = BudgetMeter(Journal(), Budget(max_cost=config.budget.max_cost))
    searches = file.read().searches
    with open_project(config, progress) as project, ExitStack() as stack:
        subject = subject_of(project)
        workspace = subject.workspace
        content = [workspace.snapshot.digest, asdict(workspace.environment), asdict(subject.suite)]
        search = digest_json([command, config.seed, *content])[:20]
        if kept := Counter(searches.get(search, {}).values())[KEPT]:
            progress.say(f"{kept} tasks from this tree and seed are there already.")
        if kept < count:
            author = stack.enter_context(_author(config, count - kept, wallet, confirm, progress))
            pool = stack.enter_context(thread_pool(workers))
            trials = BugTester(subject)
            if past_leads:
                leads = past_leads(subject)
            else:
                progress.say(f"Measuring what the {len(subject.passing)} tests cover.")
                trials.measure_coverage(pool, workers)
                if not trials.has_coverage:
                    progress.say("Coverage could not be measured, so any line may be tried.")
                leads = synthetic_leads(trials, config.seed, author)
            harvest = TaskCollector(
                trials, file, search, count, config.seed, author, not past_leads
            )
            harvest.run(leads, pool, workers, progress)
    return _summary(file, search) | {"cost": _cost(config, wallet)}


@contextmanager
def _author(
    config: Config, tasks: int, wallet: BudgetMeter, confirm: Confirm, progress: Progress
) -> Iterator[BugWriter | None]:
    settings = config.model
    if settings is None:
        yield None
        return
    for problem in model_problems(config, [settings]):
        raise InputError(problem)
    if may_cost_money(settings):
        prices = prices_of(settings)
        cost = f"about ${tasks * prices.of(*_TOKENS_PER_TASK):.2f}" if prices else "an unknown sum"
        confirm(
            f"For {tasks} tasks, source code and test output go to "
            f"{settings.api_base or settings.name}, which costs {cost}. Go on?"
        )
    with open_model(settings, progress) as model:
        author = BugWriter(model, wallet, config.seed)
        try:
            yield author
        finally:
            wallet.stopping.set()
    if author.out_of_budget:
        progress.say("The budget ran out, so the later tasks were made without the model.")


def _cost(config: Config, wallet: BudgetMeter) -> float | None:
    return None if config.model and prices_of(config.model) is None else wallet.dollars


def _summary(file: TaskFile, search: str) -> Document:
    contents = file.read()
    outcomes = contents.searches.get(search, {})
    return {
        "tasks": [
            describe(s, task) for s, task in contents.splits if outcomes.get(task.id) == KEPT
        ],
        "tried": len(outcomes),
        "dropped": dict(Counter(why for why in outcomes.values() if why != KEPT).most_common()),
    }
