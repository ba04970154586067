"""Writes the handler of a product of matrices.

A and B are staged on the stack, and multiplied a tile at a time, with a vector for each row of the tile. The sums
then go back to their lanes. Products of f64 are fused into C one by one. Narrower ones are summed in f32 and added
to C at the end; the hardware aligns and truncates them instead, so the last bits of a sum may differ.
"""

import contextlib
import itertools
from typing import Final

from drywarp.emulator.ptx.alu.evaluation import with_canonical_nan
from drywarp.emulator.ptx.alu.ops.bits import LOGIC
from drywarp.emulator.ptx.alu.warp import Warp
from drywarp.emulator.ptx.matrix.layouts import TILE, Fragment, fragments
from drywarp.emulator.ptx.matrix.shapes import TYPES, Shape
from drywarp.emulator.ptx.matrix.variant import Variant
from drywarp.emulator.ptx.operation import LANES
from drywarp.emulator.symbolic.arrays import Array, for_each
from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.floats import Float, fma
from drywarp.emulator.symbolic.packing import extract, pack
from drywarp.emulator.symbolic.types import F32, F64, I32, U32, FloatType
from drywarp.emulator.symbolic.values import Int, Ir

_UNROLLED: Final = 128  # products in the body of the loop
_TF32_MASK: Final = -1 << 13
_SHIFTER: Final = 1.5 * 2**F32.fraction_bits  # adding it leaves a whole f32 of up to 22 bits in the low bits


def define(module: Ir, name: str, variant: Variant) -> None:
    _Multiplication(Warp(module, name), variant).write()


def _offsets(fragment: Fragment) -> dict[tuple[int, int], int]:
    """Where each element is, when the items are staged one after another."""
    places = itertools.product(reversed(range(fragment.items)), range(LANES))
    return {fragment.element(lane, item): item * LANES + lane for item, lane in places}


class _Multiplication:
    def __init__(self, warp: Warp, variant: Variant) -> None:
        self.warp, self.variant, self.product = warp, variant, variant.product
        like = self.product
        if variant.logic:  # bits are multiplied a word at a time, and words lie as tf32 does
            like = like._replace(a="tf32", b="tf32", shape=Shape(*like.shape[:2], like.shape.k // U32.bits))
        self.d, self.a, self.b, self.c = layouts = fragments(like, variant.orders)
        self.depth, self.is_fused = like.shape.k, like.a == "f64"
        self.stored_depth = self.depth // 2 if like.is_sparse else self.depth
        self.bits = max(self.a.bits, U32.bits)
        self.first_slots = list(itertools.accumulate((each.registers for each in layouts), initial=0))
        # Each tile of D, by its first element.
        self.tiles = sorted({(row - row % TILE, column - column % TILE) for row, column in _offsets(self.d)})

    def write(self) -> None:
        warp, variant = self.warp, self.variant
        operands = zip((self.a, self.b, self.c), self.product[3:], self.first_slots[1:], strict=False)
        a, b, c = (self._staged(*operand) for operand in operands)
        rows_of_b, sums = self._by_rows(b), Array.reserve(warp, len(self.tiles) * TILE * TILE, self.bits)
        if self.is_fused:
            in_c = _offsets(self.c)
            for number, (row, column) in enumerate(self.tiles):
                tile = itertools.product(range(row, row + TILE), range(column, column + TILE))
                sums.store(c.picked([in_c[each] for each in tile]), number * TILE * TILE)
        with warp.rounding(warp.slot(len(variant.places))) if variant.directed else contextlib.nullcontext():
            self._multiply(a, rows_of_b, sums)
        self._finish(sums, c)

    def _staged(self, fragment: Fragment, type_name: str, first_slot: int) -> Array:
        """f64, s32 and bits as they are, and all else as f32, which holds it exactly."""
        staged, kind = Array.reserve(self.warp, fragment.items * LANES, self.bits), TYPES[type_name]
        run = self.bits // fragment.bits
        for item in sorted({offset // LANES for offset in _offsets(fragment).values()}):
            slot = first_slot + item // run
            words = self.warp.words(self.variant.places[slot], self.warp.slot(slot))
            code = extract(words, item % run * fragment.bits, fragment.bits, signed=type_name[0] == "s")
            value: Int | Float = code
            if isinstance(kind, FloatType):
                value = Float.from_code(code & _TF32_MASK if type_name == "tf32" else code, kind).widened()
            elif fragment.bits < U32.bits:
                value = Float.from_small(code, F32)
            staged.store(value.spread(LANES), item * LANES)
        return staged

    def _by_rows(self, b: Array) -> Array:
        """For each tile's columns, every row of B."""
        offsets = _offsets(self.b)
        rows = Array.reserve(self.warp, len(offsets), self.bits)
        for k, column in offsets:
            if column % TILE == 0:
                row = b.picked([offsets[k, column + n] for n in range(TILE)])
                rows.store(row, column * self.depth + k * TILE)
        return rows

    def _multiply(self, a: Array, b: Array, sums: Array) -> None:
        in_a = _offsets(self.a)  # all rows of a step lie as those of the first step do
        metadata = self._metadata() if self.product.is_sparse else None
        rows = range(1 if metadata else min(_UNROLLED // self.depth, TILE))
        steps = [
            (in_a[row, 0], column * self.depth, self._in_sums(row, column), row % TILE * 4, row // TILE)
            for first, column in self.tiles
            for row in range(first, first + TILE, len(rows))
        ]
        with for_each(self.warp, steps) as (a_start, b_start, start, lane, half):
            a, b, sums = a.at(a_start), b.at(b_start), sums.at(start)
            zero = self.warp.constant(0, U32).spread(TILE)
            totals = [sums.load(row * TILE, TILE) if self.is_fused else zero for row in rows]
            for k in range(self.stored_depth):
                right = b.load((self._true_k(metadata.at(lane), half, k) if metadata else k) * TILE, TILE)
                totals = [self._step(a.load(in_a[row, k], lanes=0), right, totals[row]) for row in rows]
            for row in rows:
                sums.store(totals[row], row * TILE)

    def _step(self, left: Int, right: Int, total: Int) -> Int:
        if self.variant.logic:
            count: Int = total + LOGIC[self.variant.logic](left, right).count_ones()
            return count
        real = F64 if self.is_fused else F32
        return fma(*(Float.from_code(each, real) for each in (left, right, total))).code

    def _metadata(self) -> Array:
        """From the first lane that the selector names."""
        slot, staged = self.first_slots[-1], Array.reserve(self.warp, LANES)
        staged.store(self.warp.words(self.variant.places[slot], self.warp.slot(slot))(0).spread(LANES))
        return staged.at(self.warp.slot(slot + 1) * self.product.metadata_lanes)

    def _true_k(self, metadata: Array, half: Int, stored: int) -> Int:
        """Two bits place a stored element among four. A tf32 counts as two elements, and two nibbles as one."""
        bits = self.a.bits
        position = {32: 4 * stored, 4: stored & ~1}.get(bits, 2 * stored)
        if bits >= 16:  # a lane holds 16 bits for a row of each half of A
            index = metadata.load(position // 16, lanes=0) >> half * 16 + position % 16
        else:
            index = metadata.at(half).load(position // 32 * 2, lanes=0) >> position % 32
        if bits == 32:
            return index.field(1, 1) + 2 * stored
        return (
            (index & 3) * 2 + (stored // 4 * 8 + stored % 2) if bits == 4 else (index & 3) + stored // 2 * 4
        )

    def _finish(self, sums: Array, c: Array) -> None:
        in_c, codes = _offsets(self.c), []
        for item in range(self.d.items):
            elements = [self.d.element(lane, item) for lane in range(LANES)]
            total = sums.picked([self._in_sums(*element) for element in elements])
            codes.append(self._added(total, c.picked([in_c[element] for element in elements])))
        words, size = pack(codes, self.d.bits), self.bits // U32.bits
        self.warp.write((self.warp.slot(n), words[n * size :][:size]) for n in range(self.d.registers))
        self.warp.finish(0)

    def _in_sums(self, row: int, column: int) -> int:
        tile = self.tiles.index((row - row % TILE, column - column % TILE))
        return (tile * TILE + row % TILE) * TILE + column % TILE

    def _added(self, total: Int, addend: Int) -> Int:
        target, real = TYPES[self.product.d], Float.from_code(total, F32)
        if self.is_fused:
            return total
        if isinstance(target, FloatType):
            return with_canonical_nan(convert(real + Float.from_code(addend, F32), target)).code
        whole = total if self.variant.logic else (real + _SHIFTER).code - F32.code(_SHIFTER)
        return (
            addend.to(I32).intrinsic("sadd.sat", whole.to(I32)) if self.variant.saturates else addend + whole
        )
