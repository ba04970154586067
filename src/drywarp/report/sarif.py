"""SARIF 2.1.0, for code-scanning services and editors."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from drywarp.report.json import encode
from drywarp.report.terminal import finding_lines
from drywarp.results.findings import Finding, Site
from drywarp.results.outcome import Outcome
from drywarp.system.folders import from_here
from drywarp.system.text import printable
from drywarp.toolchain.demangle import demangle

Json = dict[str, Any]


def sarif(outcome: Outcome) -> bytes:
    kinds = sorted({finding.kind for finding in outcome.findings})
    coverage = outcome.coverage
    notifications = [
        {"level": level, "message": _message(f"{label}: {reason}")}
        for level, label, reasons in (
            ("error", "unchecked", coverage.unchecked),
            ("note", "excused", coverage.excused),
            ("note", "assumed", coverage.assumed),
        )
        for reason in reasons
    ]
    driver = {"name": "drywarp", "version": version("drywarp"), "rules": [{"id": kind} for kind in kinds]}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not coverage.unchecked, "toolExecutionNotifications": notifications}
        ],
        "results": [_result(finding, kinds.index(finding.kind)) for finding in outcome.findings],
        "properties": {"status": outcome.status, "coverage": _spelt_out(msgspec.to_builtins(coverage))},
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return encode({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _spelt_out(value: object) -> object:
    """A strict parser refuses the whole file for one name that is not UTF-8."""
    if isinstance(value, dict):
        return {key: _spelt_out(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_spelt_out, value))
    return printable(value) if isinstance(value, str) else value


def _result(finding: Finding, rule_index: int) -> Json:
    *earlier, last = finding.sites or (Site(),)  # the last site is where the fix goes
    _, *body = finding_lines([finding])
    result: Json = {
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(finding.message, *body),
        "locations": [_location(finding, last)],
        "partialFingerprints": {"drywarp/v1": finding.id},
        "occurrenceCount": finding.count,
    }
    if earlier:
        result["relatedLocations"] = [{"id": n, **_location(finding, site)} for n, site in enumerate(earlier)]
    if finding.accepted is not None:
        result["suppressions"] = [{"kind": "external", "justification": printable(finding.accepted)}]
    return result


def _location(finding: Finding, site: Site) -> Json:
    location: Json = {}
    if file := site.file or finding.artifact:
        location["physicalLocation"] = {"artifactLocation": {"uri": _uri(file)}}
        if site.file and site.line:
            location["physicalLocation"]["region"] = {"startLine": site.line}
    if symbol := site.function or finding.kernel:
        location["logicalLocations"] = [
            {"kind": "function", "name": printable(demangle(symbol)), "decoratedName": printable(symbol)}
        ]
    if site.instruction:
        location["message"] = _message(f"{site.role}: {site.instruction}")
    return location


def _uri(file: str) -> str:
    """Relative where it can be, since services match files by their place in the repository."""
    path = from_here(Path(file))
    return path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")


def _message(*lines: str) -> Json:
    # "[text](target)" would be a link (SARIF 3.11.6), and compilers and users both write brackets.
    return {"text": "\n".join(map(printable, lines)).replace("](", "] (")}
