"""Turns a request into a plan."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from drywarp.manifest.records import Backend, Check, CheckJob, Manifest
from drywarp.plan.graph import needs_graph, profiles_on, provider
from drywarp.plan.jobs import Job, Plan, Role, Skip, Unit
from drywarp.system.errors import DrywarpError, did_you_mean


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """What the user asked for. An empty field does not narrow the plan."""

    names: tuple[str, ...] = ()  # of components, or of checks
    targets: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    lane: str | None = None
    jobs: tuple[str, ...] = ()
    checks: bool = True
    gpus: frozenset[Backend] = frozenset()  # the backends for which this machine has a device


def make_plan(manifest: Manifest, request: Request) -> Plan:
    _require_work(manifest)
    _require_known("component", request.names, {*manifest.components, *manifest.checks})
    _require_known("target", request.targets, manifest.targets)
    _require_known("profile", request.profiles, manifest.profiles)
    _require_known("lane", [request.lane] if request.lane is not None else [], manifest.lanes)
    selection = _Selection(manifest, request)
    jobs = list(_jobs(manifest, selection.reasons))
    skipped = selection.skipped
    if request.jobs:
        _require_known("job", request.jobs, [job.id for job in jobs])
        skipped += [Skip(job.id, "--job names another") for job in jobs if job.id not in request.jobs]
        jobs = [job for job in jobs if job.id in request.jobs]
    needs = needs_graph(manifest, (unit for job in jobs for unit in job.units))
    prerequisites = {name for unit in needs if unit.role is Role.COMPONENT for name in (unit.name, str(unit))}
    return Plan(
        jobs=tuple(jobs),
        skipped=tuple(skip for skip in skipped if skip.name not in prerequisites),
        needs=needs,
    )


def _require_work(manifest: Manifest) -> None:
    name = manifest.document.name
    if not manifest.components and not manifest.checks:
        raise DrywarpError(f"{name} has no component and no check", hint="add a [component.NAME] with steps")
    if manifest.components and not manifest.targets:
        raise DrywarpError(f"{name} has no target", hint='add one, such as [target.cpu] with backend = "cpu"')


def _require_known(noun: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise DrywarpError(f'unknown {noun} "{name}"', hint=did_you_mean(name, known))


class _Selection:
    def __init__(self, manifest: Manifest, request: Request) -> None:
        self._manifest, self._request = manifest, request
        self._unmet_need = functools.cache(self._find_unmet_need)
        self.reasons: dict[Unit, str] = {}
        self.skipped: list[Skip] = []
        self._targets = [name for name in manifest.targets if self._keep(name, self._against_target(name))]
        self._profiles = [name for name in manifest.profiles if self._keep(name, self._against_profile(name))]
        for name in manifest.components:
            if self._keep(name, self._against_name(name)):
                self._add_component(name)
        for name, check in manifest.checks.items():
            if request.checks and self._keep(name, self._against_lane(check.lanes)):
                self._add_check(name, check)

    def _keep(self, subject: str | Unit, objection: str | None) -> bool:
        if objection:
            self.skipped.append(Skip(str(subject), objection))
        return not objection

    def _against_lane(self, lanes: tuple[str, ...] | None) -> str | None:
        lane = self._request.lane
        return None if lane is None or lanes is None or lane in lanes else f"it is not in the lane {lane}"

    def _against_name(self, name: str) -> str | None:
        return "it was not named" if self._request.names and name not in self._request.names else None

    def _against_target(self, name: str) -> str | None:
        if self._request.targets and name not in self._request.targets:
            return "--target names another"
        return self._against_lane(self._manifest.targets[name].lanes)

    def _against_profile(self, name: str) -> str | None:
        if self._request.profiles and name not in self._request.profiles:
            return "--profile names another"
        return self._against_lane(self._manifest.profiles[name].lanes)

    def _variants(self, name: str) -> Iterator[Unit]:
        """The builds of a component that the request allows."""
        for target in self._targets:
            for profile in profiles_on(self._manifest, name, target):
                if profile is None or profile in self._profiles:
                    yield Unit(Role.COMPONENT, name, target, profile)

    def _add_component(self, name: str) -> None:
        units = list(self._variants(name))
        self._keep(name, None if units else "none of its targets and profiles is selected")
        for target in self._targets if units else ():
            for profile in self._manifest.components[name].profiles:
                if target in self._manifest.profiles[profile].skip_targets:
                    self._keep(Unit(Role.COMPONENT, name, target, profile), f"{profile} skips that target")
        for unit in units:
            if self._keep(unit, self._unmet_need(unit)):
                self.reasons[unit] = self._reason(name)

    def _find_unmet_need(self, unit: Unit) -> str | None:
        for name in self._manifest.components[unit.name].needed_components:
            need = provider(self._manifest, name, unit)
            if need is None or self._unmet_need(need):
                return f"it needs {name}, which is not built for {unit.target}"
        return None

    def _add_check(self, name: str, check: Check) -> None:
        if check.component is None:
            if self._keep(name, self._against_name(name)):
                self.reasons[Unit(Role.CHECK, name)] = self._reason(name)
            return
        named = name in self._request.names
        builds = [
            build
            for build in self._variants(check.component)
            if (build in self.reasons or (named and not self._unmet_need(build)))
            and (check.targets is None or build.target in check.targets)
        ]
        self._keep(name, None if builds else f"{check.component} is not selected on any of its targets")
        for build in builds:
            unit = Unit(Role.CHECK, name, build.target, build.profile)
            if named or self._request.jobs or self._keep(unit, self._against_runner(check, build)):
                self.reasons[unit] = self._reason(name) if named else f"{check.component} is selected"

    def _against_runner(self, check: Check, build: Unit) -> str | None:
        backend = self._manifest.targets[build.target or ""].backend
        for_gpus = backend is not Backend.CPU or any("gpu" in label.lower() for label in check.runner)
        if check.runner and for_gpus and backend not in self._request.gpus:
            return f"not run: it is for the runners {', '.join(check.runner)}, and this machine has no GPU"
        return None

    def _reason(self, name: str) -> str:
        if name in self._request.names:
            return f"{name} was named"
        return (
            f"everything in the lane {self._request.lane} runs" if self._request.lane else "everything runs"
        )


def _jobs(manifest: Manifest, reasons: Mapping[Unit, str]) -> Iterator[Job]:
    rows: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
    for unit in reasons:
        if unit.role is Role.COMPONENT and (row := manifest.components[unit.name].row):
            rows[unit.target, unit.profile].add(row)
    members: dict[tuple[str, str | None, str | None], list[Unit]] = defaultdict(list)
    for unit in reasons:
        members[_job_name(manifest, unit, rows[unit.target, unit.profile]), unit.target, unit.profile].append(
            unit
        )
    for (name, target, profile), units in members.items():
        yield Job(
            id="/".join(filter(None, (name, target, profile))),
            target=target,
            profile=profile,
            components=tuple(unit.name for unit in units if unit.role is Role.COMPONENT),
            checks=tuple(unit.name for unit in units if unit.role is Role.CHECK),
            reason="; ".join(dict.fromkeys(reasons[unit] for unit in units)),
        )


def _job_name(manifest: Manifest, unit: Unit, selected_rows: Collection[str]) -> str:
    component = unit.name
    if unit.role is Role.CHECK:
        check = manifest.checks[unit.name]
        if check.component is None or check.job is CheckJob.OWN:
            return f"check:{unit.name}"
        component = check.component
    if (row := manifest.components[component].row) is None:
        return component
    while absorbers := sorted(other for other in selected_rows if row in manifest.rows[other].absorbs):
        row = absorbers[0]
    return row
