"""Unpacks a matrix instruction's inputs into plain arrays, with one row of `width` values for each k."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Final, NamedTuple

from drywarp.emulator.amdgpu.matrix.layouts import Factor
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.function import Address, Function, look_up
from drywarp.emulator.symbolic.types import E8M0, F32, F64, I32, U32, U64, FloatType, IntType
from drywarp.emulator.symbolic.values import Int

STRIP: Final = 16  # the lanes that are worked on at once: two AVX2 vectors, or one of AVX-512


class Array(NamedTuple):
    """Offsets count items. In registers, the next register is LANES items further on."""

    address: Address
    item: IntType = U32

    @staticmethod
    def reserve(function: Function, count: int, bits: int = 32) -> "Array":
        return Array(function.reserve(count * bits // 8), IntType(bits))

    def at(self, offset: Int | int) -> "Array":
        return Array(self.address + offset * (self.item.bits // 8), self.item)

    def load(self, offset: Int | int = 0, lanes: int = STRIP) -> Int:
        return self.at(offset).address.load(self.item, lanes)

    def floats(self, offset: Int | int = 0, lanes: int = STRIP) -> Float:
        return Float.from_code(self.load(offset, lanes), F64 if self.item == U64 else F32)

    def store(self, value: Int | Float, offset: Int | int = 0) -> None:
        self.at(offset).address.store(value.code if isinstance(value, Float) else value)


@contextmanager
def for_each(function: Function, rows: Sequence[tuple[int, ...]]) -> Iterator[list[Int]]:
    """Runs the body once for each row of a table. Unrolled, a handler would take far longer to compile."""
    with function.loop(len(rows), 1) as number:
        yield [look_up(column, I32, number) for column in zip(*rows, strict=True)]


def read_item(registers: Array, item: int, bits: int) -> Int:
    """Of a strip of lanes. An item of 6 bits may lie across two registers, and one of 64 always does."""
    number, shift = divmod(item * bits, 32)
    word = registers.load(number * LANES)
    if bits == 64:
        return word.to(U64) | registers.load((number + 1) * LANES).to(U64) << 32
    if shift + bits > 32:
        return (word >> shift | registers.load((number + 1) * LANES) << 32 - shift).field(0, bits)
    return word.field(shift, bits)


def permuted(registers: Array, layout: Factor, lanes: list[int], copy: Array) -> Array:
    """Registers in which lane n has what lane `lanes[n]` had."""
    if lanes == list(range(LANES)):
        return registers
    for start in range(0, layout.registers * LANES, LANES):
        copy.store(registers.load(start, LANES).shuffled(lanes), start)
    return copy


def stage_factor(
    function: Function, registers: Array, layout: Factor, staged: Array, adjust: Callable[[Float], Float]
) -> None:
    """A or B, as f64 for f64 and otherwise as f32, which holds every narrower value exactly."""
    bits = layout.format.bits
    with for_each(function, _strips(layout)) as (lane, place, _):
        for item in range(layout.items):
            code = read_item(registers.at(lane), item, bits)
            if isinstance(layout.format, FloatType):
                value = Float.from_code(code, layout.format).widened()
            else:
                value = Float.from_small(code.field(0, bits, signed=True), F32)
            staged.at(place).store(adjust(value), layout.k(0, item) * layout.width)


def stage_indices(function: Function, register: Array, first_bit: Int, layout: Factor, staged: Array) -> None:
    """For each element that a sparse A stores, the offset of the row of the staged B that it multiplies."""
    with for_each(function, _strips(layout)) as (lane, place, stored_k):
        indices = register.load(lane) >> first_bit
        for item in range(layout.items):
            k = indices.field(2 * item, 2) + 2 * stored_k.to(U32) + item // 2 * 4
            staged.at(place).store(k * layout.width, item * layout.width)


def stage_scales(function: Function, register: Array, first_bit: Int, staged: Array) -> None:
    """One byte of each lane, as f64: the product of two scales need not fit in an f32.

    The lanes already make one row of `width` values for each block of k.
    """
    with function.loop(LANES, STRIP) as lane:
        code = (register.load(lane) >> first_bit).field(0, E8M0.bits)
        staged.store(Float.from_code(code, E8M0).widened(F64), lane)


def _strips(layout: Factor) -> list[tuple[int, int, int]]:
    """The first lane of each strip, where its item 0 is staged, and that item's k."""
    return [
        (lane, layout.k(lane, 0) * layout.width + lane % layout.width, layout.k(lane, 0))
        for lane in range(0, LANES, STRIP)
    ]
