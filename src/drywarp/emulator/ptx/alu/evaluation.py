"""Calls an instruction's function, and applies the options that many instructions on floats share."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from drywarp.emulator.ptx.alu.op import Op, Shape
from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import F64, FloatType, Rounding
from drywarp.emulator.symbolic.values import Int, first_of, select


def evaluate(
    op: Op, options: Mapping[str, str], rounding: Rounding | Int, sources: Sequence[Any]
) -> list[Any]:
    wanted = _keywords(op.function)
    function = functools.partial(op.function, **{name: options[name] for name in wanted & options.keys()})
    shared = options.keys() - wanted
    if "ftz" in shared:
        sources = [_each(_flushed, source) for source in sources]
    returned = list(map(function, *sources)) if op.pairwise else function(*sources)
    return [
        _finished(value, shape, shared, rounding)
        for shape, value in zip(op.results, [returned] if len(op.results) == 1 else returned, strict=True)
    ]


def _keywords(function: Callable[..., Any]) -> set[str]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    return list(map(function, value)) if isinstance(value, list) else function(value)


def _flushed(value: Any) -> Any:
    return value.flushed() if isinstance(value, Float) else value


def _finished(value: Any, shape: Shape, options: set[str], rounding: Rounding | Int) -> Any:
    target = shape.element if isinstance(shape, Packed) else shape
    if not isinstance(target, FloatType):
        return value
    return _each(functools.partial(_rounded, target, options, rounding), value)


def _rounded(target: FloatType, options: set[str], rounding: Rounding | Int, exact: Float | Int) -> Float:
    if "satfinite" in options:
        assert isinstance(exact, Float)
        exact = select(exact.is_infinite(), exact.with_code(exact.code - 1), exact)
    value = convert(exact, target, rounding, saturate="satfinite" in options)
    if "ftz" in options:
        value = value.flushed()
    if "sat" in options:
        return first_of((value > 1, 1.0), (value > 0, value), otherwise=value.constant(0))
    if "relu" in options:
        value = select(value.is_negative() & ~value.is_nan(), value.with_code(0), value)
    return with_canonical_nan(value)


def with_canonical_nan(value: Float) -> Float:
    """Only f64 arithmetic passes a NaN's payload on."""
    if value.type == F64:
        return value
    # Given a choice between two NaNs, LLVM would take either.
    filled = select(value.is_nan(), value.code.constant(-1), 0)
    return value.with_code((value.code | filled) ^ filled & value.type.sign_mask)
