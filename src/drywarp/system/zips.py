"""Reads a member of a zip file in bounded memory.

`zipfile` bounds only deflate. It unpacks bzip2 and LZMA a whole read at a time, and 4 KiB of bzip2 can hold 4 GiB.
"""

import bz2
import copy
import io
import lzma
import zipfile
import zlib
from pathlib import PureWindowsPath
from typing import Any, Final

MAGICS: Final = (b"PK\x03\x04", b"PK\x05\x06")
# The last two are for a password or an unknown method, and for a garbled name.
ERRORS: Final = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
TAR_HEADER: Final = 512
_OTHER_MAGICS: Final = (b"\x1f\x8b", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"7z\xbc\xaf")
_LZMA_READ: Final = 4096  # at most some 30 MiB once unpacked


def is_packed_otherwise(head: bytes) -> bool:
    """By tar, gzip, xz, zstd, bzip2 or 7-Zip."""
    return head.startswith(_OTHER_MAGICS) or head[257:262] == b"ustar"


def leads_out(name: str) -> bool:
    """Whether unpacking a member of this name would write outside the folder, on any system."""
    path = PureWindowsPath(name)
    return bool(path.root) or ".." in path.parts


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> io.BufferedReader:
    """It gives exactly the bytes that the member claims to have, or raises one of `ERRORS`."""
    return io.BufferedReader(_Member(archive, member))


class _Member(io.RawIOBase):
    def __init__(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
        self._left, self._is_lzma = member.file_size, member.compress_type == zipfile.ZIP_LZMA
        is_bzip2 = member.compress_type == zipfile.ZIP_BZIP2
        self._file: Any = bz2.BZ2File(archive.open(_raw(member))) if is_bzip2 else archive.open(member)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read1(min(len(buffer), _LZMA_READ) if self._is_lzma else len(buffer))
        except OSError as error:  # as bz2 reports damage
            raise zipfile.BadZipFile(error.strerror or str(error)) from error
        self._left -= len(data)
        if self._left < 0 or (self._left and not data):
            raise zipfile.BadZipFile("a member is not of the size that it claims")
        buffer[: len(data)] = data
        return len(data)


def _raw(member: zipfile.ZipInfo) -> zipfile.ZipInfo:
    """The member as it is stored. bzip2 has checksums of its own."""
    raw = copy.copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    return raw
