"""The state that a kernel starts in, as code from a compiler and from the assembler reads it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import drywarp
from drywarp.binary.find import find_items
from drywarp.emulator.amdgpu.module import AmdModule
from drywarp.emulator.backend import Geometry
from drywarp.emulator.memory import Label, Memory
from drywarp.emulator.options import Options
from tests.support.compilers import compile_opencl
from tests.support.errors import refused
from tests.support.kernels import build, kernel

OPENCL = """
typedef int int4 __attribute__((ext_vector_type(4)));
#define B(name) __builtin_amdgcn_##name()
kernel void sizes(global int *out) {
  int x = B(workgroup_id_x) * 48 + B(workitem_id_x), y = B(workgroup_id_y) * 2 + B(workitem_id_y);
  global int *row = out + 5 * (y * B(grid_size_x) + x);
  row[0] = x, row[1] = y, row[2] = B(workgroup_size_x), row[3] = B(grid_size_y);
  row[4] = ((constant short *)B(dispatch_ptr))[1];
}

kernel void implicit(global short *out) {
  out[B(workitem_id_x)] = ((constant short *)B(implicitarg_ptr))[B(workitem_id_x)];
}

kernel void mixed(char a, global long *out, short b, int c, long d, float e) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
}

kernel void locals(global int *out, local char *bytes, local int4 *quads) {
  local volatile char own[5];
  own[4] = 1, bytes[2] = 2, quads[1] = 3;
  out[0] = (int)bytes, out[1] = (int)quads, out[2] = ((constant int *)B(dispatch_ptr))[7];
  out[3] = own[4] + ((local volatile char *)bytes)[2];
}

kernel __attribute__((reqd_work_group_size(8, 4, 1))) void fixed() {}
"""
VARIANTS = {
    "v4": ["-mcode-object-version=4"],
    "v5": ["-mcode-object-version=5"],
    "v6": ["-mcode-object-version=6"],
    "preloaded": ["-mllvm", "-amdgpu-kernarg-preload-count=16"],
}


@pytest.fixture(scope="module")
def opencl(tmp_path_factory):
    return {
        name: drywarp.load(compile_opencl(OPENCL, tmp_path_factory.mktemp(name), *flags))
        for name, flags in VARIANTS.items()
    }


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_grid_of_work_items_may_end_in_partial_workgroups(opencl, variant):
    out = np.full((5, 100, 5), -1, "i4")
    assert not opencl[variant]["sizes"].launch(out, items=(100, 5), block=(48, 2)).findings
    y, x = np.indices((5, 100))
    assert_array_equal(out, np.stack(np.broadcast_arrays(x, y, 48, 5, 2), -1))


def test_hidden_arguments_lie_where_the_abi_puts_them(opencl):
    out = np.full(33, -1, "i2")
    opencl["v5"]["implicit"].launch(out, items=(33, 1, 1), block=(50, 1, 1))
    assert out[:6].view("i4").tolist() == [0, 1, 1]  # whole workgroups
    assert out[6:12].tolist() == [50, 1, 1, 33, 0, 0]  # their size, and that of the partial one
    assert out[20:].tolist() == [0] * 12 + [3]  # offsets, and dimensions


@pytest.mark.parametrize("variant", VARIANTS)
def test_arguments_arrive_whether_loaded_or_preloaded(opencl, variant):
    out = np.zeros(5, "i8")
    assert not opencl[variant]["mixed"].launch(-1, out, -300, 70000, 2**40, 9.0, grid=1, block=1).findings
    assert out.tolist() == [-1, -300, 70000, 2**40, 9]


def test_local_pointers_follow_the_static_lds_at_their_own_alignment(opencl):
    out = np.zeros(4, "i4")
    assert (
        not opencl["v5"]["locals"]
        .launch(out, drywarp.Shared(3), drywarp.Shared(32), grid=1, block=1)
        .findings
    )
    assert out.tolist() == [5, 16, 48, 3]


def dump(registers):
    """Stores SGPRs through the pointer in the first eight bytes of the kernarg segment, which is in s[4:5]."""
    stores = (
        f"v_mov_b32 v1, {name} | global_store_dword v2, v1, s[40:41] offset:{4 * n}"
        for n, name in enumerate(registers)
    )
    return " | ".join(
        ["s_load_dwordx2 s[40:41], s[4:5], 0 | v_mov_b32 v2, 0 | s_waitcnt lgkmcnt(0)", *stores]
    )


def directives(*lines):
    first = ("user_sgpr_dispatch_ptr 1", "user_sgpr_queue_ptr 1", "user_sgpr_kernarg_segment_ptr 1")
    return "\n".join(f".amdhsa_{line}" for line in (*first, *lines))


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    """With no metadata at all."""
    user = directives(
        "user_sgpr_dispatch_id 1",
        "user_sgpr_private_segment_size 1",
        "private_segment_fixed_size 48",
        "user_sgpr_kernarg_preload_length 2",
        "user_sgpr_kernarg_preload_offset 3",
        "system_sgpr_workgroup_id_x 0",
        "system_sgpr_workgroup_id_z 1",
    )
    mode = directives("float_round_mode_32 1", "float_denorm_mode_32 2", "ieee_mode 0", "fp16_overflow 1")
    queue = "s_load_dwordx2 s[20:21], s[2:3], 0x40 | s_mov_b64 s[22:23], src_shared_base"
    queue += " | s_mov_b64 s[24:25], src_private_base | "
    prologue = "s_trap 2 | .p2align 8 | s_cmp_eq_u32 s11, 2 | s_cbranch_scc0 @end | "
    source = (
        kernel("user", prologue + dump(["s6", "s8", "s9", "s10", "s11"]) + " | @end:", directives=user)
        + kernel("mode", "s_getreg_b32 s20, hwreg(HW_REG_MODE) | " + dump(["s20"]), directives=mode)
        + kernel("queue", queue + dump(["s20", "s23", "s21", "s25"]), directives=directives())
        + kernel(
            "wide", "s_load_dwordx16 s[16:31], s[4:5], 8 | " + dump(["s16", "s31"]), directives=directives()
        )
        + kernel("greedy", "", vgprs=256, shared=1024)
    )
    return build(tmp_path_factory.mktemp("by_hand") / "k.hsaco", source)


def test_user_sgprs_come_in_order_and_the_prologue_is_skipped(by_hand):
    out, user = np.zeros(5, "i4"), drywarp.load(by_hand)["user"]
    for launches_before in range(2):
        assert not user.launch(out, np.int8(1), 22, 33, grid=(1, 1, 3), block=1).findings
        assert out.tolist() == [launches_before, 48, 22, 33, 2]


def test_mode_comes_from_the_descriptor(by_hand):
    out = np.zeros(1, "u4")
    drywarp.load(by_hand)["mode"].launch(out, grid=1, block=1)
    assert out[0] == 1 | 2 << 4 | 3 << 6 | 1 << 8 | 1 << 23


def test_the_queue_holds_the_apertures(by_hand):
    out = np.zeros((2, 2), "u4")
    drywarp.load(by_hand)["queue"].launch(out, grid=1, block=1)
    assert 0 != out[0, 0] == out[0, 1] != out[1, 0] == out[1, 1]


def test_a_wide_load_may_run_past_the_arguments(by_hand):
    out = np.ones(2, "i4")
    assert not drywarp.load(by_hand)["wide"].launch(out, 7, grid=1, block=1).findings
    assert out.tolist() == [7, 0]


def test_modules_share_one_memory_and_leave_nothing_in_it(by_hand, library):
    memory, out = Memory(), np.zeros(2, "i4")
    buffer = memory.map(out.view("u1"), Label("out"))
    wide, first, second = (
        AmdModule(code, memory) for path in (by_hand, *[library[".o"]] * 2) for code in find_items([path])
    )
    packed, one = np.array([buffer.address, 7], "u8").tobytes(), Geometry(items=(1, 1, 1), block=(1, 1, 1))
    seen = []
    for module, name in ((first, "count"), (wide, "wide"), (second, "count"), (first, "count")):
        assert module.launch(name, packed, one, Options()).status == "passed"
        seen.append(out[0])
    assert seen == [44, 7, 44, 46]
    for module in (wide, first, second):
        module.unload()
    assert memory.buffers == [buffer]


REFUSALS = {
    "empty grid": ("nothing", {"grid": 0, "block": 1}, "grid is 0"),
    "empty block": ("nothing", {"grid": 1, "block": (4, 0)}, r"block is \(4, 0\)"),
    "four dimensions": ("nothing", {"grid": (1, 1, 1, 1), "block": 1}, "one to three whole numbers"),
    "fraction": ("nothing", {"grid": 2.5, "block": 1}, "grid is 2.5"),
    "no grid": ("nothing", {"block": 1}, "one of grid and items"),
    "large block": ("nothing", {"grid": 1, "block": (33, 32)}, "1,056 work-items"),
    "large grid": ("nothing", {"grid": 2**26, "block": 64}, "at most 4,294,967,295"),
    "launch bounds": ("bounded", {"grid": 1, "block": 129}, "at most 128"),
    "partial": ("nothing", {"items": 100, "block": 64}, "compiled for whole workgroups"),
    "LDS": ("nothing", {"grid": 1, "block": 1, "shared": 65537}, "65,537 bytes of LDS"),
    "scratch": ("descend", {"grid": 1, "block": 1, "n": 0, "stack": 1 << 17}, "bytes of scratch"),
}


@pytest.mark.parametrize(("name", "launch", "pattern"), REFUSALS.values(), ids=REFUSALS)
def test_what_the_hardware_refuses_is_refused(module, name, launch, pattern):
    with refused(pattern):
        module[name].launch(**launch)


def test_a_required_block_is_held_to(opencl):
    assert opencl["v5"]["fixed"].launch(grid=1, block=(8, 4)).status == "passed"
    with refused("a block of 8 x 4 x 1, not 32 x 1 x 1"):
        opencl["v5"]["fixed"].launch(grid=1, block=32)


@pytest.mark.parametrize(("arch", "lds"), [("gfx942", 64 << 10), ("gfx950", 160 << 10)])
def test_a_workgroup_may_fill_a_compute_unit_and_no_more(by_hand, arch, lds):
    greedy = drywarp.load(by_hand.with_suffix(".s"), arch)["greedy"]
    assert greedy.launch(grid=1, block=512, shared=lds - 1024).status == "passed"
    with refused("bytes of LDS"):
        greedy.launch(grid=1, block=512, shared=lds - 1023)
    with refused("256 vector registers each.*at most 512"):
        greedy.launch(grid=1, block=513)


def test_hand_written_metadata_is_trusted_only_for_offsets_and_sizes(tmp_path):
    metadata = """
.amdgpu_metadata
amdhsa.version: [1, 0]
amdhsa.kernels:
  - {.name: k, .symbol: copied.kd, .wavefront_size: 64, .max_flat_workgroup_size: 1, .reqd_workgroup_size: [1, 1, 1],
     .sgpr_count: 0, .vgpr_count: 0, .kernarg_segment_size: 4, .kernarg_segment_align: 4,
     .private_segment_fixed_size: 0, .group_segment_fixed_size: 999999, .args: [
       {.name: out, .offset: 0, .size: 8, .value_kind: by_value, .value_type: i32, .actual_access: read_only},
       {.name: pad, .offset: 8, .size: 8, .value_kind: by_value},
       {.name: n, .offset: 200, .size: 4, .value_kind: global_buffer},
       {.name: pad, .offset: 204, .size: 12, .value_kind: by_value}]}
.end_amdgpu_metadata
"""
    source = (
        kernel("k", "s_load_dword s20, s[4:5], 200 | " + dump(["s20"]), directives=directives()) + metadata
    )
    out, k = np.zeros(1, "i4"), drywarp.load(build(tmp_path / "k.hsaco", source))["k"]
    assert not k.launch(out=out, n=5, grid=1, block=128).findings
    assert out[0] == 5
    with refused('2 arguments called "pad"; say which: arg1, arg3'):
        k.launch(pad=0, grid=1, block=1)
