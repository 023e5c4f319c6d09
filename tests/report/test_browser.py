"""The HTML report in real Chromium."""

import json
from contextlib import contextmanager

import pytest

from gskill.core.rollout import AgentOutcome
from gskill.journal.blobs import MemoryBlobs
from gskill.report.html import rollouts
from gskill.report.html.render import html
from gskill.report.page import AttemptGrid, GridCell, Headline, Page, Section
from tests.support import toy
from tests.support.browser import chromium, find_chromium
from tests.support.cli import gskill
from tests.support.reports import HOSTILE

pytestmark = pytest.mark.skipif(not find_chromium(), reason="Chromium is not on PATH")

# The lowest contrast between any text on the page and what lies behind it, by WCAG's formula.
CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, n) => sum + v * [0.2126, 0.7152, 0.0722][n], 0.05);
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  const texts = [...document.querySelectorAll("body *:not(script, option)")]
    .filter((e) => !e.childElementCount && e.textContent.trim());
  return Math.min(...texts.map((e) => {
    const ratio = light(getComputedStyle(e).color) / light(behind(e));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def evaluate(skill, task):
        name, score = f"{task['split']}[{task['n']}]", toy.evaluate(skill, task).score
        output = f"\x1b[31moutput of {name}\x1b[0m {HOSTILE}"
        patch = f"--- a/x\n+++ b/x\n-old\n+new {HOSTILE}\n"
        return AgentOutcome(score, output, HOSTILE, f"trace of {name} {HOSTILE}", patch)

    def propose(skill, evidence):
        return toy.append(f"- Mind {evidence[0].task['needs']}. {HOSTILE} {'long' * 60}")

    run = tmp_path_factory.mktemp("report") / "run"
    toy.optimize(run_dir=run, evaluate=evaluate, propose=propose)
    assert gskill("report", run).code == 0
    return run / "report.html"


@contextmanager
def opened(browser, path, **options):
    """Nothing may be fetched, and nothing may go wrong."""
    page, troubles = browser.new_page(offline=True, **options), []
    page.set_default_timeout(120_000)
    page.on("request", lambda r: r.url == path.as_uri() or troubles.append(r.url))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.goto(path.as_uri())
    yield page
    page.close()
    assert troubles == []


def test_a_cell_opens_its_own_rollout_and_all_text_stays_text(browser, report):
    with opened(browser, report) as page:
        page.get_by_label("start on test[5]: failed").click()
        dialog = page.locator("dialog")
        assert dialog.locator(".add").inner_text().startswith("+new </script></pre>")
        text = dialog.inner_text()
        assert "\noutput of test[5] </script>" in text and "trace of test[5]" in text
        assert "\u202e" not in text
        assert page.evaluate("[window.broken, document.images.length]") == [None, 0]
        assert page.locator(".passage.new").first.inner_text().count("<script>") == 1
        page.keyboard.press("Escape")
        page.get_by_label("Skill", exact=True).select_option("start")
        page.get_by_label("Task or verdict").fill("TEST[")
        assert page.locator("#list details").count() == 8
        page.get_by_label("Outcome").select_option("Passed")
        assert page.locator("#list details").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_reads_on_a_phone_in_either_scheme(browser, report, scheme):
    phone = {"width": 360, "height": 740}
    with opened(browser, report, viewport=phone, color_scheme=scheme) as page:
        assert page.get_by_role("heading", name="Improved").bounding_box()["y"] < 200
        page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        page.locator("#list .add").last.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate(CONTRAST) >= 4.5
        red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (int(red) < 128) == (scheme == "dark")


def test_five_thousand_rollouts_are_all_in_reach(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(rollouts, "_MOST_TEXT", 5000 * 200)
    blobs = MemoryBlobs()

    def attempt(n):
        details = {"feedback": f"output {n}", "trace": f"first {n} {'.' * 500} last {n}"}
        digest = blobs.put(json.dumps(details).encode())
        return GridCell(f"#{n // 10}", f"task {n % 300}", n % 2, f"<{n}>", 1, 1, "", digest, blobs)

    grid = AttemptGrid([*map(attempt, range(5000))], [], {"All": [f"task {n}" for n in range(300)]})
    page = Page(
        "Search", "big", "", Headline("Running", "plain", ""), [], [Section("Grid", [grid])]
    )
    (path := tmp_path / "big.html").write_text(html(page), encoding="utf-8")
    with opened(browser, path) as page:
        assert page.locator("main *").count() < 2000
        assert page.locator("#shown").inner_text().startswith("12 of 5,000")
        for number in (0, 2718, 4999):
            page.get_by_label("Task or verdict").fill(f"<{number}>")
            page.locator("#list summary").click()
            page.locator("#list pre").first.wait_for()
            text = page.locator("#list").inner_text()
            assert all(f"{word} {number}" in text for word in ("output", "first", "last"))
            assert "[...]" in text and "in blobs/" in text
        page.locator("#grids .more").click()
        assert page.locator("#grids .cell").count() == 1200
