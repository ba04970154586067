"""The bits that a constant supplies, which depend on the operand that it stands for."""

from typing import Final

from drywarp.emulator.amdgpu.alu.form import Source
from drywarp.emulator.amdgpu.registers import PRIVATE_APERTURE, SHARED_APERTURE
from drywarp.emulator.symbolic.types import BOOL, F32, F64, I64, U32, FloatType, IntType
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.operands import Kind, Operand

# Read as 32 bits, each gives its lower half.
_APERTURES: Final = {
    "shared_base": SHARED_APERTURE << 32,
    "shared_limit": SHARED_APERTURE << 32 | U32.highest,
    "private_base": PRIVATE_APERTURE << 32,
    "private_limit": PRIVATE_APERTURE << 32 | U32.highest,
}


def constant_bits(operand: Operand, source: Source, encoding: str) -> int:
    """As a signed 64-bit number."""
    value, element = operand.value, source.parts[0].type
    if isinstance(value, str) and value in _APERTURES:
        return _APERTURES[value]
    if not isinstance(value, int | float):
        raise UnknownInstructionError(f"the operand src_{value} is not modelled")
    if source.bits > 64 or (value and any(part.offset >= 32 for part in source.parts)):
        raise UnknownInstructionError("a constant for the elements past the first 32 bits is not modelled")
    if isinstance(value, float):
        # An integer operand gets an f32, even if it has 16 bits. A packed one gets 0 in its upper half.
        if isinstance(element, FloatType) and element.bits == 16:
            return element.code(value)
        return _signed((F64 if element.bits == 64 or element == BOOL else F32).code(value), 64)
    if operand.kind is Kind.INTEGER:
        return value
    if isinstance(element, IntType) and source.bits == 16 and encoding not in ("e32", "scalar"):
        # There is no room for a literal, so LLVM has printed an inline float as an f16.
        raise UnknownInstructionError("a float constant in a 16-bit integer operand is not modelled")
    if element == F64:
        return _signed(value if value > U32.highest else value << 32, 64)
    return _signed(value, 32) if element == I64 else value & U32.highest


def _signed(number: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (number & 2 * sign - 1 ^ sign) - sign
