import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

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
