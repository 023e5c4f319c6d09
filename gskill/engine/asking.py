"""Any other model call, journaled and on the run's budget."""

import json
from collections.abc import Callable
from typing import Any

from gskill.core.digest import digest_json
from gskill.core.model import Meter
from gskill.engine.dispatch import Dispatcher
from gskill.engine.jobs import Job


def asking(dispatcher: Dispatcher, question: object, ask: Callable[[Meter], object]) -> Job[Any]:
    """What `ask` returns, which must be JSON; None if it failed. `question` is its key."""
    blobs = dispatcher.journal.blobs

    def work(meter: Meter) -> dict[str, Any]:
        return {"reply": blobs.put(json.dumps(ask(meter)).encode())}

    ticket = dispatcher.request("proposal", digest_json(question), {}, work)
    yield [ticket]
    event = dispatcher.answer(ticket)
    return json.loads(blobs.get(event["reply"])) if "reply" in event else None
