"""setp and set."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.ptx.alu.op import FLOATS, Listed, Op, Shape, integers
from drywarp.emulator.ptx.alu.ops.bits import LOGIC
from drywarp.emulator.symbolic.floats import Float, unordered
from drywarp.emulator.symbolic.integers import RELATIONS
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import BF16, BOOL, F16, F32, U16, U32, FloatType, IntType
from drywarp.emulator.symbolic.values import Bool, Int, select

_Relation = Callable[[Any, Any], Bool]


def _or_unordered(relation: _Relation) -> _Relation:
    return lambda a, b: relation(a, b) | unordered(a, b)


_OF_INTEGERS: Final = {
    **RELATIONS,
    "lo": operator.lt,
    "ls": operator.le,
    "hi": operator.gt,
    "hs": operator.ge,
}
_ORDERED: Final = {**RELATIONS, "eq": Float.equals, "ne": Float.differs}
_OF_FLOATS: Final = {
    **_ORDERED,
    **{f"{name}u": _or_unordered(relation) for name, relation in _ORDERED.items()},
    "num": lambda a, b: ~unordered(a, b),
    "nan": unordered,
}
_PAIRS: Final = {"f16x2": Packed(F16, 2), "bf16x2": Packed(BF16, 2)}
_SOURCES: Final[dict[str, IntType | FloatType]] = {**dict(integers("bus", 16, 32, 64)), **FLOATS}


def compare(a: Any, b: Any, *other: Bool, relation: str, logic: str = "") -> Any:
    if isinstance(a, list):
        return [compare(*pair, *other, relation=relation, logic=logic) for pair in zip(a, b, strict=True)]
    holds = (_OF_FLOATS if isinstance(a, Float) else _OF_INTEGERS)[relation](a, b)
    return LOGIC[logic](holds, *other) if logic else holds


def compare_both_ways(a: Any, b: Any, *other: Bool, relation: str, logic: str = "") -> list[Bool]:
    holds = compare(a, b, relation=relation)
    return [LOGIC[logic](each, *other) if logic else each for each in (holds, ~holds)]


def compare_to_number(true: int, a: Any, b: Any, *other: Bool, relation: str, logic: str = "") -> Any:
    def number(holds: Bool) -> Int:
        return select(holds, holds.to(U32).constant(true), 0)

    outcome = compare(a, b, *other, relation=relation, logic=logic)
    return list(map(number, outcome)) if isinstance(outcome, list) else number(outcome)


def _rows(opcode: str, types: str, function: Any, result: Shape, source: Shape) -> Iterator[Op]:
    """Without a third source, and with one."""
    name = types.rpartition(".")[2]
    names = {"b": ("eq", "ne"), "u": _OF_INTEGERS, "s": RELATIONS}.get(name[0], ())
    relations = "|".join(_OF_FLOATS if "f" in name else names)
    ftz = "[.ftz]" if name in ("f32", "f16", "f16x2") and "bf16" not in types else ""
    yield Op(f"{opcode}.relation={relations}{ftz}.{types}", function, result, source, source)
    logic = f"logic={'|'.join(LOGIC)}"
    yield Op(f"{opcode}.relation={relations}.{logic}{ftz}.{types}", function, result, source, source, BOOL)


def _predicates() -> Iterator[Op]:
    for name, source in _SOURCES.items():
        yield from _rows("setp", name, compare, BOOL, source)
        if source not in (F16, BF16):
            yield from _rows("setp", name, compare_both_ways, Listed((BOOL, BOOL)), source)
    for name, pair in _PAIRS.items():
        yield from _rows("setp", name, compare, Listed((BOOL, BOOL)), pair)


def _numbers() -> Iterator[Op]:
    def rows(types: str, true: int, result: Shape, source: Shape) -> Iterator[Op]:
        return _rows("set", types, functools.partial(compare_to_number, true), result, source)

    for name, source in _SOURCES.items():
        for whole, word in integers("us", *((16, 32) if source in (F16, BF16) else (32,))):
            yield from rows(f"{whole}.{name}", -1, word, source)
        if source != BF16:
            yield from rows(f"f16.{name}", F16.code(1), U16, source)
            yield from rows(f"bf16.{name}", BF16.code(1), U16, source)
        if source not in (F16, BF16):
            yield from rows(f"f32.{name}", F32.code(1), U32, source)
    yield from rows("bf16.bf16", BF16.code(1), U16, BF16)
    for name, pair in _PAIRS.items():
        assert isinstance(pair.element, FloatType)
        for result, true in (("u32", -1), ("s32", -1), (name, pair.element.code(1))):
            yield from rows(f"{result}.{name}", true, Packed(U16, 2), pair)


OPS: Final = (*_predicates(), *_numbers())
