"""Functions that several families of instructions share."""

from collections.abc import Callable
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.op import Op, Shape, Trait, element_of
from drywarp.emulator.symbolic.integers import saturating
from drywarp.emulator.symbolic.types import IntType
from drywarp.emulator.symbolic.values import Int, select

PAIRWISE: Final = Trait.PACKED_MATH | Trait.EACH_ELEMENT


def pair(low: Any, high: Any) -> list[Any]:
    return [low, high]


def swapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b, *rest: function(b, a, *rest)


def clamping(
    name: str, function: Callable[..., Int], result: Shape, *sources: Shape, traits: Trait = Trait.NONE
) -> Op:
    """An instruction that wraps, but saturates under `clamp`."""
    target = element_of(result)
    assert isinstance(target, IntType)
    return Op(name, function, result, *sources, traits=traits, clamped=saturating(function, target))


def first_one_from_bottom(value: Int) -> Int:
    return select(value.is_zero(), -1, value.trailing_zeros())


def next_random(seed: Int) -> Int:
    """One step of gfx950's shift register."""
    return select(seed.bit(31), seed << 1 ^ 197, seed << 1)
