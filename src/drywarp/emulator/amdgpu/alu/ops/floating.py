"""Vector arithmetic on floats.

The hardware only approximates its reciprocals, roots, exponentials and sines. These are within a unit in the
last place of the true value, and may differ from a GPU's.
"""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.mode import Mode
from drywarp.emulator.amdgpu.alu.op import Op, Trait, previous
from drywarp.emulator.amdgpu.alu.ops.common import PAIRWISE, swapped
from drywarp.emulator.symbolic.conversion import convert
from drywarp.emulator.symbolic.elementary import (
    cosine_of_turns,
    exp2,
    frexp,
    ldexp,
    log2,
    reciprocal_root,
    sine_of_turns,
)
from drywarp.emulator.symbolic.floats import Float, fma, greater, lesser
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import F16, F32, F64, I16, I32, FloatType
from drywarp.emulator.symbolic.values import first_of, select

_HALVES, _SINGLES = Packed(F16, 2), Packed(F32, 2)
_UNFUSED: Final = Trait.TAKES_MODE | Trait.FLUSHES
_EXACT: Final = Trait.NEAREST  # so the rounding mode need not be looked at
_CHOOSES: Final = Trait.TAKES_MODE | _EXACT


def extreme(choose: Callable[[Float, Float], Float], *values: Float, mode: Mode) -> Float:
    """In IEEE mode a signalling NaN wins each step, and becomes quiet."""

    def step(a: Float, b: Float) -> Float:
        signals = ((each.is_signalling() & mode.ieee, each.quieted()) for each in (a, b))
        return first_of(*signals, otherwise=choose(a, b))

    return functools.reduce(step, values)


def extreme_or_nan(choose: Callable[[Float, Float], Float], *values: Float) -> Float:
    nans = ((each.is_nan(), each.quieted()) for each in values)
    return first_of(*nans, otherwise=functools.reduce(choose, values))


def median3(a: Float, b: Float, c: Float, *, mode: Mode) -> Float:
    top = greater(greater(a, b), c)
    return first_of(
        (a.is_nan() | b.is_nan() | c.is_nan(), extreme(lesser, a, b, c, mode=mode)),
        (top.equals(a), greater(b, c)),
        (top.equals(b), greater(a, c)),
        otherwise=greater(a, b),
    )


def multiply_then_add(a: Float, b: Float, c: Float, *, mode: Mode) -> Float:
    return convert(a * b, F16, mode.rounding(F16), saturate=mode.saturates).flushed() + c


def multiply_legacy(a: Float, b: Float) -> Float:
    return select(a.is_zero() | b.is_zero(), 0.0, a * b)


def fraction(value: Float) -> Float:
    below_one = 1 - 2.0 ** -(value.type.fraction_bits + 1)
    difference = value - value.apply("floor")
    return select(difference > below_one, below_one, difference)


def exp2_of_half(value: Float) -> Float:
    """An overflow stays finite until it is rounded, for FP16_OVFL."""
    return exp2(select(value.is_finite() & (value > 32), 32.0, value))


def cube(coordinate: int, x: Float, y: Float, z: Float) -> Float:
    """The face of a cube map that a direction points to, S and T on that face, or twice the major axis."""

    def by_sign(major: Float, positive: Float | float, negative: Float | float) -> Float:
        return select(
            major < 0, negative, positive if isinstance(positive, Float) else major.constant(positive)
        )

    on_z = by_sign(z, 4, 5), by_sign(z, x, -x), -y, z * 2
    on_y = by_sign(y, 2, 3), x, by_sign(y, z, -z), y * 2
    on_x = by_sign(x, 0, 1), by_sign(x, -z, z), -y, x * 2
    return first_of(
        ((abs(z) >= abs(x)) & (abs(z) >= abs(y)), on_z[coordinate]),
        (abs(y) >= abs(x), on_y[coordinate]),
        otherwise=on_x[coordinate],
    )


_MINIMUM, _MAXIMUM = functools.partial(extreme, lesser), functools.partial(extreme, greater)


def _of_each_width(real: FloatType) -> Iterator[Op]:
    f, whole = f"f{real.bits}", I16 if real == F16 else I32
    half = Trait.KEEPS_REST if real == F16 else Trait.NONE
    approximate = Trait.NEAREST | (Trait.FLUSHES if real == F32 else Trait.NONE)
    for name, function in (("floor", "floor"), ("ceil", "ceil"), ("trunc", "trunc"), ("rndne", "roundeven")):
        yield Op(f"v_{name}_{f}", operator.methodcaller("apply", function), real, real, traits=_EXACT)
    yield from (
        Op(f"v_add_{f}", operator.add, real, real, real),
        Op(f"v_mul_{f}", operator.mul, real, real, real),
        Op(f"v_fma_{f}", fma, real, real, real, real, traits=half),
        Op(f"v_min_{f}", _MINIMUM, real, real, real, traits=_CHOOSES),
        Op(f"v_max_{f}", _MAXIMUM, real, real, real, traits=_CHOOSES),
        Op(f"v_fract_{f}", fraction, real, real),
        Op(f"v_ldexp_{f}", lambda x, n: ldexp(x, n.to(whole)), real, real, I32),
        Op(f"v_frexp_mant_{f}", lambda x: frexp(x)[0], real, real, traits=_EXACT),
        Op(f"v_frexp_exp_i{whole.bits}_{f}", lambda x: frexp(x)[1], whole, real),
        Op(f"v_rcp_{f}", lambda x: 1 / x, real, real, traits=approximate),
        Op(f"v_sqrt_{f}", lambda x: x.apply("sqrt"), real, real, traits=approximate),
        Op(f"v_rsq_{f}", reciprocal_root, real, real, traits=approximate),
    )
    if real != F64:
        yield from (
            Op(f"v_sub_{f}", operator.sub, real, real, real),
            Op(f"v_subrev_{f}", swapped(operator.sub), real, real, real),
            Op(f"v_min3_{f}", _MINIMUM, real, real, real, real, traits=_CHOOSES | half),
            Op(f"v_max3_{f}", _MAXIMUM, real, real, real, real, traits=_CHOOSES | half),
            Op(f"v_med3_{f}", median3, real, real, real, real, traits=_CHOOSES | half),
            Op(f"v_exp_{f}", exp2 if real == F32 else exp2_of_half, real, real, traits=approximate),
            Op(f"v_log_{f}", log2, real, real, traits=approximate),
            Op(f"v_sin_{f}", sine_of_turns, real, real, traits=Trait.NEAREST),
            Op(f"v_cos_{f}", cosine_of_turns, real, real, traits=Trait.NEAREST),
        )


def _propagating(name: str, choose: Callable[[Float, Float], Float]) -> Iterator[Op]:
    function: Any = functools.partial(extreme_or_nan, choose)
    yield Op(f"v_{name}3_f32", function, F32, F32, F32, F32, traits=_EXACT, arch="gfx950")
    yield Op(f"v_pk_{name}3_f16", function, *[_HALVES] * 4, traits=PAIRWISE | _EXACT, arch="gfx950")


OPS: Final = (
    *_of_each_width(F16),
    *_of_each_width(F32),
    *_of_each_width(F64),
    *_propagating("minimum", lesser),
    *_propagating("maximum", greater),
    Op("v_fmac_f32", fma, F32, F32, F32, previous(F32)),
    Op("v_fmac_f64", fma, F64, F64, F64, previous(F64)),
    Op("v_fmamk_f32", fma, F32, F32, F32, F32),
    Op("v_fmaak_f32", fma, F32, F32, F32, F32),
    Op("v_fma_legacy_f16", fma, F16, F16, F16, F16),
    Op("v_mul_legacy_f32", multiply_legacy, F32, F32, F32),
    Op("v_rcp_iflag_f32", lambda x: 1 / x, F32, F32, traits=Trait.NEAREST | Trait.FLUSHES),
    Op("v_mad_f16", multiply_then_add, F16, F16, F16, F16, traits=_UNFUSED | Trait.KEEPS_REST),
    Op("v_mac_f16", multiply_then_add, F16, F16, F16, previous(F16), traits=_UNFUSED),
    *(
        Op(f"v_{name}_f16", multiply_then_add, *[F16] * 4, traits=_UNFUSED)
        for name in ("mad_legacy", "madmk", "madak")
    ),
    *(
        Op(f"v_pk_add_f{both.element.bits}", operator.add, *[both] * 3, traits=PAIRWISE)
        for both in (_HALVES, _SINGLES)
    ),
    *(
        Op(f"v_pk_mul_f{both.element.bits}", operator.mul, *[both] * 3, traits=PAIRWISE)
        for both in (_HALVES, _SINGLES)
    ),
    *(
        Op(f"v_pk_fma_f{both.element.bits}", fma, *[both] * 4, traits=PAIRWISE)
        for both in (_HALVES, _SINGLES)
    ),
    Op("v_pk_fmac_f16", fma, *[_HALVES] * 3, previous(_HALVES), traits=Trait.EACH_ELEMENT),
    Op("v_pk_min_f16", _MINIMUM, *[_HALVES] * 3, traits=PAIRWISE | _CHOOSES),
    Op("v_pk_max_f16", _MAXIMUM, *[_HALVES] * 3, traits=PAIRWISE | _CHOOSES),
    *(
        Op(f"v_cube{name}_f32", functools.partial(cube, n), *[F32] * 4)
        for n, name in enumerate(("id", "sc", "tc", "ma"))
    ),
)
