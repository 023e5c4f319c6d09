from random import Random

import pytest

from gskill import Skill
from gskill.core.proposal import Rejection
from gskill.experiment.parts import SkillDraft
from gskill.skills.parts import parts_of
from gskill.skills.validate import Validator
from tests.support import toy

KEEP = "<!-- gskill: keep -->"
BLOCKS = [
    "# Title\n",
    "## Part\n",
    "Setext\n---\n",
    "Some prose,\non two lines.\n",
    "Run:\n\n```sh\nmake\n\n- not a rule\n```\n",
    "Rules:\n- One.\n  - Nested.\n- Two.\n",
    "* Loose.\n\n* List.\n",
    "1. First.\n2. Second.\n",
    "| a | b |\n|---|---|\n| 1 | 2 |\n",
    "<!-- a remark -->\n",
    "[home]: https://example.org\n",
    "> Quoted.\x0c\n",
    f"- Mine. {KEEP}\n",
]


def rules(body):
    return [part.text for part in parts_of(toy.HEADER + body) if part.is_rule]


def draft_of(skill, most=60):
    return SkillDraft(skill, lambda _: True, most)


def text_with(draft, *words):
    lines = [line for line in draft.lines if any(word in line.text for word in words)]
    return draft.with_only(lines)[0].text("SKILL.md").removeprefix(toy.HEADER)


@pytest.mark.parametrize("seed", range(60))
def test_any_page_is_cut_without_loss_and_any_choice_keeps_its_lines_whole(seed):
    rng = Random(seed)
    text = toy.HEADER + "".join(rng.choice(BLOCKS) + "\n" * rng.randint(1, 2) for _ in range(8))
    assert "".join(part.text + part.gap for part in parts_of(text)) == text
    data = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(rng.choice(["utf-8", "utf-16"]))
    draft = draft_of(skill := Skill.from_files({"SKILL.md": data}), rng.choice([2, 60]))
    assert draft.with_only(draft.lines)[0] == skill
    chosen = [line for line in draft.lines if rng.random() < 0.5]
    variant = draft.with_only(chosen)[0].text("SKILL.md")
    assert all(part.text in variant for line in chosen for part in line.parts)
    assert variant.startswith(toy.HEADER.rstrip()) and variant.count(KEEP) == text.count(KEEP)


@pytest.mark.parametrize(
    "together",
    [
        "Run:\n\n```sh\nmake\n```\n",
        "- Build it.\n  - With care.\n",
        "To release:\n1. Tag.\n2. Push.\n",
        "- Try the cache.\n- If that fails, rebuild.\n- Then test.\n",
    ],
)
def test_lines_that_need_each_other_are_one_rule(together):
    assert rules(f"{together}\n- Do not guess.\n") == [together, "- Do not guess.\n"]


def test_a_heading_or_a_lead_goes_with_the_last_of_its_rules():
    draft = draft_of(
        toy.start("## Tests\n\nMind:\n- One.\n- Two.\n\nProse.\n\n## Style\n\n- Three.\n")
    )
    assert text_with(draft, "One", "Prose") == "## Tests\n\nMind:\n- One.\n\nProse.\n"
    assert text_with(draft, "Three") == "## Style\n\n- Three.\n"


def test_a_new_wording_takes_the_place_of_the_old_and_a_deletion_stays_on_trial():
    draft = draft_of(toy.start("- Run the tests with make test.\n- Be kind.\n"))
    (new,) = draft.take_in(draft.lines, toy.start("- Run the tests with make quick.\n"))
    assert text_with(draft, "Run", "kind") == "- Run the tests with make quick.\n- Be kind.\n"
    assert draft.with_only(draft.lines)[1] == {draft.lines[1], new}


def test_a_new_file_comes_and_goes_with_the_lines_that_name_it():
    draft = draft_of(toy.start())
    page = toy.HEADER + "- See references/a.md.\n- Other.\n- More in references/a.md.\n"
    edited = Skill.from_files({"SKILL.md": page, "references/a.md": "Facts.\n"})
    linked, other = draft.take_in([], edited)
    assert draft.with_only([linked, other])[0] == edited
    assert draft.with_only([other])[0] == toy.start("- Other.\n")


def test_a_long_skill_is_tried_in_groups_and_a_frozen_page_not_at_all():
    page = toy.HEADER + "".join(f"- Rule {n}.\n" for n in range(100))
    skill = Skill.from_files({"SKILL.md": page, "frozen.md": "- Stay.\n"})
    draft = SkillDraft(skill, lambda path: path == "SKILL.md", 10)
    assert [len(line.parts) for line in draft.lines] == [10] * 10


@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ("- Mine.", "- Yours.", False),
        (f"- Mine. {KEEP}\n", "", False),
        ("- Inside.\n", "", False),
        ("- Inside.\n", "- New.\n- Inside.\n", False),
        ("- Free.", f"- Free. {KEEP}", False),
        ("- Free.", "- Changed.", True),
        ("- After.\n", "", True),
    ],
)
def test_no_edit_under_any_objective_touches_what_is_marked_keep(old, new, allowed):
    body = f"- Mine. {KEEP}\n- Free.\n\n## Safety {KEEP}\n\n- Inside.\n\n## Rest\n\n- After.\n"
    start, edited = toy.start(body), toy.start(body.replace(old, new))
    if allowed:
        assert Validator(start).check(start, edited) is None
    else:
        with pytest.raises(Rejection, match="keep"):
            Validator(start).check(start, edited)


def test_the_rules_of_a_new_page_are_tried_one_by_one_and_bring_the_line_that_names_it():
    draft = draft_of(toy.start())
    page = toy.HEADER + "- See references/a.md.\n"
    edited = Skill.from_files({"SKILL.md": page, "references/a.md": "# A\n\n- One.\n- Two.\n"})
    one, two = draft.take_in([], edited)
    assert draft.with_only([one, two])[0] == edited
    assert draft.with_only([])[0] == toy.start()
    only_two = Skill.from_files({"SKILL.md": page, "references/a.md": "# A\n\n- Two.\n"})
    assert draft.with_only([two])[0] == only_two
