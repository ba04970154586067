"""All that one list of steps needs in order to run, with the manifest's tables already merged."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from drywarp.explain.rule import Rule
from drywarp.manifest.records import Backend
from drywarp.manifest.steps import Step


class Folders(msgspec.Struct, frozen=True, kw_only=True):
    """A component owns its build and output folders. A row's member, or a check, borrows another's."""

    root: Path  # the manifest's
    cwd: Path
    build: Path  # $DRYWARP_BUILD
    out: Path  # $DRYWARP_OUT
    work: Path  # where its drivers build; always its own
    install: Path  # where its drivers install
    owns_out: bool
    logs: Path
    cache: Path


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """Options for every cmake step. A step's own come between `defaults` and `overrides`."""

    defaults: Mapping[str, str] = {}
    overrides: Mapping[str, str] = {}
    toolchain: frozenset[str] = frozenset()  # those of the target, which not every component has a use for
    required: Mapping[str, str] = {}

    def for_step(self, step: Step) -> dict[str, str]:
        return {**self.defaults, **(step.cmake.options if step.cmake else {}), **self.overrides}


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    label: str  # "blas on gfx942"
    steps: tuple[Step, ...]
    folders: Folders
    backend: Backend = Backend.CPU
    archs: tuple[str, ...] = ()  # in their canonical spelling
    unchecked: Mapping[str, str] = {}  # for each pattern of those that may go unchecked, the reason
    has_artifacts: bool = False
    options: Options = Options()
    variables: Mapping[str, str] = {}  # DRYWARP_*
    env: tuple[Mapping[str, str], ...] = ()  # each table may refer to those before it
    prefixes: tuple[Path, ...] = ()  # the outputs of all that it needs, nearest first
    tools: tuple[tuple[str, str], ...] = ()  # names and ranges of versions
    together: tuple[tuple[str, ...], ...] = ()
    secrets: tuple[str, ...] = ()  # names of variables
    deny_warnings: bool = False
    allowed_warnings: Mapping[str, str] = {}
    explain_rules: tuple[Rule, ...] = ()

    def step_title(self, number: int, phase: str = "") -> str:
        """For example "step 1 of 2 (cmake build)"."""
        step = self.steps[number - 1]
        name = f"{step.name}: {phase}" if step.name and phase else step.name or f"{step.kind} {phase}"
        return f"step {number} of {len(self.steps)} ({name.strip()})"
