"""The kernels of atomics.hip, by NumPy. No output depends on the order in which waves run."""

import numpy as np

from tests.emulator.kernels.case import Case, Cases, Output, integers

CASES = Cases()


def _small(random, shape):
    return random.integers(-1000, 1000, shape, "i4")


def _counters(count=1):
    return np.zeros(count, "i4")


@CASES.add
def histogram(random):
    data = random.binomial(255, 0.4, 3000).astype("u1")
    return Case(data, Output(np.bincount(data, minlength=256), "u4"), 3000, grid=3, block=256)


@CASES.add
def scatter_add(random):
    places, values = (
        random.integers(0, 20, 384, "i4"),
        (_small(random, 384) / 8).astype("f4"),
    )  # they add exactly
    sums = np.bincount(places, values)
    return Case(places, values, Output(sums, "f4"), Output(sums), grid=3, block=128)


@CASES.add
def summarize(random):
    values = integers(random, 300) & ~0x0100 | 0x10
    bits = values.view("u4")
    layout = np.dtype("i8, u8, i4, u4, u4, u4")
    expected = (
        values.sum(dtype="i8"),
        int(bits.max()) << 32 | int(bits.argmax()),
        values.min(),
        np.bitwise_or.reduce(bits & 0x0F0F0F0F),
        np.bitwise_and.reduce(bits | 0xFF00FF00),
        np.bitwise_xor.reduce(bits),
    )
    initial = np.array((0, 0, 0, 0, 0xFFFFFFFF, 0), layout)
    return Case(values, Output(np.array([expected], layout), initial=initial), grid=3, block=100)


@CASES.add
def product_by_cas(random):
    factors = integers(random, (32, 8), "u4") | 1
    return Case(factors, Output(factors.prod(0, "u4"), initial=1), grid=2, block=128)


@CASES.add
def count_distinct(random):
    keys = random.choice(integers(random, 200, "u8") | 1, 384)
    return Case(keys, np.zeros(251, "u8"), Output([len(set(keys))], "i4"), 251, grid=3, block=128)


@CASES.add
def last_block_sums(random):
    values = _small(random, (5, 128))
    partials, total = Output(values.sum(1), "i4"), Output([values.sum()], "i4")
    return Case(values, partials, _counters(), total, 5, grid=5, block=128)


@CASES.add
def chained_suffix_sums(random):
    values = _small(random, (4, 128))
    return Case(values, Output(values[::-1].cumsum(0)[::-1], "i4"), _counters(4), 4, grid=4, block=128)


@CASES.add
def spin_lock(random):
    values = _small(random, 8)
    return Case(values, _counters(), Output([values.sum(), values @ values], "i8"), grid=4, block=128)


@CASES.add
def grid_barrier(random):
    values = _small(random, 512)
    return Case(values, _counters(512), Output(values[::-1] + 1), _counters(), 4, grid=4, block=128)


@CASES.add
def producer_consumer(random):
    values = _small(random, (5, 64))
    return Case(values, Output(values.sum(0)[::-1], "i4"), 5, block=128)


@CASES.add
def work_queue(random):
    values = _small(random, (7, 128))
    return Case(values, Output(values * np.arange(7)[:, None], "i4"), _counters(), 7, grid=3, block=128)
