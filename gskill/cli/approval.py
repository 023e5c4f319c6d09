"""Ask the user which of their own sentences from transcripts may be sent."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gskill.cli.output import answer, can_ask, tell
from gskill.cli.spending import RunFlags
from gskill.transcripts.approval import Approval, Approver, approve_listed, approve_none


def approver_for(listed: Path | None, flags: RunFlags) -> Approver:
    """Return how sentences get approved. --yes agrees to spending, and to none of them."""
    if listed:
        return partial(approve_listed, listed.expanduser())
    can_show = can_ask() and sys.stderr.isatty()
    if can_show and not flags.yes and not flags.dry_run:
        return _ask_about_each
    return approve_none


def _ask_about_each(sentences: Sequence[str]) -> Approval:
    if sentences:
        tell(
            "You typed these corrections in your sessions. Each one that you approve goes to the "
            "reflector's model, and is kept with the run. Approve none that holds a secret."
        )
    wording = {}
    for number, sentence in enumerate(sentences, 1):
        tell(f"\n  {sentence}")
        reply = answer(f"Send it ({number} of {len(sentences)})? [y/N, or q for no more]")
        if reply is None or reply.lower() == "q":
            break
        if reply.lower() in ("y", "yes"):
            wording[sentence] = sentence
    return Approval(wording)
