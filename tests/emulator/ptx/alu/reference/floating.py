"""Floats in exact arithmetic, rounded once."""

import math
import operator
from fractions import Fraction

import numpy as np

from tests.emulator.alu.reference import numbers
from tests.emulator.ptx.alu.reference.text import Meets

DIRECTIONS = {"rn": numbers.NEAREST, "rp": numbers.UP, "rm": numbers.DOWN, "rz": numbers.ZERO}


def not_a_number(real):
    return (
        Meets(lambda code: math.isnan(real.value(code)), math.nan)
        if real.bits == 64
        else 2 ** (real.bits - 1) - 1
    )


def finished(t, real, exact, *, flushes):
    """The code of a result."""
    value = real.rounded(exact, DIRECTIONS[t.among(DIRECTIONS, "rn")])
    if "satfinite" in t and math.isinf(value):
        value = math.copysign(real.largest, value)
    if flushes:
        value = real.flushed(value)
    if "sat" in t:
        value = min(value, 1.0) if value > 0 else 0.0
    if "relu" in t and value <= 0:
        value = 0.0
    return not_a_number(real) if math.isnan(value) else real.code(value)


def sources(t, codes):
    return [t.type.flushed(each) if "ftz" in t else each for each in t.values(*codes)]


def exactly(function):
    return lambda t, *codes: finished(t, t.type, function(*sources(t, codes)), flushes="ftz" in t)


def nearly(function, units, absolute=0.0):
    """Within so many units in the last place. The ISA allows more."""

    def reference(t, a):
        with np.errstate(all="ignore"):
            true = float(function(np.longdouble(*sources(t, [a]))))
        closest = finished(t, t.type, true, flushes="ftz" in t)
        if not true or not math.isfinite(true):
            return closest
        room = units * t.type.unit(true) + absolute * (1 + abs(t.type.value(a)) if absolute else 0)
        return Meets(lambda code: code == closest or abs(t.type.value(code) - true) <= room, true)

    return reference


def square_root(a):
    if not 0 < a < math.inf:
        return math.nan if a < 0 else a
    scaled = int(Fraction(a) * 4**1200)
    whole = math.isqrt(scaled)
    return Fraction(2 * whole + (whole * whole != scaled), 2**1201)


def of_high_word(function):
    def reference(t, a):
        with np.errstate(all="ignore"):
            value = t.type.flushed(function(np.float64(t.type.flushed(t.type.value(a >> 32 << 32)))))
        is_nan = math.isnan(value) or math.isnan(t.type.value(a))
        return (0x7FFFFFFF if is_nan else t.type.code(value) >> 32) << 32

    return lambda t, a: (reference if t.type.bits == 64 and "ftz" in t else otherwise[t.opcode])(t, a)


def divide(t, a, b):
    x, y = sources(t, [a, b])
    if "approx" in t and 2.0**126 < abs(y) < math.inf:
        return finished(t, t.type, x * math.copysign(0, y), flushes=False)
    return exactly(numbers.quotient)(t, a, b)


def extreme(choose):
    def reference(t, a, b):
        values = [abs(each) if "abs" in t else each for each in sources(t, [a, b]) if not math.isnan(each)]
        if len(values) < (2 if "NaN" in t else 1):
            return not_a_number(t.type)
        code = t.type.code(choose(values, key=lambda each: (each, math.copysign(1, each))))
        return code | (a ^ b) & 1 << t.type.bits - 1 if "xorsign" in t else code

    return reference


def classify(t, a):
    value = t.type.value(a)
    is_subnormal = 0 < abs(value) < t.type.normal
    return {
        "finite": math.isfinite(value),
        "infinite": math.isinf(value),
        "number": not math.isnan(value),
        "notanumber": math.isnan(value),
        "normal": math.isfinite(value) and not is_subnormal,
        "subnormal": is_subnormal,
    }[t.suffixes[0]]


def copy_sign(t, a, b):
    sign = 2 ** (t.type.bits - 1)
    return a // sign * sign + b % sign


otherwise = {"rcp": exactly(lambda a: numbers.quotient(1.0, a)), "rsqrt": nearly(lambda a: 1 / np.sqrt(a), 2)}
OF_FLOATS = {
    "add": exactly(numbers.total),
    "sub": exactly(lambda a, b: numbers.total(a, -b)),
    "mul": exactly(numbers.product),
    "fma": exactly(numbers.fma),
    "mad": exactly(numbers.fma),
    "div": divide,
    "abs": exactly(abs),
    "neg": exactly(operator.neg),
    "min": extreme(min),
    "max": extreme(max),
    "sqrt": exactly(square_root),
    "rcp": of_high_word(lambda a: 1 / a),
    "rsqrt": of_high_word(lambda a: 1 / np.sqrt(a)),
    "ex2": nearly(np.exp2, 1),
    "lg2": nearly(np.log2, 1),
    "sin": nearly(np.sin, 1, absolute=2.0**-32),
    "cos": nearly(np.cos, 1, absolute=2.0**-32),
    "tanh": nearly(np.tanh, 8),
    "testp": classify,
    "copysign": copy_sign,
}
