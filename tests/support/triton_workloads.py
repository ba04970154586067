"""Launches of the kernels in `triton_kernels`, each compared with NumPy. They need an active session."""

from functools import partial

import ml_dtypes
import numpy as np
import triton
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import oracles
from tests.support import triton_kernels as kernels

MX_FORMATS = {"e2m1": ml_dtypes.float4_e2m1fn, "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}


def normal(seed, dtype, *shape, spread=1):
    return (np.random.default_rng(seed).standard_normal(shape) * spread).astype(np.float32).astype(dtype)


def add():
    x, y, out = normal(1, np.float32, 3, 3001)
    kernels.add[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, y, out, len(x), BLOCK=1024)
    assert_array_equal(out, x + y)


def softmax():
    x, out = normal(2, np.float32, 2, 7, 781, spread=3)
    kernels.softmax[(3,)](x, out, *x.shape, BLOCK=1024, num_warps=8)
    assert_allclose(out, oracles.softmax(x), rtol=1e-5)


def layer_norm():
    (x, out), (weight, bias) = normal(3, np.float16, 2, 5, 2400), normal(4, np.float16, 2, 2400)
    kernels.layer_norm[(len(x),)](x, weight, bias, out, x.shape[1], 1e-5, BLOCK=1024)
    assert_allclose(out, oracles.layer_norm(x, weight, bias, 1e-5), rtol=1e-3, atol=1e-5)


def matmul(dtype, *, order="C", precision=None, **options):
    """`order` is that of B. No size is a whole number of tiles."""
    m, n, k = 80, 112, 208
    a, b = normal(5, dtype, m, k, spread=4), np.asarray(normal(6, dtype, k, n, spread=4), order=order)
    c = np.zeros((m, n), {np.int8: np.int32, np.float64: np.float64}.get(dtype, np.float32))
    strides = [stride // b.itemsize for stride in b.strides]
    kernels.matmul[(2, 2)](a, b, c, m, n, k, *strides, TILE=64, DEPTH=64, PRECISION=precision, **options)
    tolerance = 1.5 if precision == "tf32" else 1e-10 if dtype is np.float64 else 1e-3
    assert_allclose(c, a.astype(float) @ b.astype(float), rtol=0, atol=tolerance)


def scaled_matmul(a_format, b_format, *, along_k=True, **options):
    m, n, k = 64, 128, 512
    a, b = normal(7, MX_FORMATS[a_format], m, k, spread=2), normal(8, MX_FORMATS[b_format], n, k, spread=2)
    a_scales, b_scales = np.split(
        np.random.default_rng(9).integers(124, 129, (m + n, k // 32), np.uint8), [m]
    )
    stored = [each if along_k else each.T.copy() for each in (a, b)]
    left, right = (oracles.packed_fp4(each) if each.dtype == MX_FORMATS["e2m1"] else each for each in stored)
    c = np.zeros((m, n), np.float32)
    kernels.scaled_matmul[(1, 2)](
        left,
        a_scales,
        right,
        b_scales,
        c,
        m,
        n,
        k,
        a_format,
        b_format,
        along_k,
        TILE=64,
        DEPTH=128,
        **options,
    )
    assert_allclose(c, oracles.scaled(a, a_scales) @ oracles.scaled(b, b_scales).T, rtol=0, atol=1e-3)


def attention(dtype, *, causal, **options):
    q, k, v, out = normal(10, dtype, 4, 2, 150, 64)
    kernels.attention[(3, 2)](q, k, v, out, 150, 0.125, causal, HEAD=64, QUERIES=64, KEYS=32, **options)
    tolerance = 2 * float(ml_dtypes.finfo(dtype).eps)
    assert_allclose(
        out.astype(float), oracles.attention(q, k, v, 0.125, causal=causal), rtol=0, atol=tolerance
    )


_COMMON = {
    "add": add,
    "softmax": softmax,
    "layer-norm": layer_norm,
    "matmul-fp16": partial(matmul, np.float16),
    "matmul-bf16": partial(matmul, ml_dtypes.bfloat16, order="F", matrix_instr_nonkdim=16, num_stages=3),
    "matmul-int8": partial(matmul, np.int8, num_warps=2),
    "attention-fp16": partial(attention, np.float16, causal=False),
    "attention-bf16-causal": partial(attention, ml_dtypes.bfloat16, causal=True, num_warps=2),
}
WORKLOADS = {
    "gfx942": {
        **_COMMON,
        "matmul-fp8": partial(matmul, ml_dtypes.float8_e4m3fnuz),
        "matmul-bf8": partial(matmul, ml_dtypes.float8_e5m2fnuz, order="F", matrix_instr_nonkdim=16),
        "matmul-fp32": partial(matmul, np.float32),
        "matmul-tf32": partial(matmul, np.float32, precision="tf32"),
    },
    "gfx950": {
        **_COMMON,
        "matmul-fp8": partial(matmul, ml_dtypes.float8_e4m3fn),
        "matmul-bf8": partial(matmul, ml_dtypes.float8_e5m2, order="F", matrix_instr_nonkdim=16),
        "matmul-fp64": partial(matmul, np.float64, num_stages=1),
        "scaled-fp4": partial(scaled_matmul, "e2m1", "e2m1"),
        "scaled-fp4-transposed": partial(scaled_matmul, "e2m1", "e2m1", along_k=False),
        "scaled-fp8": partial(scaled_matmul, "e4m3", "e5m2"),
        "scaled-fp8-fp4": partial(scaled_matmul, "e4m3", "e2m1", matrix_instr_nonkdim=16),
    },
}
