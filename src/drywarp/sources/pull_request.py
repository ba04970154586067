"""The description of a bump's pull request. It claims only what really ran."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.manifest.records import Manifest
from drywarp.sources.attempt import BumpReport
from drywarp.sources.failure import short
from drywarp.system.markdown import code, table
from drywarp.system.text import counted, printable

_FORGE: Final = re.compile(
    r"(?:https://|ssh://git@|git@)(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?"
)


def pull_request_body(manifest: Manifest, reports: Sequence[BumpReport]) -> str:
    summary = [line for report in reports for line in _summary(report)]
    testing = [line for report in reports for line in _testing(manifest, report)]
    return "\n".join(["## Summary", "", *summary, "## Testing", "", *testing])


def _summary(report: BumpReport) -> Iterator[str]:
    old, new = report.old, report.new
    yield from (f"{_text(report.summary)}.", "", f"- Upstream: {code(report.url)}")
    if old.commit != new.commit:
        yield f"- From: `{old.commit}` ({_text(old.date)})"
        yield f"- {'To' if report.moved else 'Tried'}: `{new.commit}` ({new.date})"
        span = f"`{short(old.commit)}..{short(new.commit)}`"
        if forge := _FORGE.fullmatch(report.url):
            span = f"[{span}](https://{forge[1]}/{forge[2]}/compare/{old.commit}...{new.commit})"
        gained = "" if report.gained is None else f", {counted(report.gained, 'new commit')}"
        yield f"- Range: {span}{gained}" + (f", {report.lost:,} left behind" if report.lost else "")
    yield from (f"- {finding.severity}: {code(finding.message)}" for finding in report.outcome.findings)
    yield from (f"- unchecked: {code(reason)}" for reason in report.outcome.coverage.unchecked)
    if report.patches:
        rows = ((code(verdict.name), verdict.outcome, code(verdict.reason)) for verdict in report.patches)
        yield from ("", *table(("Patch", "Outcome", "Why"), rows))
    yield ""


def _testing(manifest: Manifest, report: BumpReport) -> Iterator[str]:
    name, configured = code(report.name), manifest.sources[report.name].verify
    if report.commands:
        yield from (f"For {name}, in the patched tree at `{short(report.new.commit)}`:", "")
    else:
        yield f"For {name}, no command ran{'' if configured else ': it has no `verify`'}."
    for ran in report.commands:
        result = f"failed with exit status {ran.exit_code}" if ran.exit_code else "passed"
        caveat = (
            " (a query compiles nothing)" if re.search(r"\bbazel\w*\b.* [ac]?query\b", ran.command) else ""
        )
        yield f"- {code(ran.command)}: {result} in {ran.seconds:g} s{caveat}"
    if report.commands and (left := len(configured) - len(report.commands)):
        yield f"- {counted(left, 'later command')} did not run"
    if manifest.targets:
        yield from ("", f"Not built: {', '.join(map(code, manifest.targets))}. `drywarp check` builds them.")
    else:
        yield from ("", "Not built: the manifest has no targets.")
    yield ""


def _text(text: str) -> str:
    return re.sub(r"[\\`*_<>\[\]&]", r"\\\g<0>", printable(text))
