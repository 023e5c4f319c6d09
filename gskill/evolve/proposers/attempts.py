"""Attempts, written out for a reflector in bounded space."""

from collections.abc import Mapping, Sequence

from gskill.core.effort import Unit
from gskill.core.evidence import Evidence
from gskill.core.text import clip, clip_together, one_line
from gskill.core.transcript import Step

_MOST_ATTEMPTS = 8
# Characters.
_FAILED_ATTEMPTS, _COSTED_ATTEMPTS = 30_000, 48_000
_LEAST_FOR_A_STEP = 160


def failed_attempts(evidence: Sequence[Evidence]) -> str:
    worst = sorted(evidence, key=lambda item: item.score)[:_MOST_ATTEMPTS]
    return "\n".join(_failed(item, _FAILED_ATTEMPTS // len(worst)) for item in worst)


def costed_attempts(evidence: Sequence[Evidence], unit: Unit) -> str:
    """In the order given. An attempt with more steps gets more of the room."""
    shown = evidence[:_MOST_ATTEMPTS]
    weights = [len(item.steps) + 3 for item in shown]
    return "\n".join(
        _costed(item, unit, _COSTED_ATTEMPTS * weight // sum(weights))
        for item, weight in zip(shown, weights, strict=True)
    )


def _failed(item: Evidence, room: int) -> str:
    parts = {
        "task": str(item.task),
        "trace": item.trace,
        "patch": item.patch,
        "feedback": item.feedback,
        "reference-fix": item.fix,
    }
    verdict = f' verdict="{item.verdict}"' if item.verdict else ""
    return f'<attempt score="{item.score:.3g}"{verdict}>\n{_fitted(parts, room)}</attempt>'


def _costed(item: Evidence, unit: Unit, room: int) -> str:
    """With no patch or fix: what was written is the task's own, and the way there is the lesson."""
    parts = {
        "task": str(item.task),
        "made-without-these-lines": "\n".join(item.lacked),
        "trace": "" if item.steps else item.trace,
        "feedback": item.feedback if item.score < 1 or not (item.steps or item.trace) else "",
    }
    body = _fitted(parts, room // 5 if item.steps else room)
    if item.steps:
        left = room - len(body)
        each = max(_LEAST_FOR_A_STEP, left // len(item.steps))
        steps = "\n".join(_step(n, step, unit, each) for n, step in enumerate(item.steps, 1))
        body += f"<steps>\n{clip(steps, left)}\n</steps>\n"
    cost = "" if item.cost is None else f' cost="{_amount(item.cost, unit)}"'
    return f'<attempt score="{item.score:.3g}"{cost}>\n{body}</attempt>'


def _step(number: int, step: Step, unit: Unit, room: int) -> str:
    amount = step.effort.amount(unit) if step.effort else None
    facts = [] if amount is None else [_amount(amount, unit)]
    facts += [
        f"{step.length or len(step.output):,} characters of output",
        *["FAILED"] * step.failed,
    ]
    head = f"{number}. [{'; '.join(facts)}] {one_line(step.tool, 30)}: "
    head += clip(step.input, max(40, (room - len(head)) * 3 // 5))
    return f"{head}\n   -> {clip(step.output, max(40, room - len(head) - 8))}"


def _amount(amount: float, unit: Unit) -> str:
    forms = {"dollars": "${:.4f}", "tokens": "{:,.0f} tokens", "seconds": "{:.1f} s"}
    return forms[unit].format(amount)


def _fitted(parts: Mapping[str, str], room: int) -> str:
    texts = clip_together(parts, room)
    return "".join(f"<{name}>\n{text}\n</{name}>\n" for name, text in texts.items() if text)
