"""Logic, shifts and bit fields. Unlike a CPU's, a shift by the whole width or more empties the word."""

import operator
from collections.abc import Iterator
from typing import Any, Final

from drywarp.emulator.ptx.alu.op import Listed, Op, integers
from drywarp.emulator.symbolic.integers import bit_field, first_one_from_top, funnel_shift, ones, truth_table
from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import BOOL, I32, U8, U32, IntType
from drywarp.emulator.symbolic.values import Bool, Int, first_of, minimum, select

LOGIC: Final = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
MODE: Final = "mode=clamp|wrap"
# What each mode of prmt puts in place of the selector, for each value of its two low bits.
_PERMUTATIONS: Final = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def shift_left(value: Int, count: Int) -> Int:
    return select(count < value.type.bits, value << count, 0)


def shift_right(value: Int, count: Int) -> Int:
    if value.type.signed:
        return value >> minimum(count, value.type.bits - 1)
    return select(count < value.type.bits, value >> count, 0)


def limited(count: Int, mode: str) -> Int:
    return minimum(count, 32) if mode == "clamp" else count & 31


def funnel_left(low: Int, high: Int, count: Int, *, mode: str) -> Int:
    return select(limited(count, mode) < 32, high.intrinsic("fshl", low, count), low)


def funnel_right(low: Int, high: Int, count: Int, *, mode: str) -> Int:
    return select(limited(count, mode) < 32, funnel_shift(high, low, count), high)


def field_mask(model: Int, offset: Int, width: Int) -> Int:
    return shift_left(select(width < model.type.bits, ones(model, width), -1), offset)


def extract_field(value: Int, offset: Int, width: Int) -> Int:
    return bit_field(shift_right(value, offset & 0xFF), offset.constant(0), width & 0xFF)


def insert_field(field: Int, base: Int, offset: Int, width: Int) -> Int:
    return base ^ (base ^ field << offset) & field_mask(base, offset & 0xFF, width & 0xFF)


def extend(value: Int, width: Int, *, mode: str) -> Int:
    return bit_field(value, width.constant(0), limited(width, mode))


def make_mask(offset: Int, width: Int, *, mode: str) -> Int:
    return field_mask(offset, limited(offset, mode), limited(width, mode))


def highest_bit(value: Int, *, shiftamt: str = "") -> Int:
    from_top = first_one_from_top(value).to(I32)
    return from_top if shiftamt else select(from_top < 0, -1, value.type.bits - 1 - from_top)


def nth_bit(mask: Int, base: Int, offset: Int) -> Int:
    """Counts set bits from `base`, downwards if the offset is negative."""
    down, count = offset < 0, abs(offset).to(U32)
    ahead = select(down, (mask << 31 - base).reversed(), mask >> base)
    steps = ahead.constant(0)
    for step in (16, 8, 4, 2, 1):
        steps = select((ahead & ones(ahead, steps + step)).count_ones() < count, steps + step, steps)
    return first_of(
        (count.is_zero() & ~ahead.has(1), -1),
        (ahead.count_ones() < count, -1),
        otherwise=select(down, base - steps, base + steps),
    )


def permute_bytes(low: Int, high: Int, selectors: Int, *, mode: str = "") -> list[Int]:
    if mode:
        cases = (((selectors & 3 ^ n).is_zero(), each) for n, each in enumerate(_PERMUTATIONS[mode]))
        selectors = first_of(*cases, otherwise=selectors)

    def chosen(selector: Int) -> Int:
        byte = select(selector.has(4), high, low) >> selector * 8
        return select(selector.has(8), byte.field(7, 1, signed=True), byte)

    return [chosen(selectors >> 4 * n) for n in range(4)]


def table_and_test(a: Int, b: Int, c: Int, table: Int, other: Bool, *, logic: str) -> list[Any]:
    result = truth_table(a, b, c, table)
    return [result, LOGIC[logic](~result.is_zero(), other)]


def _logic() -> Iterator[Op]:
    words: dict[str, Element] = {"pred": BOOL, **dict(integers("b", 16, 32, 64))}
    for name, word in words.items():
        yield Op(f"not.{name}", operator.invert, word, word)
        yield from (Op(f"{opcode}.{name}", function, word, word, word) for opcode, function in LOGIC.items())
    for name, word in integers("b", 16, 32, 64):
        yield Op(f"cnot.{name}", lambda a: a.is_zero().to(a.type), word, word)
        yield Op(f"shl.{name}", shift_left, word, word, U32)
    for name, word in integers("bus", 16, 32, 64):
        yield Op(f"shr.{name}", shift_right, word, word, U32)


def _fields(bits: int) -> Iterator[Op]:
    word = IntType(bits)
    yield Op(f"popc.b{bits}", Int.count_ones, U32, word)
    yield Op(f"clz.b{bits}", Int.leading_zeros, U32, word)
    yield Op(f"brev.b{bits}", Int.reversed, word, word)
    yield Op(f"bfi.b{bits}", insert_field, word, word, word, U32, U32)
    for name, word in integers("us", bits):
        yield Op(f"bfe.{name}", extract_field, word, word, U32, U32)
        yield Op(f"bfind[.shiftamt].{name}", highest_bit, U32, word)


OPS: Final = (
    *_logic(),
    *_fields(32),
    *_fields(64),
    *(Op(f"szext.{MODE}.{name}", extend, word, word, U32) for name, word in integers("us", 32)),
    Op(f"bmsk.{MODE}.b32", make_mask, U32, U32, U32),
    Op(f"shf.l.{MODE}.b32", funnel_left, U32, U32, U32, U32),
    Op(f"shf.r.{MODE}.b32", funnel_right, U32, U32, U32, U32),
    Op("fns.b32", nth_bit, U32, U32, U32, I32),
    Op(f"prmt.b32[.mode={'|'.join(_PERMUTATIONS)}]", permute_bytes, Packed(U8, 4), U32, U32, U32),
    Op("lop3.b32", truth_table, U32, U32, U32, U32, U32),
    Op("lop3.logic=and|or.b32", table_and_test, Listed((U32, BOOL)), U32, U32, U32, U32, BOOL),
)
