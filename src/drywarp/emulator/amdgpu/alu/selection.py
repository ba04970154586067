"""Works out from an instruction's modifiers which bits of each operand it uses."""

from typing import Final

from drywarp.emulator.amdgpu.alu.form import Part, Rest
from drywarp.emulator.amdgpu.alu.op import Op, Trait, element_of, type_of
from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import F16, FloatType, IntType
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.operands import NO_SIGNS, Modifiers, Signs

_REGISTER: Final = 32
_SDWA_FIELDS: Final = {  # offset and bits
    **{f"BYTE_{n}": (8 * n, 8) for n in range(4)},
    **{f"WORD_{n}": (16 * n, 16) for n in range(2)},
    "DWORD": (0, _REGISTER),
}
_SDWA_RESTS: Final = {"UNUSED_PAD": Rest.ZEROED, "UNUSED_SEXT": Rest.EXTENDED, "UNUSED_PRESERVE": Rest.KEPT}


class Selection:
    """Ask for each source and for the result, then call `finish`."""

    def __init__(self, op: Op, modifiers: Modifiers) -> None:
        self._op, self._modifiers = op, modifiers
        self._op_sel = modifiers.numbers("op_sel")
        self._unused = {n for n, bit in enumerate(self._op_sel) if bit}
        self._is_packed = bool(op.traits & (Trait.PACKED_MATH | Trait.ONE_HALF))
        self._op_sel_hi = (
            modifiers.numbers("op_sel_hi") if self._is_packed or Trait.MIXED in op.traits else []
        )
        self._neg_lo = modifiers.numbers("neg_lo") if self._is_packed else []
        self._neg_hi = modifiers.numbers("neg_hi") if self._is_packed else []

    def source(self, n: int, shape: Element | Packed, signs: Signs) -> tuple[Part, ...]:
        if self._is_packed:
            parts = self._halves(n, shape)
        elif Trait.MIXED in self._op.traits:
            half = self._take(n)
            parts = (
                elements(F16, half * F16.bits, signs)
                if _at(self._op_sel_hi, n)
                else elements(shape, 0, signs)
            )
        elif field := self._modifiers.text(f"src{n}_sel"):
            offset, bits = _SDWA_FIELDS[field]
            if bits < shape.bits and not isinstance(shape, Packed):
                parts = (Part(shape, offset, bits, signs),)
            elif bits < shape.bits:
                raise UnknownInstructionError(f"{field} of a packed source is not modelled")
            else:
                parts = elements(shape, offset, signs._replace(extended=False))
        else:
            index = self._take(n) if shape.bits == 16 else self._take(0, 1) if shape.bits == 8 else 0
            parts = elements(shape, index * shape.bits, signs)
        for part in parts:
            if (part.signs.absolute or part.signs.negated) and not isinstance(part.type, FloatType):
                raise UnknownInstructionError("neg or abs of an integer is not modelled")
        return parts

    def result(self) -> tuple[int, int, Rest]:
        """The size and offset of the first result, and what becomes of its register's other bits."""
        bits = type_of(self._op.results[0]).bits
        if field := self._modifiers.text("dst_sel"):
            offset, size = _SDWA_FIELDS[field]
            rest = _SDWA_RESTS[self._modifiers.text("dst_unused") or "UNUSED_PAD"]
            return size, offset, Rest.ZEROED if size == _REGISTER else rest
        if Trait.KEEPS_REST not in self._op.traits:
            return bits, 0, Rest.ZEROED
        if Trait.MIXED in self._op.traits:
            index = int(Trait.HIGH_HALF in self._op.traits)
        else:
            index = self._take(2, 3) if bits == 8 else self._take(len(self._op_sel) - 1)
        return bits, index * bits, Rest.KEPT

    def finish(self) -> None:
        if self._unused:
            raise UnknownInstructionError(f"bit {min(self._unused)} of op_sel is not modelled here")

    def _take(self, *positions: int) -> int:
        """The number that those bits of op_sel make."""
        self._unused -= set(positions)
        return sum(_at(self._op_sel, position) << n for n, position in enumerate(positions))

    def _halves(self, n: int, shape: Element | Packed) -> tuple[Part, ...]:
        low, high = Signs(negated=bool(_at(self._neg_lo, n))), Signs(negated=bool(_at(self._neg_hi, n)))
        upper = _at(self._op_sel_hi, n, default=1)
        if isinstance(shape, Packed) and shape.count == 2:
            element, bits = shape.element, shape.element.bits
            halves = Part(element, bits * self._take(n), bits, low), Part(element, bits * upper, bits, high)
            return halves[:1] if Trait.ONE_HALF in self._op.traits else halves
        # LLVM negates a dot product's f32 addend with both bits.
        if not upper or (high.negated and not low.negated):
            raise UnknownInstructionError(
                "op_sel_hi or neg_hi of a source that has no halves is not modelled"
            )
        return elements(shape, 0, low)


def elements(shape: Element | Packed, offset: int = 0, signs: Signs = NO_SIGNS) -> tuple[Part, ...]:
    element = element_of(shape)
    if isinstance(shape, Packed) and (signs.absolute or signs.negated):
        raise UnknownInstructionError("neg or abs of a packed source is not modelled")
    signs = signs._replace(extended=isinstance(element, IntType) and element.signed)
    offsets = range(offset, offset + shape.bits, element.bits)
    return tuple(Part(element, each, element.bits, signs) for each in offsets)


def _at(bits: list[int], n: int, default: int = 0) -> int:
    return bits[n] if 0 <= n < len(bits) else default
