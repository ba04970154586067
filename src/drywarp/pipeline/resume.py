"""What `check --from STEP` means for each unit."""

from collections.abc import Iterable, Mapping

from drywarp.build.cache.decide import Wish
from drywarp.build.cache.record import load_record
from drywarp.pipeline.recipes import Cookbook
from drywarp.pipeline.records import CheckRun
from drywarp.plan.jobs import Unit
from drywarp.system.errors import DrywarpError, did_you_mean


def resume_points(cookbook: Cookbook, units: Iterable[Unit], step: str | None) -> dict[Unit, int]:
    """`step` is a number, a name or a kind, after an optional `COMPONENT:`; or just a component."""
    if step is None:
        return {}
    points: dict[Unit, int] = {}
    known: set[str] = set()
    for unit in units:
        for number, each in enumerate(cookbook.steps(unit), 1):
            names = {str(number), each.kind, each.name or each.kind}
            known |= names
            if step in {*names, *(f"{unit.name}:{name}" for name in names), unit.name}:
                points.setdefault(unit, number)
    if not points:
        raise DrywarpError(f'--from names an unknown step "{step}"', hint=did_you_mean(step, known))
    return points


def wishes(checked: CheckRun, points: Mapping[Unit, int], *, rebuild: bool) -> dict[Unit, Wish]:
    records = {unit: load_record(checked.units[unit].recipe.folders) for unit in points}
    resumed = [unit for unit, record in records.items() if record and not record.finished]
    kept = {need for unit in resumed for need in checked.cookbook.all_needs(unit)}
    return {
        unit: Wish(rebuild=rebuild, resume_at=points.get(unit), keep=unit in kept) for unit in checked.units
    }
