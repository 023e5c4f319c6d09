import re
import sys

import pytest

from gskill.config.file import load_config
from gskill.config.notes import unmatched_in
from gskill.config.settings import SkillSettings
from gskill.core.errors import InputError
from gskill.core.skill import Skill
from tests.support.cli import gskill
from tests.support.evals import _at_home, case, radio  # noqa: F401
from tests.support.projects import make


def loaded(tmp_path, text):
    (path := tmp_path / "gskill.yaml").write_text(f"# Settings\n{text}\n")
    return load_config(path, {})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("repository: {test: make check #fast\n}", "'#fast'"),
        (r'repository: {python: "env\bin"}', "backspace"),
    ],
)
def test_a_value_that_yaml_changes_is_named_with_its_line(tmp_path, text, said):
    (note,) = loaded(tmp_path, text).notes
    assert "gskill.yaml:2: " in note and said in note


def test_plain_values_get_no_note_and_a_changed_version_gets_advice(tmp_path):
    assert loaded(tmp_path, "seed: 07  # lucky\ncontrol: yes\nbudget: {max_time: 2h}").notes == ()
    with pytest.raises(InputError, match="in quotes"):
        loaded(tmp_path, "repository: {python: 3.10}")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"frozen": "later.md"}, "remove it"),
        ({"editable": "*.md,*.py"}, "write a list"),
        ({"frozen": ["docs/", "!law.md"], "editable": ["*.md", "scripts/**"]}, None),
        ({}, None),
    ],
)
def test_a_pattern_that_matches_no_file_of_the_skill(settings, advice):
    skill = Skill.from_files({"SKILL.md": "", "docs/law.md": ""})
    found = list(unmatched_in(SkillSettings(**settings), skill))
    assert [advice in warning for warning in found] == [True] * bool(advice)


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("SKILL.md, docs/law.md", "['SKILL.md', 'docs/law.md']"),
        ("./SKILL.md", "no ./"),
        ("Law.md", "docs/law.md?"),
    ],
)
def test_a_mistyped_frozen_pattern_is_refused(pattern, advice):
    skill = Skill.from_files({"SKILL.md": "", "docs/law.md": ""})
    with pytest.raises(InputError, match=re.escape(advice)):
        list(unmatched_in(SkillSettings(frozen=pattern), skill))


def test_a_search_is_warned_before_it_starts(tmp_path):
    loaded(tmp_path, "seed: 1 #one\nskill: {frozen: rules.md}")
    folder = radio(tmp_path / "radio", [case("a")])
    done = gskill("evolve", "--skill", folder, "--model", "scripted", "--dry-run")
    assert "'#one'" in done.out and "'rules.md', which matches no file" in done.out


def test_the_doctor_names_the_repositorys_patterns_that_match_nothing(tmp_path):
    make(tmp_path, {"a.py": "", "data/big.csv": "", "test_a.py": "def test_a(): pass\n"})
    patterns = "exclude: [./data/, dta/], include: 'a.py, b.py', protect: test_a.py"
    loaded(tmp_path, f"sandbox: process\nrepository: {{python: '{sys.executable}', {patterns}}}")
    warned = re.findall(r"`repository.(\w+)` has '(.*?)'", gskill("doctor").out)
    assert warned == [("include", "a.py, b.py"), ("exclude", "dta/")]
