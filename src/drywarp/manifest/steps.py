"""The steps of a recipe."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Final

import msgspec

from drywarp.manifest.values import Count, Extent, Option, Scalar, Seconds, Words

STEP_KINDS: Final = ("run", "emulate", "launch", "cmake", "bazel", "wheel", "inspect")
BAZEL_COMMANDS: Final = ("query", "build", "test")
EMPTY: Final[Mapping[str, Any]] = MappingProxyType({})


def table(name: str | None = None) -> Any:
    """A field that defaults to an empty table."""
    return msgspec.field(default_factory=lambda: EMPTY, name=name)


class Record(msgspec.Struct, frozen=True, kw_only=True, rename="kebab"):
    """A table of the manifest."""


class Launch(Record, frozen=True, kw_only=True):
    file: str
    kernel: str
    grid: Extent
    block: Extent
    args: tuple[Scalar, ...] = ()
    arch: Words = ()  # by default, each of the target's
    shared: Count | None = None
    stack: Count | None = None
    seed: Count | None = None
    set: Mapping[str, str] = table()
    save: Mapping[str, str] = table()
    compare: Mapping[str, str] = table()
    rtol: Scalar | None = None
    atol: Scalar | None = None
    max_instructions: Count | None = None


class CMake(Record, frozen=True, kw_only=True):
    source: str = "."
    preset: str | None = None
    options: Mapping[str, Option] = table()
    install: bool = True
    targets: tuple[str, ...] = ()  # what to build; by default, all


class Bazel(Record, frozen=True, kw_only=True):
    query: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    configs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return next(command for command in BAZEL_COMMANDS if getattr(self, command))


class Wheel(Record, frozen=True, kw_only=True):
    source: str = "."
    isolation: bool = True
    python: str | None = None  # the interpreter that the environment is made from
    requirements: tuple[str, ...] = ()  # for pip to install first
    conda: tuple[str, ...] = ()  # with any, the environment is a conda one that holds these packages


class Inspect(Record, frozen=True, kw_only=True):
    file: str
    links: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()


class Step(Record, frozen=True, kw_only=True):
    """Exactly one of `STEP_KINDS` is set."""

    run: str | None = None
    emulate: str | None = None
    launch: Launch | None = None
    cmake: CMake | None = None
    bazel: Bazel | None = None
    wheel: Wheel | None = None
    inspect: Inspect | None = None
    name: str | None = None
    env: Mapping[str, Scalar] = table()
    timeout: Seconds | None = None
    expect: tuple[str, ...] = ()
    gpu: bool = False  # it needs a real GPU

    @property
    def kind(self) -> str:
        return next(kind for kind in STEP_KINDS if getattr(self, kind) is not None)
