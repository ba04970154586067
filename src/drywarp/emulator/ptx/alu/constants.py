"""The bits of an immediate operand."""

import math

from drywarp.emulator.ptx.operation import Immediate
from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import BOOL, F32, F64, FloatType
from drywarp.isa.instruction import UnknownInstructionError


def constant_bits(immediate: Immediate, shape: Element | Packed) -> int:
    """As a signed 64-bit integer."""
    return (_code(immediate, shape) + 2**63) % 2**64 - 2**63


def _code(immediate: Immediate, shape: Element | Packed) -> int:
    value, is_code, bits = immediate
    if isinstance(value, int) and shape.bits <= 64:
        if shape == BOOL and not is_code:
            return -1 if value else 0
        if bits == shape.bits if is_code else not isinstance(shape, FloatType):
            return value
    if shape.bits in (F32.bits, F64.bits) and (is_code or isinstance(value, float)):
        number = (F32 if bits == F32.bits else F64).number(int(value)) if is_code else value
        try:
            return (F32 if shape.bits == F32.bits else F64).code(number)
        except OverflowError:
            return F32.code(math.copysign(math.inf, number))
    raise UnknownInstructionError(f"the constant {value} does not fit its operand")
