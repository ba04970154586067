"""The kernels of algebra.hip, by NumPy."""

import numpy as np
from ml_dtypes import bfloat16

from tests.emulator.kernels.case import Case, Cases, Output, integers, normal

CASES = Cases()


def _product(a, b, dtype="f4", tolerance=1e-5):
    return Output(a.astype("f8") @ b.astype("f8"), dtype, tolerance=tolerance)


@CASES.add
def saxpy(random):
    x, y = normal(random, (2, 1000))
    return Case(x, Output(y + 2.5 * x, initial=y, tolerance=1e-6), 2.5, 1000, grid=3, block=100)


@CASES.add
def add_float4(random):
    a, b = normal(random, (2, 256, 4))
    return Case(a, b, Output(a + b), grid=2, block=128)


@CASES.add
def gemm_tiled(random):
    a, b = normal(random, (29, 37)), normal(random, (37, 21))
    return Case(a, b, _product(a, b), 29, 21, 37, grid=(2, 2), block=(16, 16))


@CASES.add
def gemm_double(random):
    a, b = normal(random, (13, 35), "f8"), normal(random, (35, 30), "f8")
    return Case(a, b, _product(a, b, "f8", 1e-13), 13, 30, 35, grid=(2, 1), block=(16, 16))


@CASES.add
def gemm_double_buffered(random):
    a, b = normal(random, (32, 24)), normal(random, (24, 64))
    return Case(a, b, _product(a, b), 64, 24, grid=(2, 1), block=(8, 8))


@CASES.add
def gemm_mfma(random):
    a, b = normal(random, (64, 48), "f2"), normal(random, (32, 48), "f2")
    return Case(a, b, _product(a, b.T), 32, 48, grid=(1, 2), block=256)


@CASES.add
def gemv_int8(random):
    matrix, vector = integers(random, (128, 44), "i1"), integers(random, 44, "i1")
    return Case(matrix, vector, Output(matrix.astype("i4") @ vector), 11, grid=2, block=64)


@CASES.add
def sparse_product(random):
    dense = normal(random, (150, 90), "f8") * (random.random((150, 90)) < 0.06)
    rows, columns = dense.nonzero()
    starts, x = np.searchsorted(rows, np.arange(151)).astype("i4"), normal(random, 90, "f8")
    y = _product(dense, x, "f8", 1e-13)
    return Case(starts, columns.astype("u2"), dense[rows, columns], x, y, 150, grid=2, block=128)


@CASES.add
def transpose(random):
    matrix = integers(random, (27, 41), "i2")
    return Case(matrix, Output(matrix.T), 27, 41, grid=(3, 2), block=(16, 16))


@CASES.add
def fft(random):
    signal = normal(random, 512).view("c8")
    twiddles = np.exp(-2j * np.pi * np.arange(128) / 256).astype("c8")
    return Case(
        signal, twiddles, Output(np.fft.fft(signal.astype("c16")).view("f8"), "f4", tolerance=2e-5), block=128
    )


@CASES.add
def convolve(random):
    signal, taps = normal(random, 300), np.array([1, 4, 6, 10, 6, 4, 1]) / 32
    return Case(
        signal, Output(np.convolve(signal, taps, "same"), "f4", tolerance=1e-6), 300, grid=3, block=128
    )


@CASES.add
def laplacian_3d(random):
    field = normal(random, (7, 9, 13), "f8")
    whole = sum(np.roll(field, step, axis) for step in (-1, 1) for axis in range(3)) - 6 * field
    inside = Output(np.pad(whole[1:-1, 1:-1, 1:-1], 1), tolerance=1e-13)
    return Case(field, inside, 13, 9, 7, grid=(2, 3, 2), block=(8, 3, 4))


@CASES.add
def game_of_life(random):
    board = first = (random.random((16, 16)) < 0.4).astype("u1")
    for _ in range(4):
        around = sum(np.roll(board, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y)
        board = ((around == 3) | (around == 2) & board).astype("u1")
    return Case(Output(board, initial=first), 4, block=(16, 16))


@CASES.add
def nbody(random):
    bodies = normal(random, (192, 4))
    apart = bodies[None, :, :3].astype("f8") - bodies[:, None, :3]
    pull = bodies[:, 3] * ((apart**2).sum(-1) + 0.25) ** -1.5
    forces = np.pad((apart * pull[..., None]).sum(1), ((0, 0), (0, 1)))
    return Case(bodies, Output(forces, "f4", tolerance=2e-5), 192, grid=2, block=96, shared=96 * 16)


@CASES.add
def softmax(random):
    logits = 3 * normal(random, (3, 300))
    weights = np.exp(logits.astype("f8"))
    return Case(
        logits, Output(weights / weights.sum(1, keepdims=True), "f4", tolerance=2e-7), 300, grid=3, block=128
    )


@CASES.add
def layer_norm_half(random):
    x, gain = normal(random, (2, 333), "f2") + 2, normal(random, 333, "f2")
    centred = x - x.mean(1, "f8", keepdims=True)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * gain
    return Case(x, gain, Output(expected, "f2", tolerance=5e-4), 333, grid=2, block=128)


@CASES.add
def silu_bf16(random):
    gate, up = normal(random, (2, 256), bfloat16)
    x = gate.astype("f8")
    return Case(
        gate, up, Output(x / (1 + np.exp(-x)) * up.astype("f8"), bfloat16, tolerance=2**-8), grid=2, block=128
    )


@CASES.add
def packed_half(random):
    a, b = normal(random, (2, 128, 2), "f2")
    x, y = a.astype("f8"), b.astype("f8")
    fused, dot = np.maximum(x * y + x[:, ::-1], 0), (x * y).sum(1) + 1
    return Case(a, b, Output(fused, "f2"), Output(x / y, "f2"), Output(dot, "f4", tolerance=1e-6), block=128)


@CASES.add
def logarithms(random):
    given = random.uniform(0.01, 8, 128).astype("f4")
    x = given.astype("f8")
    expected = np.stack([np.log(x), np.log2(x), np.exp2(x), np.sin(2 * np.pi * x)], 1)
    return Case(given, Output(expected, "f4", tolerance=1e-6), block=128)


@CASES.add
def quantize(random):
    x = np.round(normal(random, 256) * 128) / 128  # so that many are ties
    return Case(x, Output(np.clip(np.rint(x * 64), -128, 127), "i1"), 64.0, grid=4, block=64)


@CASES.add
def dequantize_int4(random):
    nibbles, scales = random.integers(-8, 8, (32, 32)), normal(random, (32, 1), "f2")
    packed = (nibbles[:, ::2] & 15 | nibbles[:, 1::2] << 4).astype("u1")
    return Case(packed, scales, Output(nibbles.astype("f2") * scales), block=128)


@CASES.add
def grayscale(random):
    pixels = integers(random, (19, 45, 4), "u1")
    return Case(
        pixels, Output((pixels @ [77, 150, 29, 0] + 128) >> 8, "u1"), 45, 19, grid=(2, 5), block=(32, 4)
    )
