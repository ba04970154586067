"""Which kernels need more than they did in an older build."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from drywarp.audit.kernels import UNITS, kernel_finding
from drywarp.results.findings import Finding, Kind, Severity
from drywarp.results.kernels import KernelRow


def growth(old_rows: Sequence[KernelRow], new_rows: Sequence[KernelRow]) -> Iterator[Finding]:
    namesakes = defaultdict(list)
    for row in old_rows:
        namesakes[row.arch, row.name].append(row)
    for new in new_rows:
        if candidates := namesakes.get((new.arch, new.name)):
            yield from _compare(max(candidates, key=lambda old: _likeness(old, new)), new)


def _likeness(old: KernelRow, new: KernelRow) -> tuple[int, bool]:
    """Names repeat: prefer the file whose path ends most alike, and in it a kernel that did not change."""
    unchanged = all(getattr(old, resource) == getattr(new, resource) for resource in UNITS)
    from_the_end = zip(reversed(old.artifact), reversed(new.artifact), strict=False)
    return sum(takewhile(bool, (one == other for one, other in from_the_end))), unchanged


def _compare(old: KernelRow, new: KernelRow) -> Iterator[Finding]:
    pairs = {resource: (getattr(old, resource), getattr(new, resource)) for resource in UNITS}
    grown = {resource: pair for resource, pair in pairs.items() if None not in pair and pair[1] > pair[0]}
    if not grown:
        return
    changes = [f"{before:,} -> {after:,} {UNITS[resource]}" for resource, (before, after) in grown.items()]
    if old.occupancy and new.occupancy and new.occupancy.waves < old.occupancy.waves:
        changes.append(f"{old.occupancy.waves} -> {new.occupancy.waves} waves on a SIMD")
    if "spills" in grown and not old.spills:
        headline = "began to spill"
    elif "scratch" in grown and not old.scratch:
        headline = "began to use scratch, for spills or local arrays"
    else:
        headline = "grew"
    message = f"the kernel {headline}: {', '.join(changes)}"
    fix = "if this is not intended, set a budget so that it fails the build"
    yield kernel_finding(new, Kind.RESOURCE_GROWTH, Severity.WARNING, message, fix, message)
