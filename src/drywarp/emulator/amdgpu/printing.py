"""The host's side of HIP's printf: ROCm's hostcall protocol, and the buffer of `-mprintf-kind=buffered`.

The device's side is in ROCm's device library (hostcall_impl.cl, services.cl and printf.cl).
"""

import itertools
import math
import struct
from collections.abc import Iterable, Mapping
from typing import Final

import numpy as np

from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.backend import Geometry
from drywarp.emulator.printf import formatted

_WORD: Final = 8

# The words of buffer_t, and then those of the amd_signal_t that is its doorbell.
_HEADERS, _PAYLOADS, _DOORBELL, _FREE, _READY, _INDEX_MASK = range(6)
_SIGNAL, _MAILBOX_POINTER, _MAILBOX, _FIRST_HEADER = 8, 10, 15, 16
# The words of a packet's header. The half above the service says "not served".
_NEXT, _ACTIVE_LANES, _SERVICE = range(3)
_HEADER_WORDS: Final = 3
_SLOT_WORDS: Final = 8  # for each lane: a descriptor, and up to seven words of its message
_MOST_PACKETS: Final = 1 << 14  # a wave holds one at a time, and no device has more resident waves
_PRINTF: Final = 2
_BEGINS, _ENDS = 1, 2

_BUFFER_SIZE: Final = 4 << 20
_HASHED: Final = "0:0:"  # begins an entry of amdhsa.printf that HIP made, and not OpenCL


class _Arguments:
    """Each is padded to whole words. A string is there itself, and not its address."""

    def __init__(self, data: bytes) -> None:
        self._data, self._start = data, 0

    def word(self, size: int) -> int:
        self._start += _WORD
        return int.from_bytes(self._data[self._start - _WORD : self._start][:size], "little")

    def string(self, limit: int | None) -> bytes:
        text = self._data[self._start :].partition(b"\0")[0]
        self._start += (len(text) // _WORD + 1) * _WORD
        return text


class Hostcall:
    """A wave takes a packet from a free stack, fills it, pushes it on a ready stack, and interrupts the host."""

    def __init__(self, geometry: Geometry) -> None:
        # A grid that the runtime refuses is refused only later.
        groups = math.prod(
            -(-items // max(size, 1)) for items, size in zip(geometry.items, geometry.block, strict=True)
        )
        waves = groups * -(-geometry.block_size // LANES)
        self._count = min(1 << (waves - 1).bit_length(), _MOST_PACKETS)
        self._first_payload = _FIRST_HEADER + self._count * _HEADER_WORDS
        self._words = np.zeros(self._first_payload + self._count * LANES * _SLOT_WORDS, np.uint64)
        self._headers = self._words[_FIRST_HEADER : self._first_payload].reshape(-1, _HEADER_WORDS)
        self._payloads = self._words[self._first_payload :].reshape(-1, LANES, _SLOT_WORDS)
        self._messages: dict[int, bytes] = {}
        self._numbers = itertools.count()
        self.data, self.address = self._words.view(np.uint8), 0

    def reset(self) -> None:
        words = self._words
        for field, target in (
            (_HEADERS, _FIRST_HEADER),
            (_PAYLOADS, self._first_payload),
            (_DOORBELL, _SIGNAL),
            (_MAILBOX_POINTER, _MAILBOX),
        ):
            words[field] = self.address + target * _WORD
        # The bits of a link above its index are a tag, without which packet 0 would look like the stack's end.
        words[_FREE], words[_READY], words[_INDEX_MASK] = self._count, 0, self._count - 1
        self._headers[:, _NEXT] = np.arange(1, self._count + 1) % self._count
        self._messages, self._numbers = {}, itertools.count()

    def serve(self) -> bytes | None:
        """What the ready packets print. None if one asks for another service, or breaks the protocol."""
        link, self._words[_READY], printed = int(self._words[_READY]), 0, bytearray()
        for _ in range(self._count):
            if not link:
                break
            header, slots = self._headers[link % self._count], self._payloads[link % self._count]
            link, lanes, service = header.tolist()
            if service & 0xFFFF_FFFF != _PRINTF:
                return None
            for lane in (lane for lane in range(LANES) if lanes >> lane & 1):
                if (text := self._receive(slots[lane])) is None:
                    return None
                printed += text
            header[_SERVICE] = _PRINTF
        return bytes(printed)

    def _receive(self, slot: np.ndarray) -> bytes | None:
        """Adds to a lane's message, and answers with its next descriptor, or at last with printf's result."""
        descriptor = int(slot[0])
        number = next(self._numbers) if descriptor & _BEGINS else descriptor >> 8
        if (message := b"" if descriptor & _BEGINS else self._messages.pop(number, None)) is None:
            return None
        message += slot[1:][: descriptor >> 5 & 7].tobytes()
        if not descriptor & _ENDS:
            self._messages[number], slot[0] = message, number << 8
            return b""
        arguments = _Arguments(message[_WORD:])  # the first word chooses standard output or error
        text = formatted(arguments.string(None), arguments)
        slot[0] = len(text)
        return text


def hashed_formats(entries: Iterable[str]) -> dict[int, bytes] | None:
    """By their hashes, from amdhsa.printf. None if they are OpenCL's."""
    formats = {}
    for entry in entries:
        digest, _, text = entry.removeprefix(_HASHED).partition(",")
        if not entry.startswith(_HASHED) or not digest or digest.strip("0123456789abcdef"):
            return None
        formats[int(digest, 16)] = text.encode()
    return formats


class PrintfBuffer:
    """Threads claim its bytes with an atomic, and the host reads them when the launch has ended."""

    def __init__(self, formats: Mapping[int, bytes]) -> None:
        self._formats, self.data = formats, np.zeros(_BUFFER_SIZE, np.uint8)
        struct.pack_into("<II", self.data.data, 0, 0, _BUFFER_SIZE)  # the bytes claimed, and all there are

    def printed(self) -> bytes:
        (claimed,) = struct.unpack_from("<I", self.data.data)
        records, start, printed = self.data[_WORD:][:claimed].tobytes(), 0, bytearray()
        # A launch that is cut short may leave a record empty, and nothing then says where the next begins.
        while size := (control := int.from_bytes(records[start : start + 4], "little")) >> 2:
            arguments, is_hashed = _Arguments(records[start + 4 : start + size]), control & 2
            template = self._formats.get(arguments.word(_WORD), b"") if is_hashed else arguments.string(None)
            printed += formatted(template, arguments)
            start += size
        return bytes(printed)
