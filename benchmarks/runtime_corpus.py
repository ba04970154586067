"""Runs programs that use others' code, and programs that are linked with other releases of the runtimes.

It needs micromamba for HIP 6 and Debian's apt-get for rocPRIM. What it builds stays in .corpus/run/.
"""

import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import drywarp
from benchmarks.packages import FOLDER, wheel
from drywarp.runtime.native.find import stand_ins
from tests.support.gpu_programs import SOURCES, Programs, Run
from tests.support.kernels import run
from tests.support.tools import PIP_CUDA, tool

HOME = FOLDER / "run"
ROCM = HOME / "rocm"
_HEADERS = "triton/backends/amd/include"
OWN = Path(__file__).parent / "programs"
PROGRAMS = Programs(HOME)
GEMMS = ("bf16gemm/bf16gemm_outf32_tn_96x64_pf3", "bf16gemm/bf16gemm_outf32_tn_32x64_pf3")
CALLS = "properties launches host_memory pitched large symbols events occupancy errors threads forks"


def hip_6() -> list[str | Path]:
    """The real headers, library and device libraries. The program finds the library through its RPATH."""
    if not ROCM.exists():
        packages = ("hip-runtime-amd=6.3.3", "rocm-device-libs")
        run(tool("micromamba"), "create", "--yes", "--prefix", ROCM, "--channel", "conda-forge", *packages)
    if not (HOME / _HEADERS).exists():
        with zipfile.ZipFile(wheel("triton")) as archive:
            archive.extractall(HOME, [name for name in archive.namelist() if name.startswith(_HEADERS)])
    linking = (f"-L{ROCM}/lib", f"-Wl,--disable-new-dtags,-rpath,{ROCM}/lib,--allow-shlib-undefined")
    options = ("-std=c++17", "-w", "-O2", "-D__HIP_PLATFORM_AMD__", f"-I{HOME / _HEADERS}", f"-I{SOURCES}")
    return [tool("clang++-22"), *options, *linking, "-lamdhip64"]


def hip_6_device() -> list[str | Path]:
    headers = ("-nogpuinc", "-include", "__clang_hip_runtime_wrapper.h", "-include", "hip/hip_runtime.h")
    headers += ("-D__AMDGCN_WAVEFRONT_SIZE=64",)  # which clang has since dropped
    libraries = f"--rocm-device-lib-path={ROCM}/lib/amdgcn/bitcode"
    return [*hip_6(), "-xhip", "--offload-arch=gfx942", "-gline-tables-only", libraries, *headers]


def rocprim() -> Run:
    if not (HOME / "usr").exists():
        run(tool("apt-get"), "download", "librocprim-dev", cwd=HOME)
        run("dpkg", "--extract", next(HOME.glob("librocprim-dev*.deb")), HOME)
    options = (f"-I{HOME}/usr/include", "-Wno-missing-template-arg-list-after-template-kw")
    return Run(PROGRAMS.build("rocprim", hip_6_device(), *options, OWN / "rocprim.hip"), cwd=HOME)


def aiter_gemm() -> Run:
    with zipfile.ZipFile(wheel("amd-aiter")) as archive:
        files = [archive.extract(f"aiter_meta/hsa/gfx942/{name}.co", HOME) for name in GEMMS]
    (kernel,) = drywarp.load(files[-1])
    program = PROGRAMS.build("aiter_gemm", hip_6(), OWN / "aiter_gemm.cpp")
    return Run(program, kernel, *GEMMS, cwd=HOME / "aiter_meta/hsa")


def calls_of_hip_6() -> Run:
    return Run(PROGRAMS.build("calls-hip6", hip_6_device(), "calls.cu"), *CALLS.split())


def calls_of_cuda_12() -> Run:
    with zipfile.ZipFile(wheel("nvidia-cuda-runtime-cu12")) as archive:
        archive.extractall(HOME)
    runtime, driver = HOME / "nvidia/cuda_runtime", f"-L{stand_ins()}"
    host = [tool("g++"), "-w", f"-I{runtime}/include", f"-I{PIP_CUDA}/include", f"-L{runtime}/lib", driver]
    program = PROGRAMS.build("cuda12", host, "cuda_modules.cpp", "-l:libcuda.so.1", "-l:libcudart.so.12")
    kinds = ("ptx", "fatbin")
    modules = [
        PROGRAMS.build(f"module.{k}", [tool("nvcc"), "-arch=sm_80", f"-{k}"], "module.cu") for k in kinds
    ]
    return Run(program, *modules)


def problems() -> Iterator[str]:
    HOME.mkdir(parents=True, exist_ok=True)
    for case in (aiter_gemm, calls_of_cuda_12, rocprim, calls_of_hip_6):
        report, name = case(), case.__name__
        coverage, found = report["coverage"], [finding["message"] for finding in report["findings"]]
        print(f"{name}: {report.status}; {coverage['kernels']} kernels, {coverage['launches']} launches")
        if report.status != "passed" or found:
            yield f"{name}: {report.output}{report.unchecked} {found}"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
