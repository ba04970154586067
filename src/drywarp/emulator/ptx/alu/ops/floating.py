"""Arithmetic on floats.

The approximate instructions are closer to the true value here than the ISA promises, and their last bits may
differ from a GPU's. A product and a sum with no rounding suffix stay apart, though ptxas may fuse them.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.ptx.alu.op import FLOATS, ROUNDING, Op
from drywarp.emulator.symbolic.elementary import (
    cosine_of_turns,
    exp2,
    log2,
    reciprocal_root,
    sine_of_turns,
    tanh,
)
from drywarp.emulator.symbolic.floats import Float, fma, greater, lesser, unordered
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import BF16, BOOL, F16, F32, F64, U32, U64, FloatType, holder
from drywarp.emulator.symbolic.values import Bool, Int, select

_Choice = Callable[[Float, Float], Float]
_HIGH_WORD: Final = -1 << U32.bits
_ARITHMETIC: Final = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_CLASSES: Final[dict[str, Callable[[Float], Bool]]] = {
    "finite": Float.is_finite,
    "infinite": Float.is_infinite,
    "number": lambda a: ~a.is_nan(),
    "notanumber": Float.is_nan,
    "normal": lambda a: a.is_finite() & (a.is_zero() | ~a.is_tiny()),  # the ISA counts zeros as normal
    "subnormal": lambda a: a.is_tiny() & ~a.is_zero(),
}


def reciprocal(value: Float) -> Float:
    return 1 / value


def root(value: Float) -> Float:
    return value.apply("sqrt")


def divide_quickly(a: Float, b: Float) -> Float:
    """The hardware multiplies by the reciprocal, which it flushes."""
    return select(abs(b) > 2.0**126, a * b.constant(0).with_sign_of(b), a / b)


def of_high_word(function: Callable[[Float], Float], value: Float) -> Int:
    result = function(value.with_code(value.code & _HIGH_WORD).flushed()).flushed()
    return select(value.is_nan() | result.is_nan(), F64.magnitude_mask, result.code) & _HIGH_WORD


def in_radians(function: Callable[[Float], Float], angle: Float) -> Float:
    return function(angle.widened(F64) / math.tau)


def extreme(choose: _Choice, a: Float, b: Float, *, NaN: str = "") -> Float:
    return select(unordered(a, b), math.nan, choose(a, b)) if NaN else choose(a, b)


def extreme_magnitude(choose: _Choice, a: Float, b: Float, *, NaN: str = "") -> Float:
    return extreme(choose, abs(a), abs(b), NaN=NaN).with_sign_of(a.with_code(a.code ^ b.code))


def copy_sign(sign: Float, magnitude: Float) -> Int:
    return magnitude.with_sign_of(sign).code


def _of_each_type(name: str, shape: FloatType | Packed, ftz: str) -> Iterator[Op]:
    row = functools.partial(Op, pairwise=isinstance(shape, Packed))
    yield row(f"abs{ftz}.{name}", operator.abs, shape, shape)
    yield row(f"neg{ftz}.{name}", operator.neg, shape, shape)
    for opcode, choose in (("min", lesser), ("max", greater)):
        nan = "" if shape == F64 else "[.NaN]"
        yield row(f"{opcode}{ftz}{nan}.{name}", functools.partial(extreme, choose), *[shape] * 3)
        if shape != F64:
            function = functools.partial(extreme_magnitude, choose)
            yield row(f"{opcode}{ftz}{nan}.xorsign.abs.{name}", function, *[shape] * 3)


def _of_whole_words(name: str, ftz: str, sat: str) -> Iterator[Op]:
    real = FLOATS[name]
    yield from _of_each_type(name, real, ftz)
    for opcode, function in _ARITHMETIC.items():
        yield Op(f"{opcode}[.{ROUNDING}]{ftz}{sat}.{name}", function, real, real, real)
    for opcode in ("fma", "mad"):
        yield Op(f"{opcode}.{ROUNDING}{ftz}{sat}.{name}", fma, real, real, real, real)
    yield Op(f"div.{ROUNDING}{ftz}.{name}", operator.truediv, real, real, real)
    yield Op(f"rcp.{ROUNDING}{ftz}.{name}", reciprocal, real, real)
    yield Op(f"sqrt.{ROUNDING}{ftz}.{name}", root, real, real)
    yield Op(f"rsqrt.approx{ftz}.{name}", reciprocal_root, real, real)
    yield Op(f"copysign.{name}", copy_sign, holder(real.bits), real, real)
    yield from (Op(f"testp.{kind}.{name}", test, BOOL, real) for kind, test in _CLASSES.items())


def _of_halves(name: str, shape: FloatType | Packed, ftz: str, sat: str) -> Iterator[Op]:
    row = functools.partial(Op, pairwise=isinstance(shape, Packed))
    yield from _of_each_type(name, shape, ftz)
    for opcode, function in _ARITHMETIC.items():
        yield row(f"{opcode}[.rounding=rn]{ftz}{sat}.{name}", function, *[shape] * 3)
    yield row(f"fma.rn{ftz}[.relu].{name}", fma, *[shape] * 4)
    yield row(f"tanh.approx.{name}", tanh, shape, shape)
    if sat:
        yield row(f"fma.rn{ftz}.sat=sat.{name}", fma, *[shape] * 4)
    yield row(f"ex2.approx{'' if ftz else '.ftz=ftz'}.{name}", exp2, shape, shape)


_APPROXIMATE: Final[dict[str, Any]] = {
    "rcp": reciprocal,
    "sqrt": root,
    "ex2": exp2,
    "lg2": log2,
    "sin": functools.partial(in_radians, sine_of_turns),
    "cos": functools.partial(in_radians, cosine_of_turns),
}
OPS: Final = (
    *_of_whole_words("f32", "[.ftz]", "[.sat]"),
    *_of_whole_words("f64", "", ""),
    *_of_halves("f16", F16, "[.ftz]", "[.sat]"),
    *_of_halves("f16x2", Packed(F16, 2), "[.ftz]", "[.sat]"),
    *_of_halves("bf16", BF16, "", ""),
    *_of_halves("bf16x2", Packed(BF16, 2), "", ""),
    *(Op(f"{opcode}.approx[.ftz].f32", function, F32, F32) for opcode, function in _APPROXIMATE.items()),
    Op("tanh.approx.f32", tanh, F32, F32),
    Op("div.approx[.ftz].f32", divide_quickly, F32, F32, F32),
    Op("div.full[.ftz].f32", operator.truediv, F32, F32, F32),
    Op("rcp.approx.ftz.f64", functools.partial(of_high_word, reciprocal), U64, F64),
    Op("rsqrt.approx.ftz.f64", functools.partial(of_high_word, reciprocal_root), U64, F64),
)
