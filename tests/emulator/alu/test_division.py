"""LLVM's sequences around div_scale, div_fmas and div_fixup must give IEEE's quotient, bit for bit."""

import math
import random
import re
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.emulator.alu.bench import Bench
from tests.emulator.alu.reference.numbers import number_format
from tests.support.tools import tool

TESTED_HERE = [f"v_div_{step}_f{bits}" for step in ("scale", "fmas") for bits in (32, 64)]
IR_TYPES = {"f16": "half", "f32": "float", "f64": "double"}


def compiled(body, real, attributes=""):
    t = IR_TYPES[real.name]
    source = f"define {t} @f({t} %a, {t} %b) {attributes} {{ %c = {body.format(t=t)} \n ret {t} %c }}"
    command = [tool("llc-22"), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx950"]
    listing = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    return re.findall(r"^\t((?!s_waitcnt|s_nop|s_setpc)[sv]_.*)", listing, re.MULTILINE)


def operands(real, chance):
    """Random codes reach every scaling rule. Quotients near a tie between denormals test the single rounding."""
    numerator, denominator = (
        chance.choice([real.sample(chance), chance.getrandbits(real.bits)]) for _ in range(2)
    )
    if chance.random() < 0.7 or not math.isfinite(real.value(denominator)):
        return numerator, denominator
    halves = 2 * chance.getrandbits(chance.randint(1, real.info.nmant)) + 1
    tie = Fraction(real.value(denominator)) * real.unit(real.normal) * halves / 2
    # On the tie itself the sequence can go either way, as its reciprocal is not exact.
    return numerator if real.rounded(tie) == tie else real.code(real.rounded(tie)), denominator


def results(lines, real, mode, rounds):
    """The operands and the result of each lane of each round."""
    chance, bench, count, codes = random.Random(real.name), Bench(mode=mode), -(-real.bits // 32), []
    for _ in range(rounds):
        a, b = zip(*(operands(real, chance) for _ in range(64)), strict=True)
        bench.set_lanes(0, count, a)
        bench.set_lanes(count, count, b)
        codes += zip(a, b, bench.run(*lines).lanes(0, count), strict=True)
    return np.array(codes, np.uint64).astype(f"u{real.bits // 8}").view(real.dtype).T


def assert_same(actual, expected):
    assert_array_equal(actual, expected)
    assert_array_equal(*(np.signbit(each[~np.isnan(expected)]) for each in (actual, expected)))


@pytest.mark.parametrize("real", [*map(number_format, IR_TYPES)], ids=IR_TYPES)
def test_division_is_correctly_rounded(real):
    a, b, quotient = results(compiled("fdiv {t} %a, %b", real), real, 0x3F0, 150)
    with np.errstate(all="ignore"):
        assert_same(quotient, a / b)


def test_division_that_switches_denormals_on_and_off():
    real = number_format("f32")
    lines = compiled("fdiv {t} %a, %b", real, '"denormal-fp-math-f32"="preserve-sign"')
    assert any("s_setreg" in line for line in lines)
    a, b, quotient = results(lines, real, 0x3C0, 100)
    with np.errstate(all="ignore"):
        flush = np.vectorize(real.flushed, [np.float32])
        assert_same(quotient, flush(flush(a) / flush(b)))


@pytest.mark.parametrize("real", [*map(number_format, IR_TYPES)], ids=IR_TYPES)
def test_square_root_is_correctly_rounded(real):
    a, _, root = results(compiled("call {t} @llvm.sqrt({t} %a)", real), real, 0x3F0, 50)
    with np.errstate(all="ignore"):
        assert_same(root, np.sqrt(a))
