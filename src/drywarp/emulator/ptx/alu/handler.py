"""Writes an instruction's handler. Lanes read all their sources before they write, so operands may overlap."""

import contextlib
from collections.abc import Iterator
from typing import Any, Final

from llvmlite import ir

from drywarp.emulator.ptx.alu.evaluation import evaluate
from drywarp.emulator.ptx.alu.form import DIRECTED, Form, Place
from drywarp.emulator.ptx.alu.op import CARRY, Carry, Listed, Shape
from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from drywarp.emulator.ptx.alu.warp import Warp
from drywarp.emulator.ptx.operation import LANES
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Element, Packed, Words, extract, pack
from drywarp.emulator.symbolic.types import I32, I64, U32, BoolType, IntType, Rounding, holder
from drywarp.emulator.symbolic.values import Bool, Int, Ir, Value, select

_CHUNK: Final = 8
_SHORT: Final = 110  # IR instructions. Longer code loops over the lanes, or it would take long to compile.


def define(module: Ir, name: str, form: Form) -> None:
    draft = _Writer(Warp(ir.Module(), name), form)
    draft.write(LANES)
    is_long = sum(len(block.instructions) for block in draft.warp.builder.function.blocks) > _SHORT
    loops = (is_long or isinstance(draft.rounding, Int)) and CARRY not in draft.op.results
    _Writer(Warp(module, name), form).write(_CHUNK if loops else LANES)


class _Writer:
    def __init__(self, warp: Warp, form: Form) -> None:
        self.warp, self.form, self.op = warp, form, OPS[form.opcode][form.row]
        self.rounding: Rounding | Int = Rounding.NEAREST
        if ("rounding", DIRECTED) in form.options:
            self.rounding = warp.slot(len(form.places)).to(U32)
        self._slots = [(place, warp.slot(slot)) for slot, place in enumerate(form.places)]

    def write(self, lanes: int) -> None:
        with contextlib.ExitStack() as stack:
            if isinstance(self.rounding, Int):
                stack.enter_context(self.warp.rounding(self.rounding))
            whole = lanes == LANES
            first = self.warp.constant(0, I64) if whole else stack.enter_context(self.warp.loop(LANES, lanes))
            self._chunk(first, lanes)
        self.warp.finish(0)

    def _chunk(self, first: Int, lanes: int) -> None:
        warp, results = self.warp, self.op.results
        taken = sum(len(shape.parts) if isinstance(shape, Listed) else shape != CARRY for shape in results)
        slots = iter(self._slots[taken:])
        sources = [self._fetch(shape, slots, first, lanes) for shape in self.op.sources]
        outputs = evaluate(self.op, dict(self.form.options), self.rounding, sources)

        slots, stores = iter(self._slots), []
        for shape, output in zip(results, outputs, strict=True):
            if isinstance(shape, Carry):
                flags = output.spread(lanes).mask()
                warp.carry.store(flags & warp.active | warp.carry.load(U32) & ~warp.active)
                continue
            parts = zip(shape.parts, output, strict=True) if isinstance(shape, Listed) else [(shape, output)]
            for (part, value), (place, slot) in zip(parts, slots, strict=False):
                stores.append((slot, _encode(value, part, place)))
        warp.write(stores, first, lanes)

    def _fetch(self, shape: Shape, slots: Iterator[tuple[Place, Int]], first: Int, lanes: int) -> Any:
        if isinstance(shape, Carry):
            return (self.warp.carry.load(U32) >> first).lane_flags(lanes)
        if isinstance(shape, Listed):
            return [self._fetch(part, slots, first, lanes) for part in shape.parts]
        place, slot = next(slots)
        words = self.warp.words(place, slot, first, lanes)
        if isinstance(shape, Packed):
            return [_decode(words, shape.element, n) for n in range(shape.count)]
        value = _decode(words, shape, 0)
        return ~value if place is Place.NEGATED and isinstance(value, Bool) else value


def _decode(words: Words, element: Element, number: int) -> Value:
    if isinstance(element, BoolType):
        return words(0).to(I32) < 0
    if isinstance(element, IntType):
        code = extract(words, number * element.bits, element.bits, signed=element.signed)
        return code.to(holder(element.bits, signed=element.signed))
    return Float.from_code(extract(words, number * element.bits, element.bits), element)


def _encode(value: Any, shape: Element | Packed, place: Place) -> list[Int]:
    """A short result is extended as its own type says, since `cvt` may write it to a longer register."""
    if place is Place.SINK:
        return []
    if isinstance(shape, Packed):
        return pack([each.code if isinstance(each, Float) else each for each in value], shape.element.bits)
    if isinstance(shape, BoolType):
        return [select(value, value.to(U32).constant(-1), 0)]
    signed = isinstance(shape, IntType) and shape.signed
    code = (value.code if isinstance(value, Float) else value).to(IntType(shape.bits, signed))
    return pack([code], 64 if place is Place.LONG else max(shape.bits, U32.bits))
