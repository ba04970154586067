"""The device's address space: pieces of this process's memory, far apart, with nothing between them."""

import bisect
from collections import deque
from collections.abc import Callable
from typing import Final, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from drywarp.results.findings import Site

# Below where Linux puts a program, and within the 48 bits of a buffer descriptor.
_FIRST_ADDRESS: Final = 0x0100_0000_0000
_ROOMY_END: Final = 0x4000_0000_0000
_GAP: Final = 1 << 36  # more than a 32-bit index can span, so a stray access never lands in another buffer
_SMALL_GAP: Final = 1 << 24  # once there are a thousand buffers
_FREED_REMEMBERED: Final = 256


class Label(msgspec.Struct, frozen=True):
    """What a user calls a part of a buffer: an argument or a variable."""

    name: str
    offset: int = 0  # of its item 0
    item_size: int = 1
    size: int | None = None  # in bytes; None if it goes on to the buffer's end


class Buffer(msgspec.Struct, frozen=True, eq=False):
    address: int
    data: NDArray[np.uint8]  # flat and contiguous. Kernels change it in place, if it is writeable.
    labels: tuple[Label, ...]
    host: int  # the address of `data` in this process
    # If set, a bit for each byte that holds a value, a word for each line. Launches check it, and add to it.
    defined: NDArray[np.uint64] | None = None
    is_service: bool = False  # kernels talk to the host through it, and nothing in it is checked for races

    def place(self, address: int) -> str:
        """Such as "out[17]". The address may lie outside the buffer."""
        offset = address - self.address

        def distance(label: Label) -> int:
            end = len(self.data) if label.size is None else label.offset + label.size
            return max(label.offset - offset, offset - end + 1, 0)

        label = min(self.labels, key=distance)
        index, byte = divmod(offset - label.offset, label.item_size)
        return f"{label.name}[{index}]" + (f", byte {byte}" if byte else "")


class Footprint(NamedTuple):
    """What one launch did to one buffer. Lines have 64 bytes, and count from the one that holds its start."""

    buffer: Buffer
    first_line: int
    masks: NDArray[np.uint64]  # a row for each line: the bytes that it read, wrote, and updated atomically
    instructions: NDArray[np.int64]  # likewise: one instruction that did so
    site: Callable[[int], Site]  # of such an instruction


class Memory:
    def __init__(self, *, keeps_footprints: bool = False) -> None:
        self.buffers: list[Buffer] = []  # by address
        self.freed: deque[Buffer] = deque(maxlen=_FREED_REMEMBERED)  # an access to one is a use after free
        self.keeps_footprints = keeps_footprints
        self.footprints: list[Footprint] = []  # of the last launch

    def map(
        self,
        data: NDArray[np.uint8],
        *labels: Label,
        address: int | None = None,
        defined: NDArray[np.uint64] | None = None,
        is_service: bool = False,
    ) -> Buffer:
        """Two buffers must not share bytes: arrays that overlap are one buffer with several labels."""
        if address is None:
            end = self.buffers[-1].address + len(self.buffers[-1].data) if self.buffers else _FIRST_ADDRESS
            gap = _GAP if end < _ROOMY_END else _SMALL_GAP
            address = end + -end % gap + gap
        buffer = Buffer(address, data, labels, data.ctypes.data, defined, is_service)
        bisect.insort(self.buffers, buffer, key=lambda each: each.address)
        return buffer

    def unmap(self, buffer: Buffer) -> None:
        del self.buffers[bisect.bisect_left(self.buffers, buffer.address, key=lambda each: each.address)]

    def free(self, buffer: Buffer) -> None:
        """Unmaps it, and remembers where it was. Its data is not touched again."""
        self.unmap(buffer)
        self.freed.append(buffer)

    def freed_at(self, address: int) -> Buffer | None:
        return next(
            (each for each in reversed(self.freed) if 0 <= address - each.address < len(each.data)), None
        )

    def nearest(self, address: int) -> Buffer | None:
        """The buffer that an access at this address was probably meant for."""

        def distance(buffer: Buffer) -> int:
            return max(buffer.address - address, address - buffer.address - len(buffer.data) + 1, 0)

        found = min(self.buffers, key=distance, default=None)
        return found if found and distance(found) < _GAP // 2 else None
