"""The kernels of portable.hip, by the same source compiled for the host."""

import ctypes
import functools
import re
from pathlib import Path

import numpy as np

from tests.emulator.kernels.case import FOLDER, Case, Output, integers, scratch
from tests.support.kernels import run
from tests.support.tools import tool

_ITEMS = 256
_TYPES = {"char": "i1", "i16": "i2", "u16": "u2", "int": "i4", "u32": "u4", "i64": "i8", "u64": "u8"}
_TYPES |= {"float": "f4", "double": "f8"}
_SOURCE = FOLDER / "portable.hip"


@functools.cache
def _host():
    path = Path(scratch().name, "host.so")
    flags = ("-std=c++20", "-O1", "-ffp-contract=off", "-fno-rtti", "-fPIC", "-shared")
    run(tool("clang++-22"), "-x", "c++", *flags, _SOURCE, "-o", path)
    return ctypes.CDLL(str(path))


def _operands(random, dtype):
    """Every pair of edge values, then values of every magnitude."""
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        edges = [
            0,
            -0.0,
            1,
            -2.5,
            np.inf,
            -np.inf,
            np.nan,
            limits.max,
            limits.tiny,
            3 * limits.smallest_subnormal,
        ]
        values = integers(random, (2, _ITEMS), f"u{dtype.itemsize}").view(dtype)
        values[:, ::2] = random.normal(0, 100, (2, _ITEMS // 2))
    else:
        limits = np.iinfo(dtype)
        edges = [0, 1, 2, 7, limits.min, limits.min + 1, limits.max, limits.max // 2 + 1, ~dtype.type(0)]
        values = integers(random, (2, _ITEMS), dtype) >> random.integers(0, limits.bits, (2, _ITEMS)).astype(
            dtype
        )
    edges = np.array(edges, dtype)
    values[:, -(len(edges) ** 2) :] = np.reshape(np.meshgrid(edges, edges), (2, -1))
    return values


def _case(name, given, result, outputs, random):
    a, b = _operands(random, np.dtype(_TYPES[given]))
    expected = np.zeros((_ITEMS, int(outputs)), _TYPES[result])
    _host().for_each_thread(_host()[name], _ITEMS, a.ctypes, b.ctypes, expected.ctypes)
    return Case(a, b, Output(expected), grid=2, block=_ITEMS // 2)


_DECLARED = re.findall(r"^PORTABLE\((\w+), (\w+), (\w+), (\d+)\)", _SOURCE.read_text(), re.MULTILINE)
CASES = {
    row[0]: functools.partial(_case, *row) for row in (*_DECLARED, ("uniform_arithmetic", "u64", "u64", 1))
}
