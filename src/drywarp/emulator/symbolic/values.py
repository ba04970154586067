"""Booleans and integers. A value is one number or a vector of them, and the two kinds mix freely."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias, TypeVar

from llvmlite import ir

from drywarp.emulator.symbolic.types import BOOL, U32, IntType

Ir: TypeAlias = Any  # llvmlite has no annotations
V = TypeVar("V", bound="Value")


def shaped(element: Ir, lanes: int) -> Ir:
    return ir.VectorType(element, lanes) if lanes else element


@functools.lru_cache(maxsize=1 << 12)
def integer_constant(bits: int, lanes: int, number: int) -> Ir:
    return ir.Constant(shaped(ir.IntType(bits), lanes), number % (1 << bits))


class Value:
    type: Any

    def __init__(self, builder: Ir, node: Ir, value_type: Any) -> None:
        self.builder, self.node, self.type = builder, node, value_type

    def __bool__(self) -> bool:
        raise TypeError("a symbolic value is not known yet: use select()")

    @property
    def lanes(self) -> int:
        """0 if it is not a vector."""
        return getattr(self.node.type, "count", 0)

    def like(self, node: Ir) -> Self:
        return type(self)(self.builder, node, self.type)

    def constant(self, number: Any) -> Self:
        """Of this type and shape."""
        return self.like(integer_constant(self.type.bits, self.lanes, int(number)))

    def spread(self, lanes: int) -> Self:
        """In every lane, unless it is a vector already."""
        if self.lanes or not lanes:
            return self
        empty = ir.Constant(ir.VectorType(self.node.type, 1), ir.Undefined)
        single = self.builder.insert_element(empty, self.node, integer_constant(32, 0, 0))
        return self.like(self.builder.shuffle_vector(single, empty, integer_constant(32, lanes, 0)))

    def shuffled(self, lanes: Sequence[int]) -> Self:
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return self.like(self.builder.shuffle_vector(self.node, self.node, order))

    def nodes_with(self, *others: Any) -> list[Ir]:
        """This value and the others, which may be Python numbers, all in one shape."""
        lanes = max(each.lanes for each in (self, *others) if isinstance(each, Value))
        first = self.spread(lanes)
        values = [each.spread(lanes) if isinstance(each, Value) else first.constant(each) for each in others]
        if any(value.type != self.type for value in values):
            raise TypeError(f"{self.type} does not mix with {[value.type for value in values]}")
        return [first.node, *(value.node for value in values)]

    def intrinsic(self, name: str, *others: Any, flags: Sequence[Ir] = ()) -> Self:
        """Calls one whose operands and result are all of this type."""
        nodes = [*self.nodes_with(*others), *flags]
        result = nodes[0].type
        suffix = f"v{result.count}{result.element.intrinsic_name}" if hasattr(result, "count") else None
        name = f"llvm.{name}.{suffix or result.intrinsic_name}"
        module, signature = self.builder.module, ir.FunctionType(result, [node.type for node in nodes])
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return self.like(self.builder.call(function, nodes))


def _operator(instruction: str, *, swapped: bool = False) -> Callable[[V, Any], V]:
    def emit(self: V, other: Any) -> V:
        nodes = self.nodes_with(other)
        return self.like(getattr(self.builder, instruction)(*(nodes[::-1] if swapped else nodes)))

    return emit


class _Bits(Value):
    __and__ = __rand__ = _operator("and_")
    __or__ = __ror__ = _operator("or_")
    __xor__ = __rxor__ = _operator("xor")

    def __invert__(self) -> Self:
        return self ^ -1


class Bool(_Bits):
    def to(self, target: IntType) -> "Int":
        """0 or 1."""
        return Int(
            self.builder, self.builder.zext(self.node, shaped(ir.IntType(target.bits), self.lanes)), target
        )

    def mask(self) -> "Int":
        """A bit for each lane."""
        return Int(self.builder, self.builder.bitcast(self.node, ir.IntType(self.lanes)), IntType(self.lanes))


def _comparison(symbol: str) -> Callable[["Int", Any], Bool]:
    def emit(self: "Int", other: Any) -> Bool:
        compare = self.builder.icmp_signed if self.type.signed else self.builder.icmp_unsigned
        return Bool(self.builder, compare(symbol, *self.nodes_with(other)), BOOL)

    return emit


class Int(_Bits):
    """Arithmetic wraps, and a shift count is taken modulo the width. The type decides signedness."""

    type: IntType

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> Self:
        return 0 - self

    def __abs__(self) -> "Int":
        return select(self < 0, -self, self)

    def __lshift__(self, count: "Int | int") -> Self:
        return self.like(self.builder.shl(*self._with_count(count)))

    def __rshift__(self, count: "Int | int") -> Self:
        shift = self.builder.ashr if self.type.signed else self.builder.lshr
        return self.like(shift(*self._with_count(count)))

    def _with_count(self, count: "Int | int") -> list[Ir]:
        return self.nodes_with(
            (count.to(self.type) if isinstance(count, Int) else count) & self.type.bits - 1
        )

    def to(self, target: IntType) -> "Int":
        """As a cast in C."""
        extend = self.builder.sext if self.type.signed else self.builder.zext
        cast = self.builder.trunc if target.bits < self.type.bits else extend
        return Int(self.builder, cast(self.node, shaped(ir.IntType(target.bits), self.lanes)), target)

    def saturated(self, target: IntType) -> "Int":
        """The nearest number that `target` holds, in this value's own type."""
        return clamp(self, max(target.lowest, self.type.lowest), min(target.highest, self.type.highest))

    def field(self, offset: int, bits: int, *, signed: bool = False) -> "Int":
        spare = self.type.bits - bits
        if not signed:
            return self >> offset & (1 << bits) - 1
        return ((self << spare - offset).to(IntType(self.type.bits, signed=True)) >> spare).to(self.type)

    def is_zero(self) -> Bool:
        return self.__eq__(0)

    def has(self, mask: "Int | int") -> Bool:
        """Whether any of those bits is set."""
        return ~(self & mask).is_zero()

    def bit(self, index: "Int | int") -> Bool:
        return (self >> index).has(1)

    def lane_flags(self, lanes: int) -> Bool:
        """The lowest bits, one for each lane."""
        words = self.to(U32)
        if lanes > U32.bits:
            halves = Int(self.builder, self.builder.bitcast(self.node, shaped(words.node.type, 2)), U32)
            words = halves.shuffled([lane // U32.bits for lane in range(lanes)])
        return words.has(words.each_lane([1 << lane % U32.bits for lane in range(lanes)]))

    def each_lane(self, numbers: Sequence[int]) -> Self:
        """A constant vector of this type."""
        return self.like(ir.Constant(ir.VectorType(ir.IntType(self.type.bits), len(numbers)), list(numbers)))

    def count_ones(self) -> Self:
        return self.intrinsic("ctpop")

    def leading_zeros(self) -> Self:
        return self.intrinsic("ctlz", flags=[integer_constant(1, 0, 0)])

    def trailing_zeros(self) -> Self:
        return self.intrinsic("cttz", flags=[integer_constant(1, 0, 0)])

    def reversed(self) -> Self:
        return self.intrinsic("bitreverse")


def identity(value: Any) -> Any:
    return value


def select(condition: Bool | bool, chosen: V | float, otherwise: V | float) -> V:
    """One of the two alternatives may be a Python number."""
    model = chosen if isinstance(chosen, Value) else otherwise
    assert isinstance(model, Value)
    if isinstance(condition, bool):
        picked = chosen if condition else otherwise
        return picked if isinstance(picked, Value) else model.constant(picked)
    _, first, second = model.spread(condition.lanes).nodes_with(chosen, otherwise)
    return model.like(model.builder.select(condition.node, first, second))


def first_of(*cases: tuple[Bool | bool, V | float], otherwise: V) -> V:
    """The value of the first case whose condition holds."""
    for condition, value in reversed(cases):
        otherwise = select(condition, value, otherwise)
    return otherwise


def minimum(a: Int, b: Int | int) -> Int:
    return a.intrinsic("smin" if a.type.signed else "umin", b)


def maximum(a: Int, b: Int | int) -> Int:
    return a.intrinsic("smax" if a.type.signed else "umax", b)


def clamp(value: Int, low: int, high: int) -> Int:
    return minimum(maximum(value, low), high)
