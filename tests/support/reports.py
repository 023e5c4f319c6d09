"""Reading reports, and runs that are made to look unfinished."""

import html
import re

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
