"""The realistic kernels of the AMD tests, compiled to PTX by clang, give the right values and no finding."""

import functools
from pathlib import Path

import pytest

import drywarp
from tests.emulator.kernels import CASES, make_case
from tests.emulator.kernels.case import FOLDER, scratch
from tests.emulator.ptx.compiled import SOURCES
from tests.support.kernels import ZIG, run

AMD_ONLY = {
    *("gemm_mfma", "gemv_int8", "packed_half", "softmax", "layer_norm_half", "wave_scan_dpp"),
    *("lane_exchanges", "compact", "radix_sort", "producer_consumer", "logarithms"),
    "spin_lock",  # clang 22 leaves the acquire out of its exchange, so the PTX does have a race
}


@functools.cache
def module(level):
    path = Path(scratch().name, f"clang{level}.ptx")
    device = ("-x", "cuda", "--cuda-gpu-arch=sm_90", "--cuda-feature=+ptx80", "--cuda-device-only")
    options = ("-nogpulib", "-nogpuinc", "-w", "-std=c++20", level, "-include", SOURCES / "hip.h")
    run(*ZIG, "clang", *device, *options, "-S", FOLDER / "all.hip", "-o", path)
    return drywarp.load(path)


@pytest.mark.parametrize("name", [name for name in CASES if name not in AMD_ONLY])
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_kernel_agrees_with_its_reference(level, name):
    case = make_case(name)
    report = case.launch(module(level))
    assert not report.findings, str(report)
    case.check()
