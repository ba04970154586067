"""The kernels of collectives.hip, by NumPy."""

import numpy as np

from tests.emulator.kernels.case import Case, Cases, Output, integers, normal

CASES = Cases()


def _sorted_in_place(keys):
    return Output(np.sort(keys), initial=keys)


@CASES.add
def tree_sum(random):
    values = integers(random, 1900)
    sums = np.add.reduceat(values.astype("i8"), [0, 1024])
    return Case(values, Output(sums), 1900, grid=2, block=1024, shared=8192)


@CASES.add
def argmax(random):
    values = normal(random, (4, 333))
    return Case(values, Output(values.argmax(1), "i4"), 333, grid=4, block=128)


@CASES.add
def wave_scan_dpp(random):
    values = random.integers(-1000, 1000, (2, 64), "i4")
    return Case(values, Output(values.cumsum(1), "i4"), block=128)


@CASES.add
def lane_exchanges(random):
    values, lanes = integers(random, (2, 64)), np.arange(64)
    columns = values[:, lanes ^ 5], np.roll(values, 7, 1), values[:, [13] * 64], values[:, [9]] * (lanes >= 9)
    return Case(values, Output(np.stack(columns, -1)), block=128)


@CASES.add
def exclusive_scan(random):
    values = integers(random, (2, 256), "u4")
    return Case(Output(values.cumsum(1, "u4") - values, initial=values), grid=2, block=128)


@CASES.add
def compact(random):
    values = normal(random, 256)
    kept = values[values > 0]
    return Case(values, Output(kept), Output([len(kept)], "i4"), block=256)


@CASES.add
def radix_sort(random):
    return Case(_sorted_in_place(integers(random, (2, 256), "u2")), grid=2, block=256)


@CASES.add
def bitonic_sort(random):
    return Case(_sorted_in_place(integers(random, (2, 256), "i8")), grid=2, block=256)


@CASES.add
def odd_even_sort(random):
    return Case(_sorted_in_place(normal(random, 160)), block=80)


@CASES.add
def merge_sorted(random):
    both = np.sort(random.integers(0, 150, (2, 100), "i4"))
    return Case(*both, Output(np.sort(both, None)), 100, grid=2, block=100)


@CASES.add
def generic_pointers(random):
    values = random.integers(-1000, 1000, 131, "i4")
    return Case(
        values, Output(np.convolve(values, [1] * 4, "valid") * (np.arange(128) % 3 + 1), "i4"), block=128
    )
