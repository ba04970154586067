"""PTX beside gfx942, on the same source of a tiled GEMM and on one core."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

import drywarp
from benchmarks.emulate import SIZE, SOURCE
from benchmarks.measure import verdict
from tests.support.compilers import compile_opencl
from tests.support.kernels import run
from tests.support.tools import tool

ROUNDS = 9


def cpu_seconds(kernel):
    """Of one launch, with its count of instructions."""
    a, b = (np.random.default_rng(seed).random((SIZE, SIZE), np.float32) for seed in (0, 1))
    c, start = np.zeros_like(a), time.process_time()
    report = kernel.launch(a, b, c, SIZE, grid=(SIZE // 16, SIZE // 16), block=(16, 16), threads=1)
    seconds = time.process_time() - start
    assert not report.findings
    np.testing.assert_allclose(c, a.astype(float) @ b, rtol=1e-4)
    return seconds, report.coverage.instructions


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        ptx = Path(name, "gemm.ptx")
        run(tool("nvcc"), "-arch=sm_80", "-ptx", SOURCE.with_suffix(".cu"), "-o", ptx)
        files = (ptx, compile_opencl(SOURCE.read_text(), Path(name), "-O3"))
        kernels = [drywarp.load(each)["gemm"] for each in files]
    rounds = [list(map(cpu_seconds, kernels)) for _ in range(ROUNDS)]
    best = list(map(min, *rounds))
    for kernel, (seconds, instructions) in zip(kernels, best, strict=True):
        print(f"tiled fp32 GEMM, {SIZE}^3, {kernel.arch}: {seconds:.3f} s, {instructions:,} instructions")
    ratio = best[0][0] / best[1][0]
    print(f"  PTX takes {ratio:.2f} times as long; at most 2: {verdict(ratio <= 2)}")


if __name__ == "__main__":
    main()
