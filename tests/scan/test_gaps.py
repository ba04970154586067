"""Wait states along paths. The figures themselves are held against LLVM in another module."""

import re

import pytest

from tests.support.kernels import findings_by_kernel

WRITE = "v_readfirstlane_b32 s4, v1"  # vector memory may read s4 after five wait states
LOAD = "global_load_dword v2, v0, s[4:5]"
VALU_TO_M0 = ".long 0x7ef80501"  # v_readfirstlane_b32 m0, v1, which LLVM no longer assembles
MFMA = "v_mfma_f32_16x16x16_f16 v[{}], v[2:3], v[2:3], {}".format
SCALED = (
    "v_mfma_scale_f32_16x16x128_f8f6f4 v[8:11], v[16:19], v[16:19], 0, v1, v1 op_sel_hi:[0,0,0] cbsz:4 blgp:4"
)

# The body, and each finding's rule and s_nop operands, on gfx950.
CASES = {
    "enough": (f"{WRITE} | s_nop 4 | {LOAD}", []),
    "waits_and_branches_count": (
        f"{WRITE} | s_waitcnt 0 | s_branch @a | @a: | s_nop 1 | {LOAD}",
        [("S1", 0)],
    ),
    "shortest_path": (f"{WRITE} | s_cbranch_scc0 @a | s_nop 7 | @a: | {LOAD}", [("S1", 3)]),
    "longer_path_found_first": (
        f"{WRITE} | s_cbranch_scc0 @b | s_branch @a | @b: | s_nop 1 | @a: | s_nop 0 | {LOAD}",
        [("S1", 1)],
    ),
    "back_edge": (f"@top: | {LOAD} | s_waitcnt 0 | {WRITE} | s_cbranch_scc0 @top", [("S1", 3)]),
    "no_path": (f"s_cbranch_scc0 @a | {WRITE} | s_endpgm | @a: | {LOAD}", []),
    "one_nop_for_two_uses": (f"{WRITE} | {LOAD} | {LOAD}", [("S1", 4)]),
    "replaced_by_the_scalar_alu": (f"{WRITE} | s_and_b32 s4, s4, 1 | {LOAD}", []),
    "other_half_replaced": (f"{WRITE} | s_and_b32 s5, s5, 1 | {LOAD}", [("S1", 3)]),
    "replaced_by_a_later_mfma": (
        f"{MFMA('10:13', 0)} | {MFMA('8:11', 'v[10:13]')} | {MFMA('8:11', 'v[8:11]')}",
        [],
    ),
    "two_nops": ("v_mfma_f32_32x32x2_f32 v[16:31], v1, v1, 0 | v_mov_b32 v40, v31", [("M2", 15, 1)]),
    "nop_has_four_bits": (
        "v_mfma_f32_32x32x2_f32 v[16:31], v1, v1, 0 | s_nop 17 | v_mov_b32 v40, v31",
        [("M2", 15)],
    ),
    "scaled_fp4_takes_four_passes": (f"{SCALED} | v_mov_b32 v40, v8", [("M2", 7)]),
    "scale_is_a_source": (f"v_mov_b32 v1, 0 | {SCALED}", [("M1", 1)]),
    "fp8_into_the_upper_half": ("v_cvt_pk_fp8_f32 v8, v1, v2 op_sel:[0,0,1] | v_mov_b32 v9, v8", [("S9", 0)]),
    "fp4_into_the_second_byte": (
        "v_cvt_scalef32_pk_fp4_f32 v8, v1, v2, v3 op_sel:[0,0,1,0] | v_mov_b32 v9, v8",
        [("S9", 0)],
    ),
    "mix_into_the_upper_half": (
        "v_fma_mixhi_f16 v8, v1, v2, v3 op_sel_hi:[1,0,0] | v_mov_b32 v9, v8",
        [("S9", 0)],
    ),
    "op_sel_on_a_source": ("v_add_i16 v8, v1, v2 op_sel:[1,0,0] | v_mov_b32 v9, v8", []),
    "m0_from_a_valu": (f"{VALU_TO_M0} | s_nop 3 | global_load_lds_dword v0, s[0:1]", [("S1", 0)]),
    "message": ("s_mov_b32 m0, 0 | s_sendmsg 1", [("S10", 0)]),
    "two_setregs": (
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1 | s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0",
        [("S12", 1)],
    ),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    bodies = {name: case[0] for name, case in CASES.items()}
    return findings_by_kernel(tmp_path_factory.mktemp("gaps"), bodies, "gfx950")


@pytest.mark.parametrize("name", CASES)
def test_gap(name, found):
    nops = [(finding.rule, *map(int, re.findall(r"s_nop (\d+)", finding.fix))) for finding in found[name]]
    assert nops == CASES[name][1]


def test_the_nop_for_a_warning_hides_no_error(tmp_path):
    disputed = "v_dot4c_i32_i8 v2, v0, v0 | v_mov_b32 v20, 0 | " + MFMA("8:11", 0)
    found = findings_by_kernel(tmp_path, {"k": f"{disputed} | v_mov_b32_dpp v21, v20 row_shr:1"})
    assert [(finding.rule, finding.severity) for finding in found["k"]] == [
        ("M6", "warning"),
        ("S5", "error"),
    ]
