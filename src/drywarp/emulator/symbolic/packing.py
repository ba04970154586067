"""Elements side by side in 32-bit registers."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgspec

from drywarp.emulator.symbolic.types import U32, U64, BoolType, FloatType, IntType
from drywarp.emulator.symbolic.values import Int

Element: TypeAlias = BoolType | IntType | FloatType
Words: TypeAlias = Callable[[int], Int]  # an operand's registers, by their position in it


class Packed(msgspec.Struct, frozen=True):
    """Elements side by side, the first lowest. An instruction's function sees a list."""

    element: IntType | FloatType
    count: int

    @property
    def bits(self) -> int:
        return self.element.bits * self.count


def words_of(value: Int) -> Words:
    return lambda position: (value >> U32.bits * position).to(U32)


def extract(words: Words, first_bit: int, bits: int, *, signed: bool = False) -> Int:
    """A u32, or a u64 for 64 bits."""
    position, offset = divmod(first_bit, U32.bits)
    code = words(position)
    if bits == U64.bits:
        return code.to(U64) | words(position + 1).to(U64) << U32.bits
    if offset + bits > U32.bits:
        return (code >> offset | words(position + 1) << U32.bits - offset).field(0, bits)
    return code.field(offset, bits, signed=signed) if bits < U32.bits else code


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
