"""The buffers of one attempt, as the core sees them."""

import ctypes
from collections.abc import Callable, Collection, Iterator
from typing import Final

import numpy as np
from numpy.typing import NDArray

from drywarp.emulator.engine import shadow
from drywarp.emulator.engine.access import ATOMIC, WRITE
from drywarp.emulator.engine.shadow import LINE, PAGE, LineFootprint
from drywarp.emulator.memory import Buffer, Footprint, Memory
from drywarp.emulator.native.structs import dtype_of
from drywarp.results.findings import Site

_FIELDS: Final = ["start", "end", "host", "is_writeable", "is_service", "is_expected", "defined"]
_ALL_MEMORY: Final = ctypes.c_uint8 * (1 << 46)  # ctypes keeps a type for each length for ever


class BufferTable:
    def __init__(self, memory: Memory, written: Collection[int]) -> None:
        self._memory, self._buffers = memory, tuple(memory.buffers)
        self.records = np.zeros(len(self._buffers), dtype_of(shadow.Buffer))
        self.records[_FIELDS] = [_record(buffer, buffer.address in written) for buffer in self._buffers]

    def written(self) -> list[int]:
        """By address."""
        return list(self.records["start"][self.records["is_expected"] != 0].tolist())

    def commit(self, site: Callable[[int], Site]) -> None:
        """Of the attempt that stands: tells the memory what the launch did to it."""
        footprints = list(self._footprints(site))
        for buffer, first, masks, *_ in footprints:
            if buffer.defined is not None:
                buffer.defined[first : first + len(masks)] |= masks[:, WRITE] | masks[:, ATOMIC]
        self._memory.footprints = footprints if self._memory.keeps_footprints else []

    def _footprints(self, site: Callable[[int], Site]) -> Iterator[Footprint]:
        for index in self.records["footprint"].nonzero()[0].tolist():
            buffer, record = self._buffers[index], self.records[index]
            if buffer.is_service:
                continue
            lines = (buffer.address + len(buffer.data) - 1) // LINE - buffer.address // LINE + 1
            pages = _bytes_at(int(record["visited"]), (lines - 1) * LINE // PAGE + 1).nonzero()[0]
            if len(pages):
                first, end = int(pages[0]) * PAGE // LINE, min((int(pages[-1]) + 1) * PAGE // LINE, lines)
                size = LineFootprint.byte_size
                stored = _bytes_at(int(record["footprint"]) + first * size, (end - first) * size)
                table = stored.view(np.int64).reshape(-1, 2, ATOMIC + 1)
                yield Footprint(buffer, first, table[:, 0].astype(np.uint64), table[:, 1].copy(), site)


def _record(buffer: Buffer, is_expected: bool) -> tuple[int, ...]:
    start, defined = buffer.address, 0 if buffer.defined is None else buffer.defined.ctypes.data
    is_writeable = buffer.data.flags.writeable
    return (
        start,
        start + len(buffer.data),
        buffer.host - start,
        is_writeable,
        buffer.is_service,
        is_expected,
        defined,
    )


def _bytes_at(address: int, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(memoryview(_ALL_MEMORY.from_address(address))[:size], np.uint8)
