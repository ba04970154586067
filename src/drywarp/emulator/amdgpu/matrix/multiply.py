"""Generates the handler of a matrix instruction. It ignores EXEC and the rounding mode, as the hardware does.

A and B are staged first, so D may overlap them. D is then made tile by tile: a strip of lanes, in each of up to
four items. Products of f32 and of f64 are fused into C one by one. Narrower ones are summed in f32 and added to C
at the end; the hardware aligns and truncates them instead, so the last bits of a sum may differ.
"""

from typing import Any, Final, NamedTuple

from drywarp.emulator.amdgpu.matrix import staging
from drywarp.emulator.amdgpu.matrix.layouts import a_lanes, b_lanes, factors, result_element
from drywarp.emulator.amdgpu.matrix.opcodes import SCALE_BLOCK, Slot, Variant
from drywarp.emulator.amdgpu.matrix.staging import read_item
from drywarp.emulator.amdgpu.registers import DONE, LANES, REFUSED, RegisterFile
from drywarp.emulator.symbolic.arrays import STRIP, Array, for_each
from drywarp.emulator.symbolic.conversion import convert, truncate
from drywarp.emulator.symbolic.floats import Float, fma
from drywarp.emulator.symbolic.function import Function
from drywarp.emulator.symbolic.types import F32, F64, I32, U32, U64, IntType
from drywarp.emulator.symbolic.values import Int, select

_TILE_ITEMS: Final = 4
_STEPS_AT_ONCE: Final = 4  # of k; more would only take longer to compile
_XF32_MASK: Final = -1 << 13
_KEEP_F32_DENORMALS: Final = 4  # the bit of MODE, for inputs
_FP16_OVFL: Final = 23  # the bit of MODE that clamps results


class _Place(NamedTuple):
    """The offsets of an element of D: in its registers, and in a row of the staged A and B."""

    result: int
    a: int
    b: int


def define(module: Any, name: str, variant: Variant) -> None:
    _Multiplication(Function(module, name, 2), variant).emit()


class _Multiplication:
    def __init__(self, function: Function, variant: Variant) -> None:
        self.function, self.variant = function, variant
        self.product = product = variant.product
        self.bits = product.result.bits
        self.fused = product.a in (F32, F64) and not product.truncated
        self.all_items = product.size * product.width // LANES
        self.items = range(min(self.all_items, _TILE_ITEMS))  # of one tile
        self.mode = self._field("mode").load(lanes=0)

        staged = product.depth * product.width
        self.a, self.b = (Array.reserve(function, staged, self.bits) for _ in range(2))
        self.indices, self.copy = (Array.reserve(function, staged) for _ in range(2))
        self.a_scales, self.b_scales = (Array.reserve(function, LANES, F64.bits) for _ in range(2))
        self.totals = Array.reserve(function, _TILE_ITEMS * STRIP, F64.bits if product.scaled else self.bits)

    def emit(self) -> None:
        self._stage()
        result = self._registers(Slot.D)
        addend = result if self.product.sparse else self._registers(Slot.C)
        firsts = range(0, self.all_items, len(self.items))
        tiles = [self._place(lane, item) for item in firsts for lane in range(0, LANES, STRIP)]
        with for_each(self.function, tiles) as (place, a, b):
            self._sum(addend.at(place), a, b)
            values = [self._finished(addend.at(place), item) for item in self.items]
            for item, value in enumerate(values):  # only now, since C may overlap D
                for word in range(self.bits // 32):
                    result.at(place).store(
                        (value >> 32 * word).to(U32), self._place(0, item).result + word * LANES
                    )
        if self.product.result == F32:
            self._clamp(result)
        self.function.finish(DONE)

    def _stage(self) -> None:
        function, variant, (a, b) = self.function, self.variant, factors(self.product)
        for slot, layout, lanes, staged in (
            (Slot.A, a, a_lanes(variant.cbsz, variant.abid), self.a),
            (Slot.B, b, b_lanes(variant.blgp), self.b),
        ):
            registers = staging.permuted(self._registers(slot), layout, lanes, self.copy)
            staging.stage_factor(function, registers, layout, staged, self._adjusted)
        if self.product.sparse:
            staging.stage_indices(
                function, self._registers(Slot.INDEX), self._operand(Slot.INDEX_BIT), a, self.indices
            )
        if self.product.scaled:
            for slot, bit, staged in (
                (Slot.A_SCALE, Slot.A_SCALE_BIT, self.a_scales),
                (Slot.B_SCALE, Slot.B_SCALE_BIT, self.b_scales),
            ):
                staging.stage_scales(function, self._registers(slot), self._operand(bit), staged)

    def _adjusted(self, value: Float) -> Float:
        if self.product.truncated:
            return value.with_code(value.code & _XF32_MASK)
        if self.product.a == F32:  # the only inputs that heed MODE (ISA, "Floating-point handling details")
            return select(self.mode.bit(_KEEP_F32_DENORMALS), value, value.flushed())
        return value

    def _sum(self, addend: Array, a: Int, b: Int) -> None:
        """Leaves a tile's sums in `totals`."""
        product, totals = self.product, self.totals
        for item in self.items:
            totals.store(self._addend(addend, item) if self.fused else self._zeros(totals), item * STRIP)
        if not product.scaled:
            self._add_products(totals, product.stored_depth, 0, a, b)
            return
        sums = Array.reserve(self.function, _TILE_ITEMS * STRIP)
        with self.function.loop(product.stored_depth // SCALE_BLOCK * product.width, product.width) as block:
            for item in self.items:
                sums.store(self._zeros(sums), item * STRIP)
            self._add_products(sums, SCALE_BLOCK, block * SCALE_BLOCK, a, b)
            for item in self.items:
                a_scale = self._for_lanes(self.a_scales.at(block).at(a), item)
                total, scale = sums.floats(item * STRIP), a_scale * self.b_scales.at(block).floats(b)
                totals.store(fma(total.widened(F64), scale, totals.floats(item * STRIP)), item * STRIP)

    def _zeros(self, array: Array) -> Int:
        return self.function.constant(0, array.item).spread(STRIP)

    def _add_products(self, totals: Array, depth: int, first_row: Int | int, a: Int, b: Int) -> None:
        width, steps = self.product.width, min(depth, _STEPS_AT_ONCE)
        with self.function.loop(depth * width, steps * width) as row:
            for item in self.items:
                total = totals.floats(item * STRIP)
                for k in range(steps):
                    total = self._step(total, item, row + first_row + k * width, a, b)
                totals.store(total, item * STRIP)

    def _step(self, total: Float, item: int, row: Int, a: Int, b: Int) -> Float:
        left = self._for_lanes(self.a.at(a).at(row), item)
        if self.product.sparse:
            row = self.indices.at(a).at(row).load(self._place(0, item).a, lanes=0)
        negated = self.variant.negated[0] != self.variant.negated[1]
        return fma(-left if negated else left, self.b.at(b).floats(row), total)

    def _for_lanes(self, a: Array, item: int) -> Float:
        """What each lane of a tile's item needs from a row of A. Only with 4 by 4 blocks do the lanes differ."""
        codes = a.picked([self._place(lane, item).a for lane in range(STRIP)])
        return Float.from_code(codes, F64 if a.item == U64 else F32)

    def _addend(self, registers: Array, item: int) -> Int:
        if self.variant.constant_addend:
            code = self._operand(Slot.C).to(IntType(self.bits)).spread(STRIP)
        else:
            code = read_item(registers, item, self.bits)
        return code ^ F64.sign_mask if self.variant.negated[2] else code

    def _finished(self, registers: Array, item: int) -> Int:
        total = self.totals.floats(item * STRIP)
        if self.fused:
            return total.code
        addend = self._addend(registers, item)
        if self.product.result == I32:
            # It is exact, since 128 products of bytes stay below 2 ** 24.
            whole, addend = truncate(total, I32), addend.to(I32)
            return select(self.mode.bit(_FP16_OVFL), addend.intrinsic("sadd.sat", whole), addend + whole)
        return convert(Float.from_code(addend, F32).widened(total.type) + total, F32).code

    def _clamp(self, result: Array) -> None:
        """Under FP16_OVFL an overflow gives the largest float. The ISA does not say what becomes of a NaN."""
        function = self.function
        with (
            function.rarely(self.mode.bit(_FP16_OVFL)),
            function.loop(self.all_items * LANES, STRIP) as place,
        ):
            value = result.floats(place)
            with function.rarely(~value.is_nan().mask().is_zero()):
                function.finish(REFUSED)
            result.store(select(value.is_infinite(), value.code - 1, value.code), place)

    def _place(self, lane: int, item: int) -> _Place:
        block, row, column = result_element(self.product, lane, item)
        first = block * self.product.size
        return _Place(item * self.bits // 32 * LANES + lane, first + row, first + column)

    def _field(self, name: str) -> Array:
        return Array(self.function.arguments[0] + RegisterFile.fields[name].offset)

    def _operand(self, slot: Slot) -> Int:
        return Array(self.function.arguments[1], U64).load(slot, lanes=0)

    def _registers(self, slot: Slot) -> Array:
        return self._field("vectors").at(self._operand(slot) * LANES)
