"""Loads a module that is written for `bare`. Numba is needed only to fill the cache, in a process of its own."""

import ctypes
import functools
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Final

from drywarp.emulator.native import machine
from drywarp.emulator.native.cache import cached, source_digest
from drywarp.system.errors import MissingToolError

_COMPILER: Final = "drywarp.emulator.native.compiler"
_LOADED: Final[set[str]] = set()


def symbol_of(module: str, entry: str) -> str:
    return f"{module}.{entry}"


def object_code(module: str) -> bytes:
    key = f"{module} {source_digest(module)} {source_digest(_COMPILER)}"
    return cached(machine.identity(), key, lambda: _compile(module), is_slow=True)


@functools.cache
def entry_address(module: str, entry: str) -> int:
    with machine.LOCK:
        if module not in _LOADED:
            machine.load(object_code(module))
            _LOADED.add(module)
        return machine.address_of(symbol_of(module, entry))


@functools.cache
def entry_function(module: str, entry: str) -> Callable[[int], int]:
    """An entry that takes one address. It runs with the GIL released."""
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(entry_address(module, entry))


def _compile(module: str) -> bytes:
    if sys.stderr and sys.stderr.isatty():
        print("compiling the emulator for this CPU, which happens once", file=sys.stderr)
    # Numba need not optimise each function, since the compiler optimises them all together.
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", _COMPILER, module]
    done = subprocess.run(command, env=settings, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
        raise MissingToolError(
            f"the emulator's core did not compile: {said}", hint="check that numba and llvmlite are installed"
        )
    return done.stdout
