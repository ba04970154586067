"""Rounds a number into another type."""

from typing import Final

from llvmlite import ir

from drywarp.emulator.symbolic.floats import Float, converts_halves, native_type
from drywarp.emulator.symbolic.types import (
    BF16,
    F16,
    F32,
    F64,
    I32,
    I64,
    U32,
    U64,
    FloatType,
    IntType,
    Rounding,
    Specials,
    holder,
)
from drywarp.emulator.symbolic.values import Bool, Int, first_of, maximum, minimum, select, shaped

_ALL_DROPPED: Final = F32.fraction_bits + 3  # a longer shift would round an f32's significand no differently


def convert(
    value: Float | Int,
    target: FloatType,
    rounding: Rounding | Int = Rounding.NEAREST,
    *,
    saturate: Bool | bool = False,
) -> Float:
    """With `saturate`, a finite number stays finite.

    The two options are for targets narrower than f32. Rounding to f32 is the CPU's, as in arithmetic.
    """
    if isinstance(value, Int):
        if value.type.bits == U64.bits and target.bits < F32.bits:
            value = _shortened(value)
        value = _from_integer(
            value, target if target.bits >= F32.bits else F64 if value.type.bits > 16 else F32
        )
    if value.type == target:
        return value
    if target.bits >= F32.bits:
        return _cast(value, target) if value.type == F64 else value.widened(target)
    single = _rounded_to_odd(value) if value.type == F64 else value.widened()
    if rounding is Rounding.NEAREST and saturate is False:
        if target == F16 and converts_halves():
            return _cast(single, F16)
        if target == BF16:
            code = single.code
            rounded = select(single.is_nan(), single.quieted().code, code + 0x7FFF + code.field(16, 1))
            return Float.from_code(rounded >> 16, BF16)
    return _encoded(single, target, rounding, saturate)


def convert_randomly(value: Float, target: FloatType, random: Int, *, saturate: Bool | bool = False) -> Float:
    """Stochastic rounding: adds the highest bits of `random` to the bits that are dropped, and truncates."""
    return _encoded(value.widened(), target, Rounding.NEAREST, saturate, random)


def truncate(value: Float, target: IntType) -> Int:
    """To the nearest integer towards zero that `target` holds. A NaN gives 0."""
    value = value.widened()
    word = target if target.bits >= U32.bits else I32
    cast = value.builder.fptosi if word.signed else value.builder.fptoui
    whole = Int(value.builder, cast(value.node, shaped(ir.IntType(word.bits), value.lanes)), word)
    return first_of(
        (value.is_nan(), 0),
        (value <= target.lowest, target.lowest),
        (value >= target.highest + 1, target.highest),
        otherwise=whole,
    ).to(holder(target.bits, signed=target.signed))


def _shortened(long: Int) -> Int:
    """Rounds to odd, to as many bits as an f64 holds."""
    dropped = (1 << U64.bits - 1 - F64.fraction_bits) - 1
    fits = abs(long) >> F64.fraction_bits if long.type.signed else long >> F64.fraction_bits
    return select(fits.is_zero(), long, (long | (long & dropped) + dropped) & ~dropped)


def _from_integer(value: Int, target: FloatType) -> Float:
    if value.type == I64:
        return Float(
            value.builder, value.builder.sitofp(value.node, native_type(target, value.lanes)), target
        )
    if value.type == U64:
        is_large = value.to(I64) < 0
        converted = _from_integer(select(is_large, value >> 1 | value & 1, value).to(I64), target)
        return converted * select(is_large, converted.constant(2), 1)
    if value.type != U32:
        return Float.from_small(value, target)
    # LLVM's own sequence makes 0 negative when the CPU rounds down.
    return Float.from_small(value >> 16, target) * 65536.0 + Float.from_small(value & 0xFFFF, target)


def _cast(value: Float, target: FloatType) -> Float:
    node = value.builder.fptrunc(value.node, native_type(target, value.lanes))
    if target == F16:
        node = value.builder.bitcast(node, shaped(ir.IntType(F16.bits), value.lanes))
    return Float(value.builder, node, target)


def _rounded_to_odd(double: Float) -> Float:
    single = _cast(double, F32)
    back = single.widened(F64)
    return single.to_odd(back.differs(double), abs(back) > abs(double))


def _encoded(
    value: Float,
    target: FloatType,
    rounding: Rounding | Int,
    saturate: Bool | bool,
    random: Int | None = None,
) -> Float:
    dropped = F32.fraction_bits - target.fraction_bits
    significand = value.code & F32.fraction_mask | (~value.is_tiny()).to(U32) << F32.fraction_bits
    exponent = maximum(value.exponent, 1) + (target.bias - F32.bias)
    denormal_shift = maximum(1 - exponent, 0).to(U32)
    truncates: Bool | bool = False
    if random is not None:
        aligned = significand >> minimum(denormal_shift, _ALL_DROPPED)
        kept = aligned + (random >> U32.bits - dropped) >> dropped
    else:
        shift = minimum(denormal_shift + dropped, _ALL_DROPPED)
        below_one = (shift.constant(1) << shift) - 1
        increment = (below_one >> 1) + (significand >> shift & 1)
        if rounding is not Rounding.NEAREST:
            direction = rounding if isinstance(rounding, Int) else shift.constant(rounding)
            away = (select(value.is_negative(), direction ^ Rounding.DOWN, direction ^ Rounding.UP)).is_zero()
            truncates = ~away & ~direction.is_zero()
            increment = first_of((away, below_one), (truncates, 0), otherwise=increment)
        kept = significand + increment >> shift
    magnitude = kept + (maximum(exponent - 1, 0).to(U32) << target.fraction_bits)
    return Float.from_code(_with_specials(magnitude, value, target, saturate | truncates), target)


def _with_specials(magnitude: Int, value: Float, target: FloatType, saturate: Bool | bool) -> Int:
    sign = value.code >> F32.bits - target.bits & target.sign_mask
    if target.specials is Specials.NONE:
        return sign | minimum(magnitude, target.largest)
    # In each format, the code after the largest number's is the one for overflow: an infinity or NaN.
    magnitude = minimum(magnitude, target.largest + 1)
    if saturate is not False:
        magnitude = select(saturate, minimum(magnitude, target.largest), magnitude)
    magnitude = select(value.is_finite(), magnitude, target.largest + 1)
    if target.specials is Specials.NEGATIVE_ZERO:
        return select(magnitude.is_zero(), 0, sign | magnitude)
    if target.specials is Specials.IEEE:
        payload = value.code.field(F32.fraction_bits - target.fraction_bits, target.fraction_bits)
        magnitude = select(value.is_nan(), magnitude | payload | target.quiet_mask, magnitude)
    return sign | magnitude
