"""What is known after a configure run, and the form of a verdict on an option."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final, NamedTuple

import msgspec

from drywarp.build.cmake.probe import Observed, Statement
from drywarp.build.cmake.tree import Cache, CompileCommand

BUILD_TYPE: Final = "CMAKE_BUILD_TYPE"


class Configured(msgspec.Struct, frozen=True, kw_only=True):
    cwd: Path
    cache: Cache
    observed: Observed
    commands: Sequence[CompileCommand]
    documented: Callable[[], Sequence[str]]  # CMake's own variables, such as CMAKE_<LANG>_FLAGS

    def final(self, name: str) -> str | None:
        if self.observed.final:
            return self.observed.final.get(name)
        return self.cache[name].value if name in self.cache else None


class Verdict(NamedTuple):
    rule: str
    cause: str
    fix: str
    statement: Statement | None = None
    certain: bool = True
