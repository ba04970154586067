"""One fault is one finding, however many launches meet it and whether or not the scan sees it too."""

from msgspec.structs import replace

from drywarp.results.findings import Finding
from drywarp.results.outcome import Outcome


def without_repeats(outcome: Outcome) -> Outcome:
    """Of two findings on the same instructions the worse stays, or else the later, which is the scan's."""
    kept: dict[object, Finding] = {}
    for number, finding in enumerate(outcome.findings):
        key = _launched_fault(finding) or number
        earlier = kept.get(key)
        if earlier and not any(site.workgroup for site in earlier.sites):
            kept[number] = finding  # the scan tells its own findings apart
        elif not earlier or finding.severity.rank <= earlier.severity.rank:
            kept[key] = finding
    return replace(outcome, findings=tuple(kept.values()))


def _launched_fault(finding: Finding) -> object:
    places = tuple((site.function, site.offset) for site in finding.sites if site.offset is not None)
    return places and (finding.kind, finding.artifact, finding.arch, finding.kernel, places)
