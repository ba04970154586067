"""Functions that several families of instructions share."""

import operator
from collections.abc import Callable
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.op import Op, Shape, Trait, element_of
from drywarp.emulator.symbolic.types import I64, U32, U64, IntType
from drywarp.emulator.symbolic.values import Bool, Int, select

PAIRWISE: Final = Trait.PACKED_MATH | Trait.EACH_ELEMENT
RELATIONS: Final = {name: getattr(operator, name) for name in ("lt", "eq", "le", "gt", "ne", "ge")}


def identity(value: Any) -> Any:
    return value


def pair(low: Any, high: Any) -> list[Any]:
    return [low, high]


def swapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b, *rest: function(b, a, *rest)


def saturating(function: Callable[..., Int], target: IntType) -> Callable[..., Int]:
    """The same arithmetic in 64 bits, brought back into range."""

    def widened(value: Any) -> Any:
        return list(map(widened, value)) if isinstance(value, list) else value.to(I64)

    return lambda *operands: function(*map(widened, operands)).saturated(target)


def clamping(
    name: str, function: Callable[..., Int], result: Shape, *sources: Shape, traits: Trait = Trait.NONE
) -> Op:
    """An instruction that wraps, but saturates under `clamp`."""
    target = element_of(result)
    assert isinstance(target, IntType)
    return Op(name, function, result, *sources, traits=traits, clamped=saturating(function, target))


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


def multiply_high(a: Int, b: Int) -> Int:
    return (a.to(U64) * b.to(U64) >> U32.bits).to(U32)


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


def first_one_from_bottom(value: Int) -> Int:
    return select(value.is_zero(), -1, value.trailing_zeros())


def next_random(seed: Int) -> Int:
    """One step of gfx950's shift register."""
    return select(seed.bit(31), seed << 1 ^ 197, seed << 1)
