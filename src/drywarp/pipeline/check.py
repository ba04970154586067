"""Takes a plan through the stages: sync, build, audit, scan."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import msgspec

from drywarp.build.cache.files import FileIndex
from drywarp.build.cache.inputs import Aspect, Inputs, describe_step, outside_folders
from drywarp.build.cache.store import digest
from drywarp.build.environment import settings
from drywarp.build.output.secrets import Masker, secret_values
from drywarp.build.preflight import check_settings
from drywarp.build.recipe import Recipe
from drywarp.build.run import Built, accept_outputs, build
from drywarp.build.surroundings import DEFAULT_TIMEOUT, Surroundings
from drywarp.build.tools import unmet_requirements
from drywarp.build.variables import UnknownVariableError, expand_all
from drywarp.manifest.records import MANIFEST_NAME, Backend, Budget, Manifest
from drywarp.pipeline.artifacts import Examination, examine
from drywarp.pipeline.ownership import Ownership
from drywarp.pipeline.recipes import Cookbook
from drywarp.pipeline.schedule import Scheduler
from drywarp.pipeline.trees import StandIns, check_mirrors, sync
from drywarp.plan.graph import superbuild_of
from drywarp.plan.jobs import Plan, Role, Unit
from drywarp.results.baseline import BASELINE_NAME
from drywarp.results.outcome import Outcome
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.system.folders import exclusive

if TYPE_CHECKING:
    from drywarp.sources.sync import SyncedSource

_OWN_FILES = (MANIFEST_NAME, "drywarp.lock", BASELINE_NAME, "drywarp.timings.json")  # no step's sources


class Observer(Protocol):
    """Hears of the work as it goes, from several threads."""

    def started(self, subject: str, reason: str) -> None: ...
    def doing(self, subject: str, activity: str) -> None: ...
    def printed(self, subject: str, lines: str) -> None: ...
    def ended(self, subject: str, result: str) -> None: ...
    def note(self, text: str) -> None: ...


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    cores: int
    timeout: float = DEFAULT_TIMEOUT
    resume_from: str | None = None  # a step's number, name or kind
    rebuild: bool = False
    stand_ins: StandIns = StandIns()
    gpus: frozenset[Backend] = frozenset()
    reports: tuple[Path, ...] = ()  # files that this command writes, and which are therefore no sources


class UnitRun(msgspec.Struct, kw_only=True):
    recipe: Recipe
    built: Built | None = None
    obstacle: str | None = None  # why it did not start
    examined: Outcome | None = None  # the audit and the scan

    @property
    def finished(self) -> bool:
        return self.built is not None and self.built.record.finished


class CheckRun(msgspec.Struct, frozen=True, kw_only=True):
    plan: Plan
    cookbook: Cookbook
    units: Mapping[Unit, UnitRun]
    sources: Mapping[str, "SyncedSource"]
    mirrors: Outcome
    masker: Masker


def run_check(manifest: Manifest, plan: Plan, chosen: Settings, observer: Observer) -> CheckRun:
    """Call it inside `holding`."""
    cookbook = Cookbook(manifest, plan)
    chosen.stand_ins.validate(manifest)
    resume_at = _resume_points(cookbook, plan.needs, chosen.resume_from)
    sources = {}
    for name in dict.fromkeys(name for unit in plan.needs for name in cookbook.sources(unit)):
        observer.doing(f"source {name}", "sync")
        sources[name] = sync(manifest, name, chosen.stand_ins)
        observer.ended(f"source {name}", "ready" if sources[name].usable else "not synced")
    trees = {name: source.path for name, source in sources.items()}
    units = {unit: UnitRun(recipe=cookbook.recipe(unit, trees)) for unit in plan.needs}
    for unit, run in units.items():
        _preflight(cookbook, unit, run, sources)
    checked = CheckRun(
        plan=plan,
        cookbook=cookbook,
        units=units,
        sources=sources,
        mirrors=check_mirrors(manifest),
        masker=_masker(run.recipe for run in units.values()),
    )
    _Builds(checked, chosen, observer, resume_at).run()
    # One at a time and after the builds, since a scan uses every core.
    for unit, run in units.items():
        if run.finished and cookbook.artifacts(unit):
            run.examined = _examine(cookbook, unit, run.recipe, observer, again=chosen.rebuild)
    return checked


def holding(manifest: Manifest, observer: Observer) -> AbstractContextManager[None]:
    """Makes the state folder, and keeps other runs out of it."""
    manifest.state.mkdir(exist_ok=True)
    if not (ignore := manifest.state / ".gitignore").exists():
        ignore.write_text("*\n")
    return exclusive(
        manifest.state / "check.lock",
        on_wait=lambda: observer.note("waiting for another drywarp in this folder"),
    )


def _resume_points(cookbook: Cookbook, units: Iterable[Unit], step: str | None) -> dict[Unit, int]:
    """`step` is a number, a name or a kind, after an optional `COMPONENT:`."""
    points: dict[Unit, int] = {}
    known: set[str] = set()
    for unit in units if step is not None else ():
        for number, each in enumerate(cookbook.steps(unit), 1):
            names = {str(number), each.kind, *filter(None, [each.name])}
            known |= names
            if (
                step in names
                or step in {f"{unit.name}:{name}" for name in names}
                or (step == unit.name and number == 1)
            ):
                points.setdefault(unit, number)
    if step is not None and not points:
        raise DrywarpError(f'--from names an unknown step "{step}"', hint=did_you_mean(step, known))
    return points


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


def _examine(cookbook: Cookbook, unit: Unit, recipe: Recipe, observer: Observer, *, again: bool) -> Outcome:
    manifest = cookbook.manifest
    wanted = Examination(
        patterns=cookbook.artifacts(unit),
        budget=_loosest([component.budget for component in cookbook.components(unit)]),
        excused=manifest.targets[unit.target or ""].unchecked,
    )
    stages: list[str] = []

    def on_start(stage: str) -> None:
        stages.append(stage)
        observer.doing(recipe.label, stage)

    outcome = examine(recipe, wanted, on_start=on_start, again=again)
    for stage in stages:
        observer.ended(recipe.label, f"{stage} done")
    return outcome


def _loosest(budgets: list[Budget]) -> Budget:
    """A row's own artifacts belong to no one component, so only a limit that all of them set applies."""
    limits = {name: [getattr(budget, name) for budget in budgets] for name in Budget.__struct_fields__}
    return Budget(**{name: max(values) for name, values in limits.items() if None not in values})


class _Builds:
    def __init__(
        self, checked: CheckRun, chosen: Settings, observer: Observer, resume_at: Mapping[Unit, int]
    ) -> None:
        self._checked, self._chosen, self._observer, self._resume_at = checked, chosen, observer, resume_at
        root = checked.cookbook.manifest.root
        self._scheduler = Scheduler(checked.plan.needs, chosen.cores)
        self._index = FileIndex(root, [*(root / name for name in _OWN_FILES), *chosen.reports])
        self._ownership = Ownership(checked.cookbook, self._index.inputs(root))
        self._steps_ran = False

    def run(self) -> None:
        try:
            self._scheduler.run(self._build)
        finally:
            self._index.close(steps_ran=self._steps_ran)
        units, manifest = self._checked.units, self._checked.cookbook.manifest
        ran = [unit for unit, run in units.items() if run.built and not run.built.reused and run.recipe.steps]
        for row in set(filter(None, (superbuild_of(manifest, unit) for unit in ran))):
            if built := units[row].built:
                accept_outputs(units[row].recipe, built)

    def _build(self, unit: Unit) -> None:
        run, observer, label = self._checked.units[unit], self._observer, str(unit)
        unfinished = [
            need for need in self._checked.plan.needs[unit] if not self._checked.units[need].finished
        ]
        if run.obstacle is None and unfinished:
            run.obstacle = f"it needs {unfinished[0]}, which did not build"
        if run.obstacle:
            observer.ended(label, f"not run, since {run.obstacle}")
            return

        def on_start(reason: str) -> None:
            self._steps_ran = True
            observer.started(label, reason)

        files = dict(self._ownership.sources(unit))
        for folder in outside_folders(run.recipe):
            files |= self._index.inputs(folder)
        surroundings = Surroundings(
            masker=self._checked.masker,
            cancel=self._scheduler.cancel,
            jobs=lambda: self._scheduler.share(unit),
            on_command=lambda title: observer.doing(label, title),
            on_output=lambda lines: observer.printed(label, lines),
            gpus=self._chosen.gpus,
            timeout=self._chosen.timeout,
        )
        run.built = build(
            run.recipe,
            files,
            self._upstream(unit),
            surroundings,
            on_start=on_start,
            resume_at=self._resume_at.get(unit),
            rebuild=self._chosen.rebuild,
        )
        if not run.built.reused:
            observer.ended(label, "steps done" if run.finished else "stopped")

    def _upstream(self, unit: Unit) -> Inputs:
        cookbook, units = self._checked.cookbook, self._checked.units
        sources = [self._checked.sources[name] for name in cookbook.sources(unit)]
        builds = ((need, units[need].built) for need in self._checked.plan.needs[unit])
        needs = {str(need): built.record.identity for need, built in builds if built}
        if unit.role is Role.ROW:  # its members' steps write among its outputs, which only it can empty
            for member in cookbook.members(unit):
                needs[str(member)] = digest([describe_step(step) for step in cookbook.steps(member)])
        return {
            Aspect.PIN: {source.name: source.commit or "" for source in sources},
            Aspect.PATCHES: {source.name: digest(source.identity, source.path) for source in sources},
            Aspect.NEEDS: needs,
        }
