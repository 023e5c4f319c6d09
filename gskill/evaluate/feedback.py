"""Read and write feedback.json, a person's remarks on an evaluation's answers.

The remarks are for whoever edits the skill.
"""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gskill.core.errors import InputError
from gskill.disk.files import read_document, write_atomically
from gskill.evaluate.earlier import read_results
from gskill.evaluate.report.workspace import folder_names
from gskill.suites.documents import without_comments

FEEDBACK = "feedback.json"

_MAX_BYTES = 2_000_000
_VIEWER_ID = re.compile(r"(?:model-.+?-)?(eval-.*)-(?:with|without|old)_skill-run-\d+")


def start_feedback(folder: Path, ids: Sequence[str], remarks: Mapping[str, str]) -> None:
    if not (folder / FEEDBACK).exists():
        entries = {name: remarks.get(case, "") for case, name in folder_names("eval", ids).items()}
        text = json.dumps(entries, indent=2, ensure_ascii=False) + "\n"
        write_atomically(folder / FEEDBACK, text.encode(errors="replace"))


def remarks_in(folder: Path) -> dict[str, str]:
    """Return the remarks in a run's feedback.json, by case id.

    The file may be as gskill wrote it, or as skill-creator's viewer saves it.
    """
    path = folder / FEEDBACK
    if not path.is_file():
        return {}
    ids = [case["id"] for case in read_results(folder).cases]
    cases = {case: case for case in ids} | {n: c for c, n in folder_names("eval", ids).items()}
    remarks: dict[str, str] = {}
    for key, remark in _entries(path):
        viewed = _VIEWER_ID.fullmatch(key)
        case = cases.get(key) or (cases.get(viewed[1]) if viewed else None)
        if case is None:
            raise InputError(f"{path} has a remark on {key[:60]!r}, which is no case. Correct it.")
        remarks[case] = f"{remarks.get(case, '')}\n{remark}".strip()
    return remarks


def _entries(path: Path) -> list[tuple[str, str]]:
    text = without_comments(read_document(path, _MAX_BYTES), str(path))
    try:
        document = json.loads(text, strict=False)
        if isinstance(reviews := document.get("reviews"), list):
            pairs = [(review["run_id"], review.get("feedback")) for review in reviews]
        else:
            pairs = list(document.items())
        return [(key.strip(), remark.strip()) for key, remark in pairs if (remark or "").strip()]
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: this is not JSON ({error.msg}). Mend it."
        ) from None
    except (AttributeError, KeyError, TypeError, RecursionError):
        raise InputError(f'{path} must hold remarks as {{"eval-ID": "text"}}. Mend it.') from None
