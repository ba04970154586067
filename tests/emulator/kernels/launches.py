"""The kernels of launches.hip, by NumPy."""

import numpy as np

from tests.emulator.kernels.case import Case, Cases, Output, normal

CASES = Cases()


@CASES.add
def coordinates(random):
    grid, block = np.array([2, 3, 4]), np.array([7, 5, 3])
    items = np.stack(np.indices((grid * block)[::-1])[::-1], -1)
    columns = np.broadcast_arrays(items % block, items // block, block, grid * block)
    return Case(Output(np.concatenate(columns, -1), "i4"), grid=grid, block=block)


@CASES.add
def every_scalar(random):
    values = (-7, 0.1, 65535, -(2**40) - 1, True, 1.5, -0.25, 2**32 - 1)
    return Case(*values, None, Output([*values, 1], "f8"), block=9)


@CASES.add
def struct_argument(random):
    layout = np.dtype([("degree", "u1"), ("scale", "f8"), ("coefficients", "f4", 9)], align=True)
    x, coefficients = normal(random, (2, 64))
    polynomial = np.array((6, 0.3, coefficients[:9]), layout)[()]
    expected = 0.3 * np.polyval(coefficients[6::-1].astype("f8"), x.astype("f8"))
    return Case(x, polynomial, Output(expected, tolerance=1e-12), block=64)


@CASES.add
def device_globals(random):
    values = [n % 8 + 10 * b"dry run\0"[n % 8] for n in range(128)]
    return Case(Output(values[::-1], "i4"), block=128)
