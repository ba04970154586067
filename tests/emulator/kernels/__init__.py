"""Realistic HIP kernels, each with inputs and the outputs that it must give.

case = make_case("softmax")
report = case.launch(drywarp.load(assembly("gfx942", "-O3")))
case.check()
"""

import zlib

import numpy as np

from tests.emulator.kernels import algebra, atomics, collectives, launches, portable
from tests.emulator.kernels.case import Case, assembly

__all__ = ["ARCHS", "CASES", "LEVELS", "Case", "assembly", "make_case"]

ARCHS = ("gfx942", "gfx950")
LEVELS = ("-O0", "-O1", "-O3")
CASES = {
    name: make
    for family in (algebra, collectives, atomics, launches, portable)
    for name, make in family.CASES.items()
}


def make_case(name):
    """New arrays each time, with the same values."""
    case = CASES[name](np.random.default_rng(zlib.crc32(name.encode())))
    case.name = name
    return case
