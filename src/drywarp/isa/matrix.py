"""The effects of matrix instructions, and how many passes each takes."""

import re
from typing import Final

from drywarp.isa.effects import Effects, Role
from drywarp.isa.form import Form
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.registers import EXEC

_SHAPE: Final = re.compile(r"v_(s?)mfmac?_(?:scale_)?[fi]\d\d_(4|16|32)x\d+x\d+_?(\d+b_)?(\w+)")
_EIGHT_BIT_FORMATS: Final = (None, "1")  # of cbsz and blgp, in the f8f6f4 instructions


def matrix(form: Form, arch: str) -> Effects:
    shape = _SHAPE.fullmatch(form.mnemonic)
    if shape is None:
        raise UnknownInstructionError(f"{form.mnemonic} is not modelled")
    sparse, rows, blocks, inputs = shape[1], int(shape[2]), shape[3], shape[4]
    if inputs == "f64":
        result, addend = Role.F64_4X4_RESULT if rows == 4 else Role.F64_16X16_RESULT, Role.F64_C
    elif inputs == "f32":
        result, addend = Role.F32_RESULT, Role.F32_C
    else:
        result, addend = Role.XDL_RESULT, Role.XDL_C
    roles = [Role.WRITE | result] + [Role.READ | Role.MATRIX_FACTOR] * (len(form.files) - 1)
    if sparse:  # it accumulates in place, and its last operand is the index
        roles[0] |= Role.READ | addend
    else:
        roles[3] = Role.READ | addend
    return Effects(
        tuple(roles), (EXEC, Role.MATRIX_EXEC), passes=_passes(form, arch, rows, bool(blocks), inputs)
    )


def _passes(form: Form, arch: str, rows: int, has_blocks: bool, inputs: str) -> int:
    """As in LLVM's scheduling model. A test compares every opcode with llvm-mca."""
    if inputs == "f64":
        return 4 if rows == 4 else 16 if arch == "gfx950" else 8
    if inputs == "f8f6f4":
        slow = any(form.modifier(name) in _EIGHT_BIT_FORMATS for name in ("cbsz", "blgp"))
    else:
        slow = arch == "gfx90a" or has_blocks or inputs == "f32"
    return rows // 2 if slow else rows // 4
