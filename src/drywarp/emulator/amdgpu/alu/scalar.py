"""Writes the handler of a scalar instruction."""

from drywarp.emulator.amdgpu.alu.fields import unpack
from drywarp.emulator.amdgpu.alu.form import Form, Source
from drywarp.emulator.amdgpu.alu.op import Place
from drywarp.emulator.amdgpu.alu.ops.catalogue import op_of
from drywarp.emulator.amdgpu.alu.wave import Wave
from drywarp.emulator.amdgpu.registers import DONE, REFUSED
from drywarp.emulator.symbolic.packing import words_of
from drywarp.emulator.symbolic.types import BOOL, U32, U64
from drywarp.emulator.symbolic.values import Ir, Value


def define(module: Ir, name: str, form: Form) -> None:
    wave = Wave(module, name)
    values = op_of(form).function(*(_read(wave, source) for source in form.sources))
    # The implicit results come last and are written first, so that a named one wins if it is EXEC too.
    pairs = list(zip(form.results, values if len(form.results) > 1 else [values], strict=True))
    for result, value in reversed(pairs):
        if result.place is Place.REFUSAL:
            with wave.rarely(value):
                wave.finish(REFUSED)
        else:
            wave.write(result, value.to(U64 if result.bits == U64.bits else U32))
    wave.finish(DONE)


def _read(wave: Wave, source: Source) -> Value:
    bits, (part,) = wave.read(source), source.parts
    return bits.has(1) if part.type == BOOL else unpack(words_of(bits), part)
