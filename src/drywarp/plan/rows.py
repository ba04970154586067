"""Groups units into jobs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from drywarp.manifest.records import CheckJob, Manifest
from drywarp.plan.jobs import CHECK_PREFIX, Cause, Job, Role, Unit


def group(manifest: Manifest, causes: Mapping[Unit, Cause]) -> Iterator[Job]:
    rows: dict[tuple[str | None, str | None], set[str]] = defaultdict(set)
    for unit in causes:
        if unit.role is Role.COMPONENT and (row := manifest.components[unit.name].row):
            rows[unit.target, unit.profile].add(row)
    members: dict[str, list[Unit]] = defaultdict(list)
    for unit in causes:
        name = _absorber(manifest, unit, rows[unit.target, unit.profile])
        members[job_id(name, unit)].append(unit)
    return (job_of(name, units, causes) for name, units in members.items())


def job_of(name: str, units: Collection[Unit], causes: Mapping[Unit, Cause]) -> Job:
    first = next(iter(units))
    direct_first = sorted((causes[unit] for unit in units), key=lambda cause: cause.through is not None)
    return Job(
        id=name,
        target=first.target,
        profile=first.profile,
        components=tuple(unit.name for unit in units if unit.role is Role.COMPONENT),
        checks=tuple(unit.name for unit in units if unit.role is Role.CHECK),
        reason="; ".join(dict.fromkeys(cause.reason for cause in direct_first)),
    )


def job_id(name: str, unit: Unit) -> str:
    return "/".join(filter(None, (name, unit.target, unit.profile)))


def own_job(manifest: Manifest, unit: Unit) -> str:
    """The id of a unit's job if no row absorbs it."""
    return job_id(_absorber(manifest, unit, ()), unit)


def possible_names(manifest: Manifest, unit: Unit) -> list[str]:
    """Of the jobs that can hold it: its own, and those of the rows that can absorb it."""
    names = [_absorber(manifest, unit, ())]
    for name in names if _row(manifest, unit) else ():
        names += (other for other in _absorbers(manifest, name, manifest.rows) if other not in names)
    return names


def _row(manifest: Manifest, unit: Unit) -> str | None:
    component = _builder(manifest, unit)
    return manifest.components[component].row if component else None


def _builder(manifest: Manifest, unit: Unit) -> str | None:
    """The component in whose job a unit runs."""
    if unit.role is not Role.CHECK:
        return unit.name
    check = manifest.checks[unit.name]
    return check.component if check.job is CheckJob.SAME else None


def _absorbers(manifest: Manifest, row: str, among: Iterable[str]) -> list[str]:
    return sorted(other for other in among if row in manifest.rows[other].absorbs)


def _absorber(manifest: Manifest, unit: Unit, selected_rows: Collection[str]) -> str:
    if (row := _row(manifest, unit)) is None:
        return _builder(manifest, unit) or CHECK_PREFIX + unit.name
    while absorbers := _absorbers(manifest, row, selected_rows):
        row = absorbers[0]
    return row
