"""Finds the built stand-ins."""

from pathlib import Path

from drywarp.runtime.native import build
from drywarp.system.caches import user_cache, writable
from drywarp.system.errors import MissingToolError
from drywarp.toolchain import install


def stand_ins() -> Path:
    """Those that came with the wheel. Failing that, they are built into the user's cache."""
    if not build.is_supported():
        raise MissingToolError(
            "the stand-in runtimes need Linux on x86-64, with glibc",
            hint="`drywarp launch` and the Python API run single kernels without them",
        )
    name = build.folder_name()
    if built := next(filter(Path.is_dir, (Path(__file__).with_name(name), user_cache() / name)), None):
        return built
    cached = writable(user_cache(), name)
    if not cached.is_dir() and (complaints := build.build(cached)):
        raise MissingToolError(
            f"the stand-in runtimes could not be built: {complaints[0]}",
            hint=f"run `{install.from_the_system('c++')}`, or `{install.with_pip(*install.ZIG)}`",
        )
    return cached
