"""Bounds-checked reading of bytes that may be too many to hold in memory."""

import io
import os
import struct
from collections.abc import Callable, Iterator
from typing import IO, Any, Final, Self

CHUNK: Final = 1 << 20
LARGEST_READ: Final = 1 << 31  # one code object or table; real ones stay far below


class CorruptError(Exception):
    """The bytes are not what their format promises. The message says how, but not which file."""


def require_readable(size: int, what: str) -> None:
    if size >= LARGEST_READ:
        raise CorruptError(f"{what} claims {size:,} bytes, and the limit is {LARGEST_READ:,}")


class Region:
    """A range of a file or of a byte string. A large file is read piece by piece, never mapped or loaded."""

    def __init__(self, read_at: Callable[[int, int], bytes], start: int, size: int) -> None:
        self._read_at = read_at
        self._start = start
        self.size = size

    @classmethod
    def of_bytes(cls, data: bytes) -> Self:
        return cls(lambda offset, size: data[offset : offset + size], 0, len(data))

    @classmethod
    def of_file(cls, file: IO[bytes]) -> Self:
        size = os.fstat(file.fileno()).st_size
        if size <= CHUNK:  # one read costs less than the many small ones that parsing makes
            return cls.of_bytes(os.pread(file.fileno(), size, 0))
        return cls(lambda offset, count: os.pread(file.fileno(), count, offset), 0, size)

    def part(self, offset: int, size: int, what: str) -> "Region":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise CorruptError(f"truncated: {what} ends at byte {offset + size:,} of {self.size:,}")
        return Region(self._read_at, self._start + offset, size)

    def rest(self, offset: int) -> "Region":
        return self.part(offset, max(self.size - offset, 0), "its content")

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes."""
        size = min(size, self.size - offset)
        return self._read_at(self._start + offset, size) if size > 0 else b""

    def read(self) -> bytes:
        require_readable(self.size, "one part")
        data = self.peek(0, self.size)
        if len(data) < self.size:
            raise CorruptError("it shrank while it was read")
        return data

    def unpack(self, layout: struct.Struct, offset: int, what: str) -> tuple[Any, ...]:
        return layout.unpack(self.part(offset, layout.size, what).read())

    def chunks(self) -> Iterator[bytes]:
        return (self.peek(offset, CHUNK) for offset in range(0, self.size, CHUNK))

    def reader(self) -> io.BufferedReader:
        """The same bytes as a file object, for libraries that want one."""
        return io.BufferedReader(_Reader(self))

    def occurrences(self, needle: bytes) -> Iterator[int]:
        for offset in range(0, self.size, CHUNK):
            chunk = self.peek(offset, CHUNK + len(needle) - 1)
            found = -1
            while (found := chunk.find(needle, found + 1)) >= 0:
                yield offset + found

    def skip_padding(self, offset: int) -> int:
        """The offset of the next byte that is not zero, or the size."""
        while chunk := self.peek(offset, 4096):
            if rest := chunk.lstrip(b"\0"):
                return offset + len(chunk) - len(rest)
            offset += len(chunk)
        return self.size


class _Reader(io.RawIOBase):
    def __init__(self, region: Region) -> None:
        self._region = region
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._region.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._region.peek(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
