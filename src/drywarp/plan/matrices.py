"""The matrices of a workflow. They follow from the manifest alone, so `plan` and `generate` agree on them."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import Final

import msgspec

from drywarp.manifest.records import Backend, Check, CheckJob, Manifest
from drywarp.plan.select import for_gpus

MOST_JOBS: Final = 256  # GitHub's limit for one matrix


class Stage(StrEnum):
    BUILD = "build"
    LINT = "lint"  # a check with no component
    CHECK = "check"  # whatever reuses a build


class Machine(msgspec.Struct, frozen=True, kw_only=True):
    """What a workflow has to spell out, since a matrix cannot choose an action or a secret."""

    runner: tuple[str, ...]
    container: str | None = None
    setup: str | None = None
    secrets: tuple[str, ...] = ()
    gpu: Backend | None = None  # whose devices the job is there to use


class Matrix(msgspec.Struct, frozen=True, kw_only=True, cache_hash=True):
    stage: Stage
    machine: Machine
    advisory: bool = False
    after: "Matrix | None" = None


def usual_machine(manifest: Manifest) -> Machine:
    return Machine(runner=manifest.ci.runner, container=manifest.ci.container, setup=manifest.ci.setup)


def build_matrix(manifest: Manifest, target: str) -> Matrix:
    own, ci = manifest.targets[target], manifest.ci
    machine = Machine(
        runner=own.runner or ci.runner,
        container=own.container or ci.container,
        setup=own.setup or ci.setup,
        secrets=own.secrets,
    )
    return Matrix(stage=Stage.BUILD, machine=machine)


def check_matrix(manifest: Manifest, check: Check, target: str | None, *, advisory: bool) -> Matrix:
    """A sidecar keeps its build's image and set-up, and moves to an ordinary runner unless it names one."""
    ci, after = manifest.ci, build_matrix(manifest, target) if target else None
    usual = after.machine if after else usual_machine(manifest)
    backend = manifest.targets[target].backend if target else Backend.CPU
    machine = Machine(
        runner=check.runner or ci.runner,
        container=check.container or usual.container,
        setup=check.setup or usual.setup,
        secrets=usual.secrets,
        gpu=backend if for_gpus(manifest, check, target) else None,
    )
    return Matrix(stage=Stage.CHECK if after else Stage.LINT, machine=machine, advisory=advisory, after=after)


def shard_matrix(manifest: Manifest, target: str) -> Matrix:
    return check_matrix(manifest, Check(), target, advisory=False)


def matrices_of(manifest: Manifest, check: Check, target: str | None) -> list[Matrix]:
    """Both kinds for a check whose advisory time ends, so that no workflow goes stale on that day."""
    kinds = (True, False) if check.until else (check.advisory,)
    return [check_matrix(manifest, check, target, advisory=advisory) for advisory in kinds]


def matrix_names(manifest: Manifest) -> dict[Matrix, str]:
    owners: dict[Matrix, str] = {}
    for matrix, owner in _all(manifest):
        owners.setdefault(matrix, owner)
    kinds = {
        matrix: f"advisory-{matrix.stage}" if matrix.advisory else matrix.stage.value for matrix in owners
    }
    alike = Counter(kinds.values())
    names: dict[Matrix, str] = {}
    for matrix, kind in kinds.items():
        name = kind if alike[kind] == 1 else f"{kind}-{slug(owners[matrix])}"
        while name in names.values():
            name += "-b"
        names[matrix] = name
    return names


def part_name(name: str, position: int) -> str:
    """Of the workflow job that takes a matrix's entry, counted from 0."""
    return name if position < MOST_JOBS else f"{name}_{position // MOST_JOBS + 1}"


def slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-") or "x"


def _all(manifest: Manifest) -> Iterator[tuple[Matrix, str]]:
    yield from ((build_matrix(manifest, target), target) for target in manifest.targets)
    for name, check in manifest.checks.items():
        targets = manifest.targets_of(check.component) if check.component else (None,)
        for target in targets if check.job is CheckJob.OWN else ():
            if target is None or check.targets is None or target in check.targets:
                yield from ((matrix, name) for matrix in matrices_of(manifest, check, target))
    if any(each.shards > 1 for table in (manifest.components, manifest.rows) for each in table.values()):
        yield from ((shard_matrix(manifest, target), "scan") for target in manifest.targets)
