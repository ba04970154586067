"""The emulator's speed beside Oclgrind and NumPy, its gain from threads, its start-up and its memory.

With `--profile` it prints the top lines of Linux's `perf` for the tiled GEMM instead.
"""

import functools
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import drywarp
from benchmarks.measure import DRYWARP, best_of, measure, verdict
from tests.support.compilers import compile_opencl

SOURCE = Path(__file__).parent / "kernels" / "gemm.cl"
SIZE = 256
MOVES = """
#define ITEM (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())
kernel void copy(global float *a, global float *b) { b[ITEM] = a[ITEM]; }
kernel void in_place(global float *a, global float *b) { a[ITEM] += 1; b[ITEM] += 1; }
kernel void transpose(global float *a, global float *b) { b[ITEM % 4096 * 4096 + ITEM / 4096] = a[ITEM]; }
kernel void bytes(global char *a, global char *b) {
  for (int i = 0; i < 4; i++) b[ITEM + (i << 24)] = a[ITEM + (i << 24)];
}
// These write one word from every workgroup too, so that one history must hold the whole launch.
kernel void in_place_serial(global float *a, global float *b) { a[ITEM + 1] += 1; b[ITEM] += 1; a[0] = 1; }
kernel void transpose_serial(global float *a, global float *b) {
  b[ITEM % 4096 * 4096 + ITEM / 4096] = a[ITEM + 1];
  a[0] = 1;
}
// The worst case: every workgroup stores one value, word by word, where another workgroup stores it too.
kernel void scatter_twice(global float *a, global float *b) {
  for (int i = 0; i < 2; i++) b[ITEM % 4096 * 4096 + (ITEM / 4096 + i) % 4096] = a[ITEM];
}
"""
MOVED = 1 << 24  # floats in each array


def best_seconds(times, work):
    def seconds():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(times))


@functools.cache
def gemm(built, size):
    """A function that launches it on so many threads, and returns the instructions that ran."""
    kernel, rng = drywarp.load(built)["gemm"], np.random.default_rng(0)
    a, b, c = (rng.random((size, size), np.float32) for _ in range(3))

    def launch(threads):
        report = kernel.launch(a, b, c, size, grid=(size // 16, size // 16), block=(16, 16), threads=threads)
        assert not report.findings
        return report.coverage.instructions

    launch(1)
    np.testing.assert_allclose(c, np.einsum("ik,kj", a, b), rtol=1e-4)  # BLAS would leave threads spinning
    return launch


def gemm_seconds(built, size, threads=1, times=5, ready=None):
    launch = gemm(built, size)
    if ready:
        ready.wait()
    return best_seconds(times, lambda: launch(threads))


def oclgrind_seconds(folder, size):
    buffers = "".join(f"<size={4 * size * size} float fill={value}>\n" for value in (1, 2, 0))
    script = folder / "gemm.sim"
    script.write_text(f"{SOURCE}\ngemm\n{size} {size} 1\n16 16 1\n{buffers}<size=4 int> {size}\n")
    return measure("oclgrind-kernel", "--data-races", "--num-threads", "1", script).seconds


def beside_oclgrind(folder, built):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    ours, instructions = gemm_seconds(built, SIZE), gemm(built, SIZE)(1)
    theirs = oclgrind_seconds(folder, SIZE) - oclgrind_seconds(folder, 16)  # less its start-up and compiling
    os.sched_setaffinity(0, cores)
    print(
        f"tiled fp32 GEMM, {SIZE}^3, one core: {ours:.3f} s, {instructions / ours / 1e6:.1f} M instructions/s"
    )
    print(
        f"  Oclgrind {theirs:.1f} s: {theirs / ours:.0f} times as fast; at least 300: {verdict(theirs / ours >= 300)}"
    )


def threads_beside_processes(built):
    """The three take turns, since a machine's speed drifts, and each counts with its median."""
    context, size, rounds = multiprocessing.get_context("spawn"), 2 * SIZE, []
    with context.Manager() as manager, context.Pool(2) as pool:
        both = [(built, size, 1, 1, manager.Barrier(2))] * 2
        for _ in range(11):
            alone = [gemm_seconds(built, size, threads, 1) for threads in (1, 2)]
            rounds.append((*alone, max(pool.starmap(gemm_seconds, both, 1))))
    one, two, together = np.median(rounds, axis=0)
    threads, processes = one / two, 2 * one / together
    print(f"two threads run {threads:.2f} times as fast as one, two processes {processes:.2f}")
    print(
        f"  {(threads - 1) / (processes - 1):.0%} of their gain; at least 85%"
        f": {verdict(threads - 1 >= 0.85 * (processes - 1))}"
    )


def matrix_cores_beside_numpy():
    import drywarp.triton
    from tests.support.triton_kernels import matmul

    size, rng = 1024, np.random.default_rng(0)
    a, b = (rng.standard_normal((size, size)).astype(np.float16) for _ in range(2))
    wide_a, wide_b, c = a.astype(np.float32), b.astype(np.float32), np.zeros((size, size), np.float32)
    peer = best_seconds(5, lambda: wide_a @ wide_b)
    for threads in (1, 2):
        with drywarp.triton.emulate("gfx942", threads=threads):
            ours = best_seconds(
                3,
                lambda: matmul[(8, 8)](
                    a, b, c, size, size, size, size, 1, TILE=128, DEPTH=64, PRECISION=None
                ),
            )
        np.testing.assert_allclose(c, wide_a @ wide_b, atol=0.01)
        print(
            f"fp16 MFMA GEMM, 1024^3, {threads} of 2 threads: {ours:.3f} s"
            f"; NumPy in fp32 {peer:.3f} s ({ours / peer:.0f} times)"
        )


def first_verdict(built):
    arguments = ("f32[4096]=random", "f32[4096]=random", "f32[4096]=zeros", "i32=64")
    ours = best_of(5, DRYWARP, "launch", built, "gemm", "--grid", "4,4", "--block", "16,16", *arguments)
    peer = best_of(5, sys.executable, "-c", "import numpy")
    print(f"first verdict {ours:.2f} s; importing NumPy {peer:.2f} s; at most 1.5 s: {verdict(ours <= 1.5)}")


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def shadow_ratio(built, name):
    """In a process of its own: the growth of its peak, by the bytes that the kernel touches."""
    kernel, a, b = drywarp.load(built)[name], np.ones(MOVED + 1, np.float32), np.ones(MOVED, np.float32)
    kernel.launch(a, b, grid=2, block=256)
    before = peak_bytes()
    assert not kernel.launch(a, b, grid=MOVED // 256, block=256).findings
    return (peak_bytes() - before) / (a.nbytes + b.nbytes)


def shadow_memory(built):
    for name in re.findall(r"kernel void (\w+)", MOVES):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            ratio = pool.apply(shadow_ratio, (built, name))
        print(f"shadow memory, {name}: {ratio:.2f} times the bytes touched; at most 4: {verdict(ratio <= 4)}")


def profile(folder, built):
    script = (
        "from benchmarks.emulate import gemm_seconds; from benchmarks.perf_map import write_perf_map;"
        f"gemm_seconds({str(built)!r}, {2 * SIZE}); write_perf_map('drywarp.emulator.amdgpu.core.waves')"
    )
    data = folder / "perf.data"
    subprocess.run(
        ["perf", "record", "--quiet", "--delay=1500", "-o", data, sys.executable, "-c", script], check=True
    )
    report = measure(
        "perf", "report", "--quiet", "--sort=symbol", "--percent-limit=0.5", "-i", data, keep_output=True
    )
    print(report.output.decode())


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        built = compile_opencl(SOURCE.read_text(), folder, "-O3")
        if "--profile" in sys.argv:
            return profile(folder, built)
        if not shutil.which("oclgrind-kernel"):
            raise SystemExit("install oclgrind, which is the peer")
        beside_oclgrind(folder, built)
        threads_beside_processes(built)
        matrix_cores_beside_numpy()
        first_verdict(built)
        return shadow_memory(compile_opencl(MOVES, folder))


if __name__ == "__main__":
    main()
