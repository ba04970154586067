"""Dot products, and the multiply-add of mixed precision."""

from collections.abc import Iterator
from typing import Final

from drywarp.emulator.amdgpu.alu.op import Op, Trait, previous
from drywarp.emulator.symbolic.floats import Float, fma
from drywarp.emulator.symbolic.integers import integer_dot, saturating
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import BF16, F16, F32, F64, I4, I8, I16, I32, U4, U8, U16, U32

_FLOAT_DOT: Final = Trait.NEAREST | Trait.FLUSHES  # as LLVM's performFMACombine says of the hardware
_MIXED_HALF: Final = Trait.MIXED | Trait.KEEPS_REST


def float_dot(a: list[Float], b: list[Float], total: Float) -> Float:
    """The guides do not say how the partial sums round. Here they are f64."""
    low, high = (x.widened(F64) * y.widened(F64) for x, y in zip(a, b, strict=True))
    return low + high + total.widened(F64)


def mixed_fma(a: Float, b: Float, c: Float) -> Float:
    return fma(a.widened(), b.widened(), c.widened())


def _dots() -> Iterator[Op]:
    for element in (I16, U16, I8, U8, I4, U4):
        sign, total = ("i", I32) if element.signed else ("u", U32)
        factors = Packed(element, U32.bits // element.bits)
        name, clamped = f"{sign}32_{sign}{element.bits}", saturating(integer_dot, total)
        operands = total, factors, factors
        yield Op(
            f"v_dot{factors.count}_{name}",
            integer_dot,
            *operands,
            total,
            traits=Trait.PACKED_MATH,
            clamped=clamped,
        )
        if element.signed:
            yield Op(f"v_dot{factors.count}c_{name}", integer_dot, *operands, previous(total))
    for name, halves, arch in (("f16", Packed(F16, 2), None), ("bf16", Packed(BF16, 2), "gfx950")):
        traits = _FLOAT_DOT | Trait.PACKED_MATH
        yield Op(f"v_dot2_f32_{name}", float_dot, F32, halves, halves, F32, traits=traits, arch=arch)
        yield Op(
            f"v_dot2c_f32_{name}", float_dot, F32, halves, halves, previous(F32), traits=_FLOAT_DOT, arch=arch
        )


OPS: Final = (
    *_dots(),
    Op("v_fma_mix_f32", mixed_fma, F32, F32, F32, F32, traits=Trait.MIXED),
    Op("v_fma_mixlo_f16", mixed_fma, F16, F32, F32, F32, traits=_MIXED_HALF),
    Op("v_fma_mixhi_f16", mixed_fma, F16, F32, F32, F32, traits=_MIXED_HALF | Trait.HIGH_HALF),
)
