"""PTX inside what nvcc builds: several architectures, none at all, and modules that were compiled apart."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import drywarp
from drywarp.emulator.backend import LaunchError
from tests.emulator.ptx.compiled import of_text, ptx_file
from tests.support.command import drywarp_json
from tests.support.kernels import run
from tests.support.tools import tool

PTX = ".version 8.3\n.target {}\n.address_size 64\n"
ARCH = PTX + ".entry arch(.param .u64 p) {{ .reg .b64 a; ld.param.u64 a, [p]; st.u32 [a], {}; }}"
SHARED_HEADER = """
template <class T> __device__ T calls;
extern __device__ int BASE;
__device__ int scaled(int x);
"""
CALLER = """
static __device__ __noinline__ int own() { return 1; }
__global__ void kernel(int *out) {
  calls<int> = 5;
  out[0] = scaled(own()), out[1] = BASE, out[2] = calls<int>;
}
"""
CALLEE = """
__device__ int BASE = 40;
static __device__ __noinline__ int own() { return 100; }
__device__ int scaled(int x) { return calls<int>++ * own() + x; }
"""


def fat_binary(folder, *images):
    arguments = []
    for kind, number in images:
        source = folder / f"{number}.ptx"
        source.write_text(ARCH.format(f"sm_{number}", number))
        if kind == "elf":
            run(tool("ptxas"), f"-arch=sm_{number}", source, "-o", source := source.with_suffix(".cubin"))
        arguments.append(f"--image3=kind={kind},sm={number},file={source}")
    run(tool("fatbinary"), "-64", f"--create={folder / 'kernel.fatbin'}", *arguments)
    return folder / "kernel.fatbin"


@pytest.mark.parametrize(("device", "chosen"), [("sm_75", 75), ("sm_80", 75), ("sm_86", 86), ("sm_90", 86)])
def test_a_device_takes_the_newest_ptx_that_it_can_run(tmp_path, device, chosen):
    out = np.zeros(1, np.int32)
    path = fat_binary(tmp_path, ("elf", 90), ("ptx", 75), ("elf", 86), ("ptx", 86))
    assert drywarp.load(path, device)["arch"].launch(out, grid=1, block=1).status == "passed"
    assert out == chosen


def test_what_cuobjdump_prints_runs(tmp_path):
    out, path = np.zeros(1, np.int32), tmp_path / "dump.ptx"
    path.write_text(
        run(tool("cuobjdump"), "-ptx", fat_binary(tmp_path, ("ptx", 75), ("elf", 86), ("ptx", 86)))
    )
    assert drywarp.load(path, "sm_80")["arch"].launch(out, grid=1, block=1).status == "passed"
    assert out == 75


def test_a_binary_with_no_ptx_says_how_to_build_one(tmp_path):
    with pytest.raises(drywarp.Incomplete, match=r"no PTX.*-gencode arch=compute_80,code=compute_80"):
        drywarp.load(fat_binary(tmp_path, ("elf", 80)))["arch"].launch(None, grid=1, block=1)


def test_ptx_for_a_later_gpu_is_incomplete(tmp_path):
    with pytest.raises(drywarp.Incomplete, match="sm_75 to sm_90, and this code is for sm_100"):
        drywarp.load(of_text(tmp_path, "ret;", target="sm_100"))["kernel"].launch(None, grid=1, block=1)


def test_modules_that_were_compiled_apart_are_linked(tmp_path):
    for name, text in {"caller": CALLER, "callee": CALLEE}.items():
        (tmp_path / f"{name}.cu").write_text(SHARED_HEADER + text)
    run(tool("nvcc"), "-arch=sm_80", "-rdc=true", "-c", "caller.cu", "callee.cu", cwd=tmp_path)
    run(tool("ar"), "rc", "both.a", "caller.o", "callee.o", cwd=tmp_path)
    out = np.zeros(3, np.int32)
    assert not drywarp.load(tmp_path / "both.a")["kernel"].launch(out, grid=1, block=1).findings
    assert_array_equal(out, [501, 40, 6])
    with pytest.raises(drywarp.Incomplete, match="no module defines the function _Z6scaledi"):
        drywarp.load(tmp_path / "caller.o")["kernel"].launch(out, grid=1, block=1)


@pytest.mark.parametrize(
    ("directive", "shape", "message"),
    [
        (".reqntid 32, 2", {"block": 64}, "a block of 32 x 2 x 1"),
        (".maxntid 16, 2", {"block": 33}, "at most 32 threads"),
        ("", {"block": (1, 1, 65)}, "too many threads"),
        ("", {"block": 1, "grid": (1, 1 << 16)}, "65536 x 1 blocks"),
        ("", {"block": 2, "grid": None, "items": 3}, "do not divide"),
        ("", {"block": 1, "shared": 228 << 10}, "bytes of shared memory"),
    ],
)
def test_a_launch_that_cuda_would_refuse_is_an_error(tmp_path, directive, shape, message):
    path = of_text(tmp_path, "ret;")
    path.write_text(path.read_text().replace(")\n{", f") {directive} {{"))
    with pytest.raises(LaunchError, match=message):
        drywarp.load(path)["kernel"].launch(None, **{"grid": 1, **shape})


def test_recursion_without_end_runs_out_of_stack(tmp_path):
    path = of_text(tmp_path, "call deeper;", before=".func deeper { call deeper; }")
    report = drywarp.load(path)["kernel"].launch(None, grid=1, block=1)
    assert [each.kind for each in report.findings] == ["out-of-bounds"]


@pytest.mark.parametrize("fault", [0, 1])
def test_the_launch_command_takes_ptx(fault):
    arguments = ("--grid", "1", "--block", "64", "i32[64]=range", "i32[64]=zeros", "null")
    report = drywarp_json("launch", ptx_file("twins", "-lineinfo"), f"reversal<{fault}>", *arguments)
    assert [each["kind"] for each in report["findings"]] == ["shared-race"] * fault
