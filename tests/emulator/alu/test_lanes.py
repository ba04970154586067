"""DPP, and the instructions that move values between lanes and register files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.emulator.alu.bench import EVERY_LANE, EXEC, M0, VCC, Bench, flags, printed

SOME_LANES = 0xF7BD_0FF3_BE6F_5DF8
LANE = np.arange(64)
ROWS, NONE = LANE.reshape(4, 16), np.full((4, 16), -1)
ORIGINS = {  # -1 where a lane has no source
    "quad_perm:[2,0,3,3]": LANE.reshape(16, 4)[:, [2, 0, 3, 3]],
    "row_shl:3": np.hstack([ROWS, NONE])[:, 3:19],
    "row_shr:5": np.hstack([NONE, ROWS])[:, 11:27],
    "row_ror:7": np.roll(ROWS, 7, axis=1),
    "row_mirror": ROWS[:, ::-1],
    "row_half_mirror": LANE.reshape(8, 8)[:, ::-1],
    "row_newbcast:9": np.repeat([9, 25, 41, 57], 16),
    "row_bcast:15": np.repeat([-1, 15, 31, 47], 16),
    "row_bcast:31": np.repeat([-1, 31], 32),
    "wave_shl:1": np.append(LANE[1:], -1),
    "wave_shr:1": LANE - 1,
    "wave_rol:1": np.roll(LANE, -1),
    "wave_ror:1": np.roll(LANE, 1),
}
TESTED_HERE = """
    v_readlane_b32 v_readfirstlane_b32 v_writelane_b32 v_permlane16_swap_b32 v_permlane32_swap_b32 v_swap_b32
    v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32 v_nop v_clrexcp
""".split()  # noqa: SIM905


def with_lanes(active):
    bench = Bench()
    bench.set_pair(EXEC, active)
    return bench, bench.v.copy(), flags(active)


@pytest.mark.parametrize("control", ORIGINS)
@pytest.mark.parametrize("rest", ["", "row_mask:0xe bank_mask:0xb bound_ctrl:1"])
def test_dpp(control, rest):
    origin = ORIGINS[control].ravel()
    for mask in (EVERY_LANE, SOME_LANES):
        bench, before, active = with_lanes(mask)
        readable = (origin >= 0) & active[origin]
        writes = active & ((LANE >= 16) & (LANE % 16 // 4 != 2) if rest else readable)
        bench.run(f"v_sub_u32_dpp v1, v1, v2 {control} {rest}")
        assert_array_equal(bench.v[1], np.where(writes, before[1][origin] * readable - before[2], before[1]))


def test_dpp_moves_both_halves_of_a_double_before_its_modifiers():
    bench, before, _ = with_lanes(EVERY_LANE)
    bench.v[3] = before[3] = before[3] % 0x1000_0000 + 0x4400_0000  # whole numbers
    bench.run("v_trunc_f64_dpp v[0:1], -v[2:3] row_newbcast:9")
    origin = ORIGINS["row_newbcast:9"]
    assert_array_equal(bench.v[:2], [before[2][origin], before[3][origin] | 1 << 31])


def test_dpp_with_a_carry():
    bench, before, _ = with_lanes(EVERY_LANE)
    bench.run("v_add_co_u32_dpp v0, vcc, v1, v1 row_mirror")
    total = before[1][ORIGINS["row_mirror"].ravel()].astype(np.int64) + before[1]
    assert_array_equal([bench.v[0], flags(bench.pair(VCC))], [total % 2**32, total >> 32])


def test_the_compilers_reduction_sums_the_wave():
    bench, before, _ = with_lanes(EVERY_LANE)
    steps = [
        *(f"row_shr:{n} bound_ctrl:1" for n in (1, 2, 4, 8)),
        "row_bcast:15 row_mask:0xa",
        "row_bcast:31 row_mask:0xc",
    ]
    bench.run(*(f"v_add_u32_dpp v0, v0, v0 {step}" for step in steps))
    assert_array_equal(bench.v[0], np.cumsum(before[0], dtype=np.uint32))


@pytest.mark.parametrize(("mask", "first"), [(SOME_LANES, 3), (1 << 63, 63), (0, 0)])
def test_single_lanes_are_reached_whatever_exec_is(mask, first):
    bench, expected, _ = with_lanes(mask)
    bench.s[4], bench.s[M0] = 64 + 17, 2
    bench.run("v_readfirstlane_b32 s0, v1", "v_readlane_b32 s1, v1, s4", "v_readlane_b32 s2, v1, 63")
    assert bench.s[:3].tolist() == expected[1, [first, 17, 63]].tolist()
    bench.run("v_writelane_b32 v2, s4, 1", "v_writelane_b32 v2, -1, m0")
    expected[2, 1:3] = 81, 0xFFFF_FFFF
    assert_array_equal(bench.v, expected)


@pytest.mark.parametrize("size", [16, 32])
@pytest.mark.parametrize("options", ["", "fi:1", "bound_ctrl:1"])
def test_rows_are_swapped(size, options):
    for mask in (EVERY_LANE, SOME_LANES):
        bench, before, active = with_lanes(mask)
        expected = before.copy()
        for low in LANE[LANE // size % 2 == 0]:
            for to, origin in ((0, low + size), (1, low)), ((1, low), (0, low + size)):
                is_read = active[origin[1]] or options == "fi:1"
                if active[to[1]] and (is_read or options):
                    expected[to] = before[origin] * is_read
        assert_array_equal(bench.run(f"v_permlane{size}_swap_b32 v0, v1 {options}").v, expected)


def test_moves_between_registers():
    bench, before, active = with_lanes(SOME_LANES)
    lines = "v_accvgpr_write_b32 a1, v2", "v_accvgpr_mov_b32 a255, a1", "v_accvgpr_read_b32 v3, a255"
    bench.run(*lines, "v_swap_b32 v4, v5", "v_accvgpr_write_b32 a0, 5", "v_nop", "v_clrexcp")
    expected = before.copy()
    expected[[257, 511, 3, 4, 5]], expected[256] = before[[2, 2, 2, 5, 4]], 5
    assert_array_equal(bench.v, np.where(active, expected, before))


@pytest.fixture(scope="module", autouse=True)
def _assembled():
    rests = "", "row_mask:0xe bank_mask:0xb bound_ctrl:1"
    printed(
        "gfx950", *(f"v_sub_u32_dpp v1, v1, v2 {control} {rest}" for control in ORIGINS for rest in rests)
    )
