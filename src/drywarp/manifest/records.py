"""The tables of drywarp.toml. An optional list that is None was left out, which means "all"."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Final

from drywarp.manifest.ci import Access, CiSettings, LaneBudget, Policy
from drywarp.manifest.document import Document
from drywarp.manifest.steps import Record, Step, table
from drywarp.manifest.values import (
    Count,
    Day,
    Groups,
    Minutes,
    Option,
    Regex,
    Scalar,
    Shards,
    Versions,
    Words,
)

MANIFEST_NAME: Final = "drywarp.toml"
MANIFEST_VERSION: Final = 1
TIMINGS_NAME: Final = "drywarp.timings.json"
STATE_FOLDER: Final = ".drywarp"
SOURCE_PREFIX: Final = "source."  # marks a source among a component's `needs`


class Backend(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"
    HIP = "hip"
    SYCL = "sycl"


class Warnings(StrEnum):
    SHOW = "show"
    DENY = "deny"


class CheckJob(StrEnum):
    OWN = "own"
    SAME = "same"


class Select(StrEnum):
    CHANGED = "changed"
    ALL = "all"


class LaneSources(StrEnum):
    LOCKED = "locked"
    HEAD = "head"
    BUMP = "bump"
    BISECT = "bisect"


class RuleCause(StrEnum):
    CODE = "code"
    INFRASTRUCTURE = "infrastructure"
    UNKNOWN = "unknown"


class Mirror(Record, frozen=True, kw_only=True):
    file: str
    key: str


class Source(Record, frozen=True, kw_only=True):
    git: str
    track: str | None = None
    patches: str | None = None
    overlay: str | None = None
    submodules: bool = False
    verify: tuple[str, ...] = ()
    mirror: Mirror | None = None


class Target(Record, frozen=True, kw_only=True):
    backend: Backend
    arch: Words = ()
    env: Mapping[str, Scalar] = table()
    options: Mapping[str, Option] = table()
    tools: Mapping[str, Versions] = table()
    lanes: tuple[str, ...] | None = None
    skip_branches: tuple[str, ...] = ()
    unchecked: Mapping[str, str] = table()
    allow_warnings: Mapping[str, str] = table()
    runner: tuple[str, ...] = ()
    container: str | None = None
    setup: str | None = None
    secrets: tuple[str, ...] = ()


class Profile(Record, frozen=True, kw_only=True):
    options: Mapping[str, Option] = table()
    env: Mapping[str, Scalar] = table()
    lanes: tuple[str, ...] | None = None
    skip_targets: tuple[str, ...] = ()
    warnings: Warnings = Warnings.SHOW
    allow_warnings: Mapping[str, str] = table()


class Budget(Record, frozen=True, kw_only=True):
    shared: Count | None = None
    registers: Count | None = None
    scratch: Count | None = None


class Component(Record, frozen=True, kw_only=True):
    paths: tuple[str, ...] | None = None
    needs: tuple[str, ...] = ()
    source: str | Mapping[str, str] | None = None
    targets: tuple[str, ...] | None = None
    profiles: tuple[str, ...] = ()
    row: str | None = None
    labels: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    options: Mapping[str, Option] = table()
    env: Mapping[str, Scalar] = table()
    artifacts: tuple[str, ...] = ()
    budget: Budget = Budget()
    tools: Mapping[str, Versions] = table()
    require: Mapping[str, Option] = table()  # what these options must be once CMake has configured
    together: Groups = ()  # variables of which all or none must be set
    shards: Shards = 1

    @property
    def needed_components(self) -> tuple[str, ...]:
        return tuple(need for need in self.needs if not need.startswith(SOURCE_PREFIX))

    @property
    def needed_sources(self) -> tuple[str, ...]:
        return tuple(
            need.removeprefix(SOURCE_PREFIX) for need in self.needs if need.startswith(SOURCE_PREFIX)
        )


class Row(Record, frozen=True, kw_only=True):
    absorbs: tuple[str, ...] = ()
    source: str | Mapping[str, str] | None = None
    steps: tuple[Step, ...] = ()
    artifacts: tuple[str, ...] = ()
    shards: Shards = 1


class Check(Record, frozen=True, kw_only=True):
    component: str | None = None
    steps: tuple[Step, ...] = ()
    paths: tuple[str, ...] | None = None
    labels: tuple[str, ...] = ()
    targets: tuple[str, ...] | None = None
    lanes: tuple[str, ...] | None = None
    advisory: bool = False
    ticket: Scalar | None = None  # under which it is to become required
    until: Day | None = None  # its last day as an advisory check
    job: CheckJob = CheckJob.OWN
    runner: tuple[str, ...] = ()
    container: str | None = None
    setup: str | None = None

    @property
    def advisory_today(self) -> bool:
        return self.advisory and (self.until is None or datetime.now(UTC).date() <= self.until)


class Lane(Record, frozen=True, kw_only=True):
    events: tuple[str, ...] = ()
    cron: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    skip_branches: tuple[str, ...] = ()
    select: Select = Select.CHANGED
    dependants: bool = True
    sources: LaneSources = LaneSources.LOCKED
    budget: Minutes | LaneBudget | None = None
    then: str | None = None
    then_permissions: Mapping[str, Access] = table()
    then_secrets: tuple[str, ...] = ()


class PlanSettings(Record, frozen=True, kw_only=True):
    ignore: tuple[str, ...] = ()
    default_lane: str | None = None


class ExplainRule(Record, frozen=True, kw_only=True):
    name: str
    pattern: Regex
    cause: RuleCause
    example: str | None = None


class ExplainSettings(Record, frozen=True, kw_only=True):
    rule: tuple[ExplainRule, ...] = ()


class Tables(Record, frozen=True, kw_only=True):
    """What the file itself holds."""

    version: Count = MANIFEST_VERSION  # of the format
    sources: Mapping[str, Source] = table("source")
    targets: Mapping[str, Target] = table("target")
    profiles: Mapping[str, Profile] = table("profile")
    components: Mapping[str, Component] = table("component")
    rows: Mapping[str, Row] = table("row")  # also those that only a component's `row` names
    checks: Mapping[str, Check] = table("check")
    lanes: Mapping[str, Lane] = table("lane")
    tools: Mapping[str, Versions] = table()
    plan: PlanSettings = PlanSettings()
    explain: ExplainSettings = ExplainSettings()
    ci: CiSettings = CiSettings()
    policy: Policy | None = None


class Manifest(Tables, frozen=True, kw_only=True):
    root: Path  # absolute
    document: Document = Document(MANIFEST_NAME, "")

    @property
    def state(self) -> Path:
        return self.root / STATE_FOLDER

    def targets_of(self, component: str) -> tuple[str, ...]:
        chosen = self.components[component].targets
        return tuple(name for name in self.targets if chosen is None or name in chosen)

    def source_for(self, owner: Component | Row, target: str) -> str | None:
        """The source that a component or a row builds in. A target's name beats its backend's."""
        if owner.source is None or isinstance(owner.source, str):
            return owner.source
        by_backend = {key.lower(): name for key, name in owner.source.items() if key not in self.targets}
        backend = self.targets[target].backend
        return owner.source.get(target) or owner.source.get(backend) or by_backend.get(backend)


def variable_suffix(name: str) -> str:
    """How a name is spelt in DRYWARP_OUT_<NAME> and DRYWARP_SOURCE_<NAME>."""
    return re.sub("[^A-Z0-9]", "_", name.upper())
