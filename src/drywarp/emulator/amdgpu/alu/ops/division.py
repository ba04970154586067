"""The steps that compilers put around a reciprocal to divide, and the one that reduces a huge angle.

The ISA guides' pseudocode for div_scale and div_fmas does not make LLVM's sequence divide. The rules here are
those that AMD's rocjitsu reports from hardware, and the tests hold the whole sequence to IEEE division.
"""

import functools
import math
from typing import Final

from drywarp.emulator.amdgpu.alu.mode import Mode
from drywarp.emulator.amdgpu.alu.op import Implicit, Op, Place, Trait
from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.elementary import ldexp, power_of_two
from drywarp.emulator.symbolic.floats import Float, fma
from drywarp.emulator.symbolic.function import look_up
from drywarp.emulator.symbolic.types import BOOL, F16, F32, F64, I32, U32, U64, Rounding
from drywarp.emulator.symbolic.values import Bool, Int, clamp, first_of, maximum, select

_STEP: Final = {F32: 64, F64: 128}  # the power of two by which operands are scaled
_FAR: Final = {F32: 96, F64: 768}  # from this gap between the exponents, only one of them is
_VCC: Final = Implicit(Place.VCC, BOOL)

_SEGMENT: Final = 53  # bits of 2/pi
_KNOWN_BITS: Final = 1201
_TABLE_WORDS: Final = 48  # enough for the last segment of the highest exponent


def scale(value: Float, denominator: Float, numerator: Float) -> tuple[Float, Bool]:
    """`value` is one of the other two. The flag tells div_fmas to scale the quotient back."""
    layout, step = value.type, _STEP[value.type]
    gap = numerator.exponent - denominator.exponent
    is_denominator = (value.code ^ denominator.code).is_zero()
    huge, tiny = gap >= _FAR[layout], gap <= -_FAR[layout]
    none = gap.constant(0)
    power = first_of(
        (huge, select(is_denominator, step, none)),
        (denominator.is_tiny(), step),
        (denominator.exponent >= 2 * layout.bias - 1, select(tiny & ~is_denominator, none, -step)),
        (tiny, select(is_denominator, none, step)),
        (numerator.exponent <= layout.fraction_bits + 1, step),
        otherwise=none,
    )
    scaled = value * power_of_two(power, layout)
    return select(denominator.is_zero() | numerator.is_zero(), -math.nan, scaled), huge | tiny


def fma_and_scale(a: Float, b: Float, c: Float, scales: Bool, *, mode: Mode) -> Float:
    """Rounds once, even where the scaled result is denormal."""
    layout, step = c.type, _STEP[c.type]
    result = fma(a, b, c)
    shrunk = result * 2.0**-step
    # A second rounding can go wrong only from a tie. There, what the first one dropped decides.
    half = result.constant(math.ldexp(1, step - layout.bias - layout.fraction_bits))
    dropped = select(abs(c) >= abs(a * b), fma(a, b, c - result), fma(a, b, -result) + c)
    is_tie = abs(result - shrunk * 2.0**step).equals(half) & dropped.differs(0)
    settled = ((result + half.with_sign_of(dropped)) * 2.0**-step).with_sign_of(result)
    shrunk = select(is_tie & mode.rounds(layout, Rounding.NEAREST), settled, shrunk)
    return first_of((~scales, result), (c.exponent > layout.bias, result * 2.0**step), otherwise=shrunk)


def fix_up(quotient: Float, denominator: Float, numerator: Float, *, mode: Mode) -> Float:
    layout, denominator, numerator = quotient.type, mode.source(denominator), mode.source(numerator)
    negative = denominator.is_negative() ^ numerator.is_negative()
    away = negative & mode.rounds(layout, Rounding.DOWN) | ~negative & mode.rounds(layout, Rounding.UP)
    underflows = numerator.exponent - denominator.exponent < -(layout.bias + layout.fraction_bits)
    reaches_infinity = away | mode.rounds(layout, Rounding.NEAREST)
    overflow = select(reaches_infinity, math.inf, quotient.with_code(layout.largest))
    if layout == F16:
        overflow = select(mode.saturates, quotient.with_code(layout.largest), overflow)
    magnitude = first_of(
        (denominator.is_zero() | numerator.is_infinite(), math.inf),
        (denominator.is_infinite() | numerator.is_zero(), 0.0),
        (underflows & (layout != F16), select(away, quotient.with_code(1), 0.0)),
        (~quotient.is_finite(), overflow),
        otherwise=abs(quotient),
    )
    undefined = (
        denominator.is_zero() & numerator.is_zero() | denominator.is_infinite() & numerator.is_infinite()
    )
    return first_of(
        (numerator.is_nan(), numerator.quieted()),
        (denominator.is_nan(), denominator.quieted()),
        (undefined, -math.nan),
        otherwise=select(negative, -magnitude, magnitude),
    )


def segment_of_two_over_pi(angle: Float, segment: Int) -> Float:
    start = (segment & 31).to(I32) * _SEGMENT + maximum(angle.exponent - 1077, 0)
    first, second = (look_up(_two_over_pi(), U64, (start >> 6) + n) for n in range(2))
    bits = first.intrinsic("fshl", second, start.to(U64)) >> U64.bits - _SEGMENT
    power = select(angle.exponent >= 1968, 128 - start, -start) - _SEGMENT
    lost = clamp(1 - F64.bias - F64.fraction_bits - power, 0, _SEGMENT)  # a denormal is truncated
    bits = bits >> lost << lost
    return ldexp(convert((bits >> 32).to(U32), F64) * 2.0**32 + convert(bits.to(U32), F64), power)


@functools.cache
def _two_over_pi() -> list[int]:
    """The bits after the point, in words, by Machin's formula."""
    size = _TABLE_WORDS * U64.bits
    one = 1 << size

    def arc_cotangent(n: int) -> int:
        return sum((-1) ** (k // 2) * (one // (k * n**k)) for k in range(1, size // 2, 2))

    known = (one << _KNOWN_BITS + 1) // (16 * arc_cotangent(5) - 4 * arc_cotangent(239))
    return [known << size - _KNOWN_BITS >> shift & U64.highest for shift in range(size - 64, -1, -64)]


_FIXES: Final = Trait.TAKES_MODE | Trait.RAW
_FUSES: Final = Trait.TAKES_MODE | Trait.RAW_SOURCES

OPS: Final = (
    *(Op(f"v_div_scale_f{real.bits}", scale, (real, BOOL), real, real, real) for real in _STEP),
    *(Op(f"v_div_fmas_f{real.bits}", fma_and_scale, *[real] * 4, _VCC, traits=_FUSES) for real in _STEP),
    *(Op(f"v_div_fixup_f{real.bits}", fix_up, *[real] * 4, traits=_FIXES) for real in _STEP),
    Op("v_div_fixup_f16", fix_up, F16, F16, F16, F16, traits=_FIXES | Trait.KEEPS_REST),
    Op("v_div_fixup_legacy_f16", fix_up, F16, F16, F16, F16, traits=_FIXES),
    Op("v_trig_preop_f64", segment_of_two_over_pi, F64, F64, U32, traits=Trait.NEAREST),
)
