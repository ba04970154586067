"""Compiles plain Python with Numba."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, TypeVar, cast

import numba
import numpy as np

from drywarp.system.caches import can_write, code_cache, writable

_Function = TypeVar("_Function", bound=Callable[..., object])

# Numba keeps narrow integers narrow, and the members of a list or tuple must agree in type.
int64: Final = cast(Callable[[Any], int], np.int64)


def compiled(function: _Function) -> _Function:
    """Native code that releases the GIL. It is compiled at its first call, and kept on disk if it can be."""
    chosen = numba.config.CACHE_DIR
    if not chosen and not can_write(Path(function.__code__.co_filename).with_name("__pycache__")):
        numba.config.CACHE_DIR = str(writable(code_cache(), "numba"))
    try:
        return cast(_Function, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:  # no folder to keep it in is writable
        return cast(_Function, numba.njit(function, nogil=True))
    finally:
        numba.config.CACHE_DIR = chosen  # the caller may use Numba too


def inlined(function: _Function) -> _Function:
    """A helper for the inner loop of compiled code, where a call would cost more than the work."""
    return cast(_Function, numba.njit(function, forceinline=True, _nrt=False))
