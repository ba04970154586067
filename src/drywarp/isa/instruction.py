"""Parses the text that LLVM's disassembler prints. No other package does."""

import functools
import re
from typing import Final, NamedTuple

from drywarp.isa.registers import FIRST_HWREG, NAMED, NUMBERED, VCC, Registers

_MODIFIERS: Final = frozenset(
    """
    offset offset0 offset1 offen idxen lds gds format glc slc scc sc0 sc1 nt nv
    clamp mul div high op_sel op_sel_hi neg_lo neg_hi bitop3 cbsz abid blgp neg
    dst_sel dst_unused src0_sel src1_sel
    quad_perm row_shl row_shr row_ror row_mirror row_half_mirror row_bcast row_newbcast
    wave_shl wave_shr wave_rol wave_ror row_mask bank_mask bound_ctrl fi
    vmcnt expcnt lgkmcnt
    """.split()  # noqa: SIM905
)
_HWREGS: Final = {
    "MODE": 1, "STATUS": 2, "TRAPSTS": 3, "HW_ID": 4, "GPR_ALLOC": 5, "LDS_ALLOC": 6, "IB_STS": 7,
    "SH_MEM_BASES": 15, "TBA_LO": 16, "TBA_HI": 17, "TMA_LO": 18, "TMA_HI": 19, "XCC_ID": 20,
    "SQ_PERF_SNAPSHOT_DATA": 21, "SQ_PERF_SNAPSHOT_DATA1": 22,
    "SQ_PERF_SNAPSHOT_PC_LO": 23, "SQ_PERF_SNAPSHOT_PC_HI": 24,
}  # fmt: skip
_WRAPPED: Final = re.compile(r"-?(?:(?:sext|neg|abs|lit)\()?\|?(.+?)\|?\)?")
_NUMBERED: Final = re.compile(r"(s|ttmp|v|a)(?:(\d+)|\[(\d+):(\d+)\])")
_HWREG: Final = re.compile(r"hwreg\((?:HW_REG_)?(\w+)")
_NO_REGISTER: Final = re.compile(
    r"-?(0x[\da-f]+|\d[\d.e+-]*)|off|null|src_(scc|execz|(shared|private)_(base|limit))|(sendmsg|gpr_idx)\(.*"
)
_MODIFIER_NAME: Final = re.compile(r"\w*")
_SHIFTS_IN_A_REBUILD: Final = re.compile(r" offset\d?:\S+|(?<= )-?(0x[\da-f]+|\d+)\b")
_SPACE_IN_PARENTHESES: Final = re.compile(r", (?=[^()]*\))")


class UnknownInstructionError(Exception):
    """The tables do not say what this instruction does. The message names the part that they lack."""


class Instruction(NamedTuple):
    mnemonic: str
    operands: list[str]
    modifiers: list[str]  # such as "offset:16" and "sc1"


def parse_instruction(text: str) -> Instruction:
    mnemonic, _, rest = text.partition(" ")
    if "(" in rest:
        rest = _SPACE_IN_PARENTHESES.sub(",", rest)
    if "/*" in rest:  # LLVM remarks on an operand that the instruction cannot have
        raise UnknownInstructionError("its operands are invalid")
    *operands, last = rest.split(", ")
    modifiers = last.split()
    if modifiers and (operands or _modifier_name(modifiers[0]) not in _MODIFIERS):
        operands.append(modifiers.pop(0))
    for modifier in modifiers:
        if _modifier_name(modifier) not in _MODIFIERS:
            raise UnknownInstructionError(f"the modifier {modifier} is not modelled")
    return Instruction(mnemonic, operands, modifiers)


@functools.lru_cache(maxsize=1 << 16)
def operand_registers(operand: str) -> Registers | None:
    """None for a constant."""
    if hwreg := _HWREG.match(operand):
        number = int(hwreg[1]) if hwreg[1].isdigit() else _HWREGS.get(hwreg[1], 0)
        return Registers(FIRST_HWREG + number, FIRST_HWREG + number + 1)
    bare = wrapped[1] if (wrapped := _WRAPPED.fullmatch(operand)) else operand
    if numbered := _NUMBERED.fullmatch(bare):
        base, (single, first, last) = NUMBERED[numbered[1]], numbered.groups()[1:]
        return Registers(base + int(single or first), base + int(single or last) + 1)
    if bare in NAMED or bare == "src_vccz":
        return NAMED.get(bare, VCC)
    if _NO_REGISTER.fullmatch(bare):
        return None
    raise UnknownInstructionError(f"the operand {operand} is not modelled")


@functools.lru_cache(maxsize=1 << 14)
def without_constants(text: str) -> str:
    """What a rebuild is likely to leave of an instruction."""
    return _SHIFTS_IN_A_REBUILD.sub("", text)


def integer_operand(operand: str) -> int | None:
    try:
        return int(operand.removeprefix("lit(").removesuffix(")"), 0)
    except ValueError:
        return None


@functools.lru_cache(maxsize=1 << 16)
def _modifier_name(modifier: str) -> str:
    return name[0] if (name := _MODIFIER_NAME.match(modifier)) else ""
