"""A run's change to an instructions file, carried over to the file as it is today."""

from random import Random

import pytest

from gskill.core.errors import InputError
from gskill.core.tree import File
from gskill.skills.instructions import Instructions
from gskill.skills.patches import changes_for, write_files
from gskill.skills.rule_merge import Clash, merge_rules

KEEP = "<!-- gskill: keep -->"
START = "# Shop\n\n## Work\n\n- Read it all twice.\n- Prefer clear names.\n\n## Ship\n\n- Tag it.\n"
BEST = (
    "# Shop\n\n## Work\n\n- Prefer clear names.\n- Sums are in calc.py.\n\n## Ship\n\n- Tag it.\n"
)


def merged(old, new):
    return merge_rules(START, BEST, START.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("names.\n", "names.\n  - Even in tests.\n"),
        ("names.\n", "names.\n\n  ```py\n  total = 1\n  ```\n"),
        ("- Prefer clear names.", "- Prefer\n  clear names."),
        ("- Tag it.\n", "- Tag it.\n- Sign it."),
        ("# Shop\n", "# Shop\n\nA new opening.\n"),
    ],
)
def test_what_was_added_since_stays_with_its_rule(old, new):
    result = merged(old, new).text
    assert result == BEST.replace(old, new)
    assert merge_rules(START, BEST, result).text == result


@pytest.mark.parametrize("addition", ["  - Then once more.\n", "\n```sh\ncat *\n```\n"])
def test_a_dropped_rule_that_gained_something_since_is_a_clash(addition):
    with pytest.raises(Clash, match="Read it all twice"):
        merged("twice.\n", f"twice.\n{addition}")


def test_a_rule_marked_since_stays_and_the_rest_is_applied():
    result = merged("twice.", f"twice. {KEEP}")
    assert result.text == BEST.replace("- Prefer", f"- Read it all twice. {KEEP}\n- Prefer")
    assert result.left_alone == ["- Read it all twice."]


def test_a_section_marked_since_is_not_touched():
    result = merged("## Work", f"## Work {KEEP}")
    assert result.text == START.replace("## Work", f"## Work {KEEP}")
    assert result.left_alone == ["- Read it all twice.", "- Sums are in calc.py."]


def test_a_heading_goes_with_its_rules_unless_it_has_gained_one():
    best = START.partition("\n## Ship")[0]
    assert merge_rules(START, best, f"Hi.\n\n{START}").text == f"Hi.\n\n{best}"
    assert merge_rules(START, best, f"{START}- Sign.\n").text == f"{best}\n## Ship\n\n- Sign.\n"


def test_a_file_that_was_written_since_the_run_began_empty_keeps_its_text():
    assert merge_rules("", "- Learned.\n", "# Mine\n\nProse.\n").text == (
        "# Mine\n\nProse.\n\n- Learned.\n"
    )


@pytest.mark.parametrize("seed", range(100))
def test_no_rule_is_lost_but_those_that_the_run_dropped(seed):
    rng = Random(seed)
    names = iter(range(1000))

    def rule():
        word = f"w{next(names)}x"
        return rng.choice([f"- {word}.\n", f"- {word}.\n  - {word}y.\n", f"\n{word} a{word}.\n\n"])

    def edited(rules, drop):
        kept = [each for each in rules if rng.random() > drop]
        for _ in range(rng.randint(0, 3)):
            kept.insert(rng.randint(0, len(kept)), rule())
        return kept

    start = [rule() for _ in range(6)]
    best = edited(start, 0.3)
    today = edited(start, 0.2)
    text = merge_rules(*("# T\n\n" + "".join(page) for page in (start, best, today))).text
    wanted = (set(today) - set(start)) | (set(best) - set(start)) | (set(today) & set(best))
    for each in {*start, *best, *today}:
        assert text.count(each.strip()) == (each in wanted)


def instructions(text):
    return Instructions({"AGENTS.md": File(text.encode())}, root="AGENTS.md")


@pytest.mark.parametrize("link", ["hardlink_to", "symlink_to"])
def test_a_link_and_the_mode_are_kept(link, tmp_path):
    original = tmp_path / "rules.md"
    original.write_text(START)
    original.chmod(0o660)
    getattr(tmp_path / "AGENTS.md", link)(original)
    write_files(tmp_path, changes_for(tmp_path, instructions(START), instructions(BEST)).changes)
    assert original.read_text() == BEST
    assert original.samefile(tmp_path / "AGENTS.md")
    assert original.stat().st_mode & 0o777 == 0o660


def test_new_line_ends_are_kept_and_a_read_only_file_is_refused(tmp_path):
    path = tmp_path / "AGENTS.md"
    path.write_bytes(START.replace("\n", "\r\n").encode())
    changes = changes_for(tmp_path, instructions(START), instructions(BEST)).changes
    path.chmod(0o444)
    with pytest.raises(InputError, match=r"AGENTS\.md is read-only"):
        write_files(tmp_path, changes)
    path.chmod(0o644)
    write_files(tmp_path, changes)
    assert path.read_bytes() == BEST.replace("\n", "\r\n").encode()
