"""Compiles plain Python with Numba."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from drywarp.system.caches import can_write, code_cache, writable
from drywarp.system.fingerprint import fingerprint

_Function = TypeVar("_Function", bound=Callable[..., object])

# Numba keeps narrow integers narrow, and the members of a list or tuple must agree in type.
int64: Final = cast(Callable[[Any], int], np.int64)


class _Cache(FunctionCache):  # type: ignore[misc]
    """With Numba's own, a full disk or a damaged file ends the command. Here it costs only time."""

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling raises anything
            self._forget()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        try:
            super().save_overload(sig, data)
        except BaseException as error:
            self._forget()  # the index is written first, and may now name the code of an older version
            if not isinstance(error, OSError):
                raise

    def _index_key(self, sig: object, codegen: object) -> object:
        """Numba itself notices a change only in the file that defines the function."""
        return super()._index_key(sig, codegen), fingerprint(self._py_func)

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


def compiled(function: _Function) -> _Function:
    """Native code that releases the GIL. It is compiled at its first call, and kept on disk if it can be."""
    chosen = numba.config.CACHE_DIR
    if not chosen and not can_write(Path(function.__code__.co_filename).with_name("__pycache__")):
        numba.config.CACHE_DIR = str(writable(code_cache(), "numba"))
    dispatcher = numba.njit(function, nogil=True)
    try:
        with suppress(RuntimeError):  # no folder to keep it in is writable
            dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = chosen  # the caller may use Numba too
    return cast(_Function, dispatcher)


def inlined(function: _Function) -> _Function:
    """A helper for the inner loop of compiled code, where a call would cost more than the work."""
    return cast(_Function, numba.njit(function, forceinline=True, _nrt=False))
