"""Each kernel's figures, against what the compilers say of it."""

import re
import subprocess

import pytest

from drywarp.audit.run import audit, compared
from drywarp.audit.wanted import Budget, Wanted
from tests.support.kernels import ZIG, build, kernel, run
from tests.support.programs import nvcc
from tests.support.tools import tool

AMD_KERNEL = """
extern "C" __attribute__((global, amdgpu_flat_work_group_size({threads}, {threads}))) void {name}(float *x, int n) {{
  __attribute__((shared)) float tile[{words}];
  float live[{live}];
  unsigned id = __builtin_amdgcn_workitem_id_x();
  tile[id % {words}] = x[id];
  __builtin_amdgcn_s_barrier();
  _Pragma("unroll") for (int j = 0; j < {live}; j++) live[j] = x[id * {live} + j];
  for (int i = 0; i < n; i++)
    _Pragma("unroll") for (int j = 0; j < {live}; j++) live[j] = live[j] * live[(j + 7) % {live}] + tile[i];
  _Pragma("unroll") for (int j = 0; j < {live}; j++) x[id * {live} + j] = live[j];
}}
"""
SHAPES = {
    "small": {"threads": 256, "words": 64, "live": 4},
    "wide": {"threads": 256, "words": 64, "live": 100},
    "tiled": {"threads": 256, "words": 10240, "live": 4},
    "spills": {"threads": 1024, "words": 64, "live": 200},
}

CUDA = """
__shared__ double common[16];
__device__ __noinline__ float pick(float *x, int i) {
  float local[40];
  for (int j = 0; j < 40; j++) local[j] = x[j];
  return local[i] + common[i];
}
extern "C" __global__ void tiled(float *x) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[63 - threadIdx.x];
}
extern "C" __global__ void __launch_bounds__(128) stacked(float *x, int i) {
  common[threadIdx.x] = i;
  __syncthreads();
  *x = pick(x, i);
}
extern "C" __global__ void plain(float *x) { *x = 1; }
"""


def compiled(path, shapes, arch="gfx942"):
    """The code object, and the assembly with the compiler's own figures in its comments."""
    source = "".join(AMD_KERNEL.format(name=name, **shape) for name, shape in shapes.items())
    flags = [f"--offload-arch={arch}", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-O2", "-S"]
    assembly = run(*ZIG, "clang", "-x", "hip", *flags, "-", "-o", "-", input=source)
    return build(path, assembly, arch), assembly


@pytest.mark.parametrize(
    "arch", ["gfx803", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
)
def test_amd_figures_are_clangs(arch, tmp_path):
    path, assembly = compiled(tmp_path / "k.co", SHAPES, arch)

    def stated(pattern):
        return [int(figure) for figure in re.findall(rf"{pattern}: +(\d+)", assembly)]

    rows = audit([path], Wanted()).kernels
    assert [(row.name, row.arch) for row in rows] == [(name, arch) for name in SHAPES]
    assert (
        [row.shared for row in rows]
        == stated("; LDSByteSize")
        == [4 * shape["words"] for shape in SHAPES.values()]
    )
    assert [row.registers for row in rows] == stated(r"\.vgpr_count")
    assert [row.scratch for row in rows] == stated("; ScratchSize")
    assert [row.occupancy.waves for row in rows] == stated("; Occupancy")
    assert [bool(row.spills) for row in rows] == [False, False, False, True]


def test_shared_memory_is_blamed_for_the_registers_that_the_compiler_allocates_because_of_it(tmp_path):
    path, _ = compiled(tmp_path / "k.co", {name: SHAPES[name] for name in ("small", "wide", "tiled")})
    causes = [row.occupancy.limited_by for row in audit([path], Wanted()).kernels]
    assert causes == [None, "registers", "shared"]


def test_a_hand_written_kernel_is_judged_by_its_descriptor(tmp_path):
    metadata = """.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .wavefront_size: 64, .max_flat_workgroup_size: 1024, .sgpr_count: 8, .vgpr_count: 8,
     .kernarg_segment_size: 0, .kernarg_segment_align: 8, .private_segment_fixed_size: 0,
     .group_segment_fixed_size: 0, .reqd_workgroup_size: [1024, 1, 1]}
.end_amdgpu_metadata
"""
    result = audit([build(tmp_path / "k.co", kernel("k", "", vgprs=200, shared=70_000) + metadata)], Wanted())
    (row,) = result.kernels
    assert (row.registers, row.shared, row.spills) == (200, 70_000, None)
    assert [(finding.kind, finding.message) for finding in result.outcome.findings] == [
        (
            "over-budget",
            "the kernel requires workgroups of 1024 threads, or 4 waves on a SIMD, "
            "and with 200 registers gfx942 has room for 2",
        ),
        ("over-budget", "the kernel uses 70,000 bytes of shared memory, and gfx942 allows 65,536"),
    ]
    assert (
        audit([build(tmp_path / "k.co", kernel("k", "", shared=70_000), "gfx950")], Wanted()).outcome.status
        == "passed"
    )


@pytest.mark.parametrize(("limit", "status"), [(256, "passed"), (255, "failed")])
def test_a_budget_may_be_used_up(limit, status, tmp_path):
    path = build(tmp_path / "k.co", kernel("k", "", shared=256))
    assert audit([path], Wanted(budget=Budget(shared=limit))).outcome.status == status


@pytest.mark.parametrize(
    "flags", ["-arch=sm_75", "-arch=sm_80", "-arch=sm_90", "-arch=sm_120", "-arch=sm_90 -G"]
)
def test_nvidia_figures_are_those_of_ptxas(flags, tmp_path):
    (source := tmp_path / "k.cu").write_text(CUDA)
    command = [tool("nvcc"), *flags.split(), "-cubin", "-Xptxas=-v", source, "-o", tmp_path / "k.cubin"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    stated = {}
    for name, used in re.findall(r"entry function '(\w+)'.*?(Used [^\n]*)", log, re.DOTALL):
        figures = (
            re.search(rf"(\d+) {unit}", used) for unit in ("registers", "bytes smem", "bytes cumulative")
        )
        stated[name] = tuple(int(figure[1]) if figure else 0 for figure in figures)
    rows = audit([tmp_path / "k.cubin"], Wanted()).kernels
    assert {row.name: (row.registers, row.shared, row.scratch) for row in rows} == stated
    assert stated["tiled"][1] == 256


def test_ptx_has_shared_memory_but_no_registers_to_budget(tmp_path):
    (source := tmp_path / "k.cu").write_text(CUDA)
    ptx = nvcc(tmp_path / "k.ptx", "-ptx", "-lineinfo", source)
    result = audit([ptx], Wanted(budget=Budget(shared=256)))
    assert {row.name: row.shared for row in result.kernels} == {"tiled": 256, "stacked": 128, "plain": 0}
    assert result.outcome.status == "passed"
    assert audit([ptx], Wanted(budget=Budget(registers=64))).outcome.status == "incomplete"
    ptx.write_text(ptx.read_text().rpartition("ret;")[0])
    assert "ends inside plain" in audit([ptx], Wanted()).outcome.coverage.unchecked[0]


def test_growth_and_new_spills_are_shown(tmp_path):
    old, _ = compiled(tmp_path / "old/k.co", dict.fromkeys(SHAPES, SHAPES["small"]))
    new, _ = compiled(tmp_path / "new/k.co", SHAPES)
    outcome = compared(audit([new], Wanted()), [old], ()).outcome
    messages = {finding.kernel: finding.message for finding in outcome.findings}
    assert messages.keys() == {"wide", "tiled", "spills"}
    assert messages["tiled"].startswith("the kernel grew: 256 -> 40,960 bytes of shared memory")
    assert messages["tiled"].endswith("8 -> 1 waves on a SIMD")
    assert messages["spills"].startswith("the kernel began to spill")
    assert outcome.status == "passed"
    assert not compared(audit([old], Wanted()), [old], ()).outcome.findings
