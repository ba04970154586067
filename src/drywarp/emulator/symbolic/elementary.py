"""Elementary functions as vector code. They call no library, so every CPU gives the same bits.

All but `ldexp` need the CPU to round to nearest.
"""

import functools
import math
from collections.abc import Sequence
from typing import Final

from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.floats import Float, fma
from drywarp.emulator.symbolic.types import F32, F64, I32, FloatType, holder
from drywarp.emulator.symbolic.values import Int, clamp, first_of, select

_SHIFTER: Final = 1.5 * 2**F32.fraction_bits  # adding it rounds an f32 to an integer, in the low bits


def power_of_two(exponent: Int, float_type: FloatType) -> Float:
    """It must be a normal number."""
    biased = (exponent + float_type.bias).to(holder(float_type.bits))
    return Float.from_code(biased << float_type.fraction_bits, float_type)


def ldexp(value: Float, exponent: Int) -> Float:
    exponent = exponent.to(I32)
    if value.type.bits < F32.bits:
        return value.widened(F64) * power_of_two(clamp(exponent, -512, 512), F64)
    lowest, highest = 1 - value.type.bias, value.type.bias
    for _ in range(2):
        # A step down leaves room for the whole significand, so that only the last one rounds.
        down = lowest + value.type.fraction_bits + 1
        step = first_of(
            (exponent > highest, highest), (exponent < lowest, down), otherwise=exponent.constant(0)
        )
        value, exponent = value * power_of_two(step, value.type), exponent - step
    return value * power_of_two(clamp(exponent, lowest, highest), value.type)


def frexp(value: Float) -> tuple[Float, Int]:
    """A fraction in [0.5, 1) and an exponent. A zero, an infinity or a NaN is its own fraction, with 0."""
    value = value.widened()
    layout, tiny = value.type, value.is_tiny()
    normal = select(tiny, value * 2.0**layout.fraction_bits, value)
    exponent = normal.exponent - (layout.bias - 1)
    exponent = select(tiny, exponent - layout.fraction_bits, exponent)
    fraction = normal.with_code(normal.code & ~layout.exponent_mask | layout.code(0.5))
    ordinary = value.is_finite() & ~value.is_zero()
    return select(ordinary, fraction, value), select(ordinary, exponent, 0)


def exp2(value: Float) -> Float:
    """An f32, within one unit in the last place."""
    value = value.widened()
    bounded = first_of((value < -160, -160), (value > 160, 160), otherwise=value)
    shifted = bounded + _SHIFTER
    whole, exponent = shifted - _SHIFTER, shifted.code.to(I32) - F32.code(_SHIFTER)
    series = [math.log(2) ** n / math.factorial(n) for n in range(8)]
    half = exponent >> 1
    return _polynomial(bounded - whole, series) * power_of_two(half, F32) * power_of_two(exponent - half, F32)


def log2(value: Float) -> Float:
    """An f64, good to about 35 bits."""
    fraction, exponent = frexp(value)
    low = fraction < math.sqrt(0.5)
    near_one = select(low, fraction + fraction, fraction).widened(F64)
    ratio = (near_one - 1) / (near_one + 1)
    series = [2 / math.log(2) / (2 * n + 1) for n in range(7)]
    result = fma(ratio, _polynomial(ratio * ratio, series), convert(exponent - low.to(I32), F64))
    special = (value.is_zero(), -math.inf), (value < 0, math.nan), (value.is_infinite(), math.inf)
    return first_of(*special, otherwise=result)


def reciprocal_root(value: Float) -> Float:
    return 1 / value.widened(F64).apply("sqrt")


def tanh(value: Float) -> Float:
    """An f32, good to about 21 bits."""
    size = abs(value.widened())
    decay = exp2(size * (-2 / math.log(2)))
    near_zero = size * _polynomial(size * size, [1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835])
    return select(size < 0.25, near_zero, (1 - decay) / (1 + decay)).with_sign_of(value.widened())


def sine_of_turns(turns: Float) -> Float:
    """An f64, good to about 35 bits, and exact at each quarter turn."""
    return select(turns.is_zero(), turns.widened(F64), _sine(_within_half_a_turn(turns)))


def cosine_of_turns(turns: Float) -> Float:
    return _sine(0.25 - abs(_within_half_a_turn(turns)))


def _within_half_a_turn(turns: Float) -> Float:
    return (turns - turns.apply("roundeven")).widened(F64)


def _sine(turns: Float) -> Float:
    folded = select(abs(turns) > 0.25, turns.constant(0.5).with_sign_of(turns) - turns, turns)
    series = [(-1) ** n * math.tau ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(8)]
    return folded * _polynomial(folded * folded, series)


def _polynomial(x: Float, coefficients: Sequence[float]) -> Float:
    *lower, highest = coefficients
    return functools.reduce(lambda total, each: fma(total, x, each), reversed(lower), x.constant(highest))
