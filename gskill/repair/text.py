"""A repair's result, for the terminal."""

from gskill.core.text import one_line
from gskill.journal.events import Event


def describe_repair(event: Event) -> str:
    sections = {
        "Requirements": [_requirement(item) for item in event["requirements"]],
        "Checks, before and after": [_check(check) for check in event["checks"]],
        "Turned down": [one_line(a["reason"]) for a in event["attempts"] if not a["kept"]],
        "Commands that the scripts would refuse": [
            f"{m['page']}:{m['line']}: {m['message']}" for m in event["mismatches"]
        ],
        "Left alone": [item["reason"] for item in event["left_alone"]],
        "Notes": [one_line(note) for note in event["notes"]],
    }
    parts = ["\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    diff = event["diff"].replace("\r\n", "\n").rstrip("\n")
    return "\n\n".join(
        filter(None, [diff, *parts, f"Status: {event['status']}. {event['reason']}"])
    )


def _requirement(item: Event) -> str:
    judgement = "edited" if item["edited"] else item["judgement"]
    original = [f"{item['original']} in the original"] if item["original"] else []
    places = "; ".join([*item["nodes"], *original])
    line = f"{judgement:9}  {one_line(item['text'], 160)}" + (f" ({places})" if places else "")
    if judgement == "satisfied" or not item["reason"]:
        return line
    return f"{line}\n{'':13}{one_line(item['reason'], 200)}"


def _check(check: Event) -> str:
    before, after = check["before"] or "-", check["after"] or "-"
    line = f"{before:4}  {after:4}  {check['kind']:10}  {one_line(check['name'], 90)}"
    if (check["after"] or before) == "pass":
        return line
    cause = check["evidence"].rstrip().rpartition("\n")[2]
    return f"{line}\n{'':26}{one_line(cause, 160)}"
