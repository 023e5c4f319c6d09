import os

import pytest

from gskill.core.errors import InputError
from gskill.core.skill import Skill
from gskill.disk.skill_folder import MAX_SKILL_BYTES, MAX_SKILL_ENTRIES
from gskill.skills.findings import find_faults
from gskill.skills.folder import empty_skill
from gskill.skills.frontmatter import body, read_main, skill_name, with_description
from tests.support.skills import skill_md, verdict


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/SKILL.md").write_text(skill_md("Body.\n"))
    return tmp_path / "demo"


def test_load_keeps_the_skill_and_nothing_else(folder):
    litter = [".git/config", ".env", "a/.env.local", "a/__pycache__/x.pyc", ".DS_Store"]
    for path in ["scripts/run.sh", ".env.example", "evals/evals.json", "TEST.md", *litter]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("x")
    (folder / "scripts/run.sh").chmod(0o755)
    (folder / "run").symlink_to("scripts/run.sh")
    os.mkfifo(folder / "pipe")
    skill = Skill.load(folder)
    modes = {path: file.mode for path, file in skill.files.items()}
    assert modes == {
        "SKILL.md": "file",
        ".env.example": "file",
        "scripts/run.sh": "executable",
        "run": "link",
    }
    assert set(skill.set_aside.files) == {"evals/evals.json", "TEST.md"}
    assert skill == Skill.load(folder / "SKILL.md") == Skill.load(str(folder))


def test_advice_on_testing_is_a_page_like_any_other():
    pages = {"SKILL.md": skill_md("See [tests](tests.md)."), "tests.md": "Test behaviour.\n"}
    skill = Skill.from_files(pages | {"Test.md": "```yaml\ntrigger: Hi\n```\n"})
    assert (list(skill.files), list(skill.set_aside.files)) == (list(pages), ["Test.md"])
    assert not list(find_faults(skill))
    assert verdict(skill, {"path": "tests.md", "append": "Mock little."}) == "accepted"
    assert verdict(skill, {"path": "tests.md", "append": "trigger: Hi"}) == "unsafe-path"
    assert verdict(skill, {"path": "Test.md", "content": "Mock little."}) == "unsafe-path"


def test_the_folder_and_its_skill_md_may_be_links(folder):
    (folder / "SKILL.md").rename(folder / "README.md")
    (folder / "SKILL.md").symlink_to("README.md")
    (folder.parent / "alias").symlink_to(folder)
    assert body(Skill.load(folder.parent / "alias")) == "Body.\n"


@pytest.mark.parametrize(
    "links",
    [{"a": "../other"}, {"a": "/nowhere"}, {"a": "b", "b": "a"}, {"here": ".", "a": "here/.."}],
)
def test_links_that_leave_or_loop_are_refused(folder, links):
    for name, target in links.items():
        (folder / name).symlink_to(target)
    with pytest.raises(InputError, match="demo/a is a link"):
        Skill.load(folder)


def test_oversize_trees_are_refused(folder):
    with (folder / "big").open("wb") as file:
        file.truncate(MAX_SKILL_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        Skill.load(folder)
    (folder / "big").unlink()
    for number in range(MAX_SKILL_ENTRIES):
        (folder / str(number)).touch()
    with pytest.raises(InputError, match="more than 5,000"):
        Skill.load(folder)


def test_a_wrong_path_says_what_to_name(folder):
    with pytest.raises(InputError, match=f"such as {folder}"):
        Skill.load(folder.parent)
    with pytest.raises(InputError, match="does not exist"):
        Skill.load(folder / "typo")
    (folder / "SKILL.md").write_bytes(b"PK\3\4\0\0")
    with pytest.raises(InputError, match="not text"):
        Skill.load(folder)


TEXT = "---\nname: demo\ndescription: Café rules\n---\nBody.\n"


@pytest.mark.parametrize("name", ["SKILL.md", "skill.md"])
@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode("cp1252"),
        TEXT.replace("---", "---  ").encode(),
        "---\n{name: demo, description: Café rules}\n---\nBody.\n".encode(),
        "---\nname: 'demo'\ndescription: >-\n  Café\n  rules\n---\nBody.\n".encode(),
    ],
)
def test_frontmatter_as_people_save_it(name, data):
    skill = Skill.from_files({name: data})
    assert (skill_name(skill), body(skill)) == ("demo", "Body.\n")
    assert read_main(skill).fields["description"] == "Café rules"
    assert not list(find_faults(skill))
    assert verdict(skill, {"append": "- A rule."}) == "accepted"


def test_values_that_only_hosts_accept_are_read_and_reported():
    text = (
        "---\nname: no\ndescription: Use when: x\n  or y\nargument-hint: [a] [b]\ntags: [c]\n---\n"
    )
    skill = Skill.from_files({"SKILL.md": text})
    assert read_main(skill).fields == {
        "name": "no",
        "description": "Use when: x or y",
        "argument-hint": "[a] [b]",
        "tags": ["c"],
    }
    assert [(f.rule, f.line) for f in find_faults(skill)] == [("skill-frontmatter-malformed", 3)]


@pytest.mark.parametrize("description", ["Plain.", "Use when: x # y", "[a", "null", '"é" \\ 😀'])
def test_an_empty_skill_is_valid(description):
    skill = empty_skill("2048", description)
    assert (skill_name(skill), body(skill)) == ("2048", "")
    assert read_main(skill).fields["description"] == description


@pytest.mark.parametrize(("name", "description"), [("My Skill", "x"), ("", "x"), ("a", " ")])
def test_an_empty_skill_needs_a_name_and_a_description(name, description):
    with pytest.raises(InputError, match="Cannot start a skill"):
        empty_skill(name, description)


@pytest.mark.parametrize("old", ["", "description: >\n  Old.\n"])
def test_a_description_is_set_inside_the_frontmatter(old):
    skill = Skill.from_files({"SKILL.md": f"---\n{old}---\nBody.\n"})
    assert with_description(skill, "New.") == '---\ndescription: "New."\n---\nBody.\n'
