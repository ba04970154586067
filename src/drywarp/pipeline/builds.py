"""Runs the recipes of a plan, in parallel and in order."""

import time
from collections.abc import Mapping
from typing import Final

from drywarp.build.cache.decide import Wish
from drywarp.build.cache.digest import digest
from drywarp.build.cache.files import FileIndex, Files
from drywarp.build.cache.inputs import Aspect, Inputs, describe_step
from drywarp.build.cache.named import named_folders
from drywarp.build.run import accept_outputs, build
from drywarp.build.surroundings import Surroundings
from drywarp.manifest.lock import LOCK_NAME
from drywarp.manifest.records import MANIFEST_NAME, TIMINGS_NAME
from drywarp.pipeline.ownership import Ownership, project_files
from drywarp.pipeline.records import CheckRun, Observer, Settings
from drywarp.pipeline.schedule import Scheduler
from drywarp.plan.graph import superbuild_of
from drywarp.plan.jobs import Role, Unit
from drywarp.results.baseline import BASELINE_NAME

_OWN_FILES: Final = (MANIFEST_NAME, LOCK_NAME, BASELINE_NAME, TIMINGS_NAME)  # no step's sources


class Builds:
    def __init__(
        self, checked: CheckRun, chosen: Settings, observer: Observer, wishes: Mapping[Unit, Wish]
    ) -> None:
        self._checked, self._chosen, self._observer, self._wishes = checked, chosen, observer, wishes
        root = checked.cookbook.manifest.root
        self._scheduler = Scheduler(checked.plan.needs, chosen.cores)
        self._index = FileIndex(root, [*(root / name for name in _OWN_FILES), *chosen.reports])
        self._ownership = Ownership(checked.cookbook, project_files(checked.cookbook.manifest, self._index))
        self._steps_ran = False

    @property
    def files(self) -> Files:
        """The sources of the plan's builds, as they were before any step ran."""
        builds = (unit for unit in self._checked.units if unit.role is not Role.CHECK)
        return {path: each for unit in builds for path, each in self._ownership.sources(unit).items()}

    def run(self) -> None:
        try:
            self._scheduler.run(self._build)
        finally:
            self._index.close(steps_ran=self._steps_ran)
        self._accept_outputs()

    def _accept_outputs(self) -> None:
        """A step may write among the outputs of what it needs, which must not cause a rebuild every time."""
        units, cookbook = self._checked.units, self._checked.cookbook
        ran = [unit for unit, run in units.items() if run.ran and run.recipe.steps]
        rows = {superbuild_of(cookbook.manifest, unit) for unit in ran}
        for need in {need for unit in ran for need in cookbook.all_needs(unit)}:
            if (run := units[need]).built and run.finished and not run.handed:
                accept_outputs(run.recipe, run.built, changed_too=need in rows)

    def _build(self, unit: Unit) -> None:
        run, observer, label = self._checked.units[unit], self._observer, str(unit)
        if run.handed and run.finished:
            return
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
        for folder in named_folders(run.recipe):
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
        began = time.monotonic()
        run.built = build(
            run.recipe,
            files,
            self._upstream(unit),
            surroundings,
            on_start=on_start,
            wish=self._wishes[unit],
        )
        if not run.built.reused:
            run.span = (began, time.monotonic())
            observer.ended(label, "steps done" if run.finished else "stopped")

    def _upstream(self, unit: Unit) -> Inputs:
        cookbook, units = self._checked.cookbook, self._checked.units
        sources = [self._checked.sources[name] for name in cookbook.sources(unit)]
        trees = {source.name: digest(source.identity, source.path) for source in sources}
        checkouts = self._chosen.stand_ins.checkouts
        builds = ((need, units[need].built) for need in self._checked.plan.needs[unit])
        needs = {str(need): built.record.identity for need, built in builds if built}
        if unit.role is Role.ROW:  # its members' steps write among its outputs, which only it can empty
            for member in cookbook.members(unit):
                needs[str(member)] = digest([describe_step(step) for step in cookbook.steps(member)])
        return {
            Aspect.PIN: {source.name: source.commit or "" for source in sources},
            Aspect.PATCHES: {name: tree for name, tree in trees.items() if name not in checkouts},
            Aspect.CHECKOUT: {name: tree for name, tree in trees.items() if name in checkouts},
            Aspect.NEEDS: needs,
        }
