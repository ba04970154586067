"""Compiles HIP with its real headers and ROCm's device library, both from the triton wheel."""

import importlib.util
from pathlib import Path

from tests.support.kernels import build, run
from tests.support.tools import tool

_AMD = Path(importlib.util.find_spec("triton").origin).parent / "backends" / "amd"
# A full installation has a small library for each of these.
_SETTINGS = """
target triple = "amdgcn-amd-amdhsa"
@__oclc_ISA_version = linkonce_odr hidden addrspace(4) constant i32 9402
@__oclc_ABI_version = linkonce_odr hidden addrspace(4) constant i32 {version}00
@__oclc_wavefrontsize64 = linkonce_odr hidden addrspace(4) constant i8 1
@__oclc_wavefrontsize_log2 = linkonce_odr hidden addrspace(4) constant i32 6
"""


def compile_with_library(source, folder, *flags, version=5):
    """A code object of that version, for gfx942."""
    clang, settings = tool("clang++-22"), folder / "settings.bc"
    target = ("--target=amdgcn-amd-amdhsa", "-nogpulib", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    run(clang, *target, "-c", "-x", "ir", "-", "-o", settings, input=_SETTINGS.format(version=version))
    headers = ("-nogpuinc", "-include", "__clang_hip_runtime_wrapper.h", f"-I{_AMD / 'include'}")
    libraries = [
        each
        for library in (_AMD / "lib" / "ockl.bc", settings)
        for each in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", library)
    ]
    device = ("-x", "hip", "--offload-arch=gfx942", "--cuda-device-only", f"-mcode-object-version={version}")
    assembly = run(clang, *device, "-nogpulib", *headers, *libraries, *flags, "-S", source, "-o", "-")
    return build(folder / f"{source.stem}.hsaco", assembly, "gfx942")
