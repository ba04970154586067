"""Arrays in every layout, and comparison with float64."""

import numpy as np
from hypothesis import strategies as st
from ml_dtypes import bfloat16

floating = st.sampled_from([np.float32, bfloat16])


@st.composite
def arrays(draw, shape, dtype=np.float32, writable=False):
    """Random values in a view that may be transposed, sliced, reversed or, unless writable, broadcast."""
    generator = np.random.default_rng(draw(st.integers(0, 9)))
    steps = st.sampled_from([1, 1, 1, 2, -1] if writable else [1, 1, 1, 2, -1, 0])
    steps = [draw(steps) for _ in shape] if draw(st.booleans()) else [1] * len(shape)
    order = draw(st.permutations(range(len(shape)))) if draw(st.booleans()) else range(len(shape))
    sizes = [size * abs(step) if step else 1 for size, step in zip(shape, steps, strict=True)]
    values = generator.normal(size=[sizes[axis] for axis in order])
    stored = np.array(values > -0.5 if dtype is bool else values * 30 if dtype is np.int8 else values).astype(
        dtype
    )
    view = stored.transpose(np.argsort(order))[(*(slice(None, None, step or 1) for step in steps), ...)]
    return view if writable else np.broadcast_to(view, shape)


def wide(array):
    return np.asarray(array).astype(np.float64)


def assert_close(actual, expected, dtype=np.float32):
    assert (actual.dtype, actual.shape) == (dtype, np.shape(expected))
    np.testing.assert_allclose(wide(actual), expected, rtol=2**-8 if dtype is bfloat16 else 1e-5, atol=2e-5)


def assert_computes(data, operator, expected, dtype):
    """Both into a new array and into one of any layout."""
    assert_close(operator(out=None), expected, dtype)
    out = data.draw(arrays(np.shape(expected), dtype, writable=True))
    assert operator(out=out) is out
    assert_close(out, expected, dtype)
