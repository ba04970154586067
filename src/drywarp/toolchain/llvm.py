"""Finds an LLVM shared library that has the AMDGPU target."""

import importlib.util
import os
from pathlib import Path
from typing import Final

OVERRIDE: Final = "DRYWARP_LIBLLVM"
_SYSTEM_VERSIONS: Final = range(30, 21, -1)  # 22 is the first that decodes all of gfx950


def llvm_libraries() -> list[str]:
    """Names to give to `dlopen`, best first. Any of them may be absent."""
    if override := os.environ.get(OVERRIDE):
        return [override]
    spec = importlib.util.find_spec("rocm")
    packaged = [
        Path(root, "llvm", "librocmllvm.so") for root in (spec and spec.submodule_search_locations) or ()
    ]
    return [
        *(str(path) for path in packaged if path.exists()),
        *(name for n in _SYSTEM_VERSIONS for name in (f"libLLVM-{n}.so", f"libLLVM.so.{n}.1")),
    ]
