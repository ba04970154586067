"""The ISA's formulas for each fragment of mma, and where ptxas loads those of wmma from for sm_80.

In each, g is the lane's group, t its place in that group, and i the item.
"""

import ml_dtypes
import numpy as np

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "f64": np.float64,
}
DTYPES |= {"e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
BITS = {name: np.dtype(dtype).itemsize * 8 for name, dtype in DTYPES.items()}
BITS |= {"s32": 32, "s8": 8, "u8": 8, "s4": 4, "u4": 4, "b1": 1}

_TALL_A = {
    64: lambda g, t, i: (g + 8 * (i % 2), t + 2 * (i - i % 2)),
    32: lambda g, t, i: (g + 8 * (i in (1, 3)), t + 4 * (i >= 2)),
    16: lambda g, t, i: (g + 8 * (i in (2, 3, 6, 7)), 2 * t + (i & 1) + 8 * (i >= 4)),
    8: lambda g, t, i: (g + 8 * (4 <= i < 8 or i >= 12), 4 * t + (i & 3) + 16 * (i >= 8)),
    4: lambda g, t, i: (g + 8 * (8 <= i < 16 or i >= 24), 8 * t + (i & 7) + 32 * (i >= 16)),
    1: lambda g, t, i: (g + 8 * (32 <= i < 64 or i >= 96), 32 * t + (i & 31) + 128 * (i >= 64)),
}
_B = {
    64: lambda g, t, i: (t + 4 * i, g),
    32: lambda g, t, i: (t + 4 * i, g),
    16: lambda g, t, i: (2 * t + (i & 1) + 8 * (i // 2), g),
    8: lambda g, t, i: (4 * t + (i & 3) + 16 * (i // 4), g),
    4: lambda g, t, i: (8 * t + (i & 7) + 32 * (i // 8), g),
    1: lambda g, t, i: (32 * t + (i & 31) + 128 * (i // 32), g),
}
# The line and the k of each register's first element in lane 0, by the number of lines and the size of an element.
_HALVES = [(0, 0), (8, 0), (0, 8), (8, 8)]
_WMMA_A = {
    (8, 16): [(0, 0), (0, 8)],
    (16, 16): _HALVES,
    (32, 16): _HALVES + [(16 + line, k) for line, k in _HALVES],
    (16, 32): [(0, 0), (8, 0), (0, 4), (8, 4)],
    **{(lines, 8): [(line, 0) for line in range(0, lines, 8)] for lines in (8, 16, 32)},
    **{(8, bits): [(0, 0)] for bits in (1, 4, 64)},
}
_WMMA_B = _WMMA_A | {(16, 16): sorted(_HALVES), (16, 32): sorted(_WMMA_A[16, 32])}
_WMMA_C = {(8, 8): [(0, 0)], (16, 16): _HALVES, (32, 8): [(0, 0), (8, 0), (16, 0), (24, 0)]}


def _wmma_factor(table, lines, bits):
    starts, run = table[lines, bits], max(32 // bits, 1)
    return lambda g, t, i: np.add(starts[i // run % len(starts)], (g, t * run + i % run))


def _fourfold(matrix, type_name, order):
    """Of the lane's own product."""

    def place(g, t, i):
        high = 4 * (g >= 4)
        if matrix == "a":
            return (t + high, i) if order == "row" else (i + high, t)
        if matrix == "b":
            return (t, i + high) if order == "row" else (i, t + high)
        return (
            (t + high, i) if type_name == "f16" else ((t & 1) + (i & 2) + high, (i & 4) + (t & 2) + (i & 1))
        )

    return place


def _formula(product, matrix, order):
    (m, n, _), bits = product.shape, BITS[product.a]
    if is_fourfold(product):
        return _fourfold(matrix, getattr(product, matrix), order)
    if product.opcode == "wmma":
        if matrix in "ab":
            a, b = _wmma_factor(_WMMA_A, m, bits), _wmma_factor(_WMMA_B, n, bits)
            return a if matrix == "a" else lambda *each: b(*each)[::-1]
        return lambda g, t, i: np.add(_WMMA_C[max(m, n), min(m, n)][i // 2], (g, 2 * t + i % 2))[
            :: -1 if m < n else 1
        ]
    if matrix in "ab":
        return _TALL_A[bits] if matrix == "a" else _B[bits]
    return lambda g, t, i: (g + 8 * (i >= 2), 2 * t + (i & 1))


def is_fourfold(product):
    return (*product.shape, product.a) == (8, 8, 4, "f16")


def places(product, matrix, shape, order=None):
    """Indexes an array of products, rows and columns, to give the items of each lane."""
    formula, items = _formula(product, matrix, order), np.prod(shape) // 32
    if (product.opcode, product.a) == ("wmma", "f16") and matrix in "ab":
        items = 16
    table = [[(g % shape[0], *formula(g, t, i)) for i in range(items)] for g in range(8) for t in range(4)]
    return tuple(np.moveaxis(table, 2, 0))


def to_codes(values, type_name):
    if type_name in DTYPES:
        return values.astype(DTYPES[type_name]).view(f"u{BITS[type_name] // 8}")
    return values.astype(np.int64) % 2 ** BITS[type_name]
