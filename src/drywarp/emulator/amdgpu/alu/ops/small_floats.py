"""Conversions to and from floats of 8, 6 and 4 bits. gfx950's may scale by the exponent of an f32."""

import functools
from collections.abc import Iterator
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.mode import Mode
from drywarp.emulator.amdgpu.alu.op import Op, Shape, Trait
from drywarp.emulator.amdgpu.alu.ops.common import next_random, pair
from drywarp.emulator.amdgpu.alu.ops.conversions import STOCHASTIC, round_randomly
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import (
    BF16,
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E4M3_FNUZ,
    E5M2,
    E5M2_FNUZ,
    E8M0,
    F16,
    F32,
    U32,
    FloatType,
)
from drywarp.emulator.symbolic.values import Int, identity, select

_EIGHT_BITS: Final = {"gfx942": {"fp8": E4M3_FNUZ, "bf8": E5M2_FNUZ}, "gfx950": {"fp8": E4M3, "bf8": E5M2}}
_SIX_BITS: Final = {"fp6": E2M3, "bf6": E3M2}
_WIDE: Final = {"f32": F32, "f16": F16, "bf16": BF16}
_BLOCK: Final = 32  # elements of six bits in one instruction


def scale_up(target: FloatType, values: Float | list[Float], scale: Float) -> list[Float]:
    factor = Float.from_code(scale.exponent, E8M0).widened()
    return [value * factor if target == F32 else _times(value, factor) for value in _listed(values)]


def scale_down(*operands: Any) -> list[Float]:
    """The last operand is the scale. Two lists before it are interleaved."""
    *sources, scale = operands
    factor = Float.from_code(2 * E8M0.bias - scale.exponent & 0xFF, E8M0).widened()  # a NaN stays one
    return [_times(value, factor) for values in zip(*map(_listed, sources), strict=True) for value in values]


def _times(value: Float, factor: Float) -> Float:
    """A finite product stays finite, since the narrow format may saturate. A NaN takes the value's sign."""
    product = value * factor
    overflows = product.is_infinite() & value.is_finite()
    return select(overflows, product.with_code(F32.largest), product).with_sign_of(value.widened())


def scale_down_randomly(
    target: FloatType, values: Any, random: Int, scale: Float, *, mode: Mode
) -> list[Float]:
    results = []
    for value in scale_down(values, scale):
        results.append(round_randomly(target, value, random, mode=mode))
        random = next_random(random)
    return results


def _listed(values: Float | list[Float]) -> list[Float]:
    return values if isinstance(values, list) else [values]


def _unscaled() -> Iterator[Op]:
    for arch, formats in _EIGHT_BITS.items():
        for name, small in formats.items():
            two, stochastic = Packed(small, 2), functools.partial(round_randomly, small)
            yield Op(f"v_cvt_f32_{name}", identity, F32, small, traits=Trait.NEAREST, arch=arch)
            yield Op(f"v_cvt_pk_f32_{name}", identity, Packed(F32, 2), two, traits=Trait.NEAREST, arch=arch)
            yield Op(f"v_cvt_pk_{name}_f32", pair, two, F32, F32, traits=Trait.KEEPS_REST, arch=arch)
            yield Op(f"v_cvt_sr_{name}_f32", stochastic, small, F32, U32, traits=STOCHASTIC, arch=arch)


def _scaled(
    name: str, function: Any, result: FloatType | Packed, *sources: Shape, traits: Trait = Trait.NONE
) -> Op:
    traits |= Trait.NEAREST | (Trait.KEEPS_REST if result.bits < U32.bits else Trait.NONE)
    return Op(f"v_cvt_scalef32_{name}", function, result, *sources, F32, traits=traits, arch="gfx950")


def _stochastic(name: str, small: FloatType, result: FloatType | Packed, source: Shape) -> Op:
    function = functools.partial(scale_down_randomly, small)
    return _scaled(f"sr_{name}", function, result, source, U32, traits=Trait.TAKES_MODE)


def _scaled_pairs(w: str, wide: FloatType) -> Iterator[Op]:
    wides = Packed(wide, 2)
    for s, small in (*_EIGHT_BITS["gfx950"].items(), ("fp4", E2M1)):
        smalls = Packed(small, 2)
        yield _scaled(f"pk_{w}_{s}", functools.partial(scale_up, wide), wides, smalls)
        yield _scaled(f"pk_{s}_{w}", scale_down, smalls, *((F32, F32) if wide == F32 else (wides,)))
        if small == E2M1:
            yield _stochastic(f"pk_{s}_{w}", small, smalls, wides)
            continue
        yield _stochastic(f"{s}_{w}", small, small, wide)
        if wide != BF16:
            yield _scaled(f"{w}_{s}", functools.partial(scale_up, wide), wide, small)


def _scaled_blocks(w: str, wide: FloatType) -> Iterator[Op]:
    wides, half = Packed(wide, _BLOCK), Packed(wide, _BLOCK // 2)
    for s, small in _SIX_BITS.items():
        smalls = Packed(small, _BLOCK)
        yield _scaled(f"pk32_{w}_{s}", functools.partial(scale_up, wide), wides, smalls)
        yield _stochastic(f"pk32_{s}_{w}", small, smalls, wides)
        if wide == F32:
            yield _scaled(f"2xpk16_{s}_{w}", scale_down, smalls, half, half)
        else:
            yield _scaled(f"pk32_{s}_{w}", scale_down, smalls, wides)


OPS: Final = (
    *_unscaled(),
    *(op for each in _WIDE.items() for op in (*_scaled_pairs(*each), *_scaled_blocks(*each))),
)
