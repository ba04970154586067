"""What a plan costs: machine-minutes for each class of runner, and the time from start to gate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce

import msgspec

from drywarp.plan.jobs import Plan, Unit
from drywarp.plan.matrices import Matrix, Stage
from drywarp.plan.runs import Run, Work
from drywarp.plan.timings import Estimator


class Minutes(msgspec.Struct, frozen=True, kw_only=True):
    minutes: float = 0
    measured_minutes: float = 0  # the part that is no estimate
    estimated: bool = False

    def __str__(self) -> str:
        return ("~" if self.estimated else "") + minutes_text(self.minutes)


class CostedRun(Run, frozen=True, kw_only=True):
    minutes: float
    measured_minutes: float
    estimated: bool

    @property
    def time(self) -> Minutes:
        return total([self])


class RunnerCost(Minutes, frozen=True, kw_only=True):
    runner: tuple[str, ...]
    gpu: bool
    runs: int


class CriticalPath(Minutes, frozen=True, kw_only=True):
    runs: tuple[str, ...]


class Cost(Minutes, frozen=True, kw_only=True):
    runners: tuple[RunnerCost, ...]
    critical_path: CriticalPath

    @property
    def on_gpus(self) -> Minutes:
        return total(each for each in self.runners if each.gpu)


def minutes_text(minutes: float) -> str:
    return f"{minutes:,.0f}" if abs(minutes) >= 9.95 else f"{minutes:.1f}".removesuffix(".0")


def total(parts: Iterable[Minutes | CostedRun]) -> Minutes:
    listed = list(parts)
    return Minutes(
        minutes=round(sum(each.minutes for each in listed), 3),
        measured_minutes=round(sum(each.measured_minutes for each in listed), 3),
        estimated=any(each.estimated for each in listed),
    )


def costed(plan: Plan, works: Sequence[Work], estimator: Estimator) -> tuple[list[CostedRun], Cost]:
    clock = _Clock(plan, estimator)
    runs = [clock.run(work) for work in works]
    classes = defaultdict(list)
    for run in runs:
        classes[run.runner, run.gpu].append(run)
    runners = tuple(
        RunnerCost(**msgspec.structs.asdict(total(group)), runner=runner, gpu=gpu, runs=len(group))
        for (runner, gpu), group in classes.items()
    )
    path = _longest_path(works, runs)
    critical = CriticalPath(**msgspec.structs.asdict(total(path)), runs=tuple(run.name for run in path))
    return runs, Cost(**msgspec.structs.asdict(total(runs)), runners=runners, critical_path=critical)


def _longest_path(works: Sequence[Work], runs: Sequence[CostedRun]) -> list[CostedRun]:
    """A sidecar waits for its build's whole matrix. The gate waits for nothing that is advisory."""
    slowest: dict[Matrix, CostedRun] = {}
    for work, run in zip(works, runs, strict=True):
        if not run.advisory and run.minutes >= slowest.setdefault(work.matrix, run).minutes:
            slowest[work.matrix] = run
    paths = ([slowest[matrix.after], run] if matrix.after else [run] for matrix, run in slowest.items())
    return max(paths, key=lambda path: (sum(run.minutes for run in path), len(path)), default=[])


class _Clock:
    """Units are numbered, since a large plan adds up hundreds of thousands of them."""

    def __init__(self, plan: Plan, estimator: Estimator) -> None:
        durations = [estimator.duration(unit) for unit in plan.needs]
        self._scans = [each.scan for each in durations]
        self._totals = [each.steps + each.scan for each in durations]
        self._guessed = {number for number, each in enumerate(durations) if each.estimated}
        self._numbers = {unit: number for number, unit in enumerate(plan.needs)}
        self._with_needs: dict[Unit, frozenset[int]] = {}
        for number, (unit, needs) in enumerate(plan.needs.items()):
            self._with_needs[unit] = frozenset([number]).union(*(self._with_needs[need] for need in needs))

    def run(self, work: Work) -> CostedRun:
        builds = work.matrix.stage is Stage.BUILD
        if builds or work.shards > 1:  # a job also builds and scans all that it needs
            numbers = reduce(frozenset.union, (self._with_needs[unit] for unit in work.units))
        else:
            numbers = frozenset(self._numbers[unit] for unit in work.units)

        def minutes(among: frozenset[int]) -> float:
            if work.shards == 1:
                return round(sum(map(self._totals.__getitem__, among)) / 60, 3)
            scans = sum(map(self._scans.__getitem__, among))
            steps = sum(map(self._totals.__getitem__, among)) - scans if builds else 0
            return round((steps + scans / work.shards) / 60, 3)

        return CostedRun(
            **msgspec.structs.asdict(work.run),
            minutes=minutes(numbers),
            measured_minutes=minutes(numbers - self._guessed),
            estimated=not numbers.isdisjoint(self._guessed),
        )
