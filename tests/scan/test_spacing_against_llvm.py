"""Every pair of a producer and a consumer gets the wait states that LLVM's hazard recognizer gives it.

The exceptions are listed with their reasons. What LLVM does not pad at all is at most a warning.
"""

import re
from itertools import product

import pytest

from tests.support.kernels import findings_by_kernel, run
from tests.support.tools import tool


def v(first, count=1, file="vgpr"):
    return "$" + "_".join(f"{file}{n}" for n in range(first, first + count))


def s(first, count=1):
    return v(first, count, "sgpr")


E = "implicit $exec"
F = "implicit $mode, implicit $exec"

# By architecture: opcode, then the registers of the result and of each factor.
MATRIX = {
    "gfx90a": {
        "xdl2": ("F32_4X4X4F16", 4, 2), "xdl8": ("F32_16X16X16F16", 4, 2), "xdl16": ("F32_32X32X8F16", 16, 2),
    },
    "gfx942": {
        "xdl2": ("F32_4X4X4F16", 4, 2), "xdl4": ("F32_16X16X16F16", 4, 2), "xdl4b": ("I32_16X16X32I8", 4, 2),
        "xdl8": ("F32_32X32X8F16", 16, 2), "xdl16": ("F32_32X32X4F16", 32, 2), "xf32": ("F32_16X16X8XF32", 4, 2),
    },
    "gfx950": {
        "xdl2": ("F32_4X4X4F16", 4, 2), "xdl4": ("F32_16X16X32_F16", 4, 4), "xdl4b": ("F32_16X16X16F16", 4, 2),
        "xdl8": ("F32_32X32X16_F16", 16, 4), "xdl16": ("F32_32X32X4F16", 32, 2),
    },
}  # fmt: skip
WIDE_MATRIX = {
    "f32p2": ("F32_4X4X1F32", 4, 1), "f32p8": ("F32_16X16X4F32", 4, 1), "f32p16": ("F32_32X32X2F32", 16, 1),
    "f64small": ("F64_4X4X4F64", 2, 2), "f64large": ("F64_16X16X4F64", 8, 2),
}  # fmt: skip


def mfma(shape, result, a, c):
    opcode, wide, narrow = shape
    factors = f"{v(a, narrow)}, {v(200, narrow)}"
    return f"{v(result, wide)} = V_MFMA_{opcode}_vgprcd_e64 {factors}, {v(c, wide)}, 0, 0, 0, {F}"


def matrix_shapes(arch):
    return {**MATRIX[arch], **WIDE_MATRIX}


def producers(arch):
    """Each touches v8 or s8, VCC, EXEC, M0 or the mode register."""
    sdwa = f"{v(8)} = V_ADD_U16_sdwa 0, {v(1)}, 0, {v(2)}, 0, {{}}, 0, 6, 6, {E}"
    found = {
        "valu": f"{v(8)} = V_MOV_B32_e32 1, {E}",
        "readlane": f"{s(8)} = V_READFIRSTLANE_B32 {v(1)}, {E}",
        "compare": f"V_CMP_EQ_U32_e32 {v(1)}, {v(2)}, implicit-def $vcc, {E}",
        "carry": f"{v(3)}, {s(8, 2)} = V_ADD_CO_U32_e64 {v(1)}, {v(2)}, 0, {E}",
        "cmpx": f"V_CMPX_EQ_U32_e32 {v(1)}, {v(2)}, implicit-def $vcc, implicit-def $exec, {E}",
        "trans": f"{v(8)} = V_RCP_F32_e32 {v(1)}, {F}",
        "trans64": f"{v(8, 2)} = V_RCP_F64_e32 {v(2, 2)}, {F}",
        "sdwahigh": sdwa.format(5),
        "sdwalow": sdwa.format(4),
        "sdwawhole": sdwa.format(6),
        "opsel": f"{v(8)} = V_ADD_I16_e64 8, {v(1)}, 0, {v(2)}, 0, 0, {E}",
        "packed": f"{v(8)} = V_PK_ADD_U16 8, {v(1)}, 8, {v(2)}, 0, 0, 0, 0, 0, {E}",
        "dot": f"{v(8)} = V_DOT4C_I32_I8_e32 {v(1)}, {v(2)}, {v(8)}, {E}",
        "salu": f"{s(8)} = S_MOV_B32 1",
        "salum0": "$m0 = S_MOV_B32 1",
        "setreg": f"S_SETREG_B32 {s(1)}, 1, implicit-def $mode, implicit $mode",
        "store64": f"GLOBAL_STORE_DWORDX2 {v(2, 2)}, {v(8, 2)}, 0, 0, {E}",
        "store96": f"GLOBAL_STORE_DWORDX3 {v(2, 2)}, {v(8, 3)}, 0, 0, {E}",
        "cmpswap": f"GLOBAL_ATOMIC_CMPSWAP_X2 {v(2, 2)}, {v(8, 4)}, 0, 0, {E}",
        "buffer": f"BUFFER_STORE_DWORDX4_OFFEN {v(8, 4)}, {v(1)}, {s(0, 4)}, 0, 0, 0, 0, {E}",
        "bufferoffset": f"BUFFER_STORE_DWORDX4_OFFEN {v(8, 4)}, {v(1)}, {s(0, 4)}, {s(4)}, 0, 0, 0, {E}",
        "ldswrite": f"DS_WRITE_B128_gfx9 {v(1)}, {v(8, 4)}, 0, 0, {E}",
    }
    for name, shape in matrix_shapes(arch).items():
        found[f"{name}writes"] = mfma(shape, 8, 204, 64)
        found[f"{name}adds"] = mfma(shape, 64, 204, 8)
    if arch != "gfx90a":
        found["sparsewrites"] = (
            f"{v(8, 4)} = V_SMFMAC_F32_16X16X32_F16_e64 {v(204, 2)}, {v(200, 4)}, {v(1)}, 0, 0, {v(8, 4)}, {F}"
        )
    if arch == "gfx950":
        formats = {"f8": (0, 8), "f6": (2, 6), "f4": (4, 4)}
        for (a, (cbsz, a_size)), (b, (blgp, b_size)) in product(formats.items(), repeat=2):
            for shape, size in (("16X16X128", 4), ("32X32X64", 16)):
                operands = f"{v(208, a_size)}, {v(200, b_size)}, 0, {cbsz}, {blgp}, {F}"
                found[f"xdl{a}{b}x{size}writes"] = (
                    f"{v(8, size)} = V_MFMA_F32_{shape}_F8F6F4_{a}_{b}_vgprcd_e64 {operands}"
                )
    return found


def consumers(arch):
    found = {
        "read": f"{v(100)} = V_MOV_B32_e32 {v(8)}, {E}",
        "write": f"{v(8)} = V_MOV_B32_e32 2, {E}",
        "accumulate": f"{v(8)} = V_FMAC_F32_e32 {v(101)}, {v(102)}, {v(8)}, {F}",
        "trans": f"{v(100)} = V_EXP_F32_e32 {v(8)}, {F}",
        "scalar": f"{v(100)} = V_MOV_B32_e32 {s(8)}, {E}",
        "vcc": f"{v(100)} = V_MOV_B32_e32 $vcc_lo, {E}",
        "exec": f"{v(100)} = V_MOV_B32_e32 $exec_lo, {E}",
        "mask": f"{v(100)} = V_CNDMASK_B32_e64 0, 0, 0, 1, {s(8, 2)}, {E}",
        "carry": f"{v(100)} = V_ADDC_U32_e32 1, {v(101)}, implicit-def $vcc, implicit $vcc, {E}",
        "divide": f"{v(100)} = V_DIV_FMAS_F32_e64 0, {v(101)}, 0, {v(102)}, 0, {v(103)}, 0, 0, "
        f"implicit $mode, implicit $vcc, {E}",
        "dpp": f"{v(100)} = V_MOV_B32_dpp {v(100)}, {v(8)}, 1, 15, 15, 0, {E}",
        "dppold": f"{v(8)} = V_MOV_B32_dpp {v(8)}, {v(100)}, 1, 15, 15, 0, {E}",
        "readlane": f"{s(20)} = V_READLANE_B32 {v(8)}, {s(8)}",
        "writelane": f"{v(100)} = V_WRITELANE_B32 1, {s(8)}, {v(100)}",
        "dotadds": f"{v(8)} = V_DOT4C_I32_I8_e32 {v(101)}, {v(102)}, {v(8)}, {E}",
        "dotfactor": f"{v(100)} = V_DOT4C_I32_I8_e32 {v(8)}, {v(102)}, {v(100)}, {E}",
        "salu": f"{s(20)} = S_MOV_B32 {s(8)}",
        "scalarload": f"{s(20)} = S_LOAD_DWORD_IMM {s(8, 2)}, 0, 0",
        "address": f"{v(100)} = GLOBAL_LOAD_DWORD_SADDR {s(8, 2)}, {v(101)}, 0, 0, {E}",
        "store": f"GLOBAL_STORE_DWORD {v(100, 2)}, {v(8)}, 0, 0, {E}",
        "ldswrite": f"DS_WRITE_B32_gfx9 {v(100)}, {v(8)}, 0, 0, {E}",
        "load": f"{v(8)} = DS_READ_B32_gfx9 {v(100)}, 0, 0, {E}",
        "tolds": f"BUFFER_LOAD_DWORD_LDS_OFFEN {v(100)}, {s(0, 4)}, 0, 0, 0, 0, {E}, implicit $m0",
        "addtid": f"{v(100)} = DS_READ_ADDTID_B32 0, 0, implicit $m0, {E}",
        "movrel": f"{s(20)} = S_MOVRELS_B32 {s(21)}, implicit $m0",
        "getreg": f"{s(20)} = S_GETREG_B32 1, implicit $mode",
        "getother": f"{s(20)} = S_GETREG_B32 3, implicit $mode",
    }
    for name, shape in matrix_shapes(arch).items():
        found[f"{name}factor"] = mfma(shape, 128, 8, 128)
        found[f"{name}c"] = mfma(shape, 128, 204, 8)
        found[f"{name}shiftedc"] = mfma(shape, 128, 204, 10)
        found[f"{name}result"] = mfma(shape, 8, 204, 128)
    if arch == "gfx950":
        found["swap"] = f"{v(100)}, {v(8)} = V_PERMLANE16_SWAP_B32_e32 {v(100)}, {v(8)}, {E}"
    return found


# Patterns for PRODUCER_CONSUMER.
LLVM_ASKS_MORE = {
    r"\w+_(mask|carry)": "the ISA needs no gap before a carry or a mask (S2)",
    r"\w+_dppold": "the old value of a DPP result is no source (S5)",
    r"cmpx_(address|store|tolds)": "S1 is about operands, and EXEC is none",
    r"packed_\w+": "LLVM mistakes op_sel_hi for a selection of the result, and packed math moves nothing (S9)",
    r"\w+adds_load": "M5 is about VALUs: a load lands long after C was read",
    r"(sdwa(high|low)|opsel)_(write|\w+result)": "S9 is about reads",
    r"dot_load": "a load lands long after the dot product (M6)",
}
ISA_ASKS_MORE = {
    r"dot_\w+(factor|c)": "LLVM does not pad between a dot product and a matrix instruction (M6)",
    r"bufferoffset_(write|accumulate|dppold|dotadds|swap)": "measured on gfx950 (S11)",
    r"f64largewrites_(write|dppold)": "gfx950 needs 19 for a write too (M2)",
    r"(xdl|xf32|sparse)\w*writes_\w+c": "the same C after other passes, or two passes on gfx950 (M4)",
    r"f32p\d+writes_(xdl|xf32)\w*c": "LLVM does not pad before an XDL reader (M4)",
}


@pytest.mark.parametrize("arch", MATRIX)
def test_wait_states_agree(arch, tmp_path):
    pairs = {
        f"{first}_{second}": (one, other)
        for (first, one), (second, other) in product(producers(arch).items(), consumers(arch).items())
    }
    mir = "".join(
        f"---\nname: {name}\nbody: |\n  bb.0:\n    {one}\n    {other}\n...\n"
        for name, (one, other) in pairs.items()
    )
    assembly = run(
        tool("llc-22"), "-x", "mir", "-mtriple=amdgcn", f"-mcpu={arch}", "-mattr=-xnack",
        "-start-before=post-RA-hazard-rec", "-asm-verbose=0", "-o", "-", input=mir,
    )  # fmt: skip
    bodies, by_llvm = {}, {}
    for name, body in re.findall(r"^(\w+):\n(.*?)^\.Lfunc_end", assembly, re.MULTILINE | re.DOTALL):
        by_llvm[name] = sum(int(count) + 1 for count in re.findall(r"s_nop (\d+)", body))
        bodies[name] = re.sub(r".*s_nop.*\n", "", body)
    assert bodies.keys() == pairs.keys()

    differences = []
    found = findings_by_kernel(tmp_path, bodies, arch)
    for name in pairs:
        gaps = [finding for finding in found[name] if finding.kind == "spacing-hazard"]
        ours = sum(int(count) + 1 for finding in gaps for count in re.findall(r"s_nop (\d+)", finding.fix))
        reasons = LLVM_ASKS_MORE if ours < by_llvm[name] else ISA_ASKS_MORE
        if not by_llvm[name] and any(finding.severity == "error" for finding in gaps):
            differences.append(f"{name}: an error, where LLVM sees nothing")
        if ours != by_llvm[name] and not any(re.fullmatch(pattern, name) for pattern in reasons):
            differences.append(f"{name}: {ours}, and {by_llvm[name]} by LLVM")
    assert sum(map(bool, by_llvm.values())) > 500
    assert not differences, "\n".join(differences)
