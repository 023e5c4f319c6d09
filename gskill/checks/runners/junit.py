"""Any command that writes JUnit XML. An id is `class::name`, with ` #2` on a repeated one."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree

from gskill.checks.results import Status, TestResult, TestRun
from gskill.checks.runners.base import TestRunner, TestScript, TestSelection
from gskill.core.checks import TestSuite
from gskill.core.errors import InputError
from gskill.core.tree import is_safe_path

# Reports that are there beforehand were planted, or left by an earlier run.
_SCRIPT = """\
reports() {{ find . \\( -path {pattern} -o -path {pattern}'/*.xml' \\) ! -type d "$@"; }}
reports -exec rm -f {{}} +
: >"$gskill_out/started"
(
{command}
)
case $? in 126 | 127) rm "$gskill_out/started" ;; esac
number=100000
reports | LC_ALL=C sort | while IFS= read -r file; do
    cp "$file" "$gskill_out/$((number += 1)).xml"
done
"""
_STATUSES: dict[str, Status] = {"Failure": "failed", "Error": "error", "Skipped": "skipped"}
_PROTECTED = """
    pom.xml .mvn/ mvnw *.gradle *.gradle.kts gradle.properties gradlew /gradle/ cargo.toml .cargo/
    nextest.toml cmakelists.txt phpunit.xml* composer.json .rspec gemfile rakefile *.csproj
"""


def launch(suite: TestSuite, plan: TestSelection) -> TestScript:
    pattern = suite.report.removeprefix("./").rstrip("/").replace("**/", "*")
    if not is_safe_path(pattern):
        raise InputError(
            "The junit runner needs `report`: the path or glob, inside the repository, of the XML "
            "that the test command writes."
        )
    return TestScript(_SCRIPT.format(pattern=shlex.quote(f"./{pattern}"), command=suite.command))


def parse(reports: Mapping[str, bytes], plan: TestSelection) -> TestRun:
    documents = [data for name, data in sorted(reports.items()) if name.endswith(".xml")]
    run = TestRun(started=bool(documents) or "started" in reports)
    copies: Counter[str] = Counter()
    for document in documents:
        try:
            for name, result in _cases(ElementTree.fromstring(document), ""):
                copies[name] += 1
                run.add(name if copies[name] == 1 else f"{name} #{copies[name]}", result)
        except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
            run.errors["report"] = f"A report is not valid JUnit XML ({error})."
    return run


def _cases(parent: ElementTree.Element, suite: str) -> Iterator[tuple[str, TestResult]]:
    from junitparser import TestCase

    suite = parent.get("name", suite) if parent.tag == "testsuite" else suite
    for element in parent:
        if element.tag != "testcase":
            yield from _cases(element, suite)
            continue
        case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
        # GoogleTest and CTest mark a test that they left out with an attribute alone.
        left_out = element.get("status") in ("notrun", "disabled", "skipped")
        status: Status = "skipped" if left_out else "passed"
        message = ""
        for outcome in case.result[:1]:
            status = _STATUSES[type(outcome).__name__]
            message = (outcome.text or "").strip() or outcome.message or ""
        duration = case.time if element.get("time") else 0.0
        yield f"{case.classname or suite}::{case.name}", TestResult(status, message, duration)


RUNNERS = {"junit": TestRunner(launch, parse, _PROTECTED)}
