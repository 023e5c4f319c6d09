"""Reading reports, and runs that are made to look unfinished."""

import html
import re

import pytest

from gskill.evolve.own_tasks import begin_or_match
from tests.support import toy

HOSTILE = (
    "</script></pre></details><script>window.broken = 1</script><img src=x onerror=broken=1> "
    "<!-- | **bold** ``` [link](#) ![image](#) @octocat {{ 7 * 7 }} \u202e"
)


def text_of(page):
    """What a reader sees with no script, a line for each element."""
    body = re.sub(r"<(script|style|title)\b.*?</\1>", "", page, flags=re.DOTALL)
    return html.unescape(re.sub("<[^>]*>", "\n", body))


def cut_before(run, kind):
    path = run / "journal.jsonl"
    data = path.read_text()
    path.write_text(data[: data.index(f'{{"event":"{kind}"')])


def race(folder, proposers):
    """Make the runs that `compare` would leave, were these its optimizers."""
    for name, propose in proposers.items():
        about = {"model": "toy", "stand_in": False}
        about["race"] = {"optimizers": list(proposers), "seeds": 1}

        def begin(journal, search, *_, name=name, about=about):
            begin_or_match(journal, search, name, **about)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("gskill.api.optimize.begin_or_match", begin)
            toy.optimize(run_dir=folder / f"{name}-0", propose=propose)
