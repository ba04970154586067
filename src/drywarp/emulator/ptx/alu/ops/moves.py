"""Instructions that copy or choose bits, whatever type they name."""

from collections.abc import Iterator
from typing import Any, Final

from drywarp.emulator.ptx.alu.op import Listed, Op, integers
from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import BOOL, F32, I32, U32, U64, IntType
from drywarp.emulator.symbolic.values import Int, identity, select

_TYPES: Final = (*integers("bus", 16, 32, 64), ("f32", U32), ("f64", U64))


def by_sign(a: Int, b: Int, c: Int | Float) -> Any:
    return select(c >= 0, a, b)


def _copies() -> Iterator[Op]:
    for name, word in _TYPES:
        yield Op(f"mov.{name}", identity, word, word)
        yield Op(f"selp.{name}", lambda a, b, c: select(c, a, b), word, word, word, BOOL)
        yield Op(f"slct.{name}.s32", by_sign, word, word, word, I32)
        yield Op(f"slct[.ftz].{name}.f32", by_sign, word, word, word, F32)
        for count in (2, 4):
            if word.bits * count <= 128:
                yield Op(f"mov.v{count}.{name}", identity, Listed((word,) * count), Listed((word,) * count))


def _packs() -> Iterator[Op]:
    for bits, count in ((16, 2), (32, 2), (32, 4), (64, 2), (64, 4), (128, 2), (128, 4)):
        part = IntType(bits // count)
        whole, parts = Packed(part, count), Listed((part,) * count)
        yield Op(f"mov.b{bits}", identity, whole, parts)
        yield Op(f"mov.b{bits}", identity, parts, whole)


OPS: Final = (
    Op("mov.pred", identity, BOOL, BOOL),
    Op("mov.b128", identity, Packed(U32, 4), Packed(U32, 4)),
    *_copies(),
    *_packs(),
)
