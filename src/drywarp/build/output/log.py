"""A command's log file: masked, bounded in size, and shown to its readers in whole lines."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Final, Self

from drywarp.build.output.secrets import Masker
from drywarp.system.files import writing

HEAD_BYTES: Final = 32 << 20  # the first error is near the start, or else near the end
TAIL_BYTES: Final = 8 << 20
_LONGEST_LINE: Final = 1 << 20
_ESCAPES: Final = re.compile(rb"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")

Reader = Callable[[str], None]  # takes one or more whole lines, with no colour


class Log:
    def __init__(self, path: Path, masker: Masker, readers: Sequence[Reader]) -> None:
        self._path, self._file = path, path.open("wb")
        self._masker = masker
        self._readers = readers
        self._unfinished = b""
        self._size = 0
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._left_out = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        with writing(self._path), self._file:
            self._take(self._masker.data(self._unfinished))
            if self._left_out:
                self._file.write(f"[drywarp left out {self._left_out:,} bytes here]\n".encode())
            self._file.writelines(self._tail)

    def write(self, chunk: bytes) -> None:
        data = self._unfinished + chunk
        end = data.rfind(b"\n") + 1
        if end or len(data) < _LONGEST_LINE:
            lines, self._unfinished = self._masker.data(data[:end]), data[end:]
        else:  # hold back enough to mask a secret that the cut would split
            data = self._masker.data(data)
            end = max(len(data) - self._masker.longest, 0)
            lines, self._unfinished = data[:end], data[end:]
        self._take(lines)

    def _take(self, lines: bytes) -> None:
        if not lines:
            return
        self._store(lines)
        plain = _ESCAPES.sub(b"", lines) if b"\x1b" in lines else lines
        text = plain.decode(errors="replace").replace("\r\n", "\n")
        for reader in self._readers:
            reader(text)

    def _store(self, lines: bytes) -> None:
        if self._size < HEAD_BYTES:
            self._size += len(lines)
            with writing(self._path):
                self._file.write(lines)
                self._file.flush()  # for `tail -f`
            return
        self._tail.append(lines)
        self._tail_size += len(lines)
        while self._tail_size > TAIL_BYTES:
            dropped = len(self._tail.popleft())
            self._tail_size -= dropped
            self._left_out += dropped
