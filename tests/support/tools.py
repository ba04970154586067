"""Finds the real tools that tests use."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

TOOLCHAIN = Path(__file__).parent / "toolchain"
PIP_CUDA = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")
OPTIONAL_IN_CI = {"icpx"}  # too large to install on every run


def lacking(what):
    """Skips the test, or fails it in CI, where a skip would hide a broken set-up."""
    if os.environ.get("CI") and what not in OPTIONAL_IN_CI:
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def tool(name):
    """The path of a program. NVIDIA's come from pip if they are there."""
    search = os.pathsep.join([str(PIP_CUDA / "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]])
    return shutil.which(name, path=search) or lacking(name)


def hip_flags():
    """With these, clang++-22 compiles HIP host code against Debian's runtime and no device library."""
    if not Path("/usr/include/hip/hip_runtime_api.h").exists():
        lacking("libamdhip64-dev")
    return ["-nogpulib", "-nogpuinc", "-include", str(TOOLCHAIN / "hip-shim.h")]
