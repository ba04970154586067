"""Arrays in memory, and loops over tables, for the handlers that multiply matrices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Final, NamedTuple

from drywarp.emulator.symbolic.floats import Float
from drywarp.emulator.symbolic.function import Address, Function, look_up
from drywarp.emulator.symbolic.types import F32, F64, I32, U32, U64, IntType
from drywarp.emulator.symbolic.values import Int

STRIP: Final = 16  # the lanes that are worked on at once: two AVX2 vectors, or one of AVX-512


class Array(NamedTuple):
    """Offsets count items."""

    address: Address
    item: IntType = U32

    @staticmethod
    def reserve(function: Function, count: int, bits: int = 32) -> "Array":
        return Array(function.reserve(count * bits // 8), IntType(bits))

    def at(self, offset: Int | int) -> "Array":
        return Array(self.address + offset * (self.item.bits // 8), self.item)

    def load(self, offset: Int | int = 0, lanes: int = STRIP) -> Int:
        return self.at(offset).address.load(self.item, lanes)

    def floats(self, offset: Int | int = 0, lanes: int = STRIP) -> Float:
        return Float.from_code(self.load(offset, lanes), F64 if self.item == U64 else F32)

    def picked(self, offsets: Sequence[int]) -> Int:
        """One item for each lane. They should lie close together."""
        first, last = min(offsets), max(offsets)
        return self.load(first, last - first + 1).shuffled([offset - first for offset in offsets])

    def store(self, value: Int | Float, offset: Int | int = 0) -> None:
        self.at(offset).address.store(value.code if isinstance(value, Float) else value)


@contextmanager
def for_each(function: Function, rows: Sequence[tuple[int, ...]]) -> Iterator[list[Int]]:
    """Runs the body once for each row of a table. Unrolled, a handler would take far longer to compile."""
    with function.loop(len(rows), 1) as number:
        yield [look_up(column, I32, number) for column in zip(*rows, strict=True)]
