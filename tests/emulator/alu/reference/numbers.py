"""Exact arithmetic, and the formats of operands. Codes come from NumPy and ml_dtypes."""

import functools
import math
from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import numpy as np

NEAREST, UP, DOWN, ZERO = range(4)
DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp8uz": ml_dtypes.float8_e4m3fnuz,
    "bf8uz": ml_dtypes.float8_e5m2fnuz,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}


class Mode(NamedTuple):
    bits: int

    def rounding(self, name):
        return self.bits >> (0 if name in ("f32", "bf16") else 2) & 3

    def keeps(self, name, *, results):
        return bool(self.bits >> (4 if name in ("f32", "bf16") else 6) + results & 1)

    @property
    def ieee(self):
        return bool(self.bits >> 9 & 1)

    @property
    def saturates(self):
        return bool(self.bits >> 23 & 1)


class Signalling(float):
    """A NaN that is not quiet."""


class Cancelled(float):
    """The zero of x - x, whose sign depends on the rounding."""


def is_negative(number):
    return math.copysign(1, number) < 0 if isinstance(number, float) else number < 0


def is_finite(number):
    return not isinstance(number, float) or math.isfinite(number)


def product(a, b):
    if is_finite(a) and is_finite(b):
        return Fraction(a) * Fraction(b) or (-0.0 if is_negative(a) != is_negative(b) else 0.0)
    return _roughly(a) * _roughly(b)


def total(a, b):
    if is_finite(a) and is_finite(b):
        return Fraction(a) + Fraction(b) or (a if is_negative(a) == is_negative(b) else Cancelled())
    return _roughly(a) + _roughly(b)


def fma(a, b, c):
    return total(product(a, b), c)


def quotient(a, b):
    if a and b and is_finite(a) and is_finite(b):
        return Fraction(a) / Fraction(b)
    with np.errstate(all="ignore"):
        return float(np.float64(a) / b)


def _roughly(number):
    return number if isinstance(number, float) else float((number > 0) - (number < 0))


class Real:
    def __init__(self, name):
        self.name, self.dtype, self.info = name, DTYPES[name], ml_dtypes.finfo(DTYPES[name])
        self.bits, self.largest, self.normal = (
            self.info.bits,
            float(self.info.max),
            float(self.info.smallest_normal),
        )
        self._codes = np.dtype(f"u{np.dtype(self.dtype).itemsize}")

    @functools.lru_cache(1 << 16)  # noqa: B019
    def value(self, code):
        with np.errstate(invalid="ignore"):
            number = float(np.array(code, self._codes).view(self.dtype))
        is_signalling = math.isnan(number) and self.bits >= 16 and not code >> self.info.nmant - 1 & 1
        return Signalling(number) if is_signalling else number

    def code(self, number):
        with np.errstate(all="ignore"):
            return int(np.array(number, np.float64).astype(self.dtype).view(self._codes))

    def flushed(self, number):
        return math.copysign(0, number) if abs(number) < self.normal else number

    def unit(self, number):
        """The distance between neighbours around a number that is not 0."""
        top, bottom = abs(Fraction(number)).as_integer_ratio()
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= abs(number) < Fraction(2) ** exponent
        return Fraction(2) ** (max(exponent, self.info.minexp) - self.info.nmant)

    def rounded(self, number, direction=NEAREST, *, saturate=False):
        if isinstance(number, Cancelled):
            return -0.0 if direction == DOWN else 0.0
        if self.bits < 8 and not is_finite(number):
            return math.copysign(self.largest, number)
        if not number or not is_finite(number):
            return float(number)
        sign, unit = -1.0 if number < 0 else 1.0, self.unit(number)
        size = unit * (round, math.ceil, math.floor, math.trunc)[direction](Fraction(number) / unit)
        if abs(size) <= self.largest:
            return sign * abs(float(size))
        stays_finite = saturate or self.bits < 8 or direction in (ZERO, UP if sign < 0 else DOWN)
        return sign * (self.largest if stays_finite else math.inf)

    @functools.cached_property
    def edges(self):
        tiny, step = float(self.info.smallest_subnormal), float(self.info.eps)
        sizes = [
            0,
            tiny,
            3 * tiny,
            self.normal - tiny,
            self.normal,
            0.25,
            0.5,
            1 - step / 2,
            1,
            1 + step,
            1.5,
            2.5,
        ]
        sizes += [
            240,
            248,
            255.5,
            448,
            464,
            57344,
            61440,
            65504,
            65520,
            2**31,
            2**32,
            self.largest,
            math.inf,
            math.nan,
        ]
        codes = [self.code(sign * float(size)) for size in sizes for sign in (1, -1)]
        return codes + [self.code(math.inf) + 1] * 2 * (self.bits >= 16)

    def sample(self, random):
        kind = random.random()
        if kind < 0.35:
            return random.choice(self.edges)
        if kind < 0.6:
            return random.getrandbits(self.bits)
        if kind < 0.75:  # few bits, for ties and cancellation
            return self.code(random.randint(-40, 40) / 16)
        return self.code(random.gauss(0, 1) * 2.0 ** random.randint(-12, 9))


class Whole:
    def __init__(self, name):
        self.name, self.bits, self.signed = name, int(name[1:]), name[0] == "i"
        self.lowest = -(1 << self.bits - 1) * self.signed
        self.highest = self.lowest + (1 << self.bits) - 1

    def value(self, code):
        return (code - self.lowest) % (1 << self.bits) + self.lowest

    def code(self, number):
        return int(number) % (1 << self.bits)

    def saturated(self, number):
        return min(max(number, self.lowest), self.highest)

    def sample(self, random):
        half, kind = 1 << self.bits - 1, random.random()
        if kind < 0.3:
            return self.code(random.choice([0, 0, 1, -1, -1, -2, half, half - 1, half + 1]))
        if kind < 0.5:
            return self.code(random.randint(-70, 70))
        if kind < 0.6:  # a small number in each byte
            return self.code(int.from_bytes(bytes(random.randrange(16) for _ in range(8))))
        return random.getrandbits(random.randint(1, self.bits) if kind < 0.75 else self.bits)


@functools.cache
def number_format(name):
    return Real(name) if name in DTYPES else Whole(name)
