"""Against the definitions, in NumPy's float64."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from support import arrays, assert_close, assert_computes, floating, wide

import tilekit

sizes = st.sampled_from([2, 3, 1, 5, 17, 0])


def shapes(least, most=4):
    return st.lists(sizes, min_size=least, max_size=most).map(tuple)


def softmax(x, axis):
    powers = np.exp(x)
    return powers / np.maximum(powers.sum(axis, keepdims=True), 1e-300)


@given(st.data(), shapes(1), floating)
def test_softmax(data, shape, dtype):
    x, axis = data.draw(arrays(shape, dtype)), data.draw(st.integers(-len(shape), len(shape) - 1))
    assert_computes(data, partial(tilekit.softmax, x, axis), softmax(wide(x), axis), dtype)


@given(st.data(), shapes(0, 2), shapes(1, 2), floating)
def test_layer_norm_and_rms_norm(data, rows, row, dtype):
    x, weight, bias = (data.draw(arrays(shape, dtype)) for shape in (rows + row, row, row))

    def mean(values):
        return values.sum(tuple(range(-len(row), 0)), keepdims=True) / max(weight.size, 1)

    def normalized(values):
        return values / np.sqrt(mean(values**2) + 0.5) * wide(weight)

    expected = normalized(wide(x) - mean(wide(x))) + wide(bias)
    assert_computes(data, partial(tilekit.layer_norm, x, row, weight, bias, 0.5), expected, dtype)
    assert_computes(data, partial(tilekit.rms_norm, x, weight=weight, eps=0.5), normalized(wide(x)), dtype)


@given(st.data(), shapes(2), floating)
def test_batch_norm(data, shape, dtype):
    x = data.draw(arrays(shape, dtype))
    statistics = [data.draw(arrays(shape[1:2])) for _ in range(4)]
    mean, variance, weight, bias = map(wide, statistics)
    expected = ((wide(x).swapaxes(1, -1) - mean) / np.sqrt(variance + 9) * weight + bias).swapaxes(1, -1)
    assert_computes(data, partial(tilekit.batch_norm, x, *statistics, eps=9), expected, dtype)


@given(st.data(), shapes(0, 3), st.integers(2, 3), st.integers(1, 3), st.integers(0, 1), floating)
def test_pooling(data, images, size, stride, padding, dtype):
    x = data.draw(arrays((*images, 4, 11), dtype))

    def windows(fill):
        padded = np.pad(wide(x), [(0, 0)] * len(images) + [(padding, padding)] * 2, constant_values=fill)
        return sliding_window_view(padded, (size, size), (-2, -1))[..., ::stride, ::stride, :, :]

    window = size, stride, padding
    assert_computes(data, partial(tilekit.max_pool2d, x, *window), windows(-np.inf).max((-2, -1)), dtype)
    assert_computes(data, partial(tilekit.avg_pool2d, x, *window), windows(0).mean((-2, -1)), dtype)


@given(
    st.data(), shapes(0, 3), st.tuples(sizes, sizes, sizes, sizes), floating, st.none() | st.integers(-2, 5)
)
def test_attention_broadcasts_its_arguments(data, leading, lengths, dtype, offset):
    queries, keys, size, value_size = lengths

    def stretched(shape):
        return tuple(
            data.draw(st.sampled_from([n, n, 1])) for n in shape[data.draw(st.integers(0, len(shape))) :]
        )

    q = data.draw(arrays((*stretched(leading), queries, size), dtype))
    k = data.draw(arrays((*stretched(leading), keys, size), dtype))
    v = data.draw(arrays((*stretched(leading), keys, value_size), dtype))
    scores = wide(q) @ wide(k).mT / max(size, 1) ** 0.5
    mask = data.draw(arrays(stretched(scores.shape), data.draw(st.sampled_from([bool, dtype]))))
    scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else wide(mask))
    if offset is not None:
        scores = np.where(np.tri(queries, keys, offset), scores, -np.inf)
    call = partial(tilekit.attention, q, k, v, mask, is_causal=offset is not None, query_offset=offset or 0)
    assert_computes(data, call, softmax(scores, -1) @ wide(v), dtype)


@pytest.mark.parametrize("size", [2, 1001])
@pytest.mark.parametrize("magnitude", [1e-30, 1e-21, 1e20, 1e37, 3.4e38])
def test_norms_take_the_whole_range_of_a_float(random, size, magnitude):
    x = np.tanh(5 * random(3, size)) * np.float32(magnitude)
    weight, bias = random(2, size)
    centred = wide(x) - wide(x).mean(-1, keepdims=True)
    expected = centred / centred.std(-1, keepdims=True) * weight + bias
    assert_close(tilekit.layer_norm(x, weight=weight, bias=bias, eps=0), expected)
    expected = wide(x) / np.sqrt(np.mean(wide(x) ** 2, -1, keepdims=True))
    assert_close(tilekit.rms_norm(x, eps=0, out=x), expected)
