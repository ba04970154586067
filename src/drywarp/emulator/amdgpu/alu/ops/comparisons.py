"""Vector comparisons. Each has a twin that also writes its mask to EXEC."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.op import Implicit, Op, Place, Trait
from drywarp.emulator.symbolic.floats import Float, unordered
from drywarp.emulator.symbolic.integers import RELATIONS
from drywarp.emulator.symbolic.packing import Element
from drywarp.emulator.symbolic.types import BOOL, F16, F32, F64, I16, I32, I64, U16, U32, U64
from drywarp.emulator.symbolic.values import Bool, Int, first_of, select

_Relation = Callable[[Any, Any], Bool]


def _negation(relation: _Relation) -> _Relation:
    return lambda a, b: ~relation(a, b)


def _never(a: Int | Float, _: Int | Float) -> Bool:
    return (a.code if isinstance(a, Float) else a).has(0)


def is_of_class(value: Float, classes: Int) -> Bool:
    """The mask has two bits for NaNs, then one for each kind of number from -inf up to +inf."""
    kinds = (value.is_zero(), 0), (value.is_tiny(), 1), (value.is_infinite(), 3)
    from_zero = first_of(*kinds, otherwise=classes.constant(2))
    number = select(value.is_negative(), 5 - from_zero, 6 + from_zero)
    return classes.bit(select(value.is_nan(), value.code.has(value.type.quiet_mask).to(U32), number))


_ORDERED: Final[dict[str, _Relation]] = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "eq": Float.equals,
    "lg": Float.differs,
}
_OF_FLOATS: Final = {
    **_ORDERED,
    **{f"n{name}": _negation(relation) for name, relation in _ORDERED.items()},
    "u": unordered,
    "o": _negation(unordered),
    "f": _never,
    "tru": _negation(_never),
}
_OF_INTEGERS: Final = {**RELATIONS, "f": _never, "t": _negation(_never)}


def _twins(
    name: str, relation: _Relation, a: Element, b: Element, traits: Trait = Trait.NONE
) -> Iterator[Op]:
    yield Op(f"v_cmp_{name}", relation, BOOL, a, b, traits=traits)
    both = BOOL, Implicit(Place.EXEC, BOOL)
    yield Op(f"v_cmpx_{name}", lambda x, y: (relation(x, y),) * 2, both, a, b, traits=traits)


def _all() -> Iterator[Op]:
    for real in (F16, F32, F64):
        yield from _twins(f"class_f{real.bits}", is_of_class, real, U32, Trait.RAW)
        for name, relation in _OF_FLOATS.items():
            yield from _twins(f"{name}_f{real.bits}", relation, real, real)
    for word in (I16, U16, I32, U32, I64, U64):
        for name, relation in _OF_INTEGERS.items():
            yield from _twins(f"{name}_{'i' if word.signed else 'u'}{word.bits}", relation, word, word)


OPS: Final = tuple(_all())
