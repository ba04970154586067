"""The types of symbolic values, and the table of float formats."""

import struct
from enum import Enum, IntEnum, auto
from typing import Final

import msgspec


class BoolType(msgspec.Struct, frozen=True):
    bits: int = 1


class IntType(msgspec.Struct, frozen=True):
    bits: int
    signed: bool = False

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return (1 << self.bits - self.signed) - 1


class Specials(Enum):
    """Which codes of a format are not numbers."""

    IEEE = auto()  # the highest exponent holds the infinities and the NaNs
    ALL_ONES = auto()  # the highest magnitude is NaN
    NEGATIVE_ZERO = auto()  # its code is the only NaN
    NONE = auto()


class Rounding(IntEnum):
    NEAREST = 0  # ties to even
    UP = 1
    DOWN = 2
    ZERO = 3


class FloatType(msgspec.Struct, frozen=True):
    exponent_bits: int
    fraction_bits: int
    bias: int
    specials: Specials = Specials.IEEE
    signed: bool = True

    @property
    def bits(self) -> int:
        return self.signed + self.exponent_bits + self.fraction_bits

    @property
    def sign_mask(self) -> int:
        return self.signed << self.exponent_bits + self.fraction_bits

    @property
    def magnitude_mask(self) -> int:
        return (1 << self.exponent_bits + self.fraction_bits) - 1

    @property
    def fraction_mask(self) -> int:
        return (1 << self.fraction_bits) - 1

    @property
    def exponent_mask(self) -> int:
        return self.magnitude_mask - self.fraction_mask

    @property
    def quiet_mask(self) -> int:
        return 1 << self.fraction_bits >> 1

    @property
    def largest(self) -> int:
        """The code of the largest finite number."""
        if self.specials is Specials.IEEE:
            return self.exponent_mask - 1
        return self.magnitude_mask - (self.specials is Specials.ALL_ONES)

    def code(self, number: float) -> int:
        """For formats of 16 bits and more. A bf16 is truncated."""
        if self == BF16:
            return F32.code(number) >> 16
        return int.from_bytes(struct.pack({16: "<e", 32: "<f", 64: "<d"}[self.bits], number), "little")

    def number(self, code: int) -> float:
        """For f32 and f64."""
        return float(struct.unpack("<f" if self == F32 else "<d", code.to_bytes(self.bits // 8, "little"))[0])


BOOL: Final = BoolType()
U4, U8, U16, U24, U32, U64 = (IntType(bits) for bits in (4, 8, 16, 24, 32, 64))
I4, I8, I16, I24, I32, I64 = (IntType(bits, signed=True) for bits in (4, 8, 16, 24, 32, 64))

F64: Final = FloatType(11, 52, 1023)
F32: Final = FloatType(8, 23, 127)
F16: Final = FloatType(5, 10, 15)
BF16: Final = FloatType(8, 7, 127)
E4M3: Final = FloatType(4, 3, 7, Specials.ALL_ONES)
E5M2: Final = FloatType(5, 2, 15)
E4M3_FNUZ: Final = FloatType(4, 3, 8, Specials.NEGATIVE_ZERO)
E5M2_FNUZ: Final = FloatType(5, 2, 16, Specials.NEGATIVE_ZERO)
E2M3: Final = FloatType(2, 3, 1, Specials.NONE)
E3M2: Final = FloatType(3, 2, 3, Specials.NONE)
E2M1: Final = FloatType(2, 1, 1, Specials.NONE)
E8M0: Final = FloatType(8, 0, 127, Specials.ALL_ONES, signed=False)  # a scale: it has no zero


def holder(bits: int, *, signed: bool = False) -> IntType:
    """The type in which a field is worked on. CPUs have few vector instructions for the odd sizes."""
    return IntType(bits if bits in (16, 64) else 32, signed)
