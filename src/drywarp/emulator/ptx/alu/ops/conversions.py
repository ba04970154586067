"""cvt. A result that is a float is rounded, clamped and made finite by `evaluation`."""

import functools
from collections.abc import Iterator
from typing import Any, Final

from drywarp.emulator.ptx.alu.op import FLOATS, ROUNDING, Op, integers
from drywarp.emulator.symbolic.conversion import truncate
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import BF16, E4M3, E5M2, F16, F32, F64, I32, U32, FloatType, IntType
from drywarp.emulator.symbolic.values import Int, first_of, identity, select

_TO_WHOLE: Final = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_WHOLE: Final = f"whole={'|'.join(_TO_WHOLE)}"
_INTEGERS: Final = integers("us", 8, 16, 32, 64)
_TF32_UNIT: Final = 1 << 13


def to_whole(value: Float, *, whole: str = "") -> Float:
    return value.apply(_TO_WHOLE[whole]) if whole else value


def to_integer(target: IntType, value: Float, *, whole: str) -> Int:
    """It saturates, with or without the suffix."""
    number = truncate(to_whole(value, whole=whole), target)
    return (
        select(value.is_nan(), 1 << target.bits - 1, number)
        if 64 in (value.type.bits, target.bits)
        else number
    )


def flushing_source(value: Float, *, ftz: str = "") -> Float:
    """In a conversion only an f32 is flushed."""
    return value.widened().flushed() if ftz else value


def to_tf32(value: Float, *, direction: str, relu: str = "", satfinite: str = "") -> Int:
    increments = {"rna": _TF32_UNIT // 2, "rn": value.code.field(13, 1) + (_TF32_UNIT // 2 - 1), "rz": 0}
    rounded = value.with_code(value.code + increments[direction] & -_TF32_UNIT)
    return first_of(
        (value.is_nan(), F32.magnitude_mask & -_TF32_UNIT),
        (value.is_negative() & bool(relu), 0),
        (rounded.is_infinite() & bool(satfinite), rounded.code - _TF32_UNIT),
        otherwise=rounded.code,
    )


def high_then_low(high: Any, low: Any) -> list[Any]:
    return [low, high]


def pack_saturated(target: IntType, high: Int, low: Int, rest: Int | None = None) -> Int:
    a, b = (each.saturated(target).to(U32).field(0, target.bits) for each in (high, low))
    both = a << target.bits | b
    return both if rest is None else rest << 2 * target.bits | both


def _holds(target: IntType, source: IntType) -> bool:
    return target.lowest <= source.lowest and source.highest <= target.highest


def _from_integer(name: str, word: IntType) -> Iterator[Op]:
    for other, target in _INTEGERS:
        yield Op(f"cvt.{other}.{name}", identity, target, word)
        if not _holds(target, word):
            yield Op(f"cvt.sat.{other}.{name}", functools.partial(Int.saturated, target=target), target, word)
    for other, real in FLOATS.items():
        if real != BF16 or word.bits > 8:
            yield Op(f"cvt.{ROUNDING}{_flags(real)}.{other}.{name}", identity, real, word)


def _from_float(name: str, real: FloatType) -> Iterator[Op]:
    for other, word in _INTEGERS:
        if real != BF16 or word.bits > 8:
            yield Op(
                f"cvt.{_WHOLE}{_flags(real)}.{other}.{name}", functools.partial(to_integer, word), word, real
            )
    for other, target in FLOATS.items():
        rest = f"{_flags(real, target)}.{other}.{name}"
        function = identity if real == F64 else flushing_source
        if target == real:
            yield Op(f"cvt[.{_WHOLE}]{rest}", to_whole, target, real)
        elif target.bits < real.bits:
            yield Op(f"cvt.{ROUNDING}{rest}", function, target, real)
        else:
            yield Op(
                f"cvt[.{ROUNDING}]{rest}" if BF16 in (real, target) else f"cvt{rest}", function, target, real
            )


def _flags(*types: FloatType) -> str:
    return ("[.ftz]" if F32 in types else "") + ("" if BF16 in types else "[.sat]")


def _narrowing() -> Iterator[Op]:
    for name, half in (("f16", F16), ("bf16", BF16)):
        yield Op(f"cvt.rounding=rn|rz[.relu][.satfinite].{name}.f32", identity, half, F32)
        yield Op(
            f"cvt.rounding=rn|rz[.relu][.satfinite].{name}x2.f32", high_then_low, Packed(half, 2), F32, F32
        )
    for name, small in (("e4m3x2", Packed(E4M3, 2)), ("e5m2x2", Packed(E5M2, 2))):
        yield Op(f"cvt.rn.satfinite=satfinite[.relu].{name}.f32", high_then_low, small, F32, F32)
        yield Op(f"cvt.rn.satfinite=satfinite[.relu].{name}.f16x2", identity, small, Packed(F16, 2))
        yield Op(f"cvt.rn[.relu].f16x2.{name}", identity, Packed(F16, 2), small)
    yield Op("cvt.direction=rna[.satfinite].tf32.f32", to_tf32, U32, F32)
    yield Op("cvt.direction=rn|rz[.relu].tf32.f32", to_tf32, U32, F32)
    for name, part in integers("us", 2, 4, 8):
        yield Op(f"cvt.pack.sat.{name}.s32.b32", functools.partial(pack_saturated, part), U32, I32, I32, U32)
    for name, part in integers("us", 16):
        yield Op(f"cvt.pack.sat.{name}.s32", functools.partial(pack_saturated, part), U32, I32, I32)


OPS: Final = (
    *(op for each in _INTEGERS for op in _from_integer(*each)),
    *(op for each in FLOATS.items() for op in _from_float(*each)),
    *_narrowing(),
)
