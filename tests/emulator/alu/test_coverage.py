"""Sweeps the ALU's opcode space through LLVM's disassembler."""

import re
import struct

import pytest

from drywarp.emulator.amdgpu.alu.lower import lower
from drywarp.emulator.amdgpu.registers import EMULATED_ARCHS
from drywarp.isa.instruction import UnknownInstructionError, parse_instruction
from tests.emulator.alu import test_division, test_lanes, test_scalar_ops, test_vector_ops
from tests.emulator.alu.bench import disassembled

# Matrix instructions, and scalar ones that steer the wave, are run elsewhere.
NOT_ARITHMETIC = r"v_s?mfma\w+|s_(cbranch|call|[gs]etpc|swappc|rfe|movrel[sd]|set_gpr_idx)_\w+|s_setvskip"
# The guides do not define the first two's rounding or special cases, and the last serves graphics.
UNSUPPORTED = {"v_exp_legacy_f32", "v_log_legacy_f32", "v_screen_partition_4se_b32"}
REFERENCED = {
    *(row.name for row in (*test_scalar_ops.ROWS, *test_vector_ops.ROWS)),
    *test_division.TESTED_HERE,
    *test_lanes.TESTED_HERE,
    *test_scalar_ops.TESTED_HERE,
}


def candidates():
    for opcode in range(96):
        yield (0x8008_0404 | opcode << 23,)  # SOP2
    for opcode in range(29):
        yield from ((0xB008_0001 | opcode << 23,), (0xB000_0001 | opcode << 23, 1))  # SOPK
        yield (0xBF00_0408 | opcode << 16,)  # SOPC
    for opcode in range(256):
        yield (0xBE88_0004 | opcode << 8,)  # SOP1
        yield (0x7E00_0000 | opcode << 9,)
        for word in (0x7E10_0000 | opcode << 9, 0x7C00_0800 | opcode << 17, opcode % 62 << 25 | 0x10_0800):
            yield from ((word | 0x104,), (word | 0x104, 0x1234), (word | 0xFA, 0xFF01_5104))
            yield from ((word | 0xF9, sdwa) for sdwa in (0x0606_0604, 0x0606_0004, 0x6_0604))
    for opcode in range(1024):
        sources = 0x0482_1110, 0x2_1110, 0x110, 0x810, 0x804, 0x910, 0x0012_1110
        if opcode < 896:
            yield from ((0xD000_0040 | opcode << 16, high) for high in sources)
        else:  # VOP3P, with op_sel_hi at its default
            yield from ((0xD000_4040 | opcode << 16, 0x1800_0000 | high) for high in sources)


@pytest.fixture(scope="module", params=EMULATED_ARCHS)
def outcomes(request):
    """For each mnemonic, with its encoding's suffix, whether it was lowered."""
    lowered = {}
    for text in disassembled(request.param, [struct.pack(f"<{len(each)}I", *each) for each in candidates()]):
        if text and "/*" not in text and not re.fullmatch(NOT_ARITHMETIC, mnemonic := text.split()[0]):
            try:
                lowered[mnemonic] = bool(lower(parse_instruction(text), request.param))
            except UnknownInstructionError:
                lowered.setdefault(mnemonic, False)
    return lowered


def opcodes(outcomes, *, lowered):
    return {re.sub("_(e32|e64|sdwa|dpp)$", "", name) for name, each in outcomes.items() if each is lowered}


def test_every_opcode_is_supported_in_every_encoding(outcomes):
    assert len(outcomes) > 1300
    assert opcodes(outcomes, lowered=False) == UNSUPPORTED


def test_every_supported_opcode_has_a_reference(outcomes):
    assert opcodes(outcomes, lowered=True) - REFERENCED == set()
    assert {name for name in REFERENCED if name.startswith("s_")} <= opcodes(outcomes, lowered=True)
