"""An evaluation's results as JUnit XML: a test case for each case."""

import re
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gskill.core.text import one_line
from gskill.evaluate.evaluation import WITH_SKILL
from gskill.evaluate.report.results import EvalResults
from gskill.evaluate.report.text import problems

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"fail": "failure", "ungraded": "error", "skipped": "skipped"}


def junit(results: EvalResults) -> str:
    counts = results.counts
    totals = {
        "tests": str(len(results.cases)),
        "failures": str(counts["fail"]),
        "errors": str(counts["ungraded"]),
        "skipped": str(counts["skipped"]),
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=results.plan["skill"]["name"])
    for case in results.cases:
        _add_case(suite, results, case)
    indent(root)
    return _NOT_XML.sub("\ufffd", tostring(root, "unicode", xml_declaration=True)) + "\n"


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
