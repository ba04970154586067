"""Turns a request into a plan."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from drywarp.manifest.records import Backend, Check, Lane, Manifest, Select
from drywarp.plan.causes import Causes
from drywarp.plan.graph import Providers, all_providers, needs_graph, profiles_on, unmet_needs
from drywarp.plan.impact import Impact
from drywarp.plan.jobs import CHECK_PREFIX, Cause, Job, Plan, Role, Skip, Unit
from drywarp.plan.patterns import ref_pattern
from drywarp.plan.rows import group, job_id, job_of, own_job, possible_names
from drywarp.system.errors import DrywarpError, did_you_mean


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """What the user asked for. An empty field does not narrow the plan."""

    names: tuple[str, ...] = ()  # of components, or of checks
    targets: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    lane: str | None = None
    jobs: tuple[str, ...] = ()
    only: tuple[str, ...] = ()  # the members of those jobs
    checks: bool = True
    gpus: frozenset[Backend] = frozenset()  # the backends for which this machine has a device
    impact: Impact | None = None
    labels: tuple[str, ...] = ()
    branch: str | None = None


def make_plan(manifest: Manifest, request: Request) -> Plan:
    _require_work(manifest)
    require_known("component", request.names, {*manifest.components, *manifest.checks})
    require_known("target", request.targets, manifest.targets)
    require_known("profile", request.profiles, manifest.profiles)
    require_known("lane", [request.lane] if request.lane is not None else [], manifest.lanes)
    providers = all_providers(manifest)
    selection = _Selection(manifest, providers, request)
    jobs, skipped = list(group(manifest, selection.causes)), selection.skipped
    if request.jobs:
        planned = {job.id: job for job in jobs}
        skipped += [Skip(name, "--job names another") for name in planned if name not in request.jobs]
        jobs = [
            _named_job(manifest, providers, request, name, planned) for name in dict.fromkeys(request.jobs)
        ]
    needs = needs_graph(manifest, providers, (unit for job in jobs for unit in job.units))
    built = (unit for unit in needs if unit.role is Role.COMPONENT) if skipped else ()
    prerequisites = {name for unit in built for name in (unit.name, str(unit))}
    prerequisites -= {*manifest.targets, *manifest.profiles}  # a name may be both
    return Plan(
        jobs=tuple(jobs),
        skipped=tuple(skip for skip in skipped if skip.name not in prerequisites),
        needs=needs,
        causes=selection.causes,
        elsewhere=tuple(selection.elsewhere),
    )


def skip_name(manifest: Manifest, role: Role, name: str) -> str:
    """A check that shares its name with something else is `check:NAME`."""
    shared = any(name in table for table in (manifest.components, manifest.targets, manifest.profiles))
    return CHECK_PREFIX + name if role is Role.CHECK and shared else name


def skipped_branch(patterns: tuple[str, ...], branch: str | None) -> str | None:
    pattern = None if branch is None else ref_pattern(branch, patterns)
    return None if pattern is None else f"skips the branch {branch}, which matches {pattern}"


def for_gpus(manifest: Manifest, check: Check, target: str | None) -> bool:
    """Whether a check's own runners are ones with GPUs."""
    on_gpu_target = target is not None and manifest.targets[target].backend is not Backend.CPU
    return bool(check.runner) and (on_gpu_target or names_a_gpu(check.runner))


def names_a_gpu(runner: Iterable[str]) -> bool:
    return any("gpu" in label.lower() for label in runner)


def require_known(noun: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise DrywarpError(f'unknown {noun} "{name}"', hint=did_you_mean(name, known))


def _require_work(manifest: Manifest) -> None:
    name = manifest.document.name
    if not manifest.components and not manifest.checks:
        raise DrywarpError(f"{name} has no component and no check", hint="add a [component.NAME] with steps")
    if manifest.components and not manifest.targets:
        raise DrywarpError(f"{name} has no target", hint='add one, such as [target.cpu] with backend = "cpu"')


def _named_job(
    manifest: Manifest, providers: Providers, request: Request, name: str, planned: Mapping[str, Job]
) -> Job:
    """Any job that some change could plan runs when it is named, even if this plan absorbs or omits it."""
    if name in planned and not request.only:
        return planned[name]
    units = _Selection(manifest, providers, msgspec.structs.replace(request, impact=None, branch=None)).causes
    require_known("job", [name], {own_job(manifest, unit) for unit in units})
    if request.only:
        possible = {
            unit.member: unit
            for unit in units
            if any(job_id(each, unit) == name for each in possible_names(manifest, unit))
        }
        require_known(f"member of {name}:", request.only, possible)
        members = [unit for member, unit in possible.items() if member in request.only]
    else:
        members = [unit for unit in units if own_job(manifest, unit) == name]
    return job_of(name, members, dict.fromkeys(members, Cause("--job names it")))


class _Selection:
    def __init__(self, manifest: Manifest, providers: Providers, request: Request) -> None:
        self._manifest, self._request = manifest, request
        self.causes: dict[Unit, Cause] = {}
        self.skipped: list[Skip] = []
        self.elsewhere: list[Skip] = []
        lane = manifest.lanes[request.lane] if request.lane else Lane()
        if skip := skipped_branch(lane.skip_branches, request.branch):
            names = (
                *manifest.components,
                *(skip_name(manifest, Role.CHECK, name) for name in manifest.checks),
            )
            self.skipped = [Skip(name, f"the lane {request.lane} {skip}") for name in names]
            return
        impact = request.impact if lane.select is Select.CHANGED else None
        self._unmet = unmet_needs(manifest, providers)
        everything = f"everything in the lane {request.lane} runs" if request.lane else "everything runs"
        self._everything = f"{impact.everything}, so {everything}" if impact else everything
        self._change = None
        if impact and not impact.everything:
            self._change = Causes(manifest, providers, impact, request.labels, dependants=lane.dependants)
        self._targets = [name for name in manifest.targets if self._keep(name, self._against_target(name))]
        self._profiles = [name for name in manifest.profiles if self._keep(name, self._against_profile(name))]
        for name in manifest.components:
            if self._keep(name, self._against_name(name)):
                self._add_component(name)
        for name, check in manifest.checks.items():
            if request.checks:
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
        target = self._manifest.targets[name]
        if self._request.targets and name not in self._request.targets:
            return "--target names another"
        skip = skipped_branch(target.skip_branches, self._request.branch)
        return self._against_lane(target.lanes) or (skip and f"it {skip}")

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
        if not (causes := self._caused(units)):
            return
        for target in self._targets:
            for profile in self._manifest.components[name].profiles:
                if target in self._manifest.profiles[profile].skip_targets:
                    self._keep(Unit(Role.COMPONENT, name, target, profile), f"{profile} skips that target")
        self.causes |= {
            unit: cause for unit, cause in causes.items() if self._keep(unit, self._unmet.get(unit))
        }

    def _add_check(self, name: str, check: Check) -> None:
        subject = skip_name(self._manifest, Role.CHECK, name)
        if not self._keep(subject, self._against_lane(check.lanes)):
            return
        if check.component is None:
            if self._keep(subject, self._against_name(name)):
                self.causes |= self._caused([Unit(Role.CHECK, name)])
            return
        named = name in self._request.names
        units = [
            Unit(Role.CHECK, name, build.target, build.profile)
            for build in self._variants(check.component)
            if (named or not self._against_name(check.component))
            and build not in self._unmet
            and (check.targets is None or build.target in check.targets)
        ]
        self._keep(subject, None if units else f"{check.component} is not selected on any of its targets")
        for unit, cause in self._caused(units).items():
            if named or self._request.jobs or self._keep(unit, self._against_runner(check, unit)):
                self.causes[unit] = cause
            else:
                self.elsewhere.append(self.skipped[-1])

    def _caused(self, units: list[Unit]) -> dict[Unit, Cause]:
        """Of the variants of one component or check, those that have a cause to run."""
        if not units:
            return {}
        role, name = units[0].role, units[0].name
        if not self._change:
            return dict.fromkeys(units, Cause(self._without_change(role, name)))
        causes = {unit: cause for unit in units if (cause := self._change.of(unit))}
        if not causes:
            self._keep(skip_name(self._manifest, role, name), self._change.against(role, name))
        for unit in units:
            if causes and unit not in causes:
                self._keep(unit, "the change reaches it only on other targets")
        return causes

    def _without_change(self, role: Role, name: str) -> str:
        if name in self._request.names:
            return f"{name} was named"
        component = self._manifest.checks[name].component if role is Role.CHECK else None
        return f"{component} is selected" if component and not self._request.impact else self._everything

    def _against_runner(self, check: Check, unit: Unit) -> str | None:
        backend = self._manifest.targets[unit.target or ""].backend
        if for_gpus(self._manifest, check, unit.target) and backend not in self._request.gpus:
            return f"not run: it is for the runners {', '.join(check.runner)}, and this machine has no GPU"
        return None
