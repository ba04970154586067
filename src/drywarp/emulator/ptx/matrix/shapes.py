"""The products that tensor cores compute, up to sm_90."""

import itertools
from collections.abc import Iterator
from typing import Final, NamedTuple

from drywarp.emulator.symbolic.types import (
    BF16,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I4,
    I8,
    I32,
    U4,
    U8,
    FloatType,
    IntType,
)

TYPES: Final[dict[str, IntType | FloatType]] = {
    "f16": F16,
    "bf16": BF16,
    "tf32": F32,
    "f32": F32,
    "f64": F64,
    "e4m3": E4M3,
    "e5m2": E5M2,
    "s32": I32,
    "s8": I8,
    "u8": U8,
    "s4": I4,
    "u4": U4,
    "b1": IntType(1),
}


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"m{self.m}n{self.n}k{self.k}"


class Product(NamedTuple):
    """D = A B + C. The types are in the order of the text."""

    opcode: str  # mma, mma.sp or wmma
    shape: Shape
    d: str
    a: str
    b: str
    c: str

    @property
    def is_sparse(self) -> bool:
        return self.opcode == "mma.sp"

    @property
    def metadata_lanes(self) -> int:
        """How many lanes of each four hold a sparse A's metadata."""
        bits = TYPES[self.a].bits
        return self.shape.k * bits // (256 if bits >= 16 else 128)

    @property
    def is_fourfold(self) -> bool:
        """Volta's form, in which each quarter of the warp has matrices of its own."""
        return self.shape == (8, 8, 4) and self.a == "f16"


def _tall(*depths: int) -> list[Shape]:
    return [Shape(16, 8, k) for k in depths]


_SQUARE: Final = [Shape(16, 16, 16), Shape(32, 8, 16), Shape(8, 32, 16)]
_EITHER: Final = ("f32 f32", "f16 f16")
# The types that A and B may each have, those of D and C, and the shapes of mma, of mma.sp and of wmma.
_FAMILIES: Final[tuple[tuple[str, tuple[str, ...], list[Shape], list[Shape], list[Shape]], ...]] = (
    ("f16", _EITHER, [Shape(8, 8, 4), *_tall(8, 16)], _tall(16, 32), _SQUARE),
    ("f16", ("f32 f16",), [Shape(8, 8, 4)], [], _SQUARE),
    ("f16", ("f16 f32",), [], [], _SQUARE),
    ("bf16", ("f32 f32",), _tall(8, 16), _tall(16, 32), _SQUARE),
    ("tf32", ("f32 f32",), _tall(4, 8), _tall(8, 16), [Shape(16, 16, 8)]),
    ("f64", ("f64 f64",), [Shape(8, 8, 4), *_tall(4, 8, 16)], [], [Shape(8, 8, 4)]),
    ("e4m3 e5m2", ("f32 f32",), _tall(16, 32), _tall(64), []),
    ("e4m3 e5m2", ("f16 f16",), _tall(16, 32), [], []),
    ("s8 u8", ("s32 s32",), [Shape(8, 8, 16), *_tall(16, 32)], _tall(32, 64), _SQUARE),
    ("s4 u4", ("s32 s32",), [Shape(8, 8, 32), *_tall(32, 64)], _tall(64, 128), [Shape(8, 8, 32)]),
    ("b1", ("s32 s32",), [Shape(8, 8, 128), *_tall(128, 256)], [], [Shape(8, 8, 128)]),
)


def _products() -> Iterator[Product]:
    for factors, sums, *shapes in _FAMILIES:
        for a, b, (d, c) in itertools.product(factors.split(), factors.split(), map(str.split, sums)):
            for opcode, listed in zip(("mma", "mma.sp", "wmma"), shapes, strict=True):
                yield from (
                    Product(opcode, each, d, a, b, c) for each in listed if a == b or opcode != "wmma"
                )


PRODUCTS: Final[dict[tuple[str, ...], Product]] = {
    (each.opcode, str(each.shape), *each[2:]): each for each in _products()
}
