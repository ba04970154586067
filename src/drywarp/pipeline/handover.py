"""Carries the outputs of one job's builds to the jobs that reuse them."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from drywarp.build.cache.decide import Decision, Start
from drywarp.build.cache.digest import digest
from drywarp.build.cache.files import Files
from drywarp.build.cache.named import words
from drywarp.build.cache.record import Record
from drywarp.build.run import Built
from drywarp.manifest.records import Manifest
from drywarp.pipeline import saved_build
from drywarp.pipeline.artifacts import count_artifacts
from drywarp.pipeline.records import CheckRun, HandedOver, UnitRun
from drywarp.pipeline.saved_build import FORMAT_VERSION, SAVE_AGAIN
from drywarp.plan.changes import answer, repository
from drywarp.plan.jobs import Plan, Role, Unit
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import remove_tree
from drywarp.system.text import some


def save_build(checked: CheckRun, files: Files, path: Path) -> None:
    manifest = checked.cookbook.manifest
    builds = {unit: run for unit, run in checked.units.items() if unit.role is not Role.CHECK}
    header = HandedOver(
        version=FORMAT_VERSION,
        jobs=tuple(job.id for job in checked.plan.jobs),
        commit=_commit(manifest),
        manifest=digest(manifest.document.text),
        files=files,
        sources={name: source.commit for name, source in checked.sources.items() if source.commit},
        builds={
            str(unit): run.built.record.identity if run.built and run.finished else None
            for unit, run in builds.items()
        },
        artifacts={str(unit): _artifacts(checked, unit) for unit, run in builds.items() if run.finished},
    )
    outs = (run.recipe.folders.out for run in builds.values() if run.finished)
    saved_build.write(path, header, manifest.state / "out", dict.fromkeys(outs))


def read_header(manifest: Manifest, path: Path) -> HandedOver:
    """Refuses a build of anything but this manifest at this commit."""
    header = saved_build.read_header(path)
    commit = _commit(manifest)
    if header.manifest != digest(manifest.document.text):
        raise DrywarpError(f"{path} was built from another {manifest.document.name}", hint=SAVE_AGAIN)
    if commit and header.commit and commit != header.commit:
        raise DrywarpError(f"{path} was built at {header.commit}, and this is {commit}", hint=SAVE_AGAIN)
    return header


def adopt(plan: Plan, units: Mapping[Unit, UnitRun], header: HandedOver, *, own_too: bool) -> None:
    """Marks the builds that come from the file. A job still builds what it is itself there to build."""
    own = set() if own_too else {unit for job in plan.jobs for unit in job.units}
    trees = {units[unit].recipe.folders.build for unit in own}  # these are not saved
    origin = f"the job {some(header.jobs)}"
    for unit, run in units.items():
        needs = [units[need].handed for need in plan.needs[unit]]
        run.handed = str(unit) in header.builds and run.recipe.folders.build not in trees and all(needs)
        if run.handed and (identity := header.builds[str(unit)]):
            record = Record(identity=identity, inputs={}, files_digest="", finished=True)
            run.built = Built(Decision(Start.NOT_AT_ALL, f"{origin} built it"), record)
        elif run.handed:
            run.obstacle = f"it did not build in {origin}"
        elif unit.role is Role.CHECK and any(needs):  # this runner need not have the build's compilers
            named = words(run.recipe, {})
            tools = tuple(each for each in run.recipe.tools if each[0] in named)
            run.recipe = replace(run.recipe, tools=tools)


def require_all_artifacts(checked: CheckRun, header: HandedOver, path: Path) -> None:
    """Shards deal the same files out among them. With one missing here, others would go unscanned too."""
    for unit, run in checked.units.items():
        if run.handed and run.finished and _artifacts(checked, unit) != header.artifacts.get(str(unit)):
            raise DrywarpError(
                f"{path} does not hold all the artifacts of {unit}",
                hint="a sharded build must copy them into $DRYWARP_OUT, and not link to other places",
            )


def restore(checked: CheckRun, files: Files, header: HandedOver, path: Path) -> None:
    """A file that only one side has may be a runner's litter, and the commit vouches for tracked ones."""
    edited = [name for name, then in header.files.items() if files.get(name, then) != then]
    edited += [
        f"the source {name}"
        for name, source in checked.sources.items()
        if source.commit and header.sources.get(name, source.commit) != source.commit
    ]
    if edited:
        raise DrywarpError(f"{path} was built before a change to {some(edited)}", hint=SAVE_AGAIN)
    handed = [run.recipe.folders for run in checked.units.values() if run.handed and run.finished]
    for folders in handed:
        remove_tree(folders.cache)  # what this folder built earlier is about to go
        folders.build.mkdir(parents=True, exist_ok=True)
    saved_build.unpack(path, checked.cookbook.manifest.state / "out", {folders.out for folders in handed})


def _artifacts(checked: CheckRun, unit: Unit) -> int:
    return count_artifacts(checked.units[unit].recipe, checked.cookbook.artifacts(unit))


def _commit(manifest: Manifest) -> str | None:
    return answer(repository(manifest.root), "rev-parse", "--verify", "HEAD")
