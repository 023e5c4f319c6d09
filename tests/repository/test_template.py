import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gskill.core.errors import InputError
from gskill.repository.settings import RepositorySettings
from gskill.repository.template import changed_section, new_section

commands = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(commands, commands)
def test_any_command_reads_back_as_it_was_written(first, second):
    text = new_section(RepositorySettings(test=first, install=first))
    section = yaml.safe_load(changed_section(text, {"test": second, "setup": second}))["repository"]
    assert (section["install"], section["test"], section["setup"]) == (first, second, second)


def test_a_change_keeps_everything_else():
    old = "# mine\nrepository:  # here\n   test: |\n    a\n    b\n   install: x  # why\nseed: 3\n"
    new = changed_section(old, {"test": "c", "install": None, "python": "p"})
    assert yaml.safe_load(new) == {"repository": {"test": "c", "python": "p"}, "seed": 3}
    assert all(comment in new for comment in ("# mine", "# here", "# why"))


@pytest.mark.parametrize(
    "old", ["repository:", "repository:\n  # test: a\nseed: 3\n", "repository:\n  install: x\n"]
)
def test_a_section_that_is_or_becomes_empty_is_filled(old):
    new = changed_section(old, {"install": None, "python": "p"})
    assert yaml.safe_load(new)["repository"] == {"python": "p"}


@pytest.mark.parametrize("old", ["repository: null", "repository: {test: a}"])
def test_a_section_on_one_line_is_left_to_its_owner(old):
    with pytest.raises(InputError, match="by hand"):
        changed_section(old, {"test": "b"})
