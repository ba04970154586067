"""Writes the handler of a vector instruction: a loop over the lanes, a chunk at a time.

A chunk reads all its sources before it writes, and scalars are read before the loop and written after it, so
operands may overlap in any way. An instruction that depends on the mode has two loops: a quick one for the
default mode, and one that heeds the register.
"""

import contextlib
import functools
from typing import Final

from drywarp.emulator.amdgpu.alu.dpp import shuffled
from drywarp.emulator.amdgpu.alu.evaluation import evaluate, rounding_of
from drywarp.emulator.amdgpu.alu.fields import placed, unpack
from drywarp.emulator.amdgpu.alu.form import Form, Source
from drywarp.emulator.amdgpu.alu.mode import Mode
from drywarp.emulator.amdgpu.alu.op import Place, element_of
from drywarp.emulator.amdgpu.alu.ops.catalogue import op_of
from drywarp.emulator.amdgpu.alu.wave import LANE_BYTES, ROW_BYTES, Wave
from drywarp.emulator.amdgpu.registers import DEFAULT_MODE, DONE, LANES
from drywarp.emulator.symbolic.function import Address
from drywarp.emulator.symbolic.packing import pack, words_of
from drywarp.emulator.symbolic.types import BOOL, U32, U64
from drywarp.emulator.symbolic.values import Int, Ir, Value

_QUICK_CHUNK: Final = 16
_COMPACT_CHUNK: Final = 8  # half the code to compile, on AVX2
_LARGE_RESULT: Final = 128  # bits; past this, one compact loop serves every mode


def define(module: Ir, name: str, form: Form) -> None:
    wave = Wave(module, name)
    loop = _Loop(wave, form)
    if any(result.bits > _LARGE_RESULT for result in form.results):
        loop.write(Mode(wave.mode()), _COMPACT_CHUNK)
        return
    default = Mode()
    with wave.aside() as quick:
        loop.write(default, _QUICK_CHUNK)
    if default.assumed:
        register = wave.mode()
        with wave.rarely((register ^ DEFAULT_MODE).has(default.assumed)):
            loop.write(Mode(register), _COMPACT_CHUNK)
    wave.continue_with(quick)


class _Loop:
    def __init__(self, wave: Wave, form: Form) -> None:
        self._wave, self._form, self._op = wave, form, op_of(form)
        self._active = wave.active()
        self._sources = list(map(self._locate, form.sources))
        if form.shuffle:
            rows = self._sources[0]
            assert isinstance(rows, Address)
            count = -(-form.sources[0].bits // U32.bits)
            self._sources[0], self._active = shuffled(wave, rows, count, form.shuffle, self._active)
        # A mask is gathered on the stack.
        self._results = [
            wave.row(result.slot) if result.place is Place.VECTOR else wave.reserve(LANES // 8)
            for result in form.results
        ]

    def write(self, mode: Mode, lanes: int) -> None:
        wave, rounding = self._wave, rounding_of(self._op, mode)
        masks = [
            (result, address)
            for result, address in zip(self._form.results, self._results, strict=True)
            if result.place is not Place.VECTOR
        ]
        for _, address in masks:
            address.store(wave.constant(0, U64))
        directed = wave.rounding(rounding) if isinstance(rounding, Int) else contextlib.nullcontext()
        with directed, wave.loop(LANES, lanes) as first:
            self._chunk(mode, first, lanes)
        for result, address in masks:
            wave.write(result, address.load(U64) & self._active)
        wave.finish(DONE)

    def _locate(self, source: Source) -> Address | Int:
        if source.place is Place.LANE:
            return self._wave.constant(0, U32)
        return self._wave.row(source.slot) if source.place is Place.VECTOR else self._wave.read(source)

    def _chunk(self, mode: Mode, first: Int, lanes: int) -> None:
        form, start = self._form, first * LANE_BYTES
        sources = [
            _fetch(source, home, first, lanes)
            for source, home in zip(form.sources, self._sources, strict=True)
        ]
        outputs = evaluate(self._op, form, sources, mode)
        stores = []
        for shape, result, home, values in zip(
            self._op.results, form.results, self._results, outputs, strict=True
        ):
            if result.place is not Place.VECTOR:
                home.store(home.load(U64) | values[0].spread(lanes).mask().to(U64) << first)
                continue
            for position, word in enumerate(pack(values, element_of(shape).bits)):
                address = home + start + position * ROW_BYTES
                stores.append((address, placed(word, result, address.load(U32, lanes)).spread(lanes)))
        with self._wave.either((~self._active).is_zero()) as (whole_wave, some_lanes):
            with whole_wave:
                for address, word in stores:
                    address.store(word)
            with some_lanes:
                active = (self._active >> first).lane_flags(lanes)
                for address, word in stores:
                    address.merge(word, active, self._wave.unseen_zero)


def _fetch(source: Source, home: Address | Int, first: Int, lanes: int) -> list[Value]:
    if isinstance(home, Address):
        chunk = home + first * LANE_BYTES
        words = functools.cache(lambda position: (chunk + position * ROW_BYTES).load(U32, lanes))
        return [unpack(words, part) for part in source.parts]
    if source.place is Place.LANE:
        return [first.to(U32) + home.each_lane(range(lanes))]
    if source.parts[0].type == BOOL:
        return [(home >> first).lane_flags(lanes)]
    return [unpack(words_of(home), part) for part in source.parts]
