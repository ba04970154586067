"""Every matrix opcode, and the variants that its modifiers select (CDNA3 and CDNA4 ISA, chapter 7)."""

import itertools
from collections.abc import Iterator
from enum import IntEnum
from typing import Final, NamedTuple, TypeAlias

from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.symbolic import types
from drywarp.emulator.symbolic.types import F32, F64, I8, I32, FloatType, IntType

Format: TypeAlias = FloatType | IntType

MIXED_FORMATS: Final = (types.E4M3, types.E5M2, types.E2M3, types.E3M2, types.E2M1)  # by cbsz and by blgp
SCALE_BLOCK: Final = 32  # the values of k that share a scale


class Product(NamedTuple):
    """D = A B + C for each block, where A is `size` by `depth` and B is `depth` by `size`."""

    size: int
    depth: int
    blocks: int
    a: Format
    b: Format
    sparse: bool = False  # A holds two of every four elements, and an index says which
    scaled: bool = False
    mixed: bool = False  # f8f6f4: cbsz and blgp choose the formats
    truncated: bool = False  # xf32: only ten bits of each fraction count

    @property
    def width(self) -> int:
        """The lanes that hold one value of k: every row of A, or column of B, of every block."""
        return self.size * self.blocks

    @property
    def stored_depth(self) -> int:
        """Of A."""
        return self.depth // 2 if self.sparse else self.depth

    @property
    def result(self) -> Format:
        return F64 if self.a == F64 else I32 if self.a == I8 else F32

    @property
    def registers(self) -> tuple[int, int, int]:
        """How many D, A and B take."""
        bits = self.size * self.result.bits, self.stored_depth * self.a.bits, self.depth * self.b.bits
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
_FORMATS: Final[dict[str, Format]] = {
    "f64": F64, "f32": F32, "xf32": F32, "f16": types.F16, "bf16": types.BF16, "i8": I8, "f8f6f4": MIXED_FORMATS[0],
}  # fmt: skip
_BYTE_FORMATS: Final = {
    "gfx942": {"fp8": types.E4M3_FNUZ, "bf8": types.E5M2_FNUZ},
    "gfx950": {"fp8": types.E4M3, "bf8": types.E5M2},
}

# A family, its inputs, and its shapes as (size, depth, blocks).
_Rows: TypeAlias = tuple[tuple[str, tuple[str, ...], tuple[tuple[int, int, int], ...]], ...]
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
        ("mfma", ("f8f6f4",), ((32, 64, 1), (16, 128, 1))),
        ("mfma_scale", ("f8f6f4",), ((32, 64, 1), (16, 128, 1))),
        ("smfmac", ("f16", "bf16"), ((32, 32, 1), (16, 64, 1))),
        ("smfmac", ("i8", *_BYTE_PAIRS), ((32, 64, 1), (16, 128, 1))),
    ),
}


def _opcodes(arch: str) -> Iterator[tuple[str, Product]]:
    for family, suffixes, shapes in _COMMON + _OWN[arch]:
        for suffix, (size, depth, blocks) in itertools.product(suffixes, shapes):
            formats = [_FORMATS.get(name) or _BYTE_FORMATS[arch][name] for name in suffix.split("_")]
            kind = family == "smfmac", family == "mfma_scale", suffix == "f8f6f4", suffix == "xf32"
            result = {"f64": "f64", "i8": "i32"}.get(suffix, "f32")
            shape = f"{size}x{size}x{depth}" + (f"_{blocks}b" if blocks > 1 else "")
            yield (
                f"v_{family}_{result}_{shape}_{suffix}",
                Product(size, depth, blocks, formats[0], formats[-1], *kind),
            )


OPCODES: Final = {arch: dict(_opcodes(arch)) for arch in _OWN}
