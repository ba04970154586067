"""The C library of this machine is the oracle."""

import ctypes
import itertools
import math
import struct

import pytest

from drywarp.emulator.printf import formatted

LIBC = ctypes.CDLL(None)
FLAGS = ("", "-", "+", " ", "#", "0", "0+#", "-0")
INTEGERS = (0, 1, -1, 8, 200, -129, 70000, 2**31, -(2**63), 2**40 + 5)
REALS = (
    0.0,
    -0.0,
    1.0,
    0.5,
    1.5,
    -2.5,
    1 / 3,
    255.99999,
    1e-5,
    123456789.0,
    1e300,
    5e-324,
    math.inf,
    -math.nan,
)


class Given:
    def __init__(self, *values):
        self.left = list(values)

    def word(self, size):
        value = self.left.pop(0)
        return (
            int.from_bytes(struct.pack("<d", value), "little")
            if isinstance(value, float)
            else value % 256**size
        )

    def string(self, limit):
        return self.left.pop(0)


def assert_as_libc(template, *values):
    typed = [
        {int: ctypes.c_int64, float: ctypes.c_double}.get(type(each), ctypes.c_char_p)(each)
        for each in values
    ]
    expected, given = ctypes.create_string_buffer(1024), Given(*values)
    size = LIBC.snprintf(expected, ctypes.c_size_t(1024), template.encode(), *typed)
    assert (formatted(template.encode(), given), given.left) == (expected.raw[:size], []), (template, values)


@pytest.mark.parametrize(
    ("kinds", "lengths", "values"),
    [("diouxX", ("", "hh", "h", "ll", "z"), INTEGERS), ("fFeEgGaA", ("", "l"), REALS)],
    ids=["integers", "reals"],
)
def test_numbers(kinds, lengths, values):
    for *parts, value in itertools.product(FLAGS, ("", "14"), ("", ".", ".3", ".17"), lengths, kinds, values):
        assert_as_libc("%" + "".join(parts), value)


@pytest.mark.parametrize(
    "call",
    [
        ("%s|%8s|%-8s|%.2s|%s", b"one", b"two", b"three", b"four", None),
        ("%c%3c%-3c|%c", 65, 66, 256 + 67, 0),
        ("%p %20p %p", 0x1234, 2**47, 0),
        ("%*d|%*d|%.*f|%.*f|%*.*s", 6, 1, -6, 2, 2, 0.125, -1, 0.125, 5, 2, b"text"),
        ("100%% sure, %d%%\n", 5),
        ("naïve %s", b"\xff\xfe"),
    ],
    ids=lambda call: call[0].strip(),
)
def test_other_conversions(call):
    assert_as_libc(*call)


def test_what_is_no_conversion_takes_no_argument():
    assert formatted(b"%y %d %", Given(1)) == b"%y 1 %"


def test_a_huge_width_is_cut():
    assert len(formatted(b"%*d", Given(2**31 - 1, 1))) == 65536
