"""The bytes that one side of a copy covers, and which of them hold a value."""

from collections.abc import Iterator
from typing import Final, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from drywarp.emulator.engine.shadow import LINE
from drywarp.emulator.memory import Buffer

_Item = TypeVar("_Item", bound=np.generic)
_FULL: Final = (1 << LINE) - 1


class Area(NamedTuple):
    address: int
    width: int
    height: int = 1
    depth: int = 1
    pitch: int = 0
    slice_pitch: int = 0

    @property
    def size(self) -> int:
        return self.width * self.height * self.depth

    @property
    def span(self) -> int:
        """From its first byte to its last."""
        return (self.depth - 1) * self.slice_pitch + (self.height - 1) * self.pitch + self.width

    def row_addresses(self) -> Iterator[int]:
        planes = (self.address + z * self.slice_pitch for z in range(self.depth))
        return (plane + y * self.pitch for plane in planes for y in range(self.height))

    def within(self, flat: NDArray[_Item], start: int) -> NDArray[_Item]:
        """Its part of an array of one-byte items that begins at the address `start`."""
        return np.lib.stride_tricks.as_strided(
            flat[self.address - start :][: self.span],
            (self.depth, self.height, self.width),
            (self.slice_pitch, self.pitch, 1),
        )

    def lines(self, buffer: Buffer) -> slice:
        first = buffer.address // LINE
        return slice(self.address // LINE - first, (self.address + self.span - 1) // LINE + 1 - first)

    def masks(self, chosen: NDArray[np.uint8] | None = None) -> NDArray[np.uint64]:
        """For each of its lines, a bit for each byte that it covers, or for each that is `chosen`."""
        skipped = self.address % LINE
        count = -(-(skipped + self.span) // LINE)
        if chosen is None and self.span == self.size:
            masks = np.full(count, _FULL, np.uint64)
            masks[0] &= np.uint64(_FULL << skipped & _FULL)
            masks[-1] &= np.uint64(_FULL >> -(skipped + self.span) % LINE)
            return masks
        bits = np.zeros(count * LINE, np.uint8)
        self.within(bits, self.address - skipped)[...] = 1 if chosen is None else chosen
        return np.packbits(bits, bitorder="little").view(np.uint64)

    def defined(self, buffer: Buffer) -> NDArray[np.uint8] | None:
        """1 for each of its bytes that something wrote. None if all were."""
        if buffer.defined is None:
            return None
        words = buffer.defined[self.lines(buffer)]
        if not (self.masks() & ~words).any():
            return None
        return self.within(np.unpackbits(words.view(np.uint8), bitorder="little"), self.address & -LINE)

    def define(self, buffer: Buffer, defined: NDArray[np.uint8] | None = None) -> None:
        if buffer.defined is not None:
            words = buffer.defined[self.lines(buffer)]
            if defined is not None:
                words &= ~self.masks()
            words |= self.masks(defined)
