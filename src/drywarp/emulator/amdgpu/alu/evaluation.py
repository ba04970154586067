"""Calls a vector instruction's function, with all that the hardware does to floats before and after it."""

import functools
from collections.abc import Sequence
from typing import Any

from drywarp.emulator.amdgpu.alu.form import Form
from drywarp.emulator.amdgpu.alu.mode import Mode
from drywarp.emulator.amdgpu.alu.op import Op, Trait, element_of, type_of
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import F32, F64, FloatType, Rounding
from drywarp.emulator.symbolic.values import Int, Value


def rounding_of(op: Op, mode: Mode) -> Rounding | Int:
    result = element_of(op.results[0]) if op.results else None
    if not isinstance(result, FloatType) or result.bits < 16 or op.traits & (Trait.RAW | Trait.NEAREST):
        return Rounding.NEAREST
    # To round an f64 to f32, LLVM sets the field for f64.
    return mode.rounding(F64 if result == F32 and op.sources[0] == F64 else result)


def evaluate(op: Op, form: Form, sources: Sequence[list[Value]], mode: Mode) -> list[list[Any]]:
    """From the elements of each source to those of each result. A float leaves as its code."""
    function = op.clamped if form.clamp and op.clamped else op.function
    if Trait.TAKES_MODE in op.traits:
        function = functools.partial(function, mode=mode)
    sources = [[_entering(value, op, mode) for value in source] for source in sources]
    if Trait.EACH_ELEMENT in op.traits:
        returned = list(map(function, *sources))
    else:
        pairs = zip(op.sources, sources, strict=True)
        returned = function(
            *(each if isinstance(type_of(shape), Packed) else each[0] for shape, each in pairs)
        )
    return [
        [_leaving(value, element_of(shape), op, form, mode) for value in _listed(result)]
        for shape, result in zip(op.results, [returned] if len(op.results) == 1 else returned, strict=True)
    ]


def _listed(result: Any) -> list[Any]:
    return result if isinstance(result, list) else [result]


def _entering(value: Value, op: Op, mode: Mode) -> Value:
    if not isinstance(value, Float) or op.traits & (Trait.RAW | Trait.RAW_SOURCES):
        return value
    return (
        value.flushed() if Trait.FLUSHES in op.traits and value.type == op.results[0] else mode.source(value)
    )


def _leaving(value: Any, target: Element, op: Op, form: Form, mode: Mode) -> Any:
    if not isinstance(target, FloatType):
        return value
    rounding = rounding_of(op, mode)
    if Trait.RAW not in op.traits:
        value = mode.result(value, target, rounding)
    if Trait.FLUSHES in op.traits:
        value = value.flushed()
    if form.factor != 1:
        value = mode.scaled(value, form.factor, rounding)
    return (mode.clamped(value) if form.clamp else value).code
