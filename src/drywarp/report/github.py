"""What a step tells GitHub Actions: annotations, outputs and the job's summary."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final

import click

from drywarp.report.markdown import block, code
from drywarp.report.terminal import finding_lines, fold, outcome_lines
from drywarp.results.findings import Finding, Severity, Site
from drywarp.results.outcome import Outcome
from drywarp.system.text import counted, printable

_LEVELS: Final = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_MOST_ANNOTATIONS: Final = 10  # of one level, from one step
_MOST_SUMMARY_BYTES: Final = (1 << 20) - 1024  # GitHub drops a larger one whole
_MOST_ENTRIES: Final = 200
_LONGEST_LINE: Final = 2000  # so that one endless name leaves room for the rest


def on_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def inert(line: str) -> str:
    """A runner obeys `::` at the start of a line of the log, and `##[` anywhere in one."""
    return re.sub(r"^(\s*):(?=:)", r"\1: ", line).replace("##[", "## [") if on_actions() else line


def annotations(outcome: Outcome) -> Iterator[str]:
    """For findings that come worst first. The last of a level counts those that GitHub would not show."""
    entries = [("error", f"title=unchecked::{_data(reason)}") for reason in outcome.coverage.unchecked]
    groups = fold(finding for finding in outcome.findings if finding.accepted is None)
    entries[:0] = ((_LEVELS[twins[0].severity], _annotation(twins)) for twins in groups)
    totals, seen = Counter(level for level, _ in entries), Counter[str]()
    for level, text in entries:
        seen[level] += 1
        if seen[level] < _MOST_ANNOTATIONS or totals[level] == _MOST_ANNOTATIONS:
            yield f"::{level} {text}"
        elif seen[level] == _MOST_ANNOTATIONS:
            yield f"::{level} title=drywarp::and {totals[level] - seen[level] + 1} more: see the job's summary"


def write_outputs(outputs: Mapping[str, str]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={printable(value)}\n" for name, value in outputs.items()))


def write_summary(outcome: Outcome, summary: str | None, markdown: Iterable[str]) -> None:
    *details, verdict = (
        _shortened(click.unstyle(line))
        for line in outcome_lines(outcome, summary=summary, limit=_MOST_ENTRIES)
    )
    details = list(_within(details, _MOST_SUMMARY_BYTES // 2))
    head = [
        f"### drywarp: {outcome.status}",
        "",
        code(verdict),
        "",
        *([*block(details), ""] if details else []),
    ]
    _append("GITHUB_STEP_SUMMARY", "\n".join([*_within([*head, *markdown], _MOST_SUMMARY_BYTES), "", ""]))


def _within(lines: list[str], most_bytes: int) -> Iterator[str]:
    for number, line in enumerate(lines):
        if (most_bytes := most_bytes - len(line.encode(errors="backslashreplace")) - 1) < 0:
            yield from ("", f"... and {counted(len(lines) - number, 'more line')}: see the log")
            return
        yield line


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)


def _annotation(twins: list[Finding]) -> str:
    finding = twins[0]
    site = finding.sites[-1] if finding.sites else Site()  # where the fix goes
    properties = {"title": finding.kind.value}
    if site.file:
        workspace = Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
        path = Path(os.path.normpath(Path.cwd() / site.file))
        properties["file"] = str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)
        properties |= {"line": str(site.line)} if site.line else {}
    escaped = (
        f"{key}={_data(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    _, *body = finding_lines(twins)
    return ",".join(escaped) + "::" + "%0A".join(map(_data, (finding.message, *body)))


def _data(text: str) -> str:
    return _shortened(printable(text)).replace("%", "%25")


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [...]"
