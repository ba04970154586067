"""Findings for people: what happened, where, what to do; then the verdict and its coverage."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

import click

from drywarp.results.findings import Finding, Severity, Site, Span
from drywarp.results.outcome import Coverage, Outcome, Status
from drywarp.system.text import counted, printable

_COLOURS: Final[dict[str, str]] = {
    Severity.ERROR: "red",
    Severity.WARNING: "yellow",
    Severity.NOTE: "cyan",
    Status.PASSED: "green",
    Status.FAILED: "red",
    Status.INCOMPLETE: "yellow",
}
_SPANS_SHOWN: Final = 6
_TWINS_SHOWN: Final = 2
_WIDEST_PADDING: Final = 200  # one endless name must not lengthen every row


def outcome_lines(outcome: Outcome, *, summary: str | None = None, limit: int | None = None) -> Iterator[str]:
    """`summary` replaces the usual words after the status. `limit` caps the entries of each list."""
    entries = fold(finding for finding in outcome.findings if finding.accepted is None)
    for twins in entries[:limit]:
        headline, *body = map(printable, finding_lines(twins, every_place=limit is None))
        yield _highlight(headline, twins[0].severity)
        yield from body
    yield from left_out(len(entries), limit, "entry", "entries")
    coverage = outcome.coverage
    gaps = {"assumed": coverage.assumed, "excused": coverage.excused, "unchecked": coverage.unchecked}
    for label, reasons in gaps.items():
        yield from (printable(f"{label}: {reason}") for reason in reasons[:limit])
        yield from left_out(len(reasons), limit, f"{label} item")
    yield _highlight(printable(f"{outcome.status}: {summary or usual_summary(outcome)}"), outcome.status)


def usual_summary(outcome: Outcome) -> str:
    return f"{tally(outcome.findings)}. {coverage_sentence(outcome.coverage)}"


def error_lines(message: str, hint: str) -> Iterator[str]:
    first, *rest = map(printable, f"error: {message}".split("\n"))
    yield _highlight(first, Severity.ERROR)
    # The break may be part of a path, so no line after it may pass for one of drywarp's own.
    yield from (line if line.startswith(" ") else f"  {line}" for line in rest)
    if hint:
        yield printable(f"  hint: {hint}")


def fold(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Groups the same fault in many kernels: generated kernels repeat one mistake in other registers."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        mnemonics = tuple(site.instruction.split()[0] for site in finding.sites if site.instruction)
        key = (finding.kind, finding.severity, finding.rule, mnemonics) if mnemonics else id(finding)
        groups.setdefault(key, []).append(finding)
    return list(groups.values())


def finding_lines(twins: Sequence[Finding], *, every_place: bool = False) -> Iterator[str]:
    """The first finding in full, and where else its fault is."""
    finding = twins[0]
    yield f"{finding.severity}[{finding.kind}]: {finding.message}"
    if place := _place(finding):
        yield f"  in {place}"
    yield from table([_site_cells(site) for site in finding.sites], indent="  ")
    rows = [("path", _path_text(finding))] if finding.path else []
    for detail in finding.details:
        rows += [("" if n else detail.label, line) for n, line in enumerate(detail.text.split("\n"))]
    yield from table(rows, indent="  ")
    if finding.fix:
        yield f"  fix: {finding.fix}"
    if len(twins) > 1:
        kernels = len({(twin.artifact, twin.arch, twin.kernel) for twin in twins})
        yield f"  the same fault is at {counted(len(twins), 'place')} in {counted(kernels, 'kernel')}, such as:"
        for twin in twins[1 : None if every_place else 1 + _TWINS_SHOWN]:
            *_, source, offset, _ = _site_cells(twin.sites[-1])
            yield f"    {' '.join(filter(None, (source, offset)))} in {_place(twin)}"


def table(rows: Sequence[Sequence[str]], *, indent: str = "") -> Iterator[str]:
    """Aligned columns, less the empty ones. The last is never padded, so it can hold a long path."""
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield (indent + "  ".join(cells)).rstrip()


def tally(findings: Sequence[Finding]) -> str:
    new = Counter(finding.severity for finding in findings if finding.accepted is None)
    parts = [counted(new[severity], severity) for severity in Severity if new[severity]]
    if accepted := len(findings) - new.total():
        parts = [*(parts or ["no new findings"]), f"{accepted:,} in the baseline"]
    return ", ".join(parts) or "no findings"


def coverage_sentence(coverage: Coverage) -> str:
    done = []
    if coverage.audited_kernels:
        done.append(f"audited {counted(coverage.audited_kernels, 'kernel')}")
    runs, executed = coverage.runs, sum(each.executed for each in coverage.runs)
    if scanned := coverage.instructions - executed:
        done.append(
            f"scanned {counted(coverage.kernels - len(runs), 'kernel')}, {counted(scanned, 'instruction')}"
        )
    if runs:
        share = 100 * sum(each.reached for each in runs) // max(sum(each.instructions for each in runs), 1)
        done.append(
            f"ran {counted(len(runs), 'kernel')} in {counted(coverage.launches, 'launch', 'launches')},"
            f" {counted(executed, 'instruction')}, {share}% of the code"
        )
    if coverage.empty_kernels:
        done.append(counted(coverage.empty_kernels, "empty kernel"))
    if coverage.excused:
        done.append(f"{len(coverage.excused):,} excused")
    done.append(f"{len(coverage.unchecked):,} unchecked" if coverage.unchecked else "nothing unchecked")
    sentence = "; ".join(done)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _place(finding: Finding) -> str:
    return ", ".join(
        filter(None, (finding.kernel and _demangled(finding.kernel), finding.artifact, finding.arch))
    )


def _demangled(symbol: str) -> str:
    from drywarp.toolchain.demangle import demangle  # may load LLVM, which most commands never need

    return demangle(symbol)


def _site_cells(site: Site) -> tuple[str, ...]:
    source = f"{site.file}:{site.line}" if site.file and site.line else site.file or ""
    callee = f"  (in {_demangled(site.function)})" if site.function else ""
    who = [f"workgroup ({','.join(map(str, site.workgroup))})"] if site.workgroup else []
    who += [
        f"{unit} {number}"
        for unit, number in (("wave", site.wave), ("lane", site.lane))
        if number is not None
    ]
    return (
        site.role,
        ", ".join(who),
        source,
        "" if site.offset is None else f"{site.offset:+}",
        (site.instruction or "") + callee,
    )


def _path_text(finding: Finding) -> str:
    def span_text(span: Span) -> str:
        return f"{span.first:+}" if span.first == span.last else f"{span.first:+}..{span.last:+}"

    spans = list(map(span_text, finding.path))
    if len(spans) > _SPANS_SHOWN:
        spans[_SPANS_SHOWN - 2 : -1] = [f"({len(spans) - _SPANS_SHOWN + 1} more)"]
    return f"{' -> '.join(spans)}, {counted(finding.distance or 0, 'instruction')} between"


def left_out(total: int, limit: int | None, noun: str, plural: str | None = None) -> Iterator[str]:
    if limit is not None and total > limit:
        more = counted(total - limit, f"more {noun}", plural and f"more {plural}")
        yield f"... and {more}; --all shows everything"


def _highlight(line: str, meaning: str) -> str:
    label, colon, rest = line.partition(":")
    return click.style(label + colon, fg=_COLOURS[meaning], bold=True) + rest
