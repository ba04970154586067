"""A plan: jobs, the units of work in them, and what was left out. Each has its reason."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final

import msgspec

CHECK_PREFIX: Final = "check:"  # no component's name can hold a colon


class Role(StrEnum):
    COMPONENT = "component"
    ROW = "row"  # a superbuild
    CHECK = "check"


class Unit(msgspec.Struct, frozen=True, cache_hash=True):
    """One list of steps, for one target and profile. Only a check with no component has no target."""

    role: Role
    name: str
    target: str | None = None
    profile: str | None = None

    def __str__(self) -> str:
        subject = self.name if self.role is Role.COMPONENT else f"{self.role} {self.name}"
        place = f" on {self.target}" if self.target else ""
        return subject + place + (f" ({self.profile})" if self.profile else "")

    @property
    def member(self) -> str:
        """How `--only` names it."""
        return CHECK_PREFIX + self.name if self.role is Role.CHECK else self.name


class Cause(msgspec.Struct, frozen=True):
    """Why a unit is selected."""

    reason: str
    through: "Cause | None" = None  # that of the unit which it follows


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """What one CI runner would do. It also builds whatever its units need."""

    id: str
    target: str | None
    profile: str | None
    components: tuple[str, ...]
    checks: tuple[str, ...]
    reason: str

    @property
    def units(self) -> tuple[Unit, ...]:
        named = [(Role.COMPONENT, self.components), (Role.CHECK, self.checks)]
        return tuple(Unit(role, name, self.target, self.profile) for role, names in named for name in names)


class Skip(msgspec.Struct, frozen=True):
    name: str
    reason: str


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    jobs: tuple[Job, ...]
    skipped: tuple[Skip, ...]
    needs: Mapping[Unit, tuple[Unit, ...]]  # every unit to run, each after those that it needs
    causes: Mapping[Unit, Cause] = {}
    elsewhere: tuple[Skip, ...] = ()  # of `skipped`, the checks that are selected, but for runners with a GPU
