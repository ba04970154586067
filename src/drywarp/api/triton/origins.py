"""Keeps apart, in Triton's cache, equal kernels from different files.

Triton's key holds a kernel's text and first line, but not its path. So a second checkout would get the first one's
binary, and its findings would point at the first one's files.
"""

from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from triton.runtime.jit import JITFunction


def with_source_files(cache_key: Callable[..., str]) -> Callable[..., str]:
    def key(source: Any, *values: Any, **named: Any) -> str:
        roots = [getattr(source, "fn", None), *getattr(source, "constants", {}).values()]
        return "-".join([cache_key(source, *values, **named), *sorted(_files(roots))])

    return key


def _files(roots: Iterable[Any]) -> set[str]:
    """Of the Triton functions among `roots`, and of all that they may call."""
    pending, seen = list(roots), set()
    while pending:
        value = pending.pop()
        if isinstance(value, JITFunction) and value.fn not in seen:
            seen.add(value.fn)
            pending += _named_by(value.fn)
    return {function.__code__.co_filename for function in seen}


def _named_by(function: Any) -> Iterator[Any]:
    """Its free variables, and each of its names looked up in its module and in any module so reached."""
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    names, modules = function.__code__.co_names, set()
    values += map(function.__globals__.get, names)
    while values:
        value = values.pop()
        if not isinstance(value, ModuleType):
            yield value
        elif value not in modules:
            modules.add(value)
            values += map(vars(value).get, names)
