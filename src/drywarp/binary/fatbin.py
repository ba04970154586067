"""NVIDIA's fat binaries. The layout is undocumented; tests hold it against cuobjdump."""

import struct
from collections.abc import Iterator
from typing import Final, NamedTuple

import lz4.block
import zstandard

from drywarp.binary.items import Format
from drywarp.binary.region import CorruptError, Region, require_readable
from drywarp.system.expansion import Allowance
from drywarp.toolchain.archs import Arch

MAGIC: Final = bytes.fromhex("50ed55ba")

_HEADER: Final = struct.Struct("<4s2xHQ")
_ENTRY: Final = struct.Struct("<H2xIQI8xI8xQ8xQ")
_FORMATS: Final = {1: Format.PTX, 2: Format.CUBIN}
_LZ4, _ZSTD = 0x2000, 0x8000
_SUFFIXES: Final = {0x100000: "a", 0x200000: "f"}


class Entry(NamedTuple):
    arch: Arch
    format: Format
    data: bytes


def entries(region: Region, allowance: Allowance | None = None) -> Iterator[Entry]:
    """The entries of all the fat binaries that follow one another in `region`."""
    offset, allowance = 0, allowance or Allowance(region.size)
    while (offset := region.skip_padding(offset)) < region.size:
        magic, header_size, size = region.unpack(_HEADER, offset, "a fat binary's header")
        if magic != MAGIC or header_size < _HEADER.size:
            raise CorruptError(f"no fat binary starts at byte {offset:,} of its GPU code")
        allowance.spend()
        yield from _entries(region.part(offset + header_size, size, "a fat binary"), allowance)
        offset += header_size + size


def whole_size(region: Region) -> int:
    """Of the fat binary that starts here."""
    return sum(region.unpack(_HEADER, 0, "a fat binary's header")[1:])


def _entries(body: Region, allowance: Allowance) -> Iterator[Entry]:
    offset = 0
    while offset < body.size:
        fields = body.unpack(_ENTRY, offset, "a fat binary's entry")
        kind, header_size, size, packed_size, sm, flags, unpacked_size = fields
        if header_size < _ENTRY.size:
            raise CorruptError("a fat binary has a damaged entry")
        data = body.part(offset + header_size, size, "a fat binary's entry").read()
        found = _FORMATS.get(kind, Format.UNLINKED)
        is_packed = flags & (_LZ4 | _ZSTD) and found is not Format.UNLINKED
        allowance.spend(unpacked_size if is_packed else 0)
        if is_packed:
            data = _unpack(data[:packed_size], unpacked_size, flags)
        suffix = "".join(letter for flag, letter in _SUFFIXES.items() if flags & flag)
        yield Entry(Arch(f"sm_{sm}{suffix}"), found, data)
        offset += header_size + size


def _unpack(packed: bytes, size: int, flags: int) -> bytes:
    require_readable(size, "a fat binary's entry")
    try:
        if flags & _ZSTD:
            data = zstandard.ZstdDecompressor().stream_reader(packed).read(size + 1)
        else:
            data = lz4.block.decompress(packed, uncompressed_size=size)
    except (zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
        raise CorruptError(f"a fat binary's entry does not unpack: {error}") from error
    if len(data) != size:
        raise CorruptError(f"a fat binary's entry does not unpack to the {size:,} bytes that it claims")
    return data
