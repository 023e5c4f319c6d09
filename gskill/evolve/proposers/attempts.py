"""Write attempts out for a reflector to read, in bounded space."""

from collections.abc import Mapping, Sequence

from gskill.core.effort import Unit
from gskill.core.evidence import Evidence
from gskill.core.text import clip, clip_together, one_line
from gskill.core.transcript import Step

_MOST_ATTEMPTS = 8
_STEPS_WORTH_OF_OTHER_TEXT = 3  # An attempt's task and feedback get the room of so many steps.

# These are in characters.
_ROOM_FOR_FAILED_ATTEMPTS = 30_000
_ROOM_FOR_COSTED_ATTEMPTS = 48_000
_LEAST_FOR_A_STEP = 160
_LEAST_FOR_INPUT_OR_OUTPUT = 40
_LONGEST_TOOL_NAME = 30
_ROOM_FOR_THE_ARROW = 8


def failed_attempts(evidence: Sequence[Evidence]) -> str:
    """Write out the attempts that scored lowest, with equal room for each."""
    worst = sorted(evidence, key=lambda item: item.score)[:_MOST_ATTEMPTS]
    return "\n".join(_failed(item, _ROOM_FOR_FAILED_ATTEMPTS // len(worst)) for item in worst)


def costed_attempts(evidence: Sequence[Evidence], unit: Unit) -> str:
    """Write out the first attempts with their costs. One with more steps gets more of the room."""
    shown = evidence[:_MOST_ATTEMPTS]
    weights = [len(item.steps) + _STEPS_WORTH_OF_OTHER_TEXT for item in shown]
    texts = []
    for item, weight in zip(shown, weights, strict=True):
        room = _ROOM_FOR_COSTED_ATTEMPTS * weight // sum(weights)
        texts.append(_costed(item, unit, room))
    return "\n".join(texts)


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
    """Write out how an attempt went about its task.

    The patch and the fix are left out, since they are the task's own and teach nothing of cost.
    """
    shows_its_work = bool(item.steps or item.trace)
    parts = {
        "task": str(item.task),
        "made-without-these-lines": "\n".join(item.lacked),
        "trace": "" if item.steps else item.trace,
        "feedback": item.feedback if item.score < 1 or not shows_its_work else "",
    }
    # Where there are steps, they get four fifths of the room.
    body = _fitted(parts, room // 5 if item.steps else room)
    if item.steps:
        left = room - len(body)
        each = max(_LEAST_FOR_A_STEP, left // len(item.steps))
        steps = "\n".join(_step(n, step, unit, each) for n, step in enumerate(item.steps, 1))
        body += f"<steps>\n{clip(steps, left)}\n</steps>\n"
    cost = "" if item.cost is None else f' cost="{_amount(item.cost, unit)}"'
    return f'<attempt score="{item.score:.3g}"{cost}>\n{body}</attempt>'


def _step(number: int, step: Step, unit: Unit, room: int) -> str:
    """Write out one step with its cost. Its input gets three fifths of the room."""
    facts = []
    amount = step.effort.amount(unit) if step.effort else None
    if amount is not None:
        facts.append(_amount(amount, unit))
    facts.append(f"{step.length or len(step.output):,} characters of output")
    if step.failed:
        facts.append("FAILED")
    head = f"{number}. [{'; '.join(facts)}] {one_line(step.tool, _LONGEST_TOOL_NAME)}: "
    room_for_input = max(_LEAST_FOR_INPUT_OR_OUTPUT, (room - len(head)) * 3 // 5)
    head += clip(step.input, room_for_input)
    room_for_output = max(_LEAST_FOR_INPUT_OR_OUTPUT, room - len(head) - _ROOM_FOR_THE_ARROW)
    return f"{head}\n   -> {clip(step.output, room_for_output)}"


def _amount(amount: float, unit: Unit) -> str:
    forms = {"dollars": "${:.4f}", "tokens": "{:,.0f} tokens", "seconds": "{:.1f} s"}
    return forms[unit].format(amount)


def _fitted(parts: Mapping[str, str], room: int) -> str:
    """Put each part that has any text in a tag of its name, clipped so that they fit together."""
    texts = clip_together(parts, room)
    return "".join(f"<{name}>\n{text}\n</{name}>\n" for name, text in texts.items() if text)
