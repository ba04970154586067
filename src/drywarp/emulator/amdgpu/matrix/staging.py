"""Unpacks a matrix instruction's inputs into plain arrays, with one row of `width` values for each k."""

from typing import Any, Final

from drywarp.emulator.amdgpu.matrix.code import F32, F64, I32, I64, STRIP, Code, Cursor, strip_of
from drywarp.emulator.amdgpu.matrix.decode import decode
from drywarp.emulator.amdgpu.matrix.layouts import Factor
from drywarp.emulator.amdgpu.matrix.opcodes import BITS, Product
from drywarp.emulator.amdgpu.registers import LANES

_KEEP_F32_DENORMALS: Final = 4  # the bit of MODE, for inputs
_SCALE_BIAS: Final = 127
_SCALE_NAN: Final = 255


def stage_factor(code: Code, registers: Cursor, layout: Factor, format_name: str, lanes: list[int]) -> Cursor:
    """A or B, as f64 for f64 and otherwise as f32, which holds every narrower value exactly.

    Lane n takes the values that lane `lanes[n]` holds.
    """
    count = layout.items * layout.bits // 32
    if lanes != list(range(LANES)):
        original, registers = registers, code.array(I32, count * LANES)
        for start in range(0, count * LANES, LANES):
            registers.store(code.shuffle(original.load(start, LANES), lanes), start)

    staged = code.array(F64 if format_name == "f64" else F32, layout.depth * layout.width)
    with code.for_each(_strips(layout)) as (lane, place):
        source, target = registers.moved(lane), staged.moved(place)
        words = [source.load(number * LANES) for number in range(count)]
        for item in range(layout.items):
            target.store(_value(code, words, item, format_name), layout.k(0, item) * layout.width)
    return staged


def stage_indices(code: Code, register: Cursor, first_bit: Any, product: Product) -> Cursor:
    """For each element that a sparse A stores, the offset of the row of the staged B that it multiplies."""
    builder, layout = code.builder, Factor(product.width, product.stored_depth, BITS[product.a])
    staged = code.array(I32, layout.depth * layout.width)
    with code.for_each([(*strip, layout.k(strip[0], 0)) for strip in _strips(layout)]) as (
        lane,
        place,
        stored_k,
    ):
        indices = builder.lshr(register.load(lane), code.splat(builder.trunc(first_bit, I32)))
        first_k = code.splat(builder.trunc(builder.mul(stored_k, I64(2)), I32))
        for item in range(layout.items):
            k = builder.add(
                builder.add(first_k, strip_of(I32, item // 2 * 4)), _field(code, [indices], item, 2)
            )
            staged.moved(place).store(builder.mul(k, strip_of(I32, layout.width)), item * layout.width)
    return staged


def stage_scales(code: Code, register: Cursor, first_bit: Any) -> Cursor:
    """One byte of each lane, as f64: the product of two scales need not fit in an f32.

    The lanes already make one row of `width` values for each block of k.
    """
    builder, staged = code.builder, code.array(F64, LANES)
    for lane in range(0, LANES, STRIP):
        word = builder.lshr(register.load(lane), code.splat(builder.trunc(first_bit, I32)))
        exponent = builder.zext(_field(code, [word], 0, 8), strip_of(I64))
        bits = builder.shl(builder.add(exponent, strip_of(I64, 1023 - _SCALE_BIAS)), strip_of(I64, 52))
        is_nan = builder.icmp_unsigned("==", exponent, strip_of(I64, _SCALE_NAN))
        staged.store(builder.bitcast(builder.select(is_nan, strip_of(I64, -1), bits), strip_of(F64)), lane)
    return staged


def join_halves(code: Code, low: Any, high: Any) -> Any:
    builder = code.builder
    low, high = (builder.zext(half, strip_of(I64)) for half in (low, high))
    return builder.or_(low, builder.shl(high, strip_of(I64, 32)))


def _strips(layout: Factor) -> list[tuple[int, int]]:
    """The first lane of each strip, and where its item 0 is staged."""
    return [(lane, layout.k(lane, 0) * layout.width + lane % layout.width) for lane in range(0, LANES, STRIP)]


def _value(code: Code, words: list[Any], item: int, format_name: str) -> Any:
    builder = code.builder
    if format_name == "f64":
        return builder.bitcast(join_halves(code, *words), strip_of(F64))
    bits = _field(code, words, item, BITS[format_name])
    if format_name == "i8":
        spare = strip_of(I32, 24)
        return builder.sitofp(builder.ashr(builder.shl(bits, spare), spare), strip_of(F32))
    if format_name == "xf32":  # the mantissa is cut to 10 bits
        return builder.bitcast(builder.and_(bits, strip_of(I32, -1 << 13)), strip_of(F32))
    if format_name == "f32":  # the only inputs that heed MODE (ISA, "Floating-point handling details")
        has_exponent = builder.icmp_unsigned(
            "!=", builder.and_(bits, strip_of(I32, 0xFF << 23)), strip_of(I32, 0)
        )
        keep = builder.or_(has_exponent, code.splat(code.mode_bit(_KEEP_F32_DENORMALS)))
        return builder.bitcast(
            builder.select(keep, bits, builder.and_(bits, strip_of(I32, -1 << 31))), strip_of(F32)
        )
    return decode(code, bits, format_name)


def _field(code: Code, words: list[Any], item: int, bits: int) -> Any:
    """An item of six bits may lie across two words."""
    builder = code.builder
    number, shift = divmod(item * bits, 32)
    field = builder.lshr(words[number], strip_of(I32, shift))
    if shift + bits > 32:
        field = builder.or_(field, builder.shl(words[number + 1], strip_of(I32, 32 - shift)))
    return builder.and_(field, strip_of(I32, (1 << bits) - 1))
