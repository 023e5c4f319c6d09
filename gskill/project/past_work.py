"""Make tasks from merged changes, for `tasks mine --features`, and split them by age."""

from collections import deque
from concurrent.futures import Future
from dataclasses import asdict
from itertools import islice

from gskill.core.digest import digest_json
from gskill.core.errors import BudgetExhausted
from gskill.core.task import Task
from gskill.project.making import issue_writer, say_what_runs_use, summary_of
from gskill.project.tasks import Document, describe, thread_pool, workers_of
from gskill.repository.project import Project
from gskill.runs.sandboxes import open_project
from gskill.runs.session import Session
from gskill.syntax.languages import PROJECT_SUFFIXES
from gskill.tasks.file import TaskFile
from gskill.tasks.past.environments import PastEnvironments
from gskill.tasks.past.history import MergedChange, merged_changes
from gskill.tasks.past.posing import ChangePoser, Unfit
from gskill.tasks.past.sides import is_test

# With a new name, changes that were dropped under earlier rules are tried again.
_SEARCH = "features-2"
_HOW_DEALT = (
    "The oldest changes are for training and the newest are sealed, since a later tree holds "
    "every earlier change."
)


def mine_features(session: Session, count: int) -> Document:
    config, progress = session.config, session.progress
    file, workers = TaskFile(config.folder), workers_of(config)
    with open_project(config, progress) as project, issue_writer(session) as author:
        # A model may save a change that said too little of itself.
        search = digest_json([_SEARCH, asdict(project.suite), bool(author)])[:20]
        contents = file.read()
        outcomes = contents.searches.get(search, {})
        done = {*outcomes, *(task.id for _, task in contents.splits)}
        untried = [change for change in _candidates(project) if change.id not in done]
        fresh = iter(untried)
        tried = 0
        poser = ChangePoser(project, PastEnvironments(project, progress), author)
        kept = sum(bool(task.depth) for _, task in contents.splits) + len(contents.waiting(search))
        flying: deque[tuple[str, Future[Task]]] = deque()
        with thread_pool(workers) as pool:
            while kept < count:
                room = min(2 * workers, count - kept + workers - 1) - len(flying)
                flying += ((c.id, pool.submit(poser.task, c)) for c in islice(fresh, max(0, room)))
                if not flying:
                    break
                name, posing = flying.popleft()
                try:
                    outcome, kept = file.put_aside(posing.result()), kept + 1
                except Unfit as reason:
                    outcome = str(reason)
                except BudgetExhausted:
                    progress.say("The budget ran out. Run again with a larger one for more tasks.")
                    break
                with file.editing() as contents:
                    (outcomes := contents.searches.setdefault(search, {}))[name] = outcome
                tried += 1
                # It ends with enough tasks or with the history, whichever comes first.
                share = max(kept / count, tried / len(untried))
                detail = f"{kept} kept of {len(outcomes)} tried"
                progress.advance("Posing changes", share, 1, detail)
    # Only now, since how many there are decides which is held out.
    with file.editing() as contents:
        contents.record(search, list(map(file.take_up, contents.waiting(search))), {}, config.seed)
    progress.say(_HOW_DEALT)
    say_what_runs_use(file, progress)
    # They count towards `count`, whichever search made them.
    tasks = [describe(split, task) for split, task in contents.splits if task.depth]
    return summary_of(session, file, search) | {"tasks": tasks}


def _candidates(project: Project) -> list[MergedChange]:
    suffixes, suite = PROJECT_SUFFIXES[project.language], project.suite

    def is_source(path: str) -> bool:
        return path.endswith(suffixes) and not is_test(path, suite)

    def may_hold_tests(path: str) -> bool:
        return path.endswith(".rs") or (path.endswith(suffixes) and is_test(path, suite))

    changes = merged_changes(project.root, is_source)
    return [
        c for c in changes if any(map(is_source, c.paths)) and any(map(may_hold_tests, c.paths))
    ]
