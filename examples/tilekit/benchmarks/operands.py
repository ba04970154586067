"""The inputs of a case, the same in every process, and the check of a result against float64."""

import functools
import math

import ml_dtypes
import numpy as np
from cases import Attention, Matmul
from numpy.typing import NDArray

Array = NDArray[np.generic]


def aligned(shape: tuple[int, ...], dtype: str) -> Array:
    """Starts on a cache line, which NumPy's own arrays do only by chance."""
    kind = np.dtype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    size = math.prod(shape) * kind.itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(kind).reshape(shape)


@functools.lru_cache(maxsize=3)
def random(shape: tuple[int, ...], dtype: str, seed: int, limit: int = 128) -> Array:
    generator = np.random.default_rng(seed)
    result = aligned(shape, dtype)
    if dtype == "int8":
        result[...] = generator.integers(-limit, limit, shape, np.int8)
    else:
        result[...] = generator.random(shape, np.float32) * 2 - 1
    return result


def matmul_operands(case: Matmul) -> tuple[Array, Array, Array]:
    """A, B, and an output in the type of the sums."""
    limit = 128 if case.full_range else 64
    if case.layout == "transposed":
        b = random((case.n, case.k), case.dtype, 2, limit).T
    else:
        b = random((case.k, case.n), case.dtype, 2, limit)
    c = aligned((case.m, case.n), "int32" if case.dtype == "int8" else "float32")
    return random((case.m, case.k), case.dtype, 1), b, c


def wrong_in_matmul(a: Array, b: Array, c: Array) -> float:
    """The share of wrong elements, in some columns from across the result."""
    columns = np.linspace(0, c.shape[1] - 1, 33).astype(int)
    expected = a.astype(np.float64) @ b[:, columns].astype(np.float64)
    tolerance = 0 if c.dtype == np.int32 else 1e-3
    return float(np.mean(~(np.abs(c[:, columns] - expected) <= tolerance)))


def attention_operands(case: Attention) -> tuple[Array, Array, Array]:
    queries = (case.batch, case.heads, case.queries, case.head_size)
    keys = (case.batch, case.kv_heads, case.keys, case.head_size)
    return random(queries, case.dtype, 1), random(keys, case.dtype, 2), random(keys, case.dtype, 3)


def wrong_in_attention(case: Attention, result: Array) -> float:
    """The share of wrong elements in the last head."""
    q, k, v = (x[-1, -1].astype(np.float64) for x in attention_operands(case))
    weights = np.exp(q @ k.T / math.sqrt(case.head_size))
    if case.causal:
        weights = np.tril(weights)
    expected = weights @ v / weights.sum(axis=1, keepdims=True)
    tolerance = (1e-2 if case.dtype == "bfloat16" else 1e-4) * np.abs(expected).max(axis=1, keepdims=True)
    return float(np.mean(~(np.abs(result[-1, -1].astype(np.float64) - expected) <= tolerance)))
