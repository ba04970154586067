"""Conversions among integers and floats of 16 bits or more.

Whatever a function returns is rounded to its result's format, so many conversions are `identity`.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.mode import Mode
from drywarp.emulator.amdgpu.alu.op import Op, Trait, previous
from drywarp.emulator.amdgpu.alu.ops.common import pair
from drywarp.emulator.symbolic.conversion import convert, convert_randomly, truncate
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import (
    BF16,
    F16,
    F32,
    F64,
    I4,
    I16,
    I32,
    U8,
    U16,
    U32,
    FloatType,
    IntType,
    Rounding,
)
from drywarp.emulator.symbolic.values import Int, first_of, identity

STOCHASTIC: Final = Trait.TAKES_MODE | Trait.NEAREST | Trait.KEEPS_REST


def round_randomly(target: FloatType, value: Float, random: Int, *, mode: Mode) -> Float:
    return convert_randomly(value, target, random, saturate=mode.saturates)


def normalized(target: IntType, value: Float) -> Int:
    """1.0 becomes the highest integer, and -1.0 its negative."""
    bounded = first_of((value > 1, 1.0), (value < -1, -1.0), otherwise=value)
    return truncate((bounded.widened(F64) * target.highest).apply("roundeven"), target)


def insert_byte(value: Float, position: Int, word: Int, *, mode: Mode) -> Int:
    """Rounding towards zero needs no case of its own."""
    directions = (Rounding.NEAREST, "roundeven"), (Rounding.UP, "ceil")
    whole = first_of(
        *((mode.rounds(F32, each), value.apply(name)) for each, name in directions), otherwise=value
    )
    return word & ~(position.constant(0xFF) << position * 8) | truncate(whole, U8) << position * 8


def _both(function: Callable[[Any], Any]) -> Callable[[Any, Any], list[Any]]:
    return lambda low, high: [function(low), function(high)]


def _with_integers() -> Iterator[Op]:
    for real, sizes in ((F16, (I16, U16)), (F32, (I32, U32)), (F64, (I32, U32))):
        for whole in sizes:
            f, i = f"f{real.bits}", f"{'i' if whole.signed else 'u'}{whole.bits}"
            yield Op(f"v_cvt_{f}_{i}", identity, real, whole)
            yield Op(f"v_cvt_{i}_{f}", functools.partial(truncate, target=whole), whole, real)
    for sign, half, word in (("i", I16, I32), ("u", U16, U32)):
        normalize, halves = functools.partial(normalized, half), Packed(half, 2)
        yield Op(f"v_cvt_norm_{sign}16_f16", normalize, half, F16)
        yield Op(f"v_cvt_pknorm_{sign}16_f16", _both(normalize), halves, F16, F16)
        yield Op(f"v_cvt_pknorm_{sign}16_f32", _both(normalize), halves, F32, F32)
        yield Op(
            f"v_cvt_pk_{sign}16_{sign}32",
            _both(functools.partial(Int.saturated, target=half)),
            halves,
            word,
            word,
        )
    for n in range(4):
        yield Op(
            f"v_cvt_f32_ubyte{n}",
            lambda word, n=n: word.field(8 * n, 8).to(I32),
            F32,
            U32,
            traits=Trait.NEAREST,
        )


def _to_16_bits(name: str, target: FloatType) -> Iterator[Op]:
    yield Op(f"v_cvt_pk_{name}_f32", pair, Packed(target, 2), F32, F32, traits=Trait.NEAREST, arch="gfx950")
    function = functools.partial(round_randomly, target)
    yield Op(f"v_cvt_sr_{name}_f32", function, target, F32, U32, traits=STOCHASTIC, arch="gfx950")


_TOWARDS_ZERO: Final = _both(lambda value: convert(value, F16, Rounding.ZERO))

OPS: Final = (
    *_with_integers(),
    *_to_16_bits("f16", F16),
    *_to_16_bits("bf16", BF16),
    Op("v_cvt_f16_f32", identity, F16, F32),
    Op("v_cvt_f32_f64", identity, F32, F64),
    Op("v_cvt_f32_f16", identity, F32, F16, traits=Trait.NEAREST),
    Op("v_cvt_f64_f32", identity, F64, F32, traits=Trait.NEAREST),
    Op("v_cvt_f32_bf16", Float.widened, F32, BF16, traits=Trait.RAW, arch="gfx950"),
    Op("v_cvt_pkrtz_f16_f32", _TOWARDS_ZERO, Packed(F16, 2), F32, F32, traits=Trait.NEAREST),
    Op("v_pack_b32_f16", pair, Packed(F16, 2), F16, F16, traits=Trait.NEAREST),
    Op("v_cvt_flr_i32_f32", lambda x: truncate(x.apply("floor"), I32), I32, F32),
    Op("v_cvt_rpi_i32_f32", lambda x: truncate((x.widened(F64) + 0.5).apply("floor"), I32), I32, F32),
    Op("v_cvt_off_f32_i4", lambda n: convert(n, F32) / 16, F32, I4, traits=Trait.NEAREST),
    Op("v_cvt_pk_u8_f32", insert_byte, U32, F32, U32, U32, traits=Trait.TAKES_MODE),
    Op("v_cvt_pkaccum_u8_f32", insert_byte, U32, F32, U32, previous(U32), traits=Trait.TAKES_MODE),
)
