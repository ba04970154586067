"""One process's device memory. Kernels use the program's own addresses."""

import bisect
import ctypes
import mmap
import os
from enum import Enum, auto
from typing import Final

import msgspec
import numpy as np
from numpy.typing import NDArray

from drywarp.emulator.engine.shadow import LINE
from drywarp.emulator.memory import Buffer, Label, Memory
from drywarp.runtime.client import PAGE, WINDOW_SIZE, Client
from drywarp.runtime.errors import CallError, Code, UnservedError, require

# Linux puts nothing between these. Modules lie in the first part, and allocations in the second.
_MODULES, _ALLOCATIONS, _END = 0x1100_0000_0000, 0x2000_0000_0000, 0x5000_0000_0000
_MODULE_GAP: Final = 1 << 28
_WIDE_GAP: Final = 1 << 34  # so that a stray index lands in no other allocation
_GAP: Final = 1 << 26  # for the allocations after the first thousand
_FORK_SHIFT: Final = 1 << 32  # so that a pointer from before a fork points at nothing
_MAP_NORESERVE: Final = 0x4000
_LARGE: Final = 1 << 20


class Kind(Enum):
    DEVICE = auto()
    PINNED = auto()
    MANAGED = auto()
    REGISTERED = auto()  # the program's own memory, of which the buffer is a copy


class Allocation(msgspec.Struct, frozen=True):
    buffer: Buffer
    kind: Kind
    flags: int = 0
    shared: mmap.mmap | None = None


class Heap(Memory):
    """An address is not used again until the whole range has been, so a stale pointer stays stale."""

    def __init__(self, client: Client, forks: int) -> None:
        super().__init__(keeps_footprints=True)
        self.allocations: dict[int, Allocation] = {}
        self.used = 0
        self._client, self._count, self._file_size = client, 0, WINDOW_SIZE
        self._next, self._shift = _ALLOCATIONS, _FORK_SHIFT * forks

    def map(
        self,
        data: NDArray[np.uint8],
        *labels: Label,
        address: int | None = None,
        defined: NDArray[np.uint64] | None = None,
        is_service: bool = False,
    ) -> Buffer:
        if address is None:
            below = self._below(_ALLOCATIONS - 1)
            end = max(below.address + len(below.data) if below else 0, _MODULES)
            address = end + -end % _MODULE_GAP + _MODULE_GAP
        return super().map(data, *labels, address=address, defined=defined, is_service=is_service)

    def allocate(self, size: int, kind: Kind, *, maker: str, flags: int = 0) -> Allocation:
        address, shared, defined = self._place(size), None, None
        try:
            if kind is Kind.DEVICE:
                data, defined = _zeros(size), _zeros(8 * -(-size // LINE)).view(np.uint64)
            else:
                shared = self._share(address, size)
                data = np.frombuffer(shared, np.uint8, size)
        except (OSError, MemoryError):
            raise UnservedError(f"this machine has no room for {size:,} bytes", Code.OUT_OF_MEMORY) from None
        buffer = self.map(data, self._label(maker), address=address, defined=defined)
        self.allocations[address] = Allocation(buffer, kind, flags, shared)
        self.used += size
        return self.allocations[address]

    def _share(self, address: int, size: int) -> mmap.mmap:
        """Memory that the program has too, at `address`."""
        size, offset = size + -size % PAGE, self._file_size
        self._file_size += size
        os.ftruncate(self._client.file, self._file_size)
        if not self._client.map(address, size, offset):
            raise UnservedError(f"the program cannot map memory at {address:#x}", Code.OUT_OF_MEMORY)
        return mmap.mmap(self._client.file, size, offset=offset)

    def register(self, address: int, size: int, *, maker: str, flags: int) -> Allocation:
        below = self._below(address + size - 1)
        require(not below or below.address + len(below.data) <= address, Code.ALREADY_REGISTERED)
        for edge in (address, address + size - 1):
            self._client.read(edge, 1)  # fails if it is not the program's
        buffer = self.map(_zeros(size), self._label(maker), address=address)
        self.allocations[address] = Allocation(buffer, Kind.REGISTERED, flags)
        return self.allocations[address]

    def adopt(self, address: int, size: int, name: str) -> Buffer:
        """Room for a variable of the host's. A library that is loaded again may bring it again."""
        if stale := self.holder(address):
            self.unmap(stale)
        return self.map(_zeros(size), Label(name), address=address)

    def release(self, allocation: Allocation) -> None:
        buffer = self.allocations.pop(allocation.buffer.address).buffer
        if allocation.kind is Kind.REGISTERED:
            self.unmap(buffer)
            return
        self.free(buffer)
        self.used -= len(buffer.data)
        husk = np.broadcast_to(np.zeros(1, np.uint8), len(buffer.data))  # of its length, in no memory
        self.freed[-1] = msgspec.structs.replace(buffer, data=husk, defined=None)
        if allocation.shared:
            self._client.unmap(buffer.address, len(allocation.shared))
            allocation.shared.madvise(mmap.MADV_REMOVE)

    def holder(self, address: int) -> Buffer | None:
        below = self._below(address)
        return below if below and address < below.address + len(below.data) else None

    def kind(self, buffer: Buffer) -> Kind:
        allocation = self.allocations.get(buffer.address)
        return allocation.kind if allocation else Kind.DEVICE

    def _below(self, address: int) -> Buffer | None:
        index = bisect.bisect_right(self.buffers, address, key=lambda each: each.address)
        return self.buffers[index - 1] if index else None

    def _label(self, maker: str) -> Label:
        self._count += 1
        return Label(f"{maker}#{self._count}")

    def _place(self, size: int) -> int:
        gap = _WIDE_GAP if self._count < 1000 else _GAP
        for start in (self._next, _ALLOCATIONS):
            end = start
            while (address := end + -end % gap + gap + self._shift) + size + gap < _END:
                below = self._below(address + size + gap)
                if not below or below.address + len(below.data) <= end:
                    self._next = address + size
                    return address
                end = below.address + len(below.data)
        raise CallError(Code.OUT_OF_MEMORY)


def is_device_address(address: int) -> bool:
    return _MODULES <= address < _END


def host_view(buffer: Buffer) -> NDArray[np.uint8]:
    """The host may write what kernels may not."""
    if buffer.data.flags.writeable:
        return buffer.data
    return np.ctypeslib.as_array((ctypes.c_uint8 * len(buffer.data)).from_address(buffer.host))


def _zeros(size: int) -> NDArray[np.uint8]:
    """A GPU has more memory than most machines, so a large allocation takes none until it is touched."""
    if size < _LARGE:
        return np.zeros(size, np.uint8)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    return np.frombuffer(mmap.mmap(-1, size, flags), np.uint8)
