"""Unpacks a matrix instruction's inputs into plain arrays, with one row of `width` values for each k."""

import math
from collections.abc import Callable
from typing import Final

from drywarp.emulator.amdgpu.matrix.layouts import Factor
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.symbolic.arrays import STRIP, Array, for_each
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.function import Function
from drywarp.emulator.symbolic.packing import extract
from drywarp.emulator.symbolic.types import E8M0, F32, F64, U32, FloatType
from drywarp.emulator.symbolic.values import Int

_ITEMS_AT_ONCE: Final = 4  # more would only take longer to compile


def read_item(registers: Array, item: int, bits: int) -> Int:
    """Of a strip of lanes. The next register is LANES items further on."""
    return extract(lambda number: registers.load(number * LANES), item * bits, bits)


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
    items = min(layout.items, max(_ITEMS_AT_ONCE, 32 // math.gcd(bits, 32)))  # they fill whole registers
    parts = [
        (lane + first * bits // 32 * LANES, place + layout.k(0, first) * layout.width)
        for lane, place, _ in _strips(layout)
        for first in range(0, layout.items, items)
    ]
    with for_each(function, parts) as (source, place):
        for item in range(items):
            code = read_item(registers.at(source), item, bits)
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
