"""What the user asked of a run, and what comes back from its workers."""

from fnmatch import fnmatchcase

import msgspec

from drywarp.results.outcome import Outcome
from drywarp.toolchain.demangle import spellings


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    arch: str | None = None
    kernels: tuple[str, ...] = ()  # patterns; with none, every kernel is checked
    threads: int | None = None
    max_instructions: int | None = None


class News(msgspec.Struct, frozen=True):
    outcome: Outcome  # since the last
    is_done: bool = False  # with its process of the program
    is_last: bool = False


def matches(symbol: str, pattern: str) -> bool:
    """The symbol, or its C++ name with or without namespaces, template arguments and parameters."""
    return any(name == pattern or fnmatchcase(name, pattern) for name in (symbol, *spellings(symbol)))
