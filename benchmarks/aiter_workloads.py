"""Launches of amd-aiter's hand-written kernels, each compared with NumPy.

The arguments are those of the wheel's own host code, in `aiter_meta/csrc/py_itfs_cu/` and `aiter_meta/hsa/`.
"""

import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn
from numpy.testing import assert_allclose, assert_array_equal

import drywarp
from benchmarks.packages import wheel
from tests.support import oracles
from tests.support.triton_workloads import normal

BF16_STEP = 2.0**-7  # several of these kernels truncate where NumPy rounds


def kernel(name: str) -> drywarp.Kernel:
    with zipfile.ZipFile(wheel("amd-aiter")) as archive, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{Path(name).name}.co")
        path.write_bytes(archive.read(f"aiter_meta/hsa/{name}.co"))
        (only,) = drywarp.load(path).values()
    return only


def shuffled(weights: np.ndarray, rows: int = 16) -> np.ndarray:
    """aiter's preshuffled weights: 16 bytes of each of `rows` rows lie together."""
    return weights.view(np.uint8).reshape(len(weights) // rows, rows, -1, 16).swapaxes(1, 2).copy()


def layer_norm(code: drywarp.Kernel) -> drywarp.Report:
    """Despite its name it never subtracts the mean that it computes, so it is an RMS norm with a bias."""
    m, n = 6, 8192
    (x, residual, out, total), (weight, bias) = normal(1, bfloat16, 4, m, n), normal(2, bfloat16, 2, n)
    report = code.launch(
        OutBuffer=out, InBuffer=x, WeightBuffer=weight, BiasBuffer=bias, epsilon=1e-5, M=m, N=n,
        OutResidualBuffer=total, InResidualBuffer=residual, grid=m // 2, block=256,
    )  # fmt: skip
    exact = x.astype(float) + residual.astype(float)
    assert_allclose(total.astype(float), exact, rtol=BF16_STEP)
    normalised = exact / np.sqrt((exact**2).mean(axis=1, keepdims=True) + 1e-5)
    expected = normalised * weight.astype(float) + bias.astype(float)
    assert_allclose(out.astype(float), expected, rtol=BF16_STEP, atol=1e-5)
    return report


def top_softmax(
    code: drywarp.Kernel, *, rows: int, experts: int, top: int, renormalize: bool
) -> drywarp.Report:
    tokens = 3 * rows
    scores = normal(6, np.float32, tokens, experts)
    chosen, weights = np.zeros((tokens, top), np.int32), np.zeros((tokens, top), np.float32)
    report = code.launch(
        T=chosen, W=weights, A=scores, batch=tokens, expert=experts, topk=top, renormalize=renormalize,
        out_stride=4 * top, grid=tokens // rows, block=256,
    )  # fmt: skip
    assert_array_equal(chosen, np.argsort(-scores)[:, :top])
    expected = np.take_along_axis(oracles.softmax(scores), chosen, axis=1)
    assert_allclose(
        weights, expected / (expected.sum(axis=1, keepdims=True) if renormalize else 1), rtol=1e-5
    )
    return report


def bf16_gemm(code: drywarp.Kernel, *, rows: int, splits: int) -> drywarp.Report:
    m, n, k = 2 * rows, 128, 1024
    a, b, d = normal(7, bfloat16, m, k), normal(8, bfloat16, n, k), np.zeros((m, n), np.float32)
    report = code.launch(
        D=d, A=a, B=b, alpha=1.0, strideC0=4 * n, strideA0=2 * k, strideB0=2 * k, Mdim=m, Ndim=n, Kdim=k,
        splitk=splits, grid=(n // 64, m // rows, splits), block=256,
    )  # fmt: skip
    assert_allclose(d, a.astype(float) @ b.astype(float).T, rtol=0, atol=1e-4)
    return report


def int8_gemm(code: drywarp.Kernel) -> drywarp.Report:
    m, n, k = 128, 256, 1024
    a, b = normal(9, np.int8, m, k, spread=20), normal(10, np.int8, n, k, spread=20)
    a_scale, b_scale = normal(11, np.float32, m, 1, spread=0.01), normal(12, np.float32, n, spread=0.01)
    bias, c = normal(13, np.float32, n), np.zeros((m, n), bfloat16)
    report = code.launch(
        C=c, A=a, B=shuffled(b, 32), SA=a_scale, SB=b_scale, BIAS=bias, M=m, N=n, K=k, PA=k, PB=k, PC=2 * n, KS=1,
        grid=(n // 128, m // 128), block=256,
    )  # fmt: skip
    expected = a.astype(float) @ b.astype(float).T * a_scale * b_scale + bias
    assert_allclose(c.astype(float), expected, rtol=BF16_STEP, atol=1e-5)
    return report


def fp8_gemm(code: drywarp.Kernel) -> drywarp.Report:
    m, n, k = 32, 512, 1024
    x, w, out = normal(14, float8_e4m3fn, m, k), normal(15, float8_e4m3fn, n, k), np.zeros((m, n), bfloat16)
    x_scales, w_scales = normal(16, np.float32, k // 128, m), normal(17, np.float32, n // 128, k // 128)
    report = code.launch(
        O=out, X=x, G=shuffled(w), XQ=x_scales, GQ=w_scales, dim=k, hdim=n, batch=m, eprt=1, Xs=k, GUs=k, Os=2 * n,
        grid=(n // 256, 1), block=256,
    )  # fmt: skip
    left = x.astype(float) * x_scales.T.repeat(128, axis=1)
    right = w.astype(float) * w_scales.repeat(128, axis=0).repeat(128, axis=1)
    assert_allclose(out.astype(float), left @ right.T, rtol=BF16_STEP, atol=1e-3)
    return report


def fp4_gemm(code: drywarp.Kernel, *, tile: tuple[int, int]) -> drywarp.Report:
    m, n, k = 256, 256, 1024
    a, b = normal(18, float4_e2m1fn, m, k, spread=2), normal(19, float4_e2m1fn, n, k, spread=2)
    scales = np.random.default_rng(20).integers(124, 129, (2, m, k // 32), np.uint8)
    a_scales, b_scales = (
        each.reshape(-1, 2, 16, k // 256, 2, 4).transpose(0, 3, 5, 2, 4, 1).copy() for each in scales
    )
    d = np.zeros((m, n), bfloat16)
    report = code.launch(
        D=d, A=oracles.packed_fp4(a), B=shuffled(oracles.packed_fp4(b)), alpha=1.0, strideC0=n, strideA0=k,
        strideB0=k, Mdim=m, Ndim=n, Kdim=k, ScaleA=a_scales, ScaleB=b_scales, strideScaleA0=k // 32,
        strideScaleB0=k // 32, grid=(n // tile[1], m // tile[0]), block=256,
    )  # fmt: skip
    assert_allclose(
        d.astype(float), oracles.scaled(a, scales[0]) @ oracles.scaled(b, scales[1]).T, rtol=BF16_STEP
    )
    return report


def attention(code: drywarp.Kernel, *, causal: bool) -> drywarp.Report:
    length, features, tile = 512, 128, 256
    q, k, v, out = (normal(seed, bfloat16, 1, length, features) for seed in range(21, 25))
    strides = {
        f"{tensor}{axis}": size
        for tensor in ("", "k_", "v_", "r_")
        for axis, size in (("Seqs", 2 * features), ("Hs", q.nbytes), ("Bs", q.nbytes))
    }
    report = code.launch(
        R=out, Q=q, K=k, V=v, scalar=features**-0.5, seq_len=length, kv_seq_len=length, Ts=2 * features * tile,
        gqa=1, q_head_num=1, qk_head_dim=features, v_head_dim=features, msk_opt=3 if causal else 5, **strides,
        grid=length // tile // (2 if causal else 1), block=512,
    )  # fmt: skip
    expected = oracles.attention(q, k, v, features**-0.5, causal=causal)
    assert_allclose(out.astype(float), expected, rtol=BF16_STEP, atol=BF16_STEP)
    return report


# By their files under aiter_meta/hsa/.
WORKLOADS: dict[str, Callable[[drywarp.Kernel], drywarp.Report]] = {
    "gfx942/layer_norm": layer_norm,
    "gfx942/topksoftmax/topksoftmax_4x128x8": partial(
        top_softmax, rows=4, experts=128, top=8, renormalize=False
    ),
    "gfx942/topksoftmax/topksoftmax_12x256x6": partial(
        top_softmax, rows=12, experts=256, top=6, renormalize=True
    ),
    "gfx942/bf16gemm/bf16gemm_outf32_tn_32x64_pf3": partial(bf16_gemm, rows=32, splits=1),
    "gfx950/bf16gemm/bf16gemm_outf32_tn_96x64_pf3": partial(bf16_gemm, rows=96, splits=2),
    "gfx942/i8gemm/I8gemm_bf16_perTokenI8_BpreShuffle_128x128": int8_gemm,
    "gfx950/f8_block_scale_mi350_x32": fp8_gemm,
    "gfx950/f4gemm/f4gemm_bf16_per1x32Fp4_BpreShuffle_128x128": partial(fp4_gemm, tile=(128, 128)),
    "gfx942/fmha_v3_fwd/MI300/fwd_hd128_bf16_rtne": partial(attention, causal=False),
    "gfx950/fmha_v3_fwd/fwd_hd128_bf16_causal": partial(attention, causal=True),
}
