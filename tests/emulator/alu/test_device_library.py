"""AMD's math library was tuned on the hardware, so it checks the instructions that it leans on from outside."""

import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_array_equal
from triton.language.extra import libdevice

from drywarp.triton import emulate

COUNT = 1024
FUNCTIONS = (np.sin, np.cos, np.exp, np.log, np.arctan, np.tanh)


@triton.jit
def apply_each(x, out, COUNT: tl.constexpr):
    n = tl.program_id(0) * 256 + tl.arange(0, 256)
    value = tl.load(x + n)
    tl.store(out + n, libdevice.sin(value))
    tl.store(out + COUNT + n, libdevice.cos(value))
    tl.store(out + 2 * COUNT + n, libdevice.exp(value))
    tl.store(out + 3 * COUNT + n, libdevice.log(value))
    tl.store(out + 4 * COUNT + n, libdevice.atan(value))
    tl.store(out + 5 * COUNT + n, libdevice.tanh(value))


@triton.jit
def divide(a, b, out):
    n = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + n, tl.load(a + n) // tl.load(b + n))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_functions_are_accurate_over_the_whole_range(dtype):
    chance, info = np.random.default_rng(0), np.finfo(dtype)
    x, out = (
        np.frombuffer(bytearray(chance.bytes(COUNT * info.bits // 8)), dtype),
        np.zeros((6, COUNT), dtype),
    )
    x[::2] = chance.normal(0, 30, COUNT // 2)
    x[:6] = 0, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal
    with emulate("gfx942"):
        # Triton 3.9 would fuse the library's own products too, which spoils its reduction of large angles.
        apply_each[(COUNT // 256,)](x, out, COUNT, enable_fp_fusion=False)
    for function, actual in zip(FUNCTIONS, out, strict=True):
        expected = function(x.astype(np.longdouble)).astype(dtype)
        np.testing.assert_allclose(
            actual, expected, 3 * info.eps, info.smallest_subnormal, err_msg=function.__name__
        )


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_integer_division_through_the_reciprocal_is_exact(dtype):
    chance, limits = np.random.default_rng(0), np.iinfo(dtype)
    a, b = chance.integers(limits.max, size=(2, COUNT), dtype=dtype, endpoint=True)
    b = np.maximum(b >> chance.integers(limits.bits, size=COUNT, dtype=dtype), 1)
    a[::4], out = limits.max, np.zeros_like(a)
    with emulate("gfx942"):
        divide[(COUNT // 256,)](a, b, out)
    assert_array_equal(out, a // b)
