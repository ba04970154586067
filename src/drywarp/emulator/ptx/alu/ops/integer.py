"""Arithmetic on integers."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.ptx.alu.op import CARRY, Op, integers
from drywarp.emulator.symbolic.integers import (
    add_with_carry,
    distance,
    divide,
    integer_dot,
    multiply_add,
    multiply_high,
    saturating,
    subtract_with_borrow,
)
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import I16, I32, I64, U16, U32, IntType
from drywarp.emulator.symbolic.values import Bool, Int, maximum, minimum, select

_Product = Callable[[Int, Int], Int]
_HALVES: Final[dict[str, _Product]] = {"lo": operator.mul, "hi": multiply_high}
_add_saturating: Final = saturating(operator.add, I32)


def multiply_wide(a: Int, b: Int) -> Int:
    double = IntType(2 * a.type.bits, a.type.signed)
    return a.to(double) * b.to(double)


def multiply_24(shift: int, a: Int, b: Int) -> Int:
    x, y = (each.field(0, 24, signed=each.type.signed).to(I64) for each in (a, b))
    return (x * y >> shift).to(a.type)


def then_add(product: _Product, add: Callable[..., Any] = operator.add) -> Callable[..., Any]:
    return lambda a, b, *rest: add(product(a, b), *rest)


def division(part: int, a: Int, b: Int) -> Int:
    """The ISA leaves a division by zero to the machine. The code that ptxas makes gives all ones."""
    return select(b.is_zero(), -1, divide(a, b)[part])


def by_words(function: Callable[..., tuple[Int, Bool]], a: list[Int], b: list[Int]) -> list[Int]:
    """Quicker than joining the two rows of each operand, and addresses are summed all the time."""
    low, carry = function(a[0], b[0])
    return [low, function(a[1], b[1], carry)[0]]


def _unsigned(function: Callable[..., tuple[Int, Bool]]) -> Callable[..., tuple[Int, Bool]]:
    return lambda a, b, *carry: function(a.to(IntType(a.type.bits)), b.to(IntType(b.type.bits)), *carry)


def _of_each_type(name: str, word: IntType) -> Iterator[Op]:
    two, three = [word] * 3, [word] * 4  # a result and that many sources
    yield from (
        Op(f"min.{name}", minimum, *two),
        Op(f"max.{name}", maximum, *two),
        Op(f"div.{name}", functools.partial(division, 0), *two),
        Op(f"rem.{name}", functools.partial(division, 1), *two),
        Op(f"sad.{name}", lambda a, b, c: distance(a, b) + c, *three),
    )
    if word.bits == 64:
        yield Op(f"add.{name}", functools.partial(by_words, add_with_carry), *[Packed(U32, 2)] * 3)
        yield Op(f"sub.{name}", functools.partial(by_words, subtract_with_borrow), *[Packed(U32, 2)] * 3)
    else:
        double = IntType(2 * word.bits, word.signed)
        yield Op(f"add.{name}", operator.add, *two)
        yield Op(f"sub.{name}", operator.sub, *two)
        yield Op(f"mul.wide.{name}", multiply_wide, double, word, word)
        yield Op(f"mad.wide.{name}", multiply_add, double, word, word, double)
    for half, product in _HALVES.items():
        yield Op(f"mul.{half}.{name}", product, *two)
        yield Op(f"mad.{half}.{name}", then_add(product), *three)
    if word.signed:
        yield Op(f"abs.{name}", operator.abs, word, word)
        yield Op(f"neg.{name}", operator.neg, word, word)


def _chains(name: str, word: IntType) -> Iterator[Op]:
    add, subtract = _unsigned(add_with_carry), _unsigned(subtract_with_borrow)
    products = [("mad", f".{half}", then_add(product, add), 3) for half, product in _HALVES.items()]
    for opcode, half, function, count in (("add", "", add, 2), ("sub", "", subtract, 2), *products):
        sources = [word] * count
        yield Op(f"{opcode}{half}.cc.{name}", function, (word, CARRY), *sources)
        yield Op(f"{opcode}c{half}.cc.{name}", function, (word, CARRY), *sources, CARRY)
        yield Op(f"{opcode}c{half}.{name}", _without_carry_out(function), word, *sources, CARRY)


def _without_carry_out(function: Callable[..., tuple[Int, Bool]]) -> Callable[..., Int]:
    return lambda *sources: function(*sources)[0]


def _of_24_bits(name: str, word: IntType) -> Iterator[Op]:
    for half, shift in (("lo", 0), ("hi", 16)):
        product = functools.partial(multiply_24, shift)
        yield Op(f"mul24.{half}.{name}", product, word, word, word)
        yield Op(f"mad24.{half}.{name}", then_add(product), word, word, word, word)


def _dots() -> Iterator[Op]:
    for first, a in integers("us", 32):
        for second, b in integers("us", 32):
            types, halves = f"{first}.{second}", Packed(IntType(16, a.signed), 2)
            a_bytes, b_bytes = (Packed(IntType(8, each.signed), 4) for each in (a, b))
            yield Op(f"dp4a.{types}", integer_dot, U32, a_bytes, b_bytes, U32)
            yield Op(f"dp2a.lo.{types}", lambda a, b, c: integer_dot(a, b[:2], c), U32, halves, b_bytes, U32)
            yield Op(f"dp2a.hi.{types}", lambda a, b, c: integer_dot(a, b[2:], c), U32, halves, b_bytes, U32)


def _of_pairs() -> Iterator[Op]:
    signed, unsigned = [Packed(I16, 2)] * 3, [Packed(U16, 2)] * 3
    for opcode, function in (("add", operator.add), ("min", minimum), ("max", maximum)):
        yield Op(f"{opcode}.s16x2", function, *signed, pairwise=True)
        yield Op(f"{opcode}.u16x2", function, *unsigned, pairwise=True)
    for opcode, function in (("min", minimum), ("max", maximum)):
        yield Op(f"{opcode}.relu.s16x2", _not_negative(function), *signed, pairwise=True)
        yield Op(f"{opcode}.relu.s32", _not_negative(function), I32, I32, I32)


def _not_negative(function: _Product) -> _Product:
    return lambda a, b: maximum(function(a, b), 0)


OPS: Final = (
    *(op for each in integers("us", 16, 32, 64) for op in _of_each_type(*each)),
    *(op for each in integers("us", 32, 64) for op in _chains(*each)),
    *(op for each in integers("us", 32) for op in _of_24_bits(*each)),
    *_dots(),
    *_of_pairs(),
    Op("add.sat.s32", _add_saturating, I32, I32, I32),
    Op("sub.sat.s32", saturating(operator.sub, I32), I32, I32, I32),
    Op("mad.hi.sat.s32", then_add(multiply_high, _add_saturating), I32, I32, I32, I32),
    Op("mad24.hi.sat.s32", then_add(functools.partial(multiply_24, 16), _add_saturating), *[I32] * 4),
)
