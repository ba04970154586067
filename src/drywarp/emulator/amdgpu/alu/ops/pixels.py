"""Vector instructions on packed bytes: distances, averages and saturation."""

import functools
from collections.abc import Callable
from typing import Final

from drywarp.emulator.amdgpu.alu.op import Op, Trait
from drywarp.emulator.amdgpu.alu.ops.common import clamping
from drywarp.emulator.symbolic.integers import distance, saturating
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import I8, I16, I32, U8, U16, U32, IntType
from drywarp.emulator.symbolic.values import Int, select

_BYTES: Final = Packed(U8, 4)


def sum_distances(a: list[Int], b: list[Int], total: Int, *, shift: int = 0, masked: bool = False) -> Int:
    for x, y in zip(a, b, strict=True):
        total += select(masked and y.is_zero(), 0, distance(x, y)).to(total.type) << shift
    return total


def slide(function: Callable[..., Int]) -> Callable[..., list[Int]]:
    """Applies it to the first four windows of four bytes."""
    return lambda data, pattern, totals: [function(data[n : n + 4], pattern, totals[n]) for n in range(4)]


def average_bytes(a: list[Int], b: list[Int], round_up: list[Int]) -> list[Int]:
    return [x + y + (up & 1) >> 1 for x, y, up in zip(a, b, round_up, strict=True)]


def shift_and_pack(target: IntType, a: Int, b: Int, count: Int) -> list[Int]:
    return [(each >> count).saturated(target) for each in (a, b)]


def _sliding(name: str, total: IntType, *, masked: bool) -> Op:
    function, totals = functools.partial(sum_distances, masked=masked), Packed(total, 4)
    clamped = slide(saturating(function, total))
    return Op(name, slide(function), totals, Packed(U8, 8), _BYTES, totals, clamped=clamped)


def _shifting(name: str, byte: IntType) -> Op:
    function = functools.partial(shift_and_pack, byte)
    return Op(name, function, Packed(byte, 2), I32, I32, U32, traits=Trait.KEEPS_REST, arch="gfx950")


OPS: Final = (
    Op("v_lerp_u8", average_bytes, _BYTES, _BYTES, _BYTES, _BYTES),
    clamping("v_sad_u32", lambda a, b, total: distance(a, b) + total, U32, U32, U32, U32),
    clamping("v_sad_u16", sum_distances, U32, Packed(U16, 2), Packed(U16, 2), U32),
    clamping("v_sad_u8", sum_distances, U32, _BYTES, _BYTES, U32),
    clamping("v_sad_hi_u8", functools.partial(sum_distances, shift=16), U32, _BYTES, _BYTES, U32),
    clamping("v_msad_u8", functools.partial(sum_distances, masked=True), U32, _BYTES, _BYTES, U32),
    _sliding("v_qsad_pk_u16_u8", U16, masked=False),
    _sliding("v_mqsad_pk_u16_u8", U16, masked=True),
    _sliding("v_mqsad_u32_u8", U32, masked=True),
    Op(
        "v_sat_pk_u8_i16", lambda a: a.saturated(U8), Packed(U8, 2), Packed(I16, 2), traits=Trait.EACH_ELEMENT
    ),
    _shifting("v_ashr_pk_i8_i32", I8),
    _shifting("v_ashr_pk_u8_i32", U8),
)
