"""Every matrix opcode, and the variants that its modifiers select (CDNA3 and CDNA4 ISA, chapter 7)."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Final, NamedTuple

from drywarp.emulator.amdgpu.registers import LANES

BITS: Final = {
    "f64": 64, "f32": 32, "xf32": 32, "f16": 16, "bf16": 16, "i8": 8,
    "e4m3": 8, "e5m2": 8, "e4m3fnuz": 8, "e5m2fnuz": 8, "e2m3": 6, "e3m2": 6, "e2m1": 4,
}  # fmt: skip
MIXED: Final = "f8f6f4"
MIXED_FORMATS: Final = ("e4m3", "e5m2", "e2m3", "e3m2", "e2m1")  # by cbsz for A, and by blgp for B
SCALE_BLOCK: Final = 32  # the values of k that share a scale


class Product(NamedTuple):
    """D = A B + C for each block, where A is `size` by `depth` and B is `depth` by `size`."""

    size: int
    depth: int
    blocks: int
    a: str  # the format of A's elements
    b: str
    sparse: bool = False  # A holds two of every four elements, and an index says which
    scaled: bool = False

    @property
    def width(self) -> int:
        """The lanes that hold one value of k: every row of A, or column of B, of every block."""
        return self.size * self.blocks

    @property
    def stored_depth(self) -> int:
        """Of A."""
        return self.depth // 2 if self.sparse else self.depth

    @property
    def result(self) -> str:
        return {"f64": "f64", "i8": "i32"}.get(self.a, "f32")

    @property
    def registers(self) -> tuple[int, int, int]:
        """How many D, A and B take."""
        bits = (
            self.size * (64 if self.result == "f64" else 32),
            self.stored_depth * BITS[self.a],
            self.depth * BITS[self.b],
        )
        d, a, b = (each * self.width // (32 * LANES) for each in bits)
        return d, a, b


class Variant(NamedTuple):
    """All that an instruction's handler depends on."""

    product: Product
    constant_addend: bool = False
    cbsz: int = 0
    abid: int = 0
    blgp: int = 0
    negated: tuple[int, ...] = (0, 0, 0)  # A, B and C


class Slot(IntEnum):
    """A handler's operands. Those that name a bit say where in a register the selected field begins."""

    D = 0
    A = 1
    B = 2
    C = 3  # a register, or the bits of a constant
    INDEX = 3
    INDEX_BIT = 4
    A_SCALE = 4
    B_SCALE = 5
    A_SCALE_BIT = 6
    B_SCALE_BIT = 7


_BYTE_PAIRS: Final = ("fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8")
_BYTE_FORMATS: Final = {
    "gfx942": {"fp8": "e4m3fnuz", "bf8": "e5m2fnuz"},
    "gfx950": {"fp8": "e4m3", "bf8": "e5m2"},
}

# A family, its inputs, and its shapes as (size, depth, blocks).
_Rows = tuple[tuple[str, tuple[str, ...], tuple[tuple[int, int, int], ...]], ...]
_COMMON: Final[_Rows] = (
    ("mfma", ("f64",), ((16, 4, 1), (4, 4, 4))),
    ("mfma", ("f32",), ((32, 1, 2), (16, 1, 4), (4, 1, 16), (32, 2, 1), (16, 4, 1))),
    ("mfma", ("f16", "bf16", "i8"), ((32, 4, 2), (16, 4, 4), (4, 4, 16))),
    ("mfma", ("f16", "bf16"), ((32, 8, 1), (16, 16, 1))),
    ("mfma", ("i8", *_BYTE_PAIRS), ((32, 16, 1), (16, 32, 1))),
    ("smfmac", ("f16", "bf16"), ((32, 16, 1), (16, 32, 1))),
    ("smfmac", ("i8", *_BYTE_PAIRS), ((32, 32, 1), (16, 64, 1))),
)
_OWN: Final[dict[str, _Rows]] = {
    "gfx942": (("mfma", ("xf32",), ((32, 4, 1), (16, 8, 1))),),
    "gfx950": (
        ("mfma", ("f16", "bf16"), ((32, 16, 1), (16, 32, 1))),
        ("mfma", ("i8",), ((32, 32, 1), (16, 64, 1))),
        ("mfma", (MIXED,), ((32, 64, 1), (16, 128, 1))),
        ("mfma_scale", (MIXED,), ((32, 64, 1), (16, 128, 1))),
        ("smfmac", ("f16", "bf16"), ((32, 32, 1), (16, 64, 1))),
        ("smfmac", ("i8", *_BYTE_PAIRS), ((32, 64, 1), (16, 128, 1))),
    ),
}


def _opcodes(arch: str) -> Iterator[tuple[str, Product]]:
    for family, suffixes, shapes in _COMMON + _OWN[arch]:
        for suffix in suffixes:
            formats = [_BYTE_FORMATS[arch].get(name, name) for name in suffix.split("_")]
            for size, depth, blocks in shapes:
                product = Product(
                    size, depth, blocks, formats[0], formats[-1], family == "smfmac", family == "mfma_scale"
                )
                shape = f"{size}x{size}x{depth}" + (f"_{blocks}b" if blocks > 1 else "")
                yield f"v_{family}_{product.result}_{shape}_{suffix}", product


OPCODES: Final = {arch: dict(_opcodes(arch)) for arch in _OWN}
