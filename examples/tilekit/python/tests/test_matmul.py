import copy
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from ml_dtypes import bfloat16
from support import arrays, assert_close, assert_computes, floating, wide

import tilekit

shapes = mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=4, max_dims=2)
full_shapes = mutually_broadcastable_shapes(signature=np.matmul.signature, max_side=9, max_dims=2)


@given(st.data(), full_shapes | shapes, st.sampled_from([np.float32, bfloat16, np.int8]))
def test_matmul_is_numpys(data, shapes, dtype):
    a, b = (data.draw(arrays(shape, dtype)) for shape in shapes.input_shapes)
    assert_computes(
        data, partial(tilekit.matmul, a, b), wide(a) @ wide(b), np.int32 if dtype is np.int8 else dtype
    )


@given(st.data(), full_shapes, floating)
def test_the_epilogue_follows_the_product(data, shapes, factor_type):
    a, b = (data.draw(arrays(shape, np.int8)) for shape in shapes.input_shapes)
    columns = b.shape[-1:] if b.ndim > 1 else (1,)
    a_scales, b_scales, bias = (
        data.draw(arrays(shape, factor_type)) for shape in (a.shape[:-1], columns, columns)
    )
    product = (wide(a) * wide(a_scales)[..., None]) @ wide(b)
    expected = np.maximum(product * wide(b_scales).squeeze() / 1024 + wide(bias).squeeze(), 0)
    options = {
        "bias": bias,
        "a_scales": a_scales,
        "b_scales": b_scales,
        "scale": 1 / 1024,
        "activation": "relu",
    }
    assert_computes(data, partial(tilekit.matmul, a, b, **options), expected, np.float32)


@pytest.mark.parametrize(("count", "size"), [(1001, 3), (9, 40), (3, 70)])
def test_threads_share_a_batch_of_any_size(random, count, size):
    a, b, scales = random(count, 1, size, size).mT, random(2, size, size), random(count, 1, size) / size
    threads = tilekit.get_num_threads()
    tilekit.set_num_threads(3)
    try:
        assert_close(tilekit.matmul(a, b, a_scales=scales), wide(a) @ wide(b) * scales[..., None])
    finally:
        tilekit.set_num_threads(threads)


@pytest.mark.parametrize(("dtype", "error"), [(None, 1e-6), (bfloat16, 5e-3), ("int8", 2e-2)])
def test_packed_weights_keep_their_own_copy(random, dtype, error):
    x, weight, bias = random(2, 5, 70), random(33, 70), random(33)
    expected = wide(x) @ wide(weight).T + bias
    assert_close(tilekit.linear(x, weight, bias), expected)
    packed = tilekit.pack(weight.T, dtype)
    weight[...] = 0
    found = np.linalg.norm(tilekit.matmul(x, packed, bias=bias) - expected) / np.linalg.norm(expected)
    assert error / 100 < found < error
    assert (packed.shape, packed.dtype) == ((70, 33), np.dtype(dtype or "float32").name)
    assert copy.deepcopy(packed) is packed


def test_a_group_mixes_sizes_types_and_packing(random):
    a = [random(3, 8), random(0, 8), random(2, 70, 90).astype(bfloat16), random(8)]
    b = [random(8, 5), random(8, 2), random(2, 90, 40).astype(bfloat16), random(8, 6)]
    out = np.zeros((3, 9), np.float32)
    results = tilekit.group_matmul(
        a,
        [*b[:3], tilekit.pack(b[3])],
        bias=[np.ones(5, np.float32), None, None, None],
        out_dtype=np.float32,
        out=[out[:, 4:], None, None, None],
    )
    for result, left, right, shift in zip(results, a, b, [1, 0, 0, 0], strict=True):
        assert_close(result, wide(left) @ wide(right) + shift)
    assert np.array_equal(out, np.hstack([np.zeros((3, 4)), results[0]]))
    assert tilekit.group_matmul([], []) == []


@given(st.data(), st.lists(st.integers(0, 20), min_size=1, max_size=3), floating)
def test_quantizing_is_within_half_a_step(data, shape, dtype):
    x = data.draw(arrays(shape, dtype))
    values, scales = tilekit.quantize(
        x, out=(data.draw(st.none() | arrays(shape, np.int8, writable=True)), None)
    )
    assert values.dtype == np.int8
    assert_close(scales, np.abs(wide(x)).max(-1, initial=0) / 127)
    assert (np.abs(wide(values) * scales[..., None] - wide(x)) <= 0.5001 * scales[..., None]).all()


@given(st.data(), st.lists(st.integers(0, 9), max_size=3), floating, floating)
def test_converting_rounds_as_ml_dtypes_does(data, shape, source, target):
    x = data.draw(arrays(shape, source))
    assert tilekit.convert(x, target).tobytes() == x.astype(target).tobytes()


def test_settings_last_and_every_instruction_set_agrees(random):
    a, b = random(70, 90), random(90, 110)
    isa, threads = tilekit.get_isa(), tilekit.get_num_threads()
    try:
        tilekit.set_num_threads(3)
        for name in tilekit.supported_isas():
            tilekit.set_isa(name)
            assert (tilekit.get_isa(), tilekit.pack(b).isa, tilekit.get_num_threads()) == (name, name, 3)
            assert_close(tilekit.matmul(a, b), wide(a) @ wide(b))
    finally:
        tilekit.set_isa(isa)
        tilekit.set_num_threads(threads)
