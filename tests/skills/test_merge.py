from random import Random

import pytest

from gskill import Skill
from gskill.skills.merge import merge
from gskill.skills.rules import line_changes


def skill(text, **others):
    return Skill.from_files({"SKILL.md": text, **others})


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"),
        ("a", "a\nb", "a\nc", "a\nb\nc\n"),
        ("a\n", "a\nb\nc\n", "a\nb\n", "a\nb\nc\n"),
        ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("a\nb\nc\n", "c\n", "a\nc\n", "c\n"),
        ("a\r\n", "a\r\nb\r\n", "a\r\nc\r\n", "a\r\nb\r\nc\r\n"),
        ("One. Two.\n", "One. Two. Three.\n", "One. Half. Two.\n", "One. Half. Two. Three.\n"),
    ],
)
def test_merges(base, ours, theirs, merged):
    assert merge(skill(base), skill(ours), skill(theirs)) == skill(merged)


def test_two_rewrites_of_one_word_conflict():
    assert merge(skill("use tabs\n"), skill("use spaces\n"), skill("use both\n")) is None


def test_deleting_a_file_that_the_other_side_edits_conflicts():
    assert merge(skill("a", x="1\n"), skill("a"), skill("a", x="2\n")) is None


def test_new_files_from_both_sides_are_kept():
    merged = merge(skill("a"), skill("a", x="1\n"), skill("a", x="2\n", y="3\n"))
    assert merged == skill("a", x="1\n2\n", y="3\n")


@pytest.mark.parametrize("seed", range(30))
def test_old_edits_can_be_undone_in_any_order(seed):
    rng, lines = Random(seed), ["title\n"]
    history = [skill("".join(lines))]
    for n in range(8):
        lines.insert(rng.randint(1, len(lines)), f"rule {n}\n")
        history.append(skill("".join(lines)))
    now = history[-1]
    for n in rng.sample(range(8), 8):
        lines.remove(f"rule {n}\n")
        now = merge(history[n + 1], now, history[n])
        assert now == skill("".join(lines))


def test_line_changes_ignore_blank_lines_and_line_ends():
    changes = line_changes(skill("a\r\nb\r\n"), skill("a\n\nc\n", **{"r/x.md": "d"}))
    assert changes.added == [("SKILL.md", "c"), ("r/x.md", "d")]
    assert changes.removed == [("SKILL.md", "b")]


def test_two_encodings_are_not_merged_into_one_file():
    def saved(text, encoding):
        return Skill.from_files({"SKILL.md": text.encode(encoding)})

    base, ours = saved("a\nb\n", "ascii"), saved("Café rules\na\nb\n", "cp1252")
    assert merge(base, ours, saved("a\nb\nCrème\n", "utf-8")) is None
    assert merge(base, ours, saved("a\nb\nc\n", "utf-8")) == saved(
        "Café rules\na\nb\nc\n", "cp1252"
    )
