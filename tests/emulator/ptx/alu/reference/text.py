"""What a reference sees of an instruction. It has the text and the sources' bits, and nothing of the catalogue."""

import re
from typing import NamedTuple

from drywarp.emulator.ptx.operation import Bundle
from tests.emulator.alu.reference.numbers import number_format

_TYPE = re.compile(r"pred|([bsuf]|bf|tf|e\dm)\d+(x2)?")
_ALIASES = {"pred": "u1", "e4m3": "fp8", "e5m2": "bf8", "tf32": "f32"}


class Text:
    def __init__(self, instruction):
        self.opcode, self.suffixes, self.operands = instruction
        self.types = list(filter(_TYPE.fullmatch, self.suffixes))
        self.type, self.is_paired = format_of(self.types[-1]), self.types[-1].endswith("x2")
        self.is_real = hasattr(self.type, "dtype")
        self.results = len(self.operands[0].parts) if isinstance(self.operands[0], Bundle) else 1

    def __contains__(self, suffix):
        return suffix in self.suffixes

    def among(self, choices, default=None):
        return next((each for each in self.suffixes if each in choices), default)

    def values(self, *codes):
        return [self.type.value(code) for code in codes]


def format_of(name):
    """Of one element."""
    name = name.removesuffix("x2")
    return number_format(_ALIASES.get(name) or re.sub(r"^b(?=\d)", "u", name).replace("s", "i"))


def split(code, bits, count):
    return [code >> n * bits & 2**bits - 1 for n in range(count)]


def join(parts, bits):
    return sum(part % 2**bits << n * bits for n, part in enumerate(parts))


class Meets(NamedTuple):
    """A result of which the ISA does not fix every bit."""

    test: object
    description: object

    def __repr__(self):
        return repr(self.description)


def matches(expected, code, bits):
    return expected.test(code) if isinstance(expected, Meets) else expected % 2**bits == code


def paired(low, high, bits):
    def test(code):
        return matches(low, code % 2**bits, bits) and matches(high, code >> bits, bits)

    return Meets(test, (low, high))
