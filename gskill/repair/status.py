"""What a repair may claim."""

from gskill.core.text import one_line
from gskill.repair.loop import KeptRevision, RepairLoop
from gskill.report.words import count
from gskill.scripts.commands.mismatches import mismatches


def status_of(repair: RepairLoop) -> tuple[str, str, bool]:
    """The status, a sentence on why, and whether nothing is known to be wrong still."""
    if repair.kept:
        return _of_a_revision(repair.kept)
    if reason := _why_it_failed(repair):
        return "failed", reason, False
    judged = [requirement.judgement for requirement in repair.requirements]
    tally = f"{judged.count('satisfied')} satisfied, {judged.count('uncertain')} uncertain"
    return "unchanged", f"No requirement was judged to need repair ({tally}).", True


def _of_a_revision(kept: KeptRevision) -> tuple[str, str, bool]:
    trial = kept.trial
    wrong = [
        *(f"`{row.probe.name}` still fails" for row in trial.failing_own),
        *(f"this was not repaired: {r.text.rstrip('.')}" for r in kept.unmet),
        *(f"{m.command.page}:{m.command.line} is still wrong" for m in mismatches(trial.skill)),
    ]
    if wrong:
        more = f" (and {len(wrong) - 1} more)" if wrong[1:] else ""
        return "unverified", f"No check broke, but {one_line(wrong[0])}{more}.", False
    if not trial.exercising:
        return "unverified", "No check that passes runs what was changed. Review the diff.", True
    if trial.fixed:
        return "repaired", f"It fixed {count(len(trial.fixed), 'check')}, and broke none.", True
    checks = count(len(trial.exercising), "check")
    return "repaired", f"It passes {checks}, but so did the original. Review the diff.", True


def _why_it_failed(repair: RepairLoop) -> str:
    answers = repair.reviser.asker.answers.values()
    if repair.stopped:
        return f"{repair.stopped} Go on with `gskill resume` and a higher limit."
    if repair.attempts:
        return f"No revision was fit to keep. The last: {one_line(repair.attempts[-1]['reason'])}"
    unread = sum(answer is None for answer in answers)
    if unread and not any(r.judgement == "satisfied" for r in repair.requirements):
        share = f"{unread} of the model's {len(answers)} replies"
        return f"{share} could not be read. Try another model, or more --max-tokens."
    if repair.baseline and (failing := repair.baseline.failing_own):
        return f"`{one_line(failing[0].probe.name)}` fails, and no repair for it was confident."
    for mismatch in mismatches(repair.start):
        return f"{mismatch.command.page}:{mismatch.command.line} is wrong, and was not corrected."
    return ""
