"""Finds an LLVM shared library that has the AMDGPU target."""

import importlib.util
import os
import sys
from pathlib import Path
from typing import Final

OVERRIDE: Final = "DRYWARP_LIBLLVM"
_SYSTEM_VERSIONS: Final = range(30, 21, -1)  # 22 is the first that decodes all of gfx950
_LINUX: Final = ("libLLVM-{}.so", "libLLVM.so.{}.1")
_HOMEBREW: Final = tuple(f"{top}/opt/llvm@{{}}/lib/libLLVM.dylib" for top in ("/opt/homebrew", "/usr/local"))


def llvm_libraries() -> list[str]:
    """Names to give to `dlopen`, best first. Any of them may be absent."""
    if override := os.environ.get(OVERRIDE):
        return [override]
    system = _HOMEBREW if sys.platform == "darwin" else _LINUX
    return [
        *map(str, package_paths("rocm", "llvm/librocmllvm.so")),
        *(name.format(version) for version in _SYSTEM_VERSIONS for name in system),
    ]


def package_paths(package: str, name: str) -> list[Path]:
    """Where an installed package has this file or folder. It is not imported."""
    spec = importlib.util.find_spec(package)
    paths = (Path(root, name) for root in (spec and spec.submodule_search_locations) or ())
    return [path for path in paths if path.exists()]
