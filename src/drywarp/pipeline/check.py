"""Takes a plan through the stages: sync, build, audit, scan."""

import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from drywarp.build.environment import settings
from drywarp.build.output.secrets import Masker, secret_values
from drywarp.build.preflight import check_settings
from drywarp.build.recipe import Recipe
from drywarp.build.tools import unmet_requirements
from drywarp.build.variables import UnknownVariableError, expand_all
from drywarp.manifest.records import Budget, Manifest
from drywarp.pipeline.artifacts import Examination, examine
from drywarp.pipeline.builds import Builds
from drywarp.pipeline.recipes import Cookbook
from drywarp.pipeline.records import CheckRun, Observer, Settings, UnitRun
from drywarp.pipeline.resume import resume_points, wishes
from drywarp.pipeline.trees import check_mirrors, excuse_by_products, sync
from drywarp.plan.jobs import Plan, Unit
from drywarp.results.steps import StepTime
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import exclusive, keep_out_of_git

if TYPE_CHECKING:
    from drywarp.sources.sync import SyncedSource


def run_check(manifest: Manifest, plan: Plan, chosen: Settings, observer: Observer) -> CheckRun:
    """Call it inside `holding`."""
    cookbook = Cookbook(manifest, plan)
    chosen.stand_ins.validate(manifest)
    header, stand_ins = None, chosen.stand_ins
    if chosen.use_build:
        from drywarp.pipeline import handover

        header = handover.read_header(manifest, chosen.use_build)
        if stand_ins.heads:  # upstream may have moved on since the build
            stand_ins = replace(stand_ins, refs={**header.sources, **stand_ins.refs})
    points = resume_points(cookbook, plan.needs, chosen.resume_from)
    sources, syncs = {}, {}
    for name in dict.fromkeys(name for unit in plan.needs for name in cookbook.sources(unit)):
        observer.doing(f"source {name}", "sync")
        began = time.time()
        sources[name] = sync(manifest, name, stand_ins)
        syncs[name] = StepTime(
            name="sync", started=began, ended=time.time(), stopped=not sources[name].usable
        )
        observer.ended(f"source {name}", "ready" if sources[name].usable else "not synced")
    trees = {name: source.path for name, source in sources.items()}
    units = {unit: UnitRun(recipe=cookbook.recipe(unit, trees)) for unit in plan.needs}
    if header:
        handover.adopt(plan, units, header, own_too=chosen.shard.number > 1)
    for unit, run in units.items():
        if not run.handed:
            _preflight(cookbook, unit, run, sources)
    checked = CheckRun(
        plan=plan,
        cookbook=cookbook,
        units=units,
        sources=sources,
        syncs=syncs,
        mirrors=check_mirrors(manifest),
        masker=_masker(run.recipe for run in units.values()),
        gpus=chosen.gpus,
    )
    builds = Builds(checked, chosen, observer, wishes(checked, points, rebuild=chosen.rebuild))
    if header and chosen.use_build:
        handover.restore(checked, builds.files, header, chosen.use_build)
        if chosen.shard.number > 1:
            handover.require_all_artifacts(checked, header, chosen.use_build)
    builds.run()
    worked_in = {cookbook.home(unit) for unit, run in units.items() if run.ran}
    for source in sources.values():
        if source.name in worked_in and source.locked:
            excuse_by_products(manifest, source)
    # One at a time and after the builds, since a scan uses every core.
    for unit, run in units.items():
        if run.finished and cookbook.artifacts(unit) and (not run.handed or chosen.shard.number > 1):
            _examine(cookbook, unit, run, observer, chosen)
    if chosen.save_build:
        from drywarp.pipeline.handover import save_build

        save_build(checked, builds.files, chosen.save_build)
    return checked


def holding(manifest: Manifest, observer: Observer) -> AbstractContextManager[None]:
    """Makes the state folder, and keeps other runs out of it."""
    keep_out_of_git(manifest.state)
    return exclusive(
        manifest.state / "check.lock",
        on_wait=lambda: observer.note("waiting for another drywarp in this folder"),
    )


def _preflight(cookbook: Cookbook, unit: Unit, run: UnitRun, sources: Mapping[str, "SyncedSource"]) -> None:
    try:
        check_settings(run.recipe)
        expand_all(cookbook.artifacts(unit), env := settings(run.recipe))
    except UnknownVariableError as error:
        document = cookbook.manifest.document
        line = document.text.partition(f"${{{error.name}}}")[0].count("\n") + 1
        raise DrywarpError(f"{document.name}:{line}: {error}, in {unit}", hint=error.hint) from error
    unsynced = [
        f"the source {name} is not synced" for name in cookbook.sources(unit) if not sources[name].usable
    ]
    run.obstacle = "; ".join(unsynced or unmet_requirements(run.recipe, env)) or None


def _masker(recipes: Iterable[Recipe]) -> Masker:
    environments = (
        (settings(recipe, step), recipe.secrets)
        for recipe in recipes
        for step in (None, *recipe.steps)
        if not step or step.env
    )
    return Masker({value for env, declared in environments for value in secret_values(env, declared)})


def _examine(cookbook: Cookbook, unit: Unit, run: UnitRun, observer: Observer, chosen: Settings) -> None:
    manifest, recipe, began = cookbook.manifest, run.recipe, time.monotonic()
    wanted = Examination(
        patterns=cookbook.artifacts(unit),
        budget=_loosest([component.budget for component in cookbook.components(unit)]),
        excused=manifest.targets[unit.target or ""].unchecked,
        shard=chosen.shard,
    )
    stages: list[str] = []
    started = time.time()

    def on_start(stage: str) -> None:
        stages.append(stage)
        observer.doing(recipe.label, stage)

    run.examined = examine(recipe, wanted, on_start=on_start, again=chosen.rebuild)
    for stage in stages:
        run.scan_seconds = (time.monotonic() - began) * chosen.shard.total
        run.examination = StepTime(name=stage, started=started, ended=time.time())
        observer.ended(recipe.label, f"{stage} done")


def _loosest(budgets: list[Budget]) -> Budget:
    """A row's own artifacts belong to no one component, so only a limit that all of them set applies."""
    limits = {name: [getattr(budget, name) for budget in budgets] for name in Budget.__struct_fields__}
    return Budget(**{name: max(values) for name, values in limits.items() if None not in values})
