"""JUnit XML, for the test views of CI systems: a case for each finding and for each gap in coverage."""

from xml.etree import ElementTree

from drywarp.report.terminal import coverage_sentence, finding_lines
from drywarp.results.findings import Finding, Severity
from drywarp.results.outcome import Outcome
from drywarp.system.text import printable


def junit(outcome: Outcome) -> bytes:
    suite = ElementTree.Element("testsuite", name="drywarp")
    for finding in outcome.findings:
        _add_finding(suite, finding)
    for reason in outcome.coverage.unchecked:
        _add(_add(suite, "testcase", classname="unchecked", name=reason), "error", message=reason)
    for reason in outcome.coverage.excused:
        _add(_add(suite, "testcase", classname="excused", name=reason), "skipped", message=reason)
    if not outcome.coverage.unchecked:
        case = _add(suite, "testcase", classname="coverage", name="nothing unchecked")
        _add(case, "system-out").text = coverage_sentence(outcome.coverage)

    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    counts = {name: str(len(suite.findall(path))) for name, path in totals.items()}
    suite.attrib.update(counts)
    root = ElementTree.Element("testsuites", counts)
    root.append(suite)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _add_finding(suite: ElementTree.Element, finding: Finding) -> None:
    place = finding.artifact or finding.job or "drywarp"
    case = _add(suite, "testcase", classname=place, name=f"{finding.kind} {finding.id}")
    # Jenkins and GitLab publish the file that "[[ATTACHMENT|path]]" names.
    text = "\n".join(map(printable, finding_lines([finding]))).replace("[[ATTACHMENT|", "[ [ATTACHMENT|")
    if finding.severity is Severity.ERROR:
        _add(case, "failure", type=finding.kind, message=finding.message).text = text
        return
    if finding.accepted is not None:
        _add(case, "skipped", message=f"in the baseline: {finding.accepted or 'no reason given'}")
    _add(case, "system-out").text = text


def _add(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {key: printable(text) for key, text in attributes.items()})
