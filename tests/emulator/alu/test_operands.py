"""Constants, special operands, modifiers and overlapping registers, against values worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.amdgpu.alu.lower import lower
from drywarp.emulator.amdgpu.registers import PRIVATE_APERTURE, SHARED_APERTURE
from drywarp.isa.instruction import UnknownInstructionError, parse_instruction
from tests.emulator.alu.bench import EVERY_LANE, EXEC, M0, VCC, Bench, flags, printed

OLD = 0x1111_2222
VECTORS = [OLD, 0, 0x4000_3C00, 0xC200_4400, 0x3FC0_0000, 0xC000_0000, 0x80FF_7F01, 0, 0x5E00_3C01]
# So v2 holds the halves (1, 2) and v3 (4, -3), low first; v4 is 1.5 and v5 is -2.
SDWA = "dst_sel:DWORD dst_unused:UNUSED_PAD"

CONSTANTS = {
    "v_mov_b32 v0, -16": 0xFFFF_FFF0,
    "v_mov_b32 v0, -4.0": 0xC080_0000,
    "v_mov_b32 v0, 0.15915494": 0x3E22_F983,
    "v_mov_b32 v0, 0x87654321": 0x8765_4321,
    "v_mov_b32 v0, m0": 77,
    "v_mov_b32 v0, vcc_hi": 0xABCD,
    "v_mov_b64 v[0:1], -2": 0xFFFF_FFFF_FFFF_FFFE,
    "v_mov_b64 v[0:1], 1.0": 0x3FF0_0000_0000_0000,
    "v_mov_b64 v[0:1], 0.15915494309189532": 0x3FC4_5F30_6DC9_C882,
    "v_mov_b64 v[0:1], 0x80000001": 0x8000_0001,
    "v_mov_b64 v[0:1], s[2:3]": 0x3F00_0000_4040_0000,
    "v_mov_b64 v[0:1], src_shared_base": SHARED_APERTURE << 32,
    "v_mov_b64 v[0:1], src_private_limit": PRIVATE_APERTURE << 32 | 0xFFFF_FFFF,
    "v_mov_b32 v0, src_shared_limit": 0xFFFF_FFFF,
    "v_mov_b32 v0, src_private_base": 0,
    "v_mov_b32 v0, src_scc": 1,
    "v_mov_b32 v0, src_vccz": 0,
    "v_mov_b32 v0, src_execz": 0,
    "v_trunc_f64 v[0:1], 0xc0590000": 0xC059_0000_0000_0000,
    "v_frexp_exp_i32_f64 v0, 1": 2**32 - 1073,
    "v_cvt_f64_f32 v[0:1], 0.5": 0x3FE0_0000_0000_0000,
    "v_cvt_f64_i32 v[0:1], -1": 0xBFF0_0000_0000_0000,
    "v_lshlrev_b64 v[0:1], 1.0, -1": 0xFFFF_FFFF_FFFF_FFFF,
    "v_mul_f16 v0, 0.15915494, v2": 0x3118,
    "v_mul_f16 v0, -2.0, v2": 0xC000,
    "v_mul_f16 v0, 0x4248, v2": 0x4248,
    "v_mul_f16 v0, 3, v2": 3,
    "v_add_u16 v0, -3, v2": 0x3BFD,
    "v_add_u16 v0, 0x3c00, v2": 0x7800,
    "v_cvt_f32_bf16 v0, 4.0": 0x4080_0000,
    "v_pk_add_f16 v0, v2, 1.0": 0x4000_4000,
    "v_pk_add_f16 v0, v2, 1.0 op_sel_hi:[1,0]": 0x4200_4000,
    "v_pk_add_u16 v0, v2, 1.0": 0x7F80_3C00,
    "v_pk_add_u16 v0, v2, -2": 0x3FFF_3BFE,
    "v_pk_mul_f32 v[0:1], v[4:5], 2.0 op_sel_hi:[1,0]": 0xC080_0000_4040_0000,
    "v_pk_mov_b32 v[0:1], 1.0, -1": 0xFFFF_FFFF_3F80_0000,
    "v_dot2_f32_f16 v0, v3, 2.0, 1.0": 0x4110_0000,
    "v_dot2_f32_bf16 v0, 2.0, 4.0, 1.0": 0x4110_0000,
    "v_fma_mix_f32 v0, 2.0, 4.0, 1.0 op_sel_hi:[1,0,0]": 0x4110_0000,
    "v_cndmask_b32 v0, 3, 4, s[6:7]": 4,
}
MODIFIERS = {
    "v_add_f32 v0, -v4, |v5|": 0x3F00_0000,
    "v_add_f32 v0, -|v4|, -|v5|": 0xC060_0000,
    "v_add_f32 v0, neg(-1.0), -s2": 0xC000_0000,
    "v_mul_f64 v[0:1], -|v[6:7]|, 0": 1 << 63,
    "v_cndmask_b32 v0, v4, -|v4|, s[6:7]": 0xBFC0_0000,
    "v_mul_f32 v0, v4, v4 clamp": 0x3F80_0000,
    "v_mul_f32 v0, v4, v5 clamp": 0,
    "v_mul_f32 v0, v4, 0.5 clamp": 0x3F40_0000,
    "v_mul_f32 v0, -1, v4 clamp": 0,  # a NaN
    "v_mul_f32 v0, v4, v5 mul:4": 0xC040_0000,  # the default mode ignores it
    "v_fma_f16 v0, v2, v3, v2 op_sel:[1,1,0,0]": 0x1111_C500,
    "v_fma_f16 v0, v2, -v3, |v3| op_sel:[0,0,1,1]": 0xBC00_2222,
    "v_fma_f16 v0, v8, v8, neg(1) op_sel:[0,1,0,0]": 0x1111_5E01,  # just below a tie, which f32 would round to
    "v_add_i16 v0, v2, v3 op_sel:[1,0,1] clamp": 0x7FFF_2222,
    "v_mad_u32_u16 v0, v2, 2, v6 op_sel:[1,0,0,0]": 0x80FF_FF01,
    "v_pack_b32_f16 v0, v2, -v3 op_sel:[1,1,0]": 0x4200_4000,
    "v_pk_mul_f16 v0, v2, v3 op_sel:[1,0] op_sel_hi:[0,1]": 0xC200_4800,
    "v_pk_add_f16 v0, v2, v3 neg_lo:[0,1] neg_hi:[1,0]": 0xC500_C200,
    "v_pk_add_f16 v0, v2, v3 clamp": 0x0000_3C00,
    "v_pk_add_f32 v[0:1], v[4:5], s[2:3] op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[1,0]": 0xBF80_0000_3F80_0000,
    "v_dot2_f32_f16 v0, v2, v3, v4 neg_lo:[1,0,1] neg_hi:[0,0,1]": 0xC138_0000,
    "v_fma_mixhi_f16 v0, -v2, |v3|, v4 op_sel:[0,1,0] op_sel_hi:[1,1,0]": 0xBE00_2222,
    "v_fma_mix_f32 v0, v4, v5, v4 op_sel:[1,1,1]": 0xBFC0_0000,
    "v_cvt_pk_fp8_f32 v0, v4, v5 op_sel:[0,0,1]": 0xC03C_2222,
    "v_cvt_sr_fp8_f32 v0, v4, v7 op_sel:[0,0,1,0]": 0x1111_3C22,
    "v_cvt_sr_fp8_f32 v0, v4, v7 op_sel:[0,0,0,1]": 0x113C_2222,
    "v_cvt_sr_f16_f32 v0, v4, v7 op_sel:[0,0,1]": 0x3E00_2222,
    "v_cvt_scalef32_pk_fp4_f16 v0, v3, 2.0 op_sel:[0,0,1,1]": 0xB411_2222,
    "v_cvt_scalef32_f32_fp8 v0, v2, 4.0 op_sel:[1,0,0]": 0x40C0_0000,
    "v_cvt_scalef32_f16_fp8 v0, v4, 1.0 op_sel:[0,1,1]": 0xC000_2222,
    "v_cvt_scalef32_pk_f16_fp8 v0, v4, 1.0 op_sel:[1,0,0]": 0x3F80_C000,
    f"v_add_u32_sdwa v0, sext(v6), v6 {SDWA} src0_sel:BYTE_3 src1_sel:BYTE_2": 0x7F,
    f"v_mul_i32_i24_sdwa v0, sext(v6), v6 {SDWA} src0_sel:BYTE_2 src1_sel:WORD_1": 0xFFFF_7F01,
    f"v_mul_u32_u24_sdwa v0, sext(v6), 1 {SDWA} src0_sel:BYTE_2 src1_sel:DWORD": 0xFF_FFFF,
    f"v_max_i16_sdwa v0, v6, v7 {SDWA} src0_sel:BYTE_2 src1_sel:DWORD": 0xFF,
    f"v_max_i16_sdwa v0, v6, v7 {SDWA} src0_sel:WORD_1 src1_sel:DWORD": 0,
    f"v_cvt_f32_f16_sdwa v0, -|v2| {SDWA} src0_sel:WORD_1": 0xC000_0000,
    f"v_cvt_f32_i32_sdwa v0, sext(v6) {SDWA} src0_sel:BYTE_3": 0xC300_0000,
    f"v_mov_b32_sdwa v0, s2 {SDWA} src0_sel:WORD_1": 0x4040,
    "v_cvt_f32_fp8_sdwa v0, v4 src0_sel:BYTE_2": 0xC000_0000,
    "v_cvt_pk_f32_bf8_sdwa v[0:1], v3 src0_sel:WORD_1": 0xC040_0000_0000_0000,
    "v_mov_b32_sdwa v0, v6 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:BYTE_2": 0xFF00,
    "v_mov_b32_sdwa v0, v6 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3": 0xFFFF_8000,
    "v_mov_b32_sdwa v0, v6 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:WORD_0": 0x1101_2222,
    "v_add_f16_sdwa v0, v2, v3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 src1_sel:DWORD": 0x4600_2222,
    "v_add_f16_sdwa v0, v2, v3 dst_sel:DWORD dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 src1_sel:WORD_1": 0xBC00,
}
OVERLAPS = {
    "v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]": OLD << 32,
    "v_pk_add_f32 v[0:1], v[0:1], 0 op_sel:[1,0] op_sel_hi:[0,0]": OLD << 32,
    "v_mad_u64_u32 v[0:1], s[4:5], v0, v0, v[0:1]": OLD * OLD + OLD,
    "v_lshlrev_b64 v[0:1], v0, v[0:1]": OLD << 34 & 2**64 - 1,
}
CASES = CONSTANTS | MODIFIERS | OVERLAPS


def prepared(mode=0x3F0):
    bench = Bench(mode=mode)
    bench.v[: len(VECTORS)] = np.array(VECTORS)[:, None]
    bench.s[2:4], bench.s[M0], bench.file.scc = (0x4040_0000, 0x3F00_0000), 77, 1
    bench.set_pair(VCC, 0xABCD << 32)
    bench.set_pair(6, EVERY_LANE)
    return bench


@pytest.mark.parametrize(("line", "expected"), CASES.items(), ids=CASES)
def test_result(line, expected):
    printed("gfx950", *CASES)
    assert prepared().run(line).lanes(0, 2) == [expected] * 64


@pytest.mark.parametrize(
    ("mode", "line", "expected"),
    [
        (0x1C0, "v_mul_f32 v0, v4, v5 mul:4", 0xC140_0000),
        (0x1C0, "v_mul_f32 v0, v4, v4 clamp div:2", 0x3F80_0000),
        (0x1C0, "v_mul_f32 v0, 0, v5 mul:4", 0),
        (0x3C0, "v_mul_f32 v0, v4, v5 mul:4", 0xC040_0000),
        (0x1F0, "v_mul_f32 v0, v4, v5 mul:4", 0xC040_0000),
        (0x130, "v_mul_f16 v0, v2, v3 div:2", 0x4000),
        (0x2F0, "v_mul_f32 v0, -1, v4 clamp", 0xFFFF_FFFF),
        # LLVM must not move these out of the changed rounding mode, nor move their signs.
        (0x3F1, "v_add_f32 v0, s2, 1", 0x4040_0001),
        (0x3F1, "v_mul_f32 v0, -v4, 1", 0x8000_0001),
        (0x3F2, "v_mul_f32 v0, -v4, 1", 0x8000_0002),
        (0x3F2, "v_fma_f32 v0, -s2, s2, -v7", 0xC110_0000),
    ],
)
def test_result_in_another_mode(mode, line, expected):
    assert prepared(mode).run(line).lanes(0, 1) == [expected] * 64
    assert np.float32(3) + np.float32(1e-30) == 3 == np.float32(3) - np.float32(1e-30), (
        "the CPU's mode was left changed"
    )


def test_a_64_bit_literal_is_extended_by_its_operands_sign():
    bench = Bench().run(
        "s_ashr_i64 s[0:1], 0x80000000, 4", "s_lshr_b64 s[2:3], 0x80000000, 4", "s_mov_b64 s[4:5], -1"
    )
    assert [bench.pair(n) for n in (0, 2, 4)] == [0xFFFF_FFFF_F800_0000, 0x0800_0000, 2**64 - 1]


def test_flags_of_empty_masks():
    bench = Bench()
    bench.set_pair(VCC, 0)
    bench.set_pair(EXEC, 0)
    assert bench.run("s_add_u32 s0, src_vccz, src_execz").s[0] == 2


def test_a_mask_may_replace_the_scalars_that_the_instruction_reads():
    bench = Bench()
    carry, addend, vector = bench.pair(VCC), int(bench.s[0]), bench.v[1].astype(np.int64)
    bench.run("v_addc_co_u32 v1, vcc, v1, v1, vcc", "v_cmp_lt_u32 s[0:1], s0, v1")
    total = 2 * vector + flags(carry)
    assert_array_equal(bench.v[1], total % 2**32)
    assert_array_equal(flags(bench.pair(VCC)), total >= 2**32)
    assert_array_equal(flags(bench.pair(0)), addend < total % 2**32)


def test_sdwa_compares_the_selected_bytes():
    bench = Bench().run("v_cmp_lt_i32_sdwa s[0:1], sext(v1), v2 src0_sel:BYTE_3 src1_sel:BYTE_1")
    assert_array_equal(flags(bench.pair(0)), bench.v[1].view(np.int8)[3::4] < bench.v[2].view(np.uint8)[1::4])


def test_registers_and_constants_share_a_handler():
    lines = "v_add_f32_e32 v0, s1, v2", "v_add_f32_e32 v7, 1.0, v7", "v_add_f32_e64 v1, vcc_lo, v3"
    calls = [lower(parse_instruction(line), arch) for line in lines for arch in ("gfx942", "gfx950")]
    assert len({call.handler for call in calls}) == 1
    assert calls[0].operands[:3:2] == (0, 2)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("v_prng_b32_e32 v0, v1", "v_prng_b32 is not"),  # gfx950 only
        ("v_add_u32_e32 v0, v1", "with 2 operands"),
        ("v_add_f64 v[0:1], v2, v[4:5]", "operand 1"),
        ("v_mov_b32_e32 v0, src_pops_exiting_wave_id", "src_pops"),
        ("s_getreg_b32 s0, hwreg(HW_REG_HW_ID, 8, 4)", "only MODE"),
        ("v_cvt_i32_f32_e64 v0, v1 mul:2", "modifier mul"),
        ("v_mul_lo_u32 v0, v1, v2 clamp", "modifier clamp"),
        ("v_alignbit_b32 v0, v1, v2, v3 op_sel:[0,1,0,0]", "bit 1 of op_sel"),
        ("v_pk_add_u16 v0, v1, v2 neg_lo:[1,0]", "of an integer"),
        ("v_pk_add_f32 v[0:1], v[2:3], 1.0", "past the first 32 bits"),
        ("v_add_u16_e64 v0, 0x3118, v1", "float constant"),
        ("v_mov_b32_dpp v0, v1 row_mask:0xf bank_mask:0xf", "DPP control"),
    ],
)
def test_what_is_not_modelled_is_named(text, reason):
    with pytest.raises(UnknownInstructionError, match=reason):
        lower(parse_instruction(text), "gfx942")
