"""Generates the handler of a matrix instruction. It ignores EXEC and the rounding mode, as the hardware does.

A and B are staged first, so D may overlap them. D is then made tile by tile: a strip of lanes, in each of up to
four items. Products of f32 and of f64 are fused into C one by one. Narrower ones are summed in f32 and added to C
at the end; the hardware aligns and truncates them instead, so the last bits of a sum may differ.
"""

from typing import Any, Final, NamedTuple

from llvmlite import ir

from drywarp.emulator.amdgpu.matrix.code import F32, F64, I32, I64, STRIP, Code, Cursor, strip_of
from drywarp.emulator.amdgpu.matrix.layouts import Factor, a_lanes, b_lanes, result_element
from drywarp.emulator.amdgpu.matrix.opcodes import BITS, SCALE_BLOCK, Product, Slot, Variant
from drywarp.emulator.amdgpu.matrix.staging import join_halves, stage_factor, stage_indices, stage_scales
from drywarp.emulator.amdgpu.registers import DONE, LANES, REFUSED

_TILE_ITEMS: Final = 4
_FP16_OVFL: Final = 23  # the bit of MODE that clamps results
_MAX_F32: Final = (2 - 2**-23) * 2.0**127


class Tile(NamedTuple):
    """Offsets of a tile's first lane and item: in D's registers, and in a row of the staged A and B."""

    result: int
    a: int
    b: int


def define(module: Any, name: str, variant: Variant) -> None:
    code = Code(module, name)
    _Multiplication(code, variant).emit()
    if variant.product.result == "f32":
        _clamp_floats(code, variant.product)
    code.builder.ret(I64(DONE))


class _Multiplication:
    def __init__(self, code: Code, variant: Variant) -> None:
        self.code, self.builder, self.variant = code, code.builder, variant
        self.product = product = variant.product
        self.real = F64 if product.result == "f64" else F32
        self.words = 2 if product.result == "f64" else 1  # registers for each item of D
        self.all_items = product.registers[0] // self.words
        self.items = range(min(self.all_items, _TILE_ITEMS))  # of one tile
        self.fused = product.a in ("f32", "f64")

        a = Factor(product.width, product.stored_depth, BITS[product.a])
        b = Factor(product.width, product.depth, BITS[product.b])
        self.a = stage_factor(code, code.registers(Slot.A), a, product.a, a_lanes(variant.cbsz, variant.abid))
        self.b = stage_factor(code, code.registers(Slot.B), b, product.b, b_lanes(variant.blgp))
        if product.sparse:
            self.indices = stage_indices(
                code, code.registers(Slot.INDEX), code.operand(Slot.INDEX_BIT), product
            )
        if product.scaled:
            self.a_scales = stage_scales(code, code.registers(Slot.A_SCALE), code.operand(Slot.A_SCALE_BIT))
            self.b_scales = stage_scales(code, code.registers(Slot.B_SCALE), code.operand(Slot.B_SCALE_BIT))

    def emit(self) -> None:
        code, product = self.code, self.product
        result = code.registers(Slot.D)
        addend = result if product.sparse else code.registers(Slot.C)
        tiles = [
            self._place(lane, item)
            for item in range(0, self.all_items, len(self.items))
            for lane in range(0, LANES, STRIP)
        ]
        with code.for_each(tiles) as (place, a, b):
            sums = self._sums(addend.moved(place), a, b)
            if not self.fused:
                sums = [self._add(self._addend(addend.moved(place), item), sums[item]) for item in self.items]
            for item in self.items:  # only now, since C may overlap D
                self._store(sums[item], result.moved(place), item)

    def _place(self, lane: int, item: int) -> Tile:
        block, row, column = result_element(self.product, lane, item)
        first = block * self.product.size
        return Tile(item * self.words * LANES + lane, first + row, first + column)

    def _sums(self, addend: Cursor, a: Any, b: Any) -> list[Any]:
        code, builder, product = self.code, self.builder, self.product
        kind = F64 if product.scaled else self.real
        totals = code.array(kind, len(self.items) * STRIP)
        for item in self.items:
            totals.store(self._addend(addend, item) if self.fused else strip_of(kind, 0.0), item * STRIP)

        span = min(product.stored_depth, SCALE_BLOCK)
        spans = [(k * product.width, k // span * product.width) for k in range(0, product.stored_depth, span)]
        with code.for_each(spans) as (start, scale_start):
            sums = [
                strip_of(F32, 0.0) if product.scaled else totals.load(item * STRIP) for item in self.items
            ]
            for k in range(span):
                row = builder.add(start, I64(k * product.width))
                sums = [self._step(sums[item], item, row, a, b) for item in self.items]
            for item, total in enumerate(sums):
                if product.scaled:
                    a_scale = self._across_lanes(self.a_scales.moved(scale_start).moved(a), item)
                    scale = builder.fmul(a_scale, self.b_scales.moved(scale_start).load(b))
                    wide = builder.fpext(total, strip_of(F64))
                    totals.store(code.intrinsic("fma", wide, scale, totals.load(item * STRIP)), item * STRIP)
                else:
                    totals.store(total, item * STRIP)
        return [totals.load(item * STRIP) for item in self.items]

    def _step(self, total: Any, item: int, row: Any, a: Any, b: Any) -> Any:
        left = self._across_lanes(self.a.moved(row).moved(a), item)
        if self.variant.negated[0] != self.variant.negated[1]:
            left = self.builder.fneg(left)
        if self.product.sparse:
            row = self.indices.moved(row).moved(a).load_one(self._place(0, item).a)
        return self.code.intrinsic("fma", left, self.b.moved(row).load(b), total)

    def _across_lanes(self, a: Cursor, item: int) -> Any:
        """What each lane of a tile's item needs from a row of A. Only with 4 by 4 blocks do the lanes differ."""
        offsets = [self._place(lane, item).a for lane in range(STRIP)]
        first, last = min(offsets), max(offsets)
        return self.code.shuffle(a.load(first, last - first + 1), [offset - first for offset in offsets])

    def _addend(self, registers: Cursor, item: int) -> Any:
        code, builder = self.code, self.builder
        if self.variant.constant_addend:
            bits = code.splat(builder.trunc(code.operand(Slot.C), ir.IntType(32 * self.words)))
        elif self.words == 2:
            bits = join_halves(code, registers.load(2 * item * LANES), registers.load((2 * item + 1) * LANES))
        else:
            bits = registers.load(item * LANES)
        if self.product.result == "i32":
            return bits
        value = builder.bitcast(bits, strip_of(self.real))
        return builder.fneg(value) if self.variant.negated[2] else value

    def _add(self, addend: Any, total: Any) -> Any:
        code, builder = self.code, self.builder
        if self.product.result == "i32":
            total = builder.fptosi(total, strip_of(I32))  # exact: 128 products of bytes stay below 2 ** 24
            clamped = code.intrinsic("sadd.sat", addend, total)
            return builder.select(code.mode_bit(_FP16_OVFL), clamped, builder.add(addend, total))
        if self.product.scaled:
            return builder.fptrunc(builder.fadd(builder.fpext(addend, strip_of(F64)), total), strip_of(F32))
        return builder.fadd(addend, total)

    def _store(self, value: Any, registers: Cursor, item: int) -> None:
        builder = self.builder
        bits = builder.bitcast(value, strip_of(ir.IntType(32 * self.words)))
        for word in range(self.words):
            part = builder.trunc(builder.lshr(bits, strip_of(bits.type.element, 32 * word)), strip_of(I32))
            registers.store(part, (item * self.words + word) * LANES)


def _clamp_floats(code: Code, product: Product) -> None:
    """Under FP16_OVFL an overflow gives the largest float. The ISA does not say what becomes of a NaN."""
    builder = code.builder
    with builder.if_then(code.mode_bit(_FP16_OVFL), likely=False):
        result = code.registers(Slot.D)._replace(item=F32)
        with code.for_each([(place,) for place in range(0, product.registers[0] * LANES, STRIP)]) as (place,):
            value = result.load(place)
            nans = builder.bitcast(builder.fcmp_unordered("uno", value, value), ir.IntType(STRIP))
            with builder.if_then(builder.icmp_unsigned("!=", nans, nans.type(0))):
                builder.ret(I64(REFUSED))
            value = code.intrinsic("minnum", value, strip_of(F32, _MAX_F32))
            result.store(code.intrinsic("maxnum", value, strip_of(F32, -_MAX_F32)), place)
