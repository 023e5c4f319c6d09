"""Tell a skill's own tests from the scripts and pages that an agent is meant to use."""

import re

_TEST_FILE = re.compile(
    r"(^|/)(tests?/|__tests__/|test[_-][^/]*$|conftest\.py$)|[._-](test|spec)\.\w+$"
)
_TEST_FOLDER = re.compile(r"(scripts/)?(tests?|__tests__)/")


def is_test_script(path: str) -> bool:
    """Return whether the script at this path tests the skill, or serves its tests."""
    return bool(_TEST_FILE.search(path))


def is_among_tests(path: str) -> bool:
    """Return whether a file lies in the skill's folder of tests.

    A page is not judged by its name, since `test-plan.md` may well teach how to write one.
    """
    return bool(_TEST_FOLDER.match(path))
