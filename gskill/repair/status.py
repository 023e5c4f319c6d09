"""How a repair ended. It counts as done only if nothing that was asked is unmet or in doubt."""

from collections.abc import Iterator, Mapping, Sequence

from gskill.core.text import one_line
from gskill.repair.checker import CheckedRevision
from gskill.repair.loop import KeptRevision, RepairLoop
from gskill.repair.outcomes import DECISIVE, BeforeAndAfter
from gskill.repair.revising.requirements import Requirement
from gskill.repair.script_checks import ScriptCheck
from gskill.repair.text import cause_in, place_of
from gskill.report.words import count, some
from gskill.scripts.commands.mismatches import mismatches

_REVIEW = "Review the diff, or prove it with --check."

_Runs = Mapping[str, ScriptCheck | None]


def status_of(repair: RepairLoop) -> tuple[str, str, bool]:
    """Return the status, a sentence on why, and whether the request is done."""
    if repair.kept:
        return _with_a_change(repair, repair.kept)
    if reason := _why_it_failed(repair):
        return "failed", reason, False
    fine = "The model found that the skill does what was asked already."
    if baseline := repair.baseline:
        if wrong := list(_still_wrong(baseline, repair.requirements, repair.reviser.request)):
            return "failed", f"Nothing was changed, and {_first(wrong)}", False
        if unrun := _users_check_unrun(baseline):
            return "unchanged", f"{fine} {unrun}", False
    return "unchanged", fine, True


def _with_a_change(repair: RepairLoop, kept: KeptRevision) -> tuple[str, str, bool]:
    trial = kept.trial
    wrong = list(_still_wrong(trial, kept.requirements, repair.reviser.request))
    if kept.refusal:
        wrong.append(f"a part of the change was turned down: {kept.refusal}")
    if wrong:
        reason = f"The change broke no check, but {_first(wrong)} {repair.stopped}"
        return "unverified", reason.strip(), False
    if unrun := _users_check_unrun(trial):
        return "unverified", unrun, False
    if repair.runs is None:
        reason = f"It is not known whether a check runs the change. {repair.stopped}"
        return "unverified", reason, True
    if not _is_verified(trial, repair.runs):
        return "unverified", _why_unverified(trial, repair.runs), True
    if trial.fixed:
        return "repaired", f"It fixed {count(len(trial.fixed), 'check')}, and broke none.", True
    return "repaired", f"A check runs the change and passes, but none had failed. {_REVIEW}", True


def _is_verified(trial: CheckedRevision, runs: _Runs) -> bool:
    """Return whether passing checks run the change."""
    if runs:
        return all(runs.values())
    # No code has changed. A page is verified by its new commands, or by a check that it fixed.
    new_commands = [row for row in trial.rows if row.is_new]
    if any(row.probe.kind in DECISIVE for row in trial.fixed):
        return True
    return bool(new_commands) and all(row.works for row in new_commands)


def _why_unverified(trial: CheckedRevision, runs: _Runs) -> str:
    sentences = []
    if refused := {mismatch.command for mismatch in mismatches(trial.start)}:
        corrected = count(len(refused), "command")
        sentences.append(f"It corrected {corrected} that a script would refuse.")
    unrun_parts = [place_of(part) for part, check in runs.items() if check is None]
    if unrun_parts:
        sentences.append(f"No passing check runs the change to {some(unrun_parts)}.")
    else:
        sentences.append("No passing check runs the change.")
    if rows := trial.unrunnable:
        sentences.append(f"{count(len(rows), 'check')} cannot run here ({_cause(rows[0])}).")
    return " ".join([*sentences, _REVIEW])


def _users_check_unrun(trial: CheckedRevision) -> str:
    """Say which --check cannot run here, if any. The user asked for that proof, and lacks it."""
    for row in trial.unrunnable:
        if row.probe.kind == "given":
            return (
                f"Your check `{row.probe.name}` cannot run here ({_cause(row)}). "
                "Name an --image or --python that has what it needs."
            )
    return ""


def _cause(row: BeforeAndAfter) -> str:
    return one_line(cause_in(row.after.evidence), 120) if row.after else ""


def _still_wrong(
    trial: CheckedRevision, requirements: Sequence[Requirement], request: str
) -> Iterator[str]:
    yield from (f"`{row.probe.name}` still fails" for row in trial.still_failing(request))
    yield from (f"this was not repaired: {r.text}" for r in requirements if r.is_unmet)
    for command in dict.fromkeys(mismatch.command for mismatch in mismatches(trial.skill)):
        yield f"the command at {command.page}:{command.line} is still wrong"
    # The user's own proof outweighs a model's doubt.
    proven = any(row.probe.kind == "given" for row in trial.fixed)
    for r in requirements:
        if r.is_in_doubt and (r.unread or not proven):
            yield f"the model could not tell whether this holds: {r.text}"


def _first(wrong: Sequence[str]) -> str:
    more = f" (and {len(wrong) - 1} more)" if wrong[1:] else ""
    return f"{one_line(wrong[0]).rstrip('.')}{more}."


def _why_it_failed(repair: RepairLoop) -> str:
    answers = repair.reviser.asker.answers.values()
    if repair.stopped:
        return f"{repair.stopped} Go on with `gskill resume` and a higher limit."
    unread = sum(answer is None for answer in answers)
    if 2 * unread > len(answers):
        share = f"{unread} of the model's {len(answers)} replies"
        return f"{share} could not be read. Try another model, or more --max-tokens."
    if repair.objection:
        return f"Every change was turned down. The last: {one_line(repair.objection)}"
    return ""
