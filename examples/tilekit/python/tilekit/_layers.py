"""Softmax, normalisation, pooling and attention, with the arguments of `torch.nn.functional`.

Each takes float32 or bfloat16, computes in float32, and returns the type of its first argument.
"""

import operator
from collections.abc import Sequence
from typing import Any

from tilekit import _cpu
from tilekit._types import Array, ArrayT

Sizes = int | Sequence[int]

FLOAT32_EPSILON = 2.0**-23


def softmax(
    x: ArrayT, axis: int | None = None, *, dim: int | None = None, out: ArrayT | None = None
) -> ArrayT:
    """exp(x) / sum(exp(x)) along `axis`, by default the last. `dim` is PyTorch's name for it."""
    if dim is None:
        return _cpu.softmax(x, -1 if axis is None else axis, out)
    if axis is not None:
        raise TypeError("softmax: give axis or dim, not both")
    return _cpu.softmax(x, dim, out)


def layer_norm(
    x: ArrayT,
    normalized_shape: Sizes | None = None,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axes.

    `normalized_shape` gives their sizes. It defaults to the shape of the weight, or else to the last axis.
    """
    return _cpu.norm(False, x, _normalized("layer_norm", normalized_shape), weight, bias, eps, out)


def rms_norm(
    x: ArrayT,
    normalized_shape: Sizes | None = None,
    weight: Array | None = None,
    eps: float | None = None,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """x / sqrt(mean(x**2) + eps) * weight, over the axes of `layer_norm`. eps defaults to float32's epsilon."""
    shape = _normalized("rms_norm", normalized_shape)
    return _cpu.norm(True, x, shape, weight, None, FLOAT32_EPSILON if eps is None else eps, out)


def batch_norm(
    x: ArrayT,
    running_mean: Array,
    running_var: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """(x - running_mean) / sqrt(running_var + eps) * weight + bias, for each channel of x's second axis.

    The statistics are never updated, so `momentum` has no effect.
    """
    if training:
        raise ValueError("batch_norm: training must be False, since tilekit is for inference")
    return _cpu.batch_norm(x, running_mean, running_var, weight, bias, eps, out)


def max_pool2d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """The maximum of each window over the last two axes. The stride defaults to the kernel's size."""
    window = _window(kernel_size, stride, padding)
    return _cpu.max_pool(x, *window, _pair("dilation", dilation), bool(ceil_mode), out)


def avg_pool2d(
    x: ArrayT,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: ArrayT | None = None,
) -> ArrayT:
    """The mean of each window over the last two axes. The stride defaults to the kernel's size."""
    window = _window(kernel_size, stride, padding)
    return _cpu.average_pool(x, *window, bool(ceil_mode), bool(count_include_pad), divisor_override, out)


def scaled_dot_product_attention(
    query: ArrayT,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    query_offset: int = 0,
    out: ArrayT | None = None,
) -> ArrayT:
    """softmax(scale * query @ key.mT + attn_mask) @ value, for arrays of (..., heads, rows, size).

    A floating-point mask is added to the scores, and in a boolean one False hides a key. With `is_causal`,
    query i sees keys 0 to i + query_offset; to continue from a cache, the offset is the cache's old length.
    With `enable_gqa`, each head of key and value serves a group of query heads. `scale` defaults to
    1 / sqrt(size). A query that sees no key gives zeros.
    """
    if dropout_p != 0:
        raise ValueError("attention: dropout_p must be 0, since tilekit is for inference")
    causal, grouped = bool(is_causal), bool(enable_gqa)
    return _cpu.attention(query, key, value, attn_mask, causal, query_offset, scale, grouped, out)


def _normalized(op: str, shape: Sizes | None) -> tuple[int, ...] | None:
    try:
        return None if shape is None else _sizes("normalized_shape", shape)
    except TypeError as error:
        raise TypeError(f"{op}: {error}; give a weight by name, as in {op}(x, weight=w)") from None


def _window(size: Sizes, stride: Sizes | None, padding: Sizes) -> tuple[Sizes, Sizes, Sizes]:
    return (
        _pair("kernel_size", size),
        _pair("stride", size if stride is None else stride),
        _pair("padding", padding),
    )


def _pair(name: str, value: Sizes) -> tuple[int, int]:
    sizes = _sizes(name, value)
    if len(sizes) not in (1, 2):
        raise ValueError(f"{name} must be one number or two, not {value!r}")
    return sizes[0], sizes[-1]


def _sizes(name: str, value: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, value if hasattr(value, "__len__") else [value]))
    except TypeError:
        given = "an array" if hasattr(value, "shape") else repr(value)
        raise TypeError(f"{name} must be whole numbers, not {given}") from None
