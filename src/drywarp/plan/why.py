"""Traces why a component, a check, a row, a target, a profile, a source or a job is in a plan, or is not."""

from collections.abc import Iterator

from drywarp.manifest.records import Manifest
from drywarp.plan.graph import all_providers
from drywarp.plan.jobs import Cause, Job, Plan, Role, Unit
from drywarp.plan.rows import own_job
from drywarp.plan.select import require_known, skip_name
from drywarp.system.text import some


def why(manifest: Manifest, plan: Plan, name: str) -> list[str]:
    tables = (manifest.components, manifest.checks, manifest.rows, manifest.targets, manifest.profiles)
    possible = _possible_units(manifest)
    known = {*(each for table in tables for each in table), *manifest.sources}
    require_known(
        "name", [name], known | {each for unit in possible for each in (unit.member, own_job(manifest, unit))}
    )
    jobs = {unit: job for job in plan.jobs for unit in job.units}
    concerned = [unit for unit in possible if name in _names(manifest, unit, jobs.get(unit))]
    skipped = {skip.name: skip.reason for skip in plan.skipped}
    if name in skipped and name in (*manifest.targets, *manifest.profiles):
        return [f"{name} is skipped: {skipped[name]}"]
    # Variants that share a story are told together.
    stories: dict[tuple[str, str, tuple[str, ...]], list[Unit]] = {}
    for unit in concerned:
        stories.setdefault((unit.member, *_story(manifest, plan, unit, jobs, skipped)), []).append(unit)
    lines = []
    for (_, verdict, trail), units in stories.items():
        places = [
            jobs[unit].id if unit in jobs else "/".join(filter(None, (unit.target, unit.profile)))
            for unit in units
        ]
        where = f" {'in' if units[0] in jobs else 'on'} {some(places)}" if any(places) else ""
        subject = skip_name(manifest, units[0].role, units[0].name)
        lines += [f"{subject} {verdict}{where}:", *(f"  {step}" for step in trail)]
    return lines or [f"nothing is built from or for {name}"]


def _possible_units(manifest: Manifest) -> list[Unit]:
    units = list(all_providers(manifest))
    for name, check in manifest.checks.items():
        builds = (each for each in units if each.role is Role.COMPONENT and each.name == check.component)
        units += [
            Unit(Role.CHECK, name, each.target, each.profile)
            for each in (builds if check.component else [Unit(Role.CHECK, name)])
            if each.target is None or check.targets is None or each.target in check.targets
        ]
    return units


def _names(manifest: Manifest, unit: Unit, job: Job | None) -> Iterator[str | None]:
    yield from (unit.name, unit.member, unit.target, unit.profile)
    yield from (own_job(manifest, unit), job.id if job else None)
    if unit.role is Role.COMPONENT:
        component = manifest.components[unit.name]
        yield from (
            component.row,
            *component.needed_sources,
            manifest.source_for(component, unit.target or ""),
        )
        yield component.row and manifest.source_for(manifest.rows[component.row], unit.target or "")


def _story(
    manifest: Manifest, plan: Plan, unit: Unit, jobs: dict[Unit, Job], skipped: dict[str, str]
) -> tuple[str, tuple[str, ...]]:
    if unit in jobs:
        return "runs", _trail(plan.causes[unit])
    if unit in plan.needs:
        users = dict.fromkeys(each.name for each, needs in plan.needs.items() if unit in needs)
        return "is not selected, but is built", (f"it is needed by {some(list(users))}",)
    own = skip_name(manifest, unit.role, unit.name)
    subjects = [each for each in (str(unit), unit.target, unit.profile, own) if each in skipped]
    if not subjects:
        return "is skipped", ("the change does not reach it there",)
    prefix = f"{subjects[0]}: " if subjects[0] in (unit.target, unit.profile) else ""
    return "is skipped", (prefix + skipped[subjects[0] or ""],)


def _trail(cause: Cause | None) -> tuple[str, ...]:
    reasons = []
    while cause:
        reasons.append(cause.reason)
        cause = cause.through
    return tuple(reversed(reasons))
