"""A launch with its right answer, and the compiler's output to run it on."""

import functools
import tempfile
from pathlib import Path

import numpy as np

from tests.support.kernels import ZIG, run

FOLDER = Path(__file__).parent


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory(prefix="drywarp-kernels-")


@functools.cache
def assembly(arch, level):
    """The path of every kernel's assembly, which lasts as long as the process."""
    path = Path(scratch().name, f"{arch}{level}.s")
    device = ("-x", "hip", f"--offload-arch={arch}", "--cuda-device-only", "-nogpulib", "-nogpuinc")
    run(*ZIG, "clang", *device, "-std=c++20", level, "-S", FOLDER / "all.hip", "-o", path)
    return path


class Output:
    """An argument that must end up as `expected`. It starts as `initial`, or else as zeros."""

    def __init__(self, expected, dtype=None, *, initial=0, tolerance=0):
        self.expected = (
            np.asarray(expected) if tolerance else np.asarray(expected).astype(dtype or expected.dtype)
        )
        self.array = np.full(self.expected.shape, initial, dtype or self.expected.dtype)
        self.tolerance = tolerance

    def check(self):
        if self.tolerance:
            np.testing.assert_allclose(self.array.astype("f8"), self.expected, self.tolerance, self.tolerance)
            return
        np.testing.assert_array_equal(self.array, self.expected, strict=True)
        if self.array.dtype.kind == "f":  # the sign of a zero counts, and that of a NaN does not
            numbers = ~np.isnan(self.expected)
            np.testing.assert_array_equal(np.signbit(self.array[numbers]), np.signbit(self.expected[numbers]))


class Case:
    def __init__(self, *arguments, grid=1, block, shared=0):
        self.name = ""
        self.outputs = [each for each in arguments if isinstance(each, Output)]
        self.arguments = [each.array if isinstance(each, Output) else each for each in arguments]
        self.shape = {"grid": grid, "block": block, "shared": shared}

    def launch(self, module, **options):
        return module[self.name].launch(*self.arguments, **self.shape, **options)

    def check(self):
        assert self.outputs
        for output in self.outputs:
            output.check()


class Cases(dict):
    """Functions from a random generator to a `Case`, by their kernel's name."""

    def add(self, make):
        self[make.__name__] = make
        return make


def normal(random, shape, dtype="f4"):
    return random.standard_normal(shape).astype(dtype)


def integers(random, shape, dtype="i4"):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
