"""What well-known kernels compute, in NumPy and in double precision."""

import ml_dtypes
import numpy as np


def softmax(x):
    powers = np.exp(x.astype(float) - x.astype(float).max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def layer_norm(x, weight, bias, epsilon):
    x, weight, bias = (each.astype(float) for each in (x, weight, bias))
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(x.var(axis=-1, keepdims=True) + epsilon) * weight + bias


def attention(q, k, v, scale, *, causal):
    """Each is [head, position, feature]."""
    scores = q.astype(float) @ k.astype(float).swapaxes(-1, -2) * scale
    return softmax(np.where(np.tri(*scores.shape[-2:]) if causal else True, scores, -np.inf)) @ v.astype(
        float
    )


def scaled(values, exponents):
    """Each E8M0 exponent covers 32 values of a row."""
    return values.astype(float) * exponents.view(ml_dtypes.float8_e8m0fnu).astype(float).repeat(32, axis=1)


def packed_fp4(values):
    """Two neighbours in a row share a byte, the first in its lower half."""
    codes = values.view(np.uint8)
    return np.ascontiguousarray(codes[:, ::2] | codes[:, 1::2] << 4)
