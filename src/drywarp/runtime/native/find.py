"""Finds the built stand-ins."""

from pathlib import Path

import platformdirs

from drywarp.runtime.native import build
from drywarp.system.errors import MissingToolError


def stand_ins() -> Path:
    """Those that came with the wheel. Failing that, they are built into the user's cache."""
    if not build.is_supported():
        raise MissingToolError(
            "the stand-in runtimes need Linux on x86-64, with glibc",
            hint="`drywarp launch` and the Python API run single kernels without them",
        )
    name = build.folder_name()
    installed, cached = Path(__file__).with_name(name), platformdirs.user_cache_path("drywarp") / name
    if installed.is_dir():
        return installed
    if not cached.is_dir() and (complaints := build.build(cached)):
        raise MissingToolError(
            f"the stand-in runtimes could not be built: {complaints[0]}",
            hint="install gcc and the C library's headers, or drywarp's `compile` extra",
        )
    return cached
