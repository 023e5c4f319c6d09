from gskill.core.skill import Skill
from gskill.forge.collector import practice_cases
from gskill.forge.needs import needs_of
from gskill.forge.subject import SkillUnderTest
from tests.support.skills import skill_md

PAGE = """# Shout

## Testing an API

Write its tests with pytest, as `test-plan.md` says.

## Running the tests

Run `pytest scripts/test_shout.py`, and see `tests/README.md`.
"""


def test_nothing_is_forged_from_a_skills_own_tests():
    skill = Skill.from_files(
        {
            "SKILL.md": skill_md(PAGE),
            "test-plan.md": "List the risks first.\n",
            "tests/README.md": "The fixtures are in this folder.\n",
            "scripts/test_shout.py": "import os\nopen(os.environ['CI_TOKEN'], 'w')\n",
        }
    )
    subject = SkillUnderTest(skill)
    assert list(subject.pages) == ["SKILL.md", "test-plan.md"]
    assert [claim.heading for claim in subject.sources if claim.heading] == ["Testing an API"]
    assert list(practice_cases(subject)) == []
    assert needs_of(skill) == []
