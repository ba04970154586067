"""What the binding does with unusual arrays and bad arguments."""

import subprocess
import sys
import textwrap
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.lib.stride_tricks import as_strided
from support import assert_close, wide

import tilekit
from tilekit import attention, group_matmul, matmul, softmax

X = np.ones((4, 4), np.float32)
BYTES = X.astype(np.int8)
HEADS = np.ones((4, 2, 2), np.float32)

# Each takes a 4 x 4 matrix, and gives one.
OPERATORS = {
    "matmul": lambda x, out: matmul(x, x, out),
    "linear": lambda x, out: tilekit.linear(x, X, x[0] if isinstance(x, np.ndarray) else None, out=out),
    "convert": lambda x, out: tilekit.convert(x, "float32", out=out),
    "softmax": lambda x, out: softmax(x, out=out),
    "layer_norm": lambda x, out: tilekit.layer_norm(x, out=out),
    "rms_norm": lambda x, out: tilekit.rms_norm(x, out=out),
    "batch_norm": lambda x, out: tilekit.batch_norm(x, X[0], X[0], out=out),
    "max_pool2d": lambda x, out: tilekit.max_pool2d(x, 3, 1, 1, out=out),
    "avg_pool2d": lambda x, out: tilekit.avg_pool2d(x, 3, 1, 1, out=out),
    "attention": lambda x, out: attention(x, x, x, out=out),
}

BAD_INPUTS = [
    (X.tolist(), TypeError, "not list"),
    (None, TypeError, "not NoneType"),
    (X.astype(np.float64), TypeError, "is float64"),
    (X.astype(np.float16), TypeError, "is float16"),
    (X.astype(bool), TypeError, "is bool"),
    (X.astype(object), TypeError, "is object"),
    (X.astype(np.int32), ValueError, "int32"),
    (np.zeros((4, 4), "V0"), TypeError, "V0"),
    (X.astype(X.dtype.newbyteorder()), TypeError, "byte order"),
    (np.zeros(65, np.uint8)[1:].view(np.float32).reshape(4, 4), ValueError, "not aligned"),
    (np.zeros((4, 4), "f4,i1")["f0"], ValueError, "not aligned"),
    (np.ma.array(X), TypeError, "masked array"),
    (X.reshape((1,) * 7 + X.shape), ValueError, "at most 8 axes"),
]

BAD_OUTPUTS = [
    (np.broadcast_to(X, X.shape), "out is read-only"),
    (X[:3].copy(), r"out has shape \(3, 4\), not \(4, 4\)"),
    (X.astype(bfloat16), "out is bfloat16"),
    (as_strided(X.copy(), strides=(0, 4)), "overlap"),
    (as_strided(X.copy(), strides=(8, 4)), "overlap"),
]

BAD_CALLS = {
    r"shapes \(4, 4\) and \(3, 4\)": lambda: matmul(X, X[:3]),
    r"shapes \(4, 2, 2\) and \(3, 2, 2\)": lambda: matmul(HEADS, HEADS[:3]),
    r"shapes \(\) and \(\)": lambda: matmul(X[0, 0, ...], X[0, 0, ...]),
    "float32 by bfloat16": lambda: matmul(X, X.astype(bfloat16)),
    r"bias has shape \(3\)": lambda: matmul(X, X, bias=X[0, :3]),
    "bias must be float32": lambda: matmul(X, X, bias=BYTES[0]),
    "activation 'swish'": lambda: matmul(X, X, activation="swish"),
    "dtype 'float64'": lambda: matmul(X, X, out_dtype=float),
    "int32 result takes no": lambda: matmul(BYTES, BYTES, scale=2, out_dtype="int32"),
    "cannot be transposed": lambda: tilekit.linear(X, tilekit.pack(X)),
    "must be a matrix": lambda: tilekit.pack(HEADS),
    "but b has 1": lambda: group_matmul([X, X], [X]),
    "overlaps": lambda: group_matmul([X, X], [X, X], out=[X.copy()] * 2),
    "contiguous rows": lambda: group_matmul([X], [X], out=[X.copy().T]),
    "no axis 2": lambda: softmax(X, 2),
    r"softmax: axis must be .* not \(0, 1\)": lambda: softmax(X, (0, 1)),
    "matmul: scale must be a number, not an array": lambda: matmul(X, X, scale=X[0]),
    "matmul: backend must be a name, not None": lambda: matmul(X, X, backend=None),
    "linear: activation must be a name": lambda: tilekit.linear(X, X, activation=np.tanh),
    "uint8; convert it to float32, bfloat16 or int8": lambda: matmul(BYTES.view(np.uint8), BYTES),
    "convert: dtype must be": lambda: tilekit.convert(X, None),
    "layer_norm: eps must be a number, not None": lambda: tilekit.layer_norm(X, eps=None),
    "divisor_override must be a number, not '2'": lambda: tilekit.avg_pool2d(X, 2, divisor_override="2"),
    "query_offset must be a whole number, not 0.5": lambda: attention(X, X, X, query_offset=0.5),
    r"as in rms_norm\(x, weight=w\)": lambda: tilekit.rms_norm(X, X[0]),
    "not both": lambda: softmax(X, 0, dim=0),
    "does not end in": lambda: tilekit.layer_norm(X, 3),
    "must be whole numbers": lambda: tilekit.layer_norm(X, X[0]),
    "epsilon": lambda: tilekit.rms_norm(X, eps=-1),
    "mean has shape": lambda: tilekit.batch_norm(X, X, X[0]),
    "training must be False": lambda: tilekit.batch_norm(X, X[0], X[0], training=True),
    "does not fit": lambda: tilekit.max_pool2d(X, 5),
    "not -1": lambda: tilekit.avg_pool2d(X, 2, -1),
    "one number or two": lambda: tilekit.max_pool2d(X, (1, 1, 1)),
    "grouped-query": lambda: attention(HEADS, HEADS[:2], HEADS[:2]),
    "cannot share 3": lambda: attention(HEADS, HEADS[:3], HEADS[:3], enable_gqa=True),
    "as many rows": lambda: attention(X, X, X[:3]),
    "attn_mask is int8": lambda: attention(X, X, X, BYTES),
    "does not broadcast to": lambda: attention(X, X, X, X[None]),
    "dropout_p": lambda: attention(X, X, X, None, 0.1),
}


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_bad_arrays_are_named(operator):
    for x, error, words in BAD_INPUTS:
        with pytest.raises(error, match=words):
            operator(x, None)
    for out, words in BAD_OUTPUTS:
        with pytest.raises(ValueError, match=words):
            operator(X, out)


@pytest.mark.parametrize("words", BAD_CALLS)
def test_bad_arguments_are_named(words):
    with pytest.raises((TypeError, ValueError), match=words):
        BAD_CALLS[words]()


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_an_out_may_overlap_the_input(operator, random):
    for view in (lambda x: x[:4], lambda x: x[1:], lambda x: x[:4].T, lambda x: x[3::-1]):
        memory = random(5, 4)
        expected = operator(memory[:4], None)
        assert_close(operator(memory[:4], view(memory)), expected)


def test_slow_imports_wait_until_they_are_needed():
    program = """
        import sys, numpy, tilekit
        x = tilekit.softmax(numpy.ones(2, "float32"))
        assert not {"ml_dtypes", "torch"} & set(sys.modules)
        assert tilekit.convert(x, "bfloat16").dtype.name == "bfloat16"
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program)], check=True)


def test_packed_weights_may_outlive_the_interpreter():
    program = """
        import ctypes, numpy, tilekit
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(tilekit.pack(numpy.ones((2, 2), "float32"))))
    """
    ended = subprocess.run([sys.executable, "-c", textwrap.dedent(program)], check=True, capture_output=True)
    assert b"leaked" not in ended.stderr


def test_a_result_that_memory_cannot_hold_is_an_error():
    tall = np.broadcast_to(X[:1, :1], (1 << 28, 1))
    with pytest.raises(MemoryError):
        matmul(tall, tall.T)


def test_calls_leave_no_references_or_memory_behind():
    out = X.copy()
    counts = sys.getrefcount(X), sys.getrefcount(out)
    tracemalloc.start()
    for _ in range(300):
        for operator in OPERATORS.values():
            operator(operator(X, out), None)
        with pytest.raises(ValueError, match="bias"):
            matmul(X, X, bias=X)
    left = sum(
        trace.size
        for trace in tracemalloc.take_snapshot().traces
        if trace.domain == np.lib.tracemalloc_domain
    )
    tracemalloc.stop()
    assert (left, sys.getrefcount(X), sys.getrefcount(out)) == (0, *counts)


def test_other_threads_run_during_real_work(random):
    x, working, seen = random(256, 256), [True], threading.Event()
    start = threading.Event()
    other = threading.Thread(target=lambda: start.wait() and working[0] and seen.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # from here on, a thread runs only if this one lets go of the GIL
    try:
        other.start()
        start.set()
        deadline = time.monotonic() + 30
        while not seen.is_set() and time.monotonic() < deadline:
            matmul(x, x)
    finally:
        working[0] = False
        sys.setswitchinterval(interval)
        other.join()
    assert seen.is_set()


def test_threads_may_share_packed_weights(random):
    inputs, b = random(16, 60, 100), random(100, 120)
    packed = tilekit.pack(b)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda a: matmul(a, packed), inputs))
    assert_close(np.stack(results), wide(inputs) @ wide(b))
