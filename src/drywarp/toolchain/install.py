"""The commands that install what drywarp can use. They name real packages, since no index has drywarp."""

import importlib.util
import platform
import shlex
import shutil
import sys
from typing import Final

ZIG: Final = ("ziglang>=0.17",)
_NVCC: Final = ("nvidia-cuda-nvcc", "nvidia-cuda-runtime", "nvidia-cuda-cccl")
TRITON: Final = ("triton>=3.5",)
_ROCM_GUIDE: Final = "https://rocm.docs.amd.com/projects/install-on-linux/"
_MANAGERS: Final = {
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "zypper": "sudo zypper install",
    "pacman": "sudo pacman -S",
    "brew": "brew install",
}
# Where a package is not named after its program.
_PACKAGES: Final = {
    "c++": {"apt-get": "g++", "dnf": "gcc-c++", "zypper": "gcc-c++", "pacman": "gcc", "brew": "gcc"},
    "llvm": {"apt-get": "libllvm22", "dnf": "llvm-libs", "zypper": "libLLVM22", "pacman": "llvm-libs"},
}


def with_pip(*requirements: str) -> str:
    """Into the environment that runs drywarp, which has no pip if uv made it."""
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *requirements])


def from_the_system(name: str) -> str:
    usual = "brew" if sys.platform == "darwin" else "apt-get"
    manager = next(filter(shutil.which, (usual, *_MANAGERS)), usual)
    return f"{_MANAGERS[manager]} {_PACKAGES.get(name, {}).get(manager, name)}"


def program(name: str) -> str:
    """Empty for one that this system cannot have."""
    if name in ("nvcc", "hipcc", "icpx") and sys.platform != "linux":
        return ""
    return {
        "nvcc": with_pip(*_NVCC),
        "hipcc": f"{from_the_system('rocm-hip-sdk')}  # from AMD's repository: {_ROCM_GUIDE}",
        "icpx": "micromamba install --channel conda-forge dpcpp_linux-64",
        "bazel": "micromamba install --channel conda-forge bazel",
        "cmake": with_pip("cmake"),
        "ninja": with_pip("ninja"),
    }.get(name) or from_the_system(name)


def llvm() -> str:
    has_wheel = sys.platform == "linux" and platform.machine() == "x86_64"
    return with_pip("rocm-llvm-python") if has_wheel else from_the_system("llvm")
