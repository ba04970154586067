"""Floats of every format.

A format narrower than f32 is held as its code. Signs and classes are exact in that form. Arithmetic on it
gives a wider value, precise enough that `conversion.convert` then rounds it as if only once.
"""

import functools
from collections.abc import Callable
from typing import Any, Self

from llvmlite import ir

from drywarp.emulator.native import machine
from drywarp.emulator.symbolic.types import BF16, BOOL, F16, F32, F64, I32, U32, FloatType, Specials, holder
from drywarp.emulator.symbolic.values import Bool, Int, Ir, Value, first_of, integer_constant, select, shaped


def native_type(float_type: FloatType, lanes: int) -> Ir:
    return shaped({F16: ir.HalfType, F32: ir.FloatType, F64: ir.DoubleType}[float_type](), lanes)


def converts_halves() -> bool:
    """Elsewhere LLVM would call a support library that this process may not have."""
    return machine.has_feature("f16c")


@functools.lru_cache(maxsize=1 << 12)
def _native_constant(float_type: FloatType, lanes: int, number: str) -> Ir:
    return ir.Constant(native_type(float_type, lanes), float.fromhex(number))  # as text, since -0.0 == 0.0


def _operator(instruction: str, *, swapped: bool = False) -> Callable[["Float", Any], "Float"]:
    def emit(self: "Float", other: Any) -> "Float":
        wide = self.widened()
        nodes = wide.nodes_with(other.widened() if isinstance(other, Float) else other)
        return wide.like(getattr(self.builder, instruction)(*(nodes[::-1] if swapped else nodes)))

    return emit


def _comparison(symbol: str) -> Callable[["Float", Any], Bool]:
    def emit(self: "Float", other: Any) -> Bool:
        nodes = self.widened().nodes_with(other.widened() if isinstance(other, Float) else other)
        return Bool(self.builder, self.builder.fcmp_ordered(symbol, *nodes), BOOL)

    return emit


class Float(Value):
    """Arithmetic rounds as the CPU is set to. Every comparison with a NaN is false."""

    type: FloatType

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", swapped=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", swapped=True)
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    equals, differs = _comparison("=="), _comparison("!=")

    @staticmethod
    def from_code(code: Int, float_type: FloatType) -> "Float":
        """Any bits of `code` above the format's must be 0, unless the format has 16 or more."""
        node = code.to(holder(float_type.bits)).node
        if float_type.bits >= F32.bits:
            node = code.builder.bitcast(node, native_type(float_type, code.lanes))
        return Float(code.builder, node, float_type)

    @staticmethod
    def from_small(number: Int, float_type: FloatType) -> "Float":
        """An f32 or f64, from an integer that an i32 holds."""
        node = number.builder.sitofp(number.to(I32).node, native_type(float_type, number.lanes))
        return Float(number.builder, node, float_type)

    @property
    def code(self) -> Int:
        target = holder(self.type.bits)
        return Int(
            self.builder, self.builder.bitcast(self.node, shaped(ir.IntType(target.bits), self.lanes)), target
        )

    @property
    def exponent(self) -> Int:
        """As it is encoded: biased, and 0 for a denormal."""
        return self.code.field(self.type.fraction_bits, self.type.exponent_bits).to(I32)

    def constant(self, number: float) -> Self:
        if self.type.bits < F32.bits:
            return self.like(integer_constant(self.type.bits, self.lanes, self.type.code(number)))
        return self.like(_native_constant(self.type, self.lanes, float(number).hex()))

    def with_code(self, code: Int | int) -> "Float":
        return Float.from_code(code if isinstance(code, Int) else self.code.constant(code), self.type)

    def __neg__(self) -> "Float":
        return self.with_code(self.code ^ self.type.sign_mask)

    def __abs__(self) -> "Float":
        return self.with_code(self._magnitude())

    def with_sign_of(self, other: "Float") -> "Float":
        return self.with_code(self._magnitude() | other.code & self.type.sign_mask)

    def is_negative(self) -> Bool:
        """True of -0.0 too."""
        return self.code.has(self.type.sign_mask)

    def is_nan(self) -> Bool:
        if self.type.bits >= F32.bits:
            return Bool(self.builder, self.builder.fcmp_unordered("uno", self.node, self.node), BOOL)
        if self.type.specials is Specials.NEGATIVE_ZERO:
            return (self.code ^ self.type.sign_mask).is_zero()
        return self._magnitude() > self.type.largest + (self.type.specials is Specials.IEEE)

    def is_signalling(self) -> Bool:
        return self.is_nan() & ~self.code.has(self.type.quiet_mask)

    def is_infinite(self) -> Bool:
        return (self._magnitude() ^ self.type.exponent_mask).is_zero() & (self.type.specials is Specials.IEEE)

    def is_finite(self) -> Bool:
        return ~self.is_nan() & ~self.is_infinite()

    def is_zero(self) -> Bool:
        return self._magnitude().is_zero()

    def is_tiny(self) -> Bool:
        """Zero or denormal."""
        return ~self.code.has(self.type.exponent_mask)

    def quieted(self) -> "Float":
        """Of a NaN."""
        return self.with_code(self.code | self.type.quiet_mask)

    def flushed(self) -> "Float":
        return select(self.is_tiny(), self.with_code(self.code & self.type.sign_mask), self)

    def to_odd(self, is_inexact: Bool, is_too_large: Bool) -> "Float":
        """Redoes a rounding so that the result rounds to any narrower format as the exact number would."""
        code = self.code
        return self.with_code(code - (is_inexact & is_too_large).to(code.type) | is_inexact.to(code.type))

    def apply(self, name: str) -> "Float":
        """One of LLVM's functions that are exact or correctly rounded: floor, ceil, trunc, roundeven, sqrt."""
        return self.widened().intrinsic(name)

    def widened(self, target: FloatType = F32) -> "Float":
        """The same number in a format that is at least as wide as `target`."""
        if self.type.bits >= target.bits:
            return self
        if self.type == F32 or (self.type == F16 and converts_halves()):
            node = self.builder.bitcast(self.node, native_type(self.type, self.lanes))
            return Float(self.builder, self.builder.fpext(node, native_type(target, self.lanes)), target)
        return self._decoded().widened(target)

    def _magnitude(self) -> Int:
        return self.code & self.type.magnitude_mask

    def _decoded(self) -> "Float":
        narrow, code = self.type, self.code.to(U32)
        if narrow == BF16:
            return Float.from_code(code << 16, F32)
        magnitude = code & narrow.magnitude_mask
        moved = magnitude << F32.fraction_bits - narrow.fraction_bits
        if narrow.fraction_bits:
            tiny = (Float.from_small(magnitude, F32) * 2.0 ** (1 - narrow.bias - narrow.fraction_bits)).code
        else:
            tiny = code.constant(F32.code(2.0**-narrow.bias))
        wide = select(self.is_tiny(), tiny, moved + (F32.bias - narrow.bias << F32.fraction_bits))
        wide = select(self.is_infinite(), F32.exponent_mask, wide)
        wide = select(self.is_nan(), moved | F32.exponent_mask | F32.quiet_mask, wide)
        return Float.from_code(wide | (code & narrow.sign_mask) << F32.bits - narrow.bits, F32)


def fma(a: Float, b: Float | float, c: Float | float) -> Float:
    if a.type.bits >= F32.bits:
        return a.intrinsic("fma", b, c)
    wide = F32 if a.type == F16 else F64  # holds the product exactly
    product = a.widened(wide) * (b.widened(wide) if isinstance(b, Float) else b)
    addend = c.widened(wide) if isinstance(c, Float) else product.constant(c)
    total, product_leads = product + addend, abs(product) > abs(addend)
    error = select(product_leads, addend, product) - (total - select(product_leads, product, addend))
    return total.to_odd(error.differs(0), error.is_negative() ^ total.is_negative())


def lesser(a: Float, b: Float) -> Float:
    """-0 is below +0, and a NaN loses to a number."""
    return first_of((a.equals(b), a.with_code(a.code | b.code)), ((a < b) | b.is_nan(), a), otherwise=b)


def greater(a: Float, b: Float) -> Float:
    return first_of((a.equals(b), a.with_code(a.code & b.code)), ((a > b) | b.is_nan(), a), otherwise=b)


def unordered(a: Float, b: Float) -> Bool:
    return a.is_nan() | b.is_nan()
