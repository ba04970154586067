"""What an atomic instruction leaves in memory, from the old value and its two operands."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from llvmlite import ir

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.types import BF16, F16, F32, F64, U64, FloatType, IntType
from drywarp.emulator.symbolic.values import Int, Ir, maximum, minimum, select

_FLOATS: Final = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}


class Atomic(NamedTuple):
    operation: str
    element: str  # such as "u32", "i64" or "bf16"
    elements: int = 1  # packed side by side

    @property
    def site(self) -> dict[str, int]:
        """The fields of its `Site`. One that does not accumulate may give a word, or some bits, their first value."""
        sets_bits = self.operation in ("swap", "compare_swap", "and", "or", "mskor")
        return {"compares": self.operation == "compare_swap", "accumulates": not sets_bits}


def _float_choice(is_better: Callable[[Float, Float], Any]) -> Callable[[Float, Float, Float], Float]:
    def choose(old: Float, data: Float, _: Float) -> Float:
        return select(old.is_nan() | is_better(data, old), data, old)

    return choose


def _is_less(a: Float, b: Float) -> Any:
    return (a < b) | (a.equals(b) & a.is_negative())


_ON_INTEGERS: Final[dict[str, Callable[[Int, Int, Int], Int]]] = {
    "swap": lambda old, data, _: data,
    "compare_swap": lambda old, data, expected: select(old == expected, data, old),
    "add": lambda old, data, _: old + data,
    "sub": lambda old, data, _: old - data,
    "rsub": lambda old, data, _: data - old,
    "min": lambda old, data, _: minimum(old, data),
    "max": lambda old, data, _: maximum(old, data),
    "and": lambda old, data, _: old & data,
    "or": lambda old, data, _: old | data,
    "xor": lambda old, data, _: old ^ data,
    "inc": lambda old, limit, _: select(old >= limit, 0, old + 1),
    "dec": lambda old, limit, _: select(old.is_zero() | (old > limit), limit, old - 1),
    "mskor": lambda old, mask, data: old & ~mask | data,
    "wrap": lambda old, less, more: select(old >= less, old - less, old + more),
}
_ON_FLOATS: Final[dict[str, Callable[[Float, Float, Float], Float]]] = {
    "add": lambda old, data, _: convert(old + data, old.type),
    "add_flushed": lambda old, data, _: (old.flushed() + data.flushed()).flushed(),
    "min": _float_choice(_is_less),
    "max": _float_choice(lambda a, b: _is_less(b, a)),
    "compare_swap": lambda old, data, expected: select(old.equals(expected), data, old),
}


def atomic_handler(atomic: Atomic) -> Handler | None:
    """`int64 combine(int64 old, int64 data, int64 second_data)`, or None if there is no such atomic."""
    known = _ON_FLOATS if atomic.element in _FLOATS else _ON_INTEGERS
    return Handler(_define, atomic) if atomic.operation in known else None


def _define(module: Ir, name: str, atomic: Atomic) -> None:
    function = ir.Function(module, ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 3), name)
    builder = ir.IRBuilder(function.append_basic_block())
    operands = [Int(builder, argument, U64) for argument in function.args]
    element = _FLOATS.get(atomic.element) or IntType(int(atomic.element[1:]), signed=atomic.element[0] == "i")
    result = operands[0].constant(0)
    for shift in range(0, atomic.elements * element.bits, element.bits):
        parts = [operand >> shift for operand in operands]
        if isinstance(element, FloatType):
            new = _ON_FLOATS[atomic.operation](*(Float.from_code(part, element) for part in parts)).code
        else:
            new = _ON_INTEGERS[atomic.operation](*(part.to(element) for part in parts))
        result |= new.to(IntType(element.bits)).to(U64) << shift
    builder.ret(result.node)
