"""Spreads a plan over runners: one run for each job, or for each shard of one."""

import functools
import hashlib
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from drywarp.manifest.records import Backend, CheckJob, Manifest
from drywarp.plan.jobs import CHECK_PREFIX, Job, Plan, Role, Unit
from drywarp.plan.matrices import (
    Matrix,
    build_matrix,
    check_matrix,
    matrix_names,
    part_name,
    shard_matrix,
    slug,
)
from drywarp.plan.rows import own_job
from drywarp.plan.select import names_a_gpu


class Run(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    key: str  # the name, fit for a file or an artifact
    job: str
    target: str | None
    only: tuple[str, ...]
    shard: str
    command: str
    runner: tuple[str, ...]
    gpu: bool
    advisory: bool
    matrix: str  # the job of the generated workflow that it is an entry of
    uses: str | None  # the key of the run whose build it takes
    saves: bool  # whether another run takes its build


class Work(msgspec.Struct, frozen=True, kw_only=True):
    """A run, with what only its cost and the workflow depend on."""

    run: Run
    units: tuple[Unit, ...]
    matrix: Matrix
    shards: int = 1


def spread(manifest: Manifest, plan: Plan, lane: str | None) -> list[Work]:
    return list(_Spread(manifest, plan, lane).works())


def shard_count(manifest: Manifest, units: Iterable[Unit]) -> int:
    scanned = (
        manifest.components[unit.name]
        for unit in units
        if unit.role is Role.COMPONENT and manifest.targets[unit.target or ""].backend is Backend.HIP
    )
    return max(
        (max(each.shards, manifest.rows[each.row].shards if each.row else 1) for each in scanned), default=1
    )


def key_of(name: str) -> str:
    return f"{slug(name)[:80]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def by_matrix(runs: Iterable[Run]) -> Mapping[str, list[dict[str, object]]]:
    """The entries of each matrix. They hold names from the manifest, and nothing that a stranger wrote."""
    entries = defaultdict(list)
    for run in runs:
        fields = {"name": run.name, "key": run.key, "job": run.job, "only": ",".join(run.only)}
        entries[run.matrix].append({**fields, "shard": run.shard, "uses": run.uses or "", "saves": run.saves})
    return entries


class _Spread:
    def __init__(self, manifest: Manifest, plan: Plan, lane: str | None) -> None:
        self._manifest, self._lane = manifest, lane
        self._names, self._placed = matrix_names(manifest), Counter[Matrix]()
        self._build_matrix = functools.cache(functools.partial(build_matrix, manifest))
        self._checks = [job for job in plan.jobs if job.id.startswith(CHECK_PREFIX)]
        self._builds = {job.id: list(job.units) for job in plan.jobs if not job.id.startswith(CHECK_PREFIX)}
        self._builder = {unit: name for name, units in self._builds.items() for unit in units}
        # A check may be selected without its component, which its own runner may be unable to build.
        for build in filter(None, map(self._checked, self._checks)):
            if build not in self._builder:
                self._builder[build] = own_job(manifest, build)
                self._builds.setdefault(self._builder[build], []).append(build)
        self._handed_on = {self._builder[build] for build in map(self._checked, self._checks) if build}
        self._hosts = {each.component for each in manifest.checks.values() if each.job is CheckJob.SAME}

    def works(self) -> Iterator[Work]:
        manifest = self._manifest
        publishes = bool(self._lane and manifest.lanes[self._lane].then)
        for name, units in self._builds.items():
            target, count = units[0].target or "", shard_count(manifest, units)
            saves = publishes or count > 1 or name in self._handed_on
            yield self._work(name, units, self._build_matrix(target), (1, count), saves=saves)
            for number in range(2, count + 1):
                built = list(dict.fromkeys(filter(None, map(self._build_of, units))))
                yield self._work(name, built, shard_matrix(manifest, target), (number, count), uses=name)
        for job in self._checks:
            check, build = manifest.checks[job.checks[0]], self._checked(job)
            matrix = check_matrix(manifest, check, job.target, advisory=check.advisory_today)
            yield self._work(job.id, job.units, matrix, (1, 1), uses=self._builder[build] if build else None)

    def _checked(self, job: Job) -> Unit | None:
        return self._build_of(job.units[0])

    def _build_of(self, unit: Unit) -> Unit | None:
        component = self._manifest.checks[unit.name].component if unit.role is Role.CHECK else unit.name
        return Unit(Role.COMPONENT, component, unit.target, unit.profile) if component else None

    def _work(
        self,
        job: str,
        units: Sequence[Unit],
        matrix: Matrix,
        shard: tuple[int, int],
        *,
        uses: str | None = None,
        saves: bool = False,
    ) -> Work:
        part, only = "{}/{}".format(*shard), tuple(unit.member for unit in units)
        name = job if shard[0] == 1 else f"{job} scan {part}"
        command = ["drywarp", "check", "--job", job, *(["--lane", self._lane] if self._lane else [])]
        command += ["--only", ",".join(only)] if self._can_vary(job, units) else []
        command += ["--shard", part] if shard[1] > 1 else []
        self._placed[matrix] += 1
        run = Run(
            name=name,
            key=key_of(name),
            job=job,
            target=units[0].target,
            only=only,
            shard=part,
            command=shlex.join(command),
            runner=matrix.machine.runner,
            gpu=matrix.machine.gpu is not None or names_a_gpu(matrix.machine.runner),
            advisory=matrix.advisory,
            matrix=part_name(self._names[matrix], self._placed[matrix] - 1),
            uses=uses and key_of(uses),
            saves=saves,
        )
        return Work(run=run, units=tuple(units), matrix=matrix, shards=shard[1])

    def _can_vary(self, job: str, units: Sequence[Unit]) -> bool:
        name = job.partition("/")[0]
        return len(units) > 1 or name in self._manifest.rows or name in self._hosts
