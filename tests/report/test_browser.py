"""Every kind of HTML report, used in real Chromium by mouse, by keyboard and on a phone."""

import json
import subprocess
from pathlib import Path

import pytest

from gskill.journal.blobs import MemoryBlobs
from gskill.report.html import rollouts
from gskill.report.html.render import html
from gskill.report.page import AttemptGrid, GridCell, Headline, Page, Patch, Section
from tests.support import pages, toy
from tests.support.browser import opened
from tests.support.reports import HOSTILE

PHONE = {"viewport": {"width": 390, "height": 740}, "has_touch": True}
HEADLINES = {
    "search": "Improved",
    "unfinished search": "Stopped",
    "cost search": "Improved",
    "comparison": "keen wins",
    "audit": None,  # any
    "eval": "Iterate",
    "unfinished eval": "Stopped",
    "several skills": "Not passed",
    "repair": "Repaired",
    "forge": "Ended",
}
WITH_ATTEMPTS = [kind for kind in pages.MAKERS if kind != "forge"]

# The contrast between two colours by WCAG's formula, and the colour behind an element.
COLOURS = """
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, n) => sum + v * [0.2126, 0.7152, 0.0722][n], 0.05);
  const contrast = (one, other) => Math.max(light(one) / light(other), light(other) / light(one));
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
"""
LOWEST_CONTRAST = f"""() => {{ {COLOURS}
  const texts = [...document.querySelectorAll("body *:not(script, option)")]
    .filter((e) => !e.childElementCount && e.textContent.trim());
  return Math.min(...texts.map((e) => contrast(getComputedStyle(e).color, behind(e))));
}}"""
# The ring must stand clear of its cell, on the card, so that the cell's colour does not matter.
FOCUS_RING = f"""() => {{ {COLOURS}
  const style = getComputedStyle(document.activeElement);
  const is_clear = style.outlineStyle === "solid" && parseFloat(style.outlineOffset) > 0;
  return is_clear ? contrast(style.outlineColor, behind(document.activeElement.parentElement)) : 1;
}}"""
OPEN_ALL = "document.querySelectorAll('details').forEach((fold) => fold.open = true)"
# The text of whatever reaches past the screen's right edge. A grid is meant to scroll.
OFF_SCREEN = """() => [...document.querySelectorAll("body *:not(.grid *, script, svg *)")]
  .filter((e) => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
  .map((e) => e.textContent.slice(0, 40))"""


def focused(page):
    return page.locator(":focus")


def tab_to(page, selector):
    """Press Tab until the focus is on such an element."""
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab does not reach {selector}")


def saved(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path()).read_bytes()


def copied(page, button):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button.click()
    page.get_by_role("button", name="Copied").last.wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def applied(patch, folder, path, before):
    """Return what `git apply` makes of a file."""
    file = folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(before.encode())
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)
    return file.read_bytes().decode()


def case_fold(page, name):
    return page.locator("section > details").filter(has=page.get_by_text(name, exact=True)).first


@pytest.mark.parametrize("kind", pages.MAKERS)
def test_each_page_by_mouse_and_by_keyboard(browser, report, kind):
    with opened(browser, report(kind)) as page:
        assert HEADLINES[kind] in (None, page.locator(".ruling h2").inner_text())
        for link in page.locator("nav a").all():
            assert page.locator(link.get_attribute("href")).count() == 1
        if kind not in WITH_ATTEMPTS:
            return
        dialog = page.locator("dialog")

        page.locator("nav a").last.click()
        page.locator("#list summary").first.click()
        page.locator("#list .inside > *").first.wait_for()
        page.locator("button.cell").last.click()
        dialog.locator(".inside > *").first.click()
        dialog.get_by_role("button", name="Close").click()
        assert dialog.is_hidden()

        page.locator("nav a").first.focus()
        tab_to(page, ".cell")
        cell = focused(page).get_attribute("aria-label")
        page.keyboard.press("Enter")
        assert cell.startswith(dialog.locator("h3").inner_text())
        assert focused(page).inner_text() == "Close"
        page.keyboard.press("Enter")
        assert dialog.is_hidden() and focused(page).get_attribute("aria-label") == cell


@pytest.mark.parametrize("kind", pages.MAKERS)
def test_each_page_on_a_phone(browser, report, kind):
    with opened(browser, report(kind), **PHONE) as page:
        assert page.locator(".ruling h2").bounding_box()["y"] < 300
        page.evaluate(OPEN_ALL)
        if kind in WITH_ATTEMPTS:
            page.locator("#list .inside > *").last.wait_for()
            page.locator("button.cell").first.tap()
            assert page.locator("dialog .facts").first.is_visible()
        assert page.evaluate(OFF_SCREEN) == []
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        if kind in WITH_ATTEMPTS:
            page.get_by_role("button", name="Close").tap()
            assert page.locator("dialog").is_hidden()


def test_it_reads_in_the_dark_scheme(browser, report):
    with opened(browser, report("search"), color_scheme="dark") as page:
        page.evaluate(OPEN_ALL)
        page.locator("#list .add").last.wait_for()
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert int(red) < 128


@pytest.mark.parametrize("how", ["click", "tap", "Enter"])
def test_the_second_attempt_in_a_pop_up_opens(browser, report, how):
    with opened(browser, report("eval"), **PHONE) as page:
        page.get_by_label("with the skill on bad").click()
        second = page.locator("dialog details").nth(1)
        if how == "Enter":
            second.locator("summary").press("Enter")
        else:
            getattr(second.locator("summary"), how)()
        second.get_by_text("Roger that. OVER").first.wait_for()
        facts = second.locator("summary").inner_text()
        assert "run 2, 2 of 3 checks failed · 120 tokens" in facts and " s" in facts
        page.mouse.click(2, 2)
        assert page.locator("dialog").is_hidden()


def test_a_cell_opens_its_own_rollout_and_all_text_stays_text(browser, report):
    with opened(browser, report("search")) as page:
        page.get_by_label("start on test[5]: failed").click()
        dialog = page.locator("dialog")
        assert dialog.locator(".add").inner_text().startswith("+new </script></pre>")
        text = dialog.inner_text()
        assert "\noutput of test[5] </script>" in text and "trace of test[5]" in text
        assert "\u202e" not in text
        assert page.evaluate("[window.broken, document.images.length]") == [None, 0]
        assert page.locator(".passage.new").first.inner_text().count("<script>") == 1


def test_the_filters_and_the_list_agree_after_back(browser, report):
    with opened(browser, report("search")) as page:
        page.get_by_label("Skill", exact=True).select_option("start")
        page.get_by_label("Search").fill("TEST[")
        assert page.locator("#list details").count() == 8
        page.get_by_label("Outcome").select_option("Passed")
        assert page.locator("#shown").inner_text() == "No rollout matches."
        page.get_by_label("Outcome").select_option("Failed")
        page.locator("nav a").first.click()
        page.goto("about:blank")
        page.go_back()
        assert page.get_by_label("Outcome").input_value() == "fail"
        assert page.get_by_label("Search").input_value() == "TEST["
        assert page.locator("#list .badge").all_inner_texts() == ["failed"] * 8


def test_a_search_for_failed_finds_those_that_failed(browser, report):
    failed = [e for e in toy.events(report("search").parent, "rollout") if e["score"] == 0]
    with opened(browser, report("search")) as page:
        page.get_by_label("Search").fill("failed")
        assert page.locator("#shown").inner_text() == f"12 of {len(failed)}"
    with opened(browser, report("eval")) as page:
        page.get_by_label("Search").fill("failed good")
        assert page.locator("#list summary b").all_inner_texts() == ["without it"] * 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_grid_is_one_stop_and_arrows_reach_its_cells(browser, report, scheme):
    with opened(browser, report("search"), color_scheme=scheme) as page:
        tab_to(page, ".cell")
        assert page.evaluate(FOCUS_RING) >= 3
        rows = page.locator(".grid").first.locator(".row:has(.cell)")
        moves = [("ArrowRight", 0, 1), ("ArrowDown", 1, 1), ("End", 1, 7), ("ArrowRight", 1, 7)]
        moves += [("ArrowUp", 0, 7), ("ArrowUp", 0, 7), ("Home", 0, 0), ("ArrowLeft", 0, 0)]
        for key, row, column in moves:
            page.keyboard.press(key)
            cell = rows.nth(row).locator(".cell").nth(column)
            assert focused(page).get_attribute("aria-label") == cell.get_attribute("aria-label")
        for _ in range(page.locator(".grid").count()):
            page.keyboard.press("Tab")
        assert focused(page).get_attribute("id") == "by-row"


def test_an_attempt_with_lines_on_trial_says_which_it_had(browser, report):
    with opened(browser, report("cost search")) as page:
        page.get_by_label("Skill", exact=True).select_option("lines on trial")
        page.evaluate(OPEN_ALL)
        attempts = page.locator("#list details").all()
        assert len(attempts) == 12
        for attempt in attempts:
            note = attempt.locator("pre", has_text="It had").inner_text()
            skill = attempt.locator("pre").last.inner_text()
            had, _, lacked = note.partition("It lacked")
            for line in ("- Be kind.", "- Do the chore.", "- Take the shortcut."):
                assert (line in had) == (line in skill) != (line in lacked)


def test_an_ungraded_case_is_in_no_pass_figure_and_is_told_its_cure(browser, report):
    with opened(browser, report("eval")) as page:
        figure = page.locator("dl div", has_text="Cases passed").inner_text()
        assert "1 of 2" in figure and "leaving out 1 ungraded" in figure
        row = page.get_by_role("row", name="prompts passed in every run")
        assert row.get_by_role("cell").nth(1).inner_text() == "50%"
        mending = page.locator("section", has_text="Checks to mend").inner_text()
        assert "odd: rhyme" in mending and "Give it a type" in mending
        assert "--rerun" not in page.locator(".command").inner_text()


def test_a_case_shows_its_two_answers_side_by_side(browser, report):
    with opened(browser, report("eval")) as page:
        case = case_fold(page, "bad")
        case.locator("summary").first.click()
        ours, theirs = case.locator(".columns").first.locator("pre").all()
        assert (ours.inner_text(), theirs.inner_text()) == ("Roger that. OVER", "Roger that.")
        assert ours.bounding_box()["y"] == theirs.bounding_box()["y"]

        case.get_by_text("Run 2", exact=True).click()
        case.get_by_role("button", name="Show the steps and files").last.click()
        left, right = page.locator("dialog details").all()
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        for attempt, arm in ((left, "with the skill"), (right, "without it")):
            assert attempt.locator("b").inner_text() == arm
            assert attempt.locator(".facts").inner_text().startswith("run 2")
            attempt.get_by_role("heading", name="Answer").wait_for()


def test_among_several_skills_a_case_opens_its_own_attempts(browser, report):
    with opened(browser, report("several skills")) as page:
        section = page.locator("section", has=page.get_by_role("heading", name="second")).first
        section.locator("summary").first.click()
        section.get_by_role("button", name="Show the steps and files").click()
        assert page.locator("dialog .title").all_inner_texts() == ["second: a"] * 2
        page.locator("dialog").get_by_text("fail: Says Wilco").first.wait_for()


def test_the_patch_of_a_search_can_be_taken_from_the_page_alone(browser, report, tmp_path):
    with opened(browser, report("search")) as page:
        verdict = page.locator("#verdict")
        patch = saved(page, verdict.get_by_text("Save the patch"))
        assert copied(page, verdict.get_by_text("Copy the patch")).encode() == patch
        after = applied(patch, tmp_path, "SKILL.md", toy.HEADER)
        assert all(f"- Mind {word}. {HOSTILE}" in after for word in toy.WORDS)

        page.get_by_label("start on test[5]: failed").click()
        patch = saved(page, page.locator("dialog").get_by_text("Save the patch"))
        assert applied(patch, tmp_path, "x", "old\n") == f"new {HOSTILE}\n"


def test_the_patches_of_an_audit_and_a_repair_keep_their_bytes(browser, report, tmp_path):
    with opened(browser, report("audit")) as page:
        patch = saved(page, page.get_by_text("Save the patch").first)
    after = applied(patch, tmp_path, "AGENTS.md", pages.AUDITED)
    assert after == pages.AUDITED.replace("- Do the chore.\r\n", "")

    with opened(browser, report("repair"), java_script_enabled=False) as page:
        patch = saved(page, page.get_by_text("Save the patch").first)
    after = applied(patch, tmp_path, "scripts/calc.py", pages.WINDOWS_CALC)
    assert after == pages.WINDOWS_CALC.replace("(len(values) + 1)", "len(values)")


def test_a_patch_that_is_not_text_is_saved_whole_and_not_copied(browser, tmp_path):
    data = b"+caf\xe9\n" * 500_000
    headline = Headline("Repaired", "good", "", patch=Patch("+caf", data, "big.patch"))
    path = tmp_path / "page.html"
    path.write_text(html(Page("Repair", "big", "", headline, [], [])), encoding="utf-8")
    with opened(browser, path) as page:
        assert page.get_by_text("Copy the patch").is_hidden()
        assert saved(page, page.get_by_text("Save the patch")) == data


def test_five_thousand_rollouts_are_all_in_reach(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(rollouts, "_MOST_TEXT", 5000 * 200)
    blobs = MemoryBlobs()

    def attempt(n):
        details = {"feedback": f"output {n}", "trace": f"first {n} {'.' * 500} last {n}"}
        details["patch"] = "+line\n" * 100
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
            page.get_by_label("Search").fill(f"<{number}>")
            page.locator("#list summary").click()
            page.locator("#list pre").first.wait_for()
            text = page.locator("#list").inner_text()
            assert all(f"{word} {number}" in text for word in ("output", "first", "last"))
            assert "Part of the patch" in text and "Save the patch" not in text
            assert "[...]" in text and "in blobs/" in text
        page.locator("#grids .more").click()
        assert page.locator("#grids .cell").count() == 1200
