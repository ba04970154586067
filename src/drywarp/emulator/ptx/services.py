"""The functions that the host runs for a warp: `printf`, and the message of a failed `assert`."""

import ctypes
from collections.abc import Callable
from typing import Final

import numpy as np

from drywarp.emulator.engine.state import Wave
from drywarp.emulator.memory import Memory
from drywarp.emulator.native.structs import Pointer
from drywarp.emulator.printf import formatted
from drywarp.emulator.ptx.code.routine import SLOT
from drywarp.emulator.ptx.core.state import Program, Warp
from drywarp.emulator.ptx.operation import LANES
from drywarp.emulator.ptx.spaces import LOCAL_WINDOW, SHARED_WINDOW, WINDOW_SIZE

_LONGEST_STRING: Final = 1 << 20


class _UnreadableError(Exception):
    pass


class _Thread:
    """One lane at its call, with the memory that it sees."""

    def __init__(self, wave: Wave, lane: int, frame: int, memory: Memory) -> None:
        self.wave, self.lane, self._frame, self._memory = wave, lane, frame, memory
        self._local = _view(wave.private + lane * wave.launch.private_size, wave.launch.private_size)
        self.cursor = self.taken = 0

    def parameter(self, index: int, size: int = 8) -> int:
        return int.from_bytes(self._local[self._frame + SLOT * (index + 1) :][:size].tobytes(), "little")

    def set_result(self, parameters: int, value: int) -> None:
        start = self._frame + SLOT * (parameters + 1)
        if start + 4 > len(self._local):
            raise _UnreadableError
        self._local[start : start + 4] = np.frombuffer(value.to_bytes(4, "little", signed=True), np.uint8)
        self.wave.private_used = max(self.wave.private_used, start + 4)

    def bytes_from(self, address: int) -> np.ndarray:
        if 0 <= address - LOCAL_WINDOW < WINDOW_SIZE:
            return self._local[address - LOCAL_WINDOW :]
        if 0 <= address - SHARED_WINDOW < WINDOW_SIZE:
            return _view(self.wave.group.shared, self.wave.launch.shared_size)[address - SHARED_WINDOW :]
        buffer = self._memory.nearest(address)
        if not buffer or address < buffer.address:
            raise _UnreadableError
        return buffer.data[address - buffer.address :]

    def text_at(self, address: int, limit: int | None = None) -> bytes:
        data = self.bytes_from(address)
        for size in (256, _LONGEST_STRING):
            text, end, _ = data[:size].tobytes()[:limit].partition(b"\0")
            if end or len(text) == limit:
                return text
        raise _UnreadableError

    def word(self, size: int) -> int:
        self.cursor += -self.cursor % size + size
        self.taken += 1
        data = self.bytes_from(self.cursor - size)[:size]
        if len(data) < size:
            raise _UnreadableError
        return int.from_bytes(data.tobytes(), "little")

    def string(self, limit: int | None) -> bytes | None:
        return self.text_at(address, limit) if (address := self.word(8)) else None


def _view(address: int, size: int) -> np.ndarray:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


def _print(thread: _Thread) -> bytes:
    """It returns the number of arguments, and not that of characters."""
    template, thread.cursor = thread.parameter(0), thread.parameter(1)
    text = formatted(thread.text_at(template), thread) if template else b""
    thread.set_result(2, thread.taken if template else -1)
    return text


def _assertion(thread: _Thread) -> bytes:
    claim, file, function = (thread.text_at(thread.parameter(index)) for index in (0, 1, 3))
    program = Program(thread.wave.launch.program)
    block = _coordinates(thread.wave.group.number, program.grid)
    place = _coordinates(thread.wave.index * LANES + thread.lane, program.block)
    line = thread.parameter(2, 4)
    return b"%s:%d: %s: block: %s, thread: %s Assertion `%s` failed.\n" % (
        file,
        line,
        function,
        block,
        place,
        claim,
    )


def _coordinates(number: int, extent: Pointer[int]) -> bytes:
    return b"[%d,%d,%d]" % (
        number % extent[0],
        number // extent[0] % extent[1],
        number // extent[0] // extent[1],
    )


SERVICES: Final[dict[str, Callable[[_Thread], bytes]]] = {"vprintf": _print, "__assertfail": _assertion}


def serve(name: str, wave: Wave, frame_size: int, memory: Memory) -> bytes | None:
    """What the active lanes print. None if one of them passes an address at which there is nothing."""
    warp = Warp(wave.machine)
    lanes = [lane for lane in range(LANES) if warp.frame.active >> lane & 1]
    frame = warp.running.stack + frame_size
    try:
        return b"".join(SERVICES[name](_Thread(wave, lane, frame, memory)) for lane in lanes)
    except _UnreadableError:
        return None
