"""A process of the program, at the other end of a socket. native/forward.c is that end."""

import contextlib
import mmap
import os
import socket
import struct
from collections.abc import Sequence
from enum import IntEnum, auto
from pathlib import Path
from typing import Final, NamedTuple

from drywarp.binary.region import Region
from drywarp.runtime.errors import CallError, Code, require
from drywarp.system.folders import from_here

WINDOW_SIZE: Final = 4 << 20
PAGE: Final = mmap.PAGESIZE
UNANSWERED, CALLBACK_STUCK, LOST, _GATHERED = 1, 2, 4, 8
_REQUEST: Final = struct.Struct("<48sQ96sIHH24s72s")
_ORDER: Final = struct.Struct("<5Q")
_WORD: Final = struct.Struct("<Q")
_ALL_MEMORY: Final = 1 << 47


class _Verb(IntEnum):
    RETURN = 0
    READ = auto()
    WRITE = auto()
    GATHER = auto()
    MAP = auto()
    UNMAP = auto()
    KEEP = auto()
    PRINT = auto()
    LOOK_UP = auto()
    CALL_BACK = auto()


class Request(NamedTuple):
    registers: bytes
    caller: int  # the return address
    stack: bytes
    thread: int
    forks: int  # how many of its ancestors had used the device before they forked
    flags: int
    library: bytes  # both are padded with zeros
    name: bytes


class ClientGoneError(Exception):
    """The process has ended, or has become another program."""


class BadPointerError(CallError):
    """The process has no such memory."""


class Client:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self._process = Path("/proc", str(struct.unpack("3i", credentials)[0]))
        self.file = os.memfd_create("drywarp")  # it has no name, so nothing can be left behind
        os.ftruncate(self.file, WINDOW_SIZE)
        self._window = mmap.mmap(self.file, WINDOW_SIZE)
        self._is_gathered = False  # the window has the arguments of the current call
        self._kept: dict[str, int] = {}

    def greet(self) -> None:
        with contextlib.suppress(ConnectionError):  # the first request will tell
            socket.send_fds(self._connection, [b"!"], [self.file])

    def close(self) -> None:
        self._window.close()
        os.close(self.file)

    def request(self) -> Request:
        request = Request._make(_REQUEST.unpack(self._receive(_REQUEST.size)))
        self._is_gathered = bool(request.flags & _GATHERED)
        return request

    def reply(self, result: int, *, is_healthy: bool) -> None:
        self._send(_ORDER.pack(_Verb.RETURN, result, is_healthy, 0, 0))

    def read(self, address: int, size: int) -> bytes:
        data = bytearray(size)
        self.read_into(address, memoryview(data))
        return bytes(data)

    def read_into(self, address: int, target: memoryview) -> None:
        for start in range(0, len(target), WINDOW_SIZE):
            size = min(len(target) - start, WINDOW_SIZE)
            if self._order(_Verb.READ, address + start, size) != size:
                raise BadPointerError
            target[start : start + size] = self._window[:size]

    def write(self, address: int, data: bytes | memoryview) -> None:
        for start in range(0, len(data), WINDOW_SIZE):
            piece = data[start : start + WINDOW_SIZE]
            self._window[: len(piece)] = piece
            if self._order(_Verb.WRITE, address + start, len(piece)) != len(piece):
                raise BadPointerError

    def unpack(self, address: int, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def word(self, address: int) -> int:
        return self.unpack(address, "Q")[0]

    def put(self, address: int, value: int, size: int = 8) -> None:
        self.write(address, (value % 256**size).to_bytes(size, "little"))

    def terminated(self, address: int) -> bytes:
        """A C string. It is read by pages, since the next may not exist."""
        pages = []
        while b"\0" not in (page := self.read(address, PAGE - address % PAGE)):
            pages.append(page)
            address += len(page)
        return b"".join(pages) + page.partition(b"\0")[0]

    def string(self, address: int) -> str:
        return os.fsdecode(self.terminated(address))

    def region(self, address: int) -> Region:
        """All memory from here on, for a format that tells its own size."""
        return Region(self.read, address, _ALL_MEMORY - address)

    def gather(self, pointers: int, sizes: Sequence[int], *, repeats: bool) -> bytes:
        """What an array of pointers points to, end to end. `repeats`: the first argument decides the sizes."""
        start = 4 * len(sizes)
        require(pointers and start + sum(sizes) <= WINDOW_SIZE)
        if not self._is_gathered:
            struct.pack_into(f"{len(sizes)}I", self._window, 0, *sizes)
            self._order(_Verb.GATHER, pointers, len(sizes), repeats)
        return self._window[start : start + sum(sizes)]

    def map(self, address: int, size: int, offset: int) -> bool:
        """Has it map a part of `file`. False if the address is taken."""
        return bool(self._order(_Verb.MAP, address, size, offset))

    def unmap(self, address: int, size: int) -> None:
        self._order(_Verb.UNMAP, address, size)

    def keep(self, text: str) -> int:
        """The address of a string that lasts."""
        if text not in self._kept:
            self._stage(text)
            self._kept[text] = self._order(_Verb.KEEP)
        return self._kept[text]

    def print(self, data: bytes) -> None:
        for start in range(0, len(data), WINDOW_SIZE):
            piece = data[start : start + WINDOW_SIZE]
            self._window[: len(piece)] = piece
            self._order(_Verb.PRINT, len(piece))

    def look_up(self, soname: str, symbol: str) -> int:
        self._stage(f"{soname}\0{symbol}")
        return self._order(_Verb.LOOK_UP, len(soname) + 1)

    def call_back(self, function: int, *arguments: int) -> None:
        require(self._order(_Verb.CALL_BACK, function, *arguments), Code.OUT_OF_MEMORY)

    def path(self, name: str) -> Path:
        """A file, as the process would find it."""
        return Path(os.path.realpath(self._process / "cwd" / name))

    def file_at(self, address: int) -> tuple[Path, int] | None:
        """The file that is mapped at an address, and the offset in it."""
        try:
            lines = os.fsdecode((self._process / "maps").read_bytes()).splitlines()
        except OSError:
            return None
        for span, _, offset, _, _, *name in (line.split(maxsplit=5) for line in lines):
            start, end = (int(each, 16) for each in span.split("-"))
            if start <= address < end and name and name[0].startswith("/"):
                return Path(name[0]), int(offset, 16) + address - start
        return None

    def artifact_at(self, *addresses: int) -> str:
        """The file that holds the first of these addresses to be in one."""
        files = (found[0] for found in map(self.file_at, addresses) if found)
        own = (file for file in files if not file.name.startswith("libffi"))  # which calls for an interpreter
        return artifact_name(next(own, None) or Path(os.path.realpath(self._process / "exe")))

    def _stage(self, text: str) -> None:
        data = os.fsencode(text)[: WINDOW_SIZE - 1] + b"\0"
        self._window[: len(data)] = data

    def _order(self, verb: _Verb, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> int:
        self._is_gathered = False
        self._send(_ORDER.pack(verb, a % (1 << 64), b, c, d))
        return int.from_bytes(self._receive(_WORD.size), "little")

    def _send(self, message: bytes) -> None:
        try:
            self._connection.send(message)
        except ConnectionError:
            raise ClientGoneError from None

    def _receive(self, size: int) -> bytes:
        try:
            message = self._connection.recv(size)
        except ConnectionError:
            raise ClientGoneError from None
        if len(message) != size:
            raise ClientGoneError
        return message


def artifact_name(path: Path) -> str:
    return str(from_here(path))
