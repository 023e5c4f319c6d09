"""Render an evaluation's results as JUnit XML, with a test case for each case."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gskill.core.text import one_line
from gskill.evaluate.evaluation import WITH_SKILL
from gskill.evaluate.report.results import EvalResults
from gskill.evaluate.report.text import problems
from gskill.evaluate.report.verdict import unmet_requirement

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"fail": "failure", "ungraded": "error", "skipped": "skipped"}
_TOTALS = (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped",) * 2)


def junit(results: EvalResults) -> str:
    return document([suite_of(results, results.plan["skill"]["name"])])


def document(suites: Iterable[Element]) -> str:
    root = Element("testsuites")
    root.extend(suites)
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _TOTALS}
    indent(root)
    return _NOT_XML.sub("\ufffd", tostring(root, "unicode", xml_declaration=True)) + "\n"


def suite_of(results: EvalResults, name: str) -> Element:
    """Return the results as a JUnit test suite. With --require, the verdict is one more test."""
    suite = Element("testsuite", name=name)
    for case in results.cases:
        _add_case(suite, results, case)
    if required := results.plan["request"].get("require"):
        test = SubElement(suite, "testcase", classname=name, name=f"The verdict is {required}")
        if unmet := unmet_requirement(results):
            SubElement(test, "failure", message=unmet)
    return suite


def not_run(name: str, tag: str, why: str) -> Element:
    suite = Element("testsuite", name=name)
    SubElement(SubElement(suite, "testcase", classname=name, name="Its suite"), tag, message=why)
    return suite


def _add_case(suite: Element, results: EvalResults, case: Mapping[str, Any]) -> None:
    parts = results.parts_of(case)
    seconds = sum(trial.seconds for part in parts for trial in part.arm(WITH_SKILL))
    element = SubElement(
        suite, "testcase", classname=suite.attrib["name"], name=case["id"], time=f"{seconds:.3f}"
    )
    if tag := _TAGS.get(results.status(case)):
        lines = [
            f"{status}{f' with {part.model}' if part.model else ''}: {wording}\n{evidence}"
            for part in parts
            for status, wording, evidence in problems(part)
        ]
        message = one_line(lines[0]) if lines else "Nothing of it was run."
        SubElement(element, tag, message=message).text = "\n\n".join(lines)
