"""What the ISA guides say of one instruction, for one lane."""

import inspect
from typing import NamedTuple

from tests.emulator.alu.reference.numbers import number_format


class Slot(NamedTuple):
    """An operand, written as `[role:]format[xcount]`. The formats are those of `number_format`."""

    role: str  # "" for registers in the text; otherwise mask, vcc, exec, scc, old, k (a constant), scale or lane
    format: object
    count: int  # 0 if it is not packed

    @classmethod
    def parse(cls, text):
        role, _, shape = (f"{text}:u1" if text in ("mask", "scc") else text).rpartition(":")
        name, _, count = shape.partition("x")
        return cls(role, number_format(name), int(count or 0))

    @property
    def bits(self):
        return self.format.bits * (self.count or 1)

    @property
    def registers(self):
        return -(-self.bits // 32)

    def split(self, bits):
        width = self.format.bits
        return [bits >> n * width & (1 << width) - 1 for n in range(self.count or 1)]

    def join(self, codes):
        return sum(code << n * self.format.bits for n, code in enumerate(codes))


class Row:
    """`notes` is a list of words:

    keep     the rest of the result's register stays, and is not zeroed
    high     the result goes to the upper half
    raw      no denormal is flushed
    flush    denormals of the result's format are flushed in every mode
    nearest  the rounding mode does not apply; wide: that of f64 does
    approx   the result may be a unit in the last place off
    clamp    an integer result saturates under that modifier
    """

    def __init__(self, name, signature, function, notes="", *, arch="gfx950", modifiers=""):
        self.name, self.function, self.notes = name, function, notes.split()
        self.arch, self.modifiers = arch, modifiers
        self.results, self.sources = ([*map(Slot.parse, side.split())] for side in signature.split("="))
        self.takes_mode = inspect.isfunction(function) and "mode" in inspect.signature(function).parameters

    def __str__(self):
        return f"{self.name}-{self.arch}"
