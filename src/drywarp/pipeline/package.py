"""Packs what a check built: one archive for each target and profile, with a record of how it was made."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Final

import msgspec

from drywarp.build import tools
from drywarp.build.archive import CHECKSUMS, checksum_lines, sha256, shipped_files, write_archive
from drywarp.build.environment import PYTHON_ENVIRONMENT, settings
from drywarp.pipeline.records import CheckRun
from drywarp.pipeline.verdict import Verdict
from drywarp.plan.graph import superbuild_of
from drywarp.plan.jobs import Role, Unit
from drywarp.report.json import encode
from drywarp.results.outcome import Status, incomplete, merge
from drywarp.sources.pinned import PinnedSource
from drywarp.system.files import write_atomically
from drywarp.system.process import find_program

RECORD_NAME: Final = "drywarp-record.json"
FORMAT_VERSION: Final = 1


class Package(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    profile: str | None
    path: str
    sha256: str
    files: int


def make_packages(checked: CheckRun, verdict: Verdict, folder: Path) -> tuple[Verdict, list[Package]]:
    """Only for a target whose every job passed. An older archive of any other is removed."""
    packages, empty = [], []
    for target, profile in dict.fromkeys((job.target, job.profile) for job in verdict.jobs if job.components):
        name = "-".join(filter(None, (target, profile)))
        path = folder / f"{name}.tar.gz"
        jobs = [
            job
            for job in verdict.jobs
            if job.target is None or (job.target, job.profile) == (target, profile)
        ]
        wanted = [unit for job in jobs for unit in job.units]
        units = [*wanted, *(need for unit in wanted for need in checked.cookbook.all_needs(unit))]
        units = [unit for unit in checked.units if unit in units]
        members = dict(_members(checked, units))
        passed = merge([checked.mirrors, *(verdict.binding[unit] for unit in units)]).status is Status.PASSED
        if passed and not members:
            empty.append(f"{name}: there is nothing to pack, since no step put a file in $DRYWARP_OUT")
        if passed and members:
            record = msgspec.json.format(
                checked.masker.data(encode(_record(checked, verdict, units, target or "", profile)))
            )
            write_archive(path, name, {**members, RECORD_NAME: record + b"\n"})
            packages.append(
                Package(
                    target=target or "",
                    profile=profile,
                    path=str(path),
                    sha256=sha256(path),
                    files=len(members),
                )
            )
        else:
            path.unlink(missing_ok=True)  # or a release script would ship it as this commit's
    if packages or (folder / CHECKSUMS).exists():
        archives = {path.name: sha256(path) for path in folder.glob("*.tar.gz")}
        write_atomically(folder / CHECKSUMS, checksum_lines(archives))
    return msgspec.structs.replace(verdict, outcome=merge([verdict.outcome, incomplete(*empty)])), packages


def _members(checked: CheckRun, units: Sequence[Unit]) -> Iterator[tuple[str, Path]]:
    for unit in units:
        if unit.role is not Role.CHECK and not superbuild_of(checked.cookbook.manifest, unit):
            out = checked.units[unit].recipe.folders.out
            yield from ((f"{unit.name}/{path.relative_to(out)}", path) for path in shipped_files(out))


def _record(
    checked: CheckRun, verdict: Verdict, units: Sequence[Unit], target: str, profile: str | None
) -> object:
    """It holds no time and no path of this machine, so the same inputs give the same bytes."""
    recipe = next(checked.units[unit].recipe for unit in units if unit.target == target)
    sources = sorted({name for unit in units for name in checked.cookbook.sources(unit)})
    return {
        "version": FORMAT_VERSION,
        "drywarp": version("drywarp"),
        "target": {"name": target, "backend": recipe.backend, "arch": recipe.archs, "profile": profile},
        "sources": [_source(checked, name) for name in sources],
        "toolchain": dict(sorted({each for unit in units for each in _toolchain(checked, unit)})),
        "checks": [_checks(checked, verdict, unit) for unit in sorted(units, key=str)],
    }


def _source(checked: CheckRun, name: str) -> object:
    synced, source = checked.sources[name], PinnedSource(checked.cookbook.manifest, name)
    inputs = source.inputs(source.pin(), synced.commit or "")
    return {
        "name": name,
        "git": re.sub(r"(?<=://)[^/]*@", "", source.settings.git),  # less any credentials
        "commit": synced.commit,
        "edited": synced.has_edits,
        "patches": {patch.name: hashlib.sha256(patch.data).hexdigest() for patch in inputs.patches},
        "overlay": {
            path: hashlib.sha256(file.data).hexdigest() for path, file in sorted(inputs.overlay.items())
        },
    }


def _toolchain(checked: CheckRun, unit: Unit) -> Iterator[tuple[str, str]]:
    """The compilers that CMake chose, and the tools that the recipe requires or names."""
    run = checked.units[unit]
    recipe, env = run.recipe, settings(run.recipe)
    results = run.built.record.results if run.built else ()
    names = [*(name for name, _ in tools.required_tools(recipe)), *tools.compilers(recipe, env)]
    names += [compiler for result in results for compiler in result.compilers]
    if any(step.run or step.bazel or step.wheel for step in recipe.steps):
        names += ["cc", "c++"]
    if any(step.wheel for step in recipe.steps):
        names.append(str(recipe.folders.install / PYTHON_ENVIRONMENT / "bin/python"))
    for name in names:
        if (program := find_program(name, env, recipe.folders.root)) and (
            found := tools.version_of(program, env)
        ):
            yield Path(program).name, found


def _checks(checked: CheckRun, verdict: Verdict, unit: Unit) -> object:
    run, outcome = checked.units[unit], verdict.outcomes[unit]
    results = run.built.record.results if run.built else ()
    logs = os.path.relpath(run.recipe.folders.logs)
    return {
        "name": str(unit),
        "status": outcome.status,
        "steps": [run.recipe.step_title(number) for number in range(1, len(results) + 1)],
        "options": {
            name: value
            for step in run.recipe.steps
            if step.cmake
            for name, value in run.recipe.options.for_step(step).items()
        },
        "tests": sum(result.tests for result in results),
        "audited_kernels": outcome.coverage.audited_kernels,
        "scanned_kernels": outcome.coverage.kernels,
        "not_checked": [
            each.partition(f" (see {logs}")[0]
            for each in (*outcome.coverage.excused, *outcome.coverage.unchecked)
        ],
        "findings": [
            {"kind": each.kind, "severity": each.severity, "id": each.id, "accepted": each.accepted}
            for each in outcome.findings
        ],
    }
