"""Arithmetic on integers and bits that both instruction sets have."""

import operator
from collections.abc import Callable
from typing import Any, Final

from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.types import F64, I64, U32, U64, IntType
from drywarp.emulator.symbolic.values import Bool, Int, maximum, minimum, select

RELATIONS: Final = {name: getattr(operator, name) for name in ("lt", "eq", "le", "gt", "ne", "ge")}
_SHIFTER: Final = 2.0**F64.fraction_bits  # adding it leaves a whole f64 in the low bits


def saturating(function: Callable[..., Int], target: IntType) -> Callable[..., Int]:
    """The same arithmetic in 64 bits, brought back into range."""

    def widened(value: Any) -> Any:
        return list(map(widened, value)) if isinstance(value, list) else value.to(I64)

    return lambda *operands: function(*map(widened, operands)).saturated(target)


def add_with_carry(a: Int, b: Int, carry: Bool | None = None) -> tuple[Int, Bool]:
    total = a + b
    if carry is None:
        return total, total < a
    return total + carry.to(a.type), (total < a) | carry & (~total).is_zero()


def subtract_with_borrow(a: Int, b: Int, borrow: Bool | None = None) -> tuple[Int, Bool]:
    difference = a - b
    if borrow is None:
        return difference, a < b
    return difference - borrow.to(a.type), (a < b) | borrow & difference.is_zero()


def multiply_add(a: Int, b: Int, c: Int) -> Int:
    return a.to(c.type) * b.to(c.type) + c


def multiply_high(a: Int, b: Int) -> Int:
    double = IntType(2 * a.type.bits)
    return (a.to(double) * b.to(double) >> a.type.bits).to(a.type)


def divide(a: Int, b: Int) -> tuple[Int, Int]:
    """The quotient and the remainder, as in C. Neither 0 nor -1 as the divisor makes the CPU trap."""
    if a.type.signed:
        unsigned = IntType(a.type.bits)
        whole = divide(abs(a).to(unsigned), abs(b).to(unsigned))[0].to(a.type)
        quotient = select(a ^ b < 0, -whole, whole)
    elif a.type == U64:
        quotient = a.like(a.builder.udiv(*a.nodes_with(maximum(b, 1))))
    else:  # CPUs divide whole vectors only of floats
        ratio = convert(a.to(U32), F64) / convert(b.to(U32), F64)
        quotient = (ratio.apply("trunc") + _SHIFTER).code.to(a.type)
    return quotient, a - quotient * b


def distance(a: Int, b: Int) -> Int:
    return maximum(a, b) - minimum(a, b)


def integer_dot(a: list[Int], b: list[Int], total: Int) -> Int:
    return sum((x.to(total.type) * y.to(total.type) for x, y in zip(a, b, strict=True)), total)


def ones(model: Int, count: Int) -> Int:
    """The lowest bits of `model`'s type."""
    return (model.constant(1) << count) - 1


def bit_field(value: Int, offset: Int, width: Int) -> Int:
    """Sign-extended if the value is signed. A field that runs past the top ends there."""
    spare = value.type.bits - select(width < value.type.bits, width, value.type.bits)
    return select(width.is_zero(), 0, (value >> offset) << spare >> spare)


def first_one_from_top(value: Int) -> Int:
    """In a signed value, the first bit that differs from the sign. -1 if there is none."""
    if value.type.signed:
        value ^= value >> value.type.bits - 1
    return select(value.is_zero(), -1, value.leading_zeros())


def funnel_shift(high: Int, low: Int, count: Int) -> Int:
    return high.intrinsic("fshr", low, count)


def truth_table(a: Int, b: Int, c: Int, table: Int) -> Int:
    """Each bit of the result is the table's bit number 4a + 2b + c."""
    rows = [-table.bit(n).to(a.type) for n in range(8)]
    for bits in (c, b, a):
        rows = [clear ^ bits & (clear ^ set_) for clear, set_ in zip(rows[::2], rows[1::2], strict=True)]
    return rows[0]
