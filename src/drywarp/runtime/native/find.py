"""Finds the built stand-ins."""

from pathlib import Path

from drywarp.runtime.native import build
from drywarp.system.caches import can_write, code_cache, spare_home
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
    installed, cached = Path(__file__).with_name(name), code_cache() / name
    if built := next(filter(build.is_whole, (installed, cached)), None):
        return built
    if can_write(code_cache()) and not build.build(cached):
        return cached
    spare = spare_home() / "drywarp" / name  # the cache may be read-only, or full
    if not build.is_whole(spare) and (complaints := build.build(spare)):
        raise MissingToolError(
            f"the stand-in runtimes could not be built: {complaints[0]}",
            hint=f"run `{install.from_the_system('c++')}`, or `{install.with_pip(*install.ZIG)}`",
        )
    return spare
