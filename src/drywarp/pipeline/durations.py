"""How long each unit of a check took."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from drywarp.build.cache.decide import Start
from drywarp.pipeline.records import CheckRun
from drywarp.pipeline.verdict import owners_of
from drywarp.plan.jobs import Unit
from drywarp.plan.timings import Timing, Timings


def measured(checked: CheckRun) -> Timings:
    """Only whole runs count: a failed, resumed or incremental one says nothing of a fresh runner."""
    spans: dict[str, dict[Unit, tuple[float, float]]] = defaultdict(dict)
    for unit, job in owners_of(checked).items():
        if span := checked.units[unit].span:
            spans[job.id][unit] = span
    seconds = {unit: each for group in spans.values() for unit, each in _shares(group).items()}
    timings = {}
    for unit, run in checked.units.items():
        whole = run.finished and run.built is not None and run.built.decision.start is Start.AFRESH
        timing = Timing(
            steps=round(seconds.get(unit, 0), 2) if whole else None,
            scan=None if run.scan_seconds is None else round(run.scan_seconds, 2),
        )
        if timing != Timing():
            timings[str(unit)] = timing
    return timings


def _shares(spans: Mapping[Unit, tuple[float, float]]) -> Mapping[Unit, float]:
    """Units that run side by side split that time, so that they add up to what their job took."""
    shares: dict[Unit, float] = defaultdict(float)
    for start, end in pairwise(sorted({moment for span in spans.values() for moment in span})):
        running = [unit for unit, span in spans.items() if span[0] <= start and end <= span[1]]
        for unit in running:
            shares[unit] += (end - start) / len(running)
    return shares
