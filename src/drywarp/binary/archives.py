"""The members of static libraries and of wheels."""

import os
import re
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Final, NamedTuple

from drywarp.binary.region import CHUNK, CorruptError, Region
from drywarp.system import zips

AR_MAGIC: Final = b"!<arch>\n"
THIN_AR_MAGIC: Final = b"!<thin>\n"
LARGEST_MEMBER: Final = 32 << 30

_AR_HEADER: Final = struct.Struct("16s32x10s2s")
_AR_INDEXES: Final = {b"/": 4, b"/SYM64/": 8}  # with the width of their numbers
_AR_LONG_NAMES: Final = b"//"
_IN_MEMORY: Final = 32 << 20  # a larger member of a wheel is unpacked to a temporary file
_SMALLEST_LIBRARY: Final = 512
_LONGEST_NAME: Final = 4096


class Member(NamedTuple):
    name: str
    content: Region | None  # None in a thin archive, where the name is the path of a file


def ar_members(region: Region) -> Iterator[Member]:
    thin = region.peek(0, len(THIN_AR_MAGIC)) == THIN_AR_MAGIC
    offset, long_names = len(AR_MAGIC), b""
    while offset < region.size:
        name, digits, end = region.unpack(_AR_HEADER, offset, "an archive member's header")
        if end != b"`\n" or not digits.strip().isdigit():
            raise CorruptError(f"the archive member at byte {offset:,} has a damaged header")
        name, size = name.rstrip(), int(digits)
        offset += _AR_HEADER.size
        content = None
        if not thin or name in (*_AR_INDEXES, _AR_LONG_NAMES):
            content = region.part(offset, size, "an archive member")
            offset += size + size % 2
        if content and name == _AR_LONG_NAMES:
            long_names = content.read()
        elif content and name in _AR_INDEXES:
            _check_index(content, _AR_INDEXES[name], region.size)
        else:
            yield _named(name, content, long_names)


def _check_index(index: Region, width: int, size: int) -> None:
    """An archive does not state its size, so only its index shows a cut between two members."""
    count = int.from_bytes(index.peek(0, width))
    if count and int.from_bytes(index.part(count * width, width, "an archive's index").read()) >= size:
        raise CorruptError("truncated: its index names a member past its end")


def _named(name: bytes, content: Region | None, long_names: bytes) -> Member:
    if name.startswith(b"/") and (digits := name.strip(b"/ ")).isdigit():  # GNU: an offset into the names
        name = long_names[int(digits) : int(digits) + _LONGEST_NAME].partition(b"\n")[0]
    elif content and name.startswith(b"#1/") and name[3:].isdigit():  # BSD: the name opens the content
        name, content = content.peek(0, min(int(name[3:]), _LONGEST_NAME)), content.rest(int(name[3:]))
    return Member(name.rstrip(b"/\0").decode(errors="surrogateescape"), content)


def open_zip(region: Region) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(region.reader())
    except (OSError, *zips.ERRORS) as error:
        raise CorruptError(f"it is a damaged or truncated zip file: {error}") from error


def installed_name(member: str) -> str:
    """A wheel's NAME.data/platlib and purelib are installed at its root (PEP 427)."""
    return re.sub(r"^[^/]+\.data/(plat|pure)lib/", "", member)


def installed_libraries(archive: zipfile.ZipFile) -> frozenset[str]:
    """Zipping can turn a symbolic link into a few bytes of text, which no loader follows."""
    members = (member for member in archive.infolist() if ".so" in member.filename)
    return frozenset(
        installed_name(member.filename) for member in members if member.file_size >= _SMALLEST_LIBRARY
    )


@contextmanager
def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[Region]:
    """The member's content. Nothing is ever written under the member's own name."""
    if member.file_size > LARGEST_MEMBER:
        raise CorruptError(f"it unpacks to {member.file_size:,} bytes, and the limit is {LARGEST_MEMBER:,}")
    chunks = _chunks(archive, member)
    if member.file_size <= _IN_MEMORY:
        yield Region.of_bytes(b"".join(chunks))
        return
    head = next(chunks)
    with tempfile.TemporaryFile(prefix="drywarp-") as file:

        def read_at(offset: int, size: int) -> bytes:
            if offset + size <= len(head):  # which is enough to pass over data
                return head[offset : offset + size]
            if not file.tell():
                file.writelines(chain([head], chunks))
                file.flush()
            return os.pread(file.fileno(), size, offset)

        yield Region(read_at, 0, member.file_size)


def _chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with zips.open_member(archive, member) as file:
            while chunk := file.read(CHUNK):
                yield chunk
    except (OSError, *zips.ERRORS) as error:
        raise CorruptError(f"it does not unpack: {error}") from error
