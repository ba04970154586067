"""Takes typed values out of 32-bit registers, and puts them back."""

from drywarp.emulator.amdgpu.alu.form import Part, Rest, Result
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Words, extract
from drywarp.emulator.symbolic.types import U32, FloatType, IntType, holder
from drywarp.emulator.symbolic.values import Int


def unpack(words: Words, part: Part) -> Int | Float:
    code = extract(words, part.offset, part.bits, signed=part.signs.extended)
    if isinstance(part.type, IntType):
        if part.bits < part.type.bits < U32.bits:  # an SDWA byte for a narrow type
            code = code.field(0, part.type.bits, signed=part.type.signed)
        return code.to(holder(part.type.bits, signed=part.type.signed))
    assert isinstance(part.type, FloatType)
    # Signs are changed on the code, where LLVM does not move them across an operation that rounds up or down.
    if part.signs.absolute:
        code &= part.type.magnitude_mask
    if part.signs.negated:
        code ^= part.type.sign_mask
    return Float.from_code(code, part.type)


def placed(word: Int, result: Result, before: Int) -> Int:
    if result.bits >= U32.bits:
        return word
    word = word.field(0, result.bits, signed=result.rest is Rest.EXTENDED) << result.offset
    return word | before & ~((1 << result.bits) - 1 << result.offset) if result.rest is Rest.KEPT else word
