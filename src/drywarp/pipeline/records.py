"""What goes into a check, and what comes out."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import msgspec

from drywarp.build.cache.files import Files
from drywarp.build.output.secrets import Masker
from drywarp.build.recipe import Recipe
from drywarp.build.run import Built
from drywarp.build.surroundings import DEFAULT_TIMEOUT
from drywarp.manifest.records import Backend
from drywarp.pipeline.recipes import Cookbook
from drywarp.pipeline.trees import StandIns
from drywarp.plan.jobs import Plan, Unit
from drywarp.results.outcome import Outcome
from drywarp.results.steps import StepTime
from drywarp.system.shard import WHOLE, Shard

if TYPE_CHECKING:
    from drywarp.sources.sync import SyncedSource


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
    shard: Shard = WHOLE
    use_build: Path | None = None
    save_build: Path | None = None


class HandedOver(msgspec.Struct, frozen=True, kw_only=True):
    """What a saved build says of itself."""

    version: int
    jobs: tuple[str, ...]
    commit: str | None
    manifest: str  # a digest
    files: Files
    sources: dict[str, str]  # their commits
    builds: dict[str, str | None]  # the identity of each run; None for one that did not finish
    artifacts: dict[str, int]  # how many files each has


class UnitRun(msgspec.Struct, kw_only=True):
    recipe: Recipe
    built: Built | None = None
    obstacle: str | None = None  # why it did not start
    examined: Outcome | None = None  # the audit and the scan
    handed: bool = False  # another job built it, and answers for it
    span: tuple[float, float] | None = None  # when its steps began and ended
    scan_seconds: float | None = None
    examination: StepTime | None = None

    @property
    def ran(self) -> bool:
        return self.built is not None and not self.built.reused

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
    syncs: Mapping[str, StepTime] = {}  # by source
    gpus: frozenset[Backend] = frozenset()
