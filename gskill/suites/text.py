"""A suite, listed for a person."""

from gskill.core.text import one_line
from gskill.suites.suite import Suite


def describe(suite: Suite) -> str:
    count = len(suite.cases)
    noun = "case" if count == 1 else "cases"
    lines = [f"{suite.path}: {count} {noun} ({suite.format})"]
    for case in suite.cases:
        task = case.task
        prompt = "(runs no agent)" if task.prompt is None else task.prompt
        lines.append(one_line(f"{task.id}: {prompt}", 100))
        lines += [f"    {check.kind:<12} {one_line(check.wording, 83)}" for check in case.checks]
    lines += [f"{suite.path}:{note.line}: {note.message} [{note.rule}]" for note in suite.notes]
    return "\n".join(lines)
