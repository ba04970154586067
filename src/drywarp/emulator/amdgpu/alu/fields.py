"""Takes typed values out of 32-bit registers, and puts them back."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from drywarp.emulator.amdgpu.alu.form import Part, Rest, Result
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.types import U32, U64, FloatType, IntType, holder
from drywarp.emulator.symbolic.values import Int

Words: TypeAlias = Callable[[int], Int]  # an operand's registers, by their position in it


def words_of(value: Int) -> Words:
    return lambda position: (value >> U32.bits * position).to(U32)


def unpack(words: Words, part: Part) -> Int | Float:
    position, offset = divmod(part.offset, U32.bits)
    code = words(position)
    if part.bits == U64.bits:
        code = code.to(U64) | words(position + 1).to(U64) << U32.bits
    elif offset + part.bits > U32.bits:
        code = (code >> offset | words(position + 1) << U32.bits - offset).field(0, part.bits)
    elif part.bits < U32.bits:
        code = code.field(offset, part.bits, signed=part.signs.extended)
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


def pack(codes: Sequence[Int], bits: int) -> list[Int]:
    """The registers that hold these elements, each of that many bits."""
    if bits == U64.bits:
        return [words_of(code.to(U64))(position) for code in codes for position in range(2)]
    words: dict[int, Int] = {}
    for n, code in enumerate(codes):
        position, offset = divmod(n * bits, U32.bits)
        field = code.to(U32).field(0, bits)
        words[position] = words[position] | field << offset if position in words else field
        if offset + bits > U32.bits:
            words[position + 1] = field >> U32.bits - offset
    return list(words.values())


def placed(word: Int, result: Result, before: Int) -> Int:
    if result.bits >= U32.bits:
        return word
    word = word.field(0, result.bits, signed=result.rest is Rest.EXTENDED) << result.offset
    return word | before & ~((1 << result.bits) - 1 << result.offset) if result.rest is Rest.KEPT else word
