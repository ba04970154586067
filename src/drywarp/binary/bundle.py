"""Clang's offload bundles, plain and compressed ("Clang Offload Bundler" in clang's documentation)."""

import hashlib
import struct
import zlib
from collections.abc import Iterator
from typing import Final, NamedTuple

import zstandard

from drywarp.binary.region import CHUNK, LARGEST_READ, CorruptError, Region, require_readable
from drywarp.system.expansion import Allowance

MAGIC: Final = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC: Final = b"CCOB"

_COUNT: Final = struct.Struct("<24sQ")
_ENTRY: Final = struct.Struct("<QQQ")
_VERSION: Final = struct.Struct("<4xHH")
_SIZES: Final = {2: struct.Struct("<8xII8s"), 3: struct.Struct("<8xQQ8s")}
_ZLIB, _ZSTD = 0, 1
MOST_ENTRIES: Final = 4096
_LONGEST_ID: Final = 4096


class Entry(NamedTuple):
    id: str  # such as hipv4-amdgcn-amd-amdhsa--gfx942
    data: bytes


def entries(region: Region, allowance: Allowance | None = None) -> Iterator[Entry]:
    """The entries of all the bundles that follow one another in `region`, with one in memory at a time."""
    offset, allowance = 0, allowance or Allowance(region.size)
    while (offset := region.skip_padding(offset)) < region.size:
        rest = region.rest(offset)
        if rest.peek(0, len(MAGIC)) == MAGIC:
            stream = _Stream(rest.chunks())
            yield from _entries(stream, allowance)
            offset += stream.position
        elif rest.peek(0, len(COMPRESSED_MAGIC)) == COMPRESSED_MAGIC:
            size, chunks = _decompressed(rest, allowance)
            yield from _entries(_Stream(chunks), allowance)
            for _ in chunks:  # the checksum is compared at the end
                pass
            offset += size
        else:
            raise CorruptError(f"no offload bundle starts at byte {offset:,} of its GPU code")


class _Stream:
    """Reads forward through chunks."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = memoryview(b"")
        self.position = 0

    def pieces(self, size: int) -> Iterator[memoryview]:
        end = self.position + size
        while self.position < end:
            self._chunk = self._chunk or memoryview(next(self._chunks, b""))
            if not self._chunk:
                raise CorruptError(f"truncated: an offload bundle ends {end - self.position:,} bytes early")
            piece, self._chunk = self._chunk[: end - self.position], self._chunk[end - self.position :]
            self.position += len(piece)
            yield piece

    def read(self, size: int) -> bytes:
        return b"".join(self.pieces(size))

    def skip_to(self, position: int) -> None:
        for _ in self.pieces(position - self.position):
            pass


def plain_size(region: Region) -> int:
    """Of the plain bundle that starts here. Nothing past its table is read."""
    stream = _Stream(region.peek(offset, 8) for offset in range(0, region.size, 8))
    return max([*(offset + size for offset, size, _ in _table(stream)), stream.position])


def _table(stream: _Stream) -> list[tuple[int, int, str]]:
    magic, count = _COUNT.unpack(stream.read(_COUNT.size))
    if magic != MAGIC:
        raise CorruptError("an offload bundle has a damaged header")
    if count > MOST_ENTRIES:
        raise CorruptError(f"an offload bundle claims {count:,} entries, and the limit is {MOST_ENTRIES:,}")
    table = []
    for _ in range(count):
        offset, size, id_size = _ENTRY.unpack(stream.read(_ENTRY.size))
        require_readable(size, "an offload bundle's entry")
        if id_size > _LONGEST_ID:
            raise CorruptError("an offload bundle has a damaged table of entries")
        table.append((offset, size, stream.read(id_size).decode(errors="replace")))
    return table


def _entries(stream: _Stream, allowance: Allowance) -> Iterator[Entry]:
    allowance.spend()
    for offset, size, entry_id in sorted(_table(stream)):
        allowance.spend()
        if entry_id.startswith("host-") and not size:
            continue
        if offset < stream.position:
            raise CorruptError("the entries of an offload bundle overlap")
        stream.skip_to(offset)
        yield Entry(entry_id, stream.read(size))


def compressed_size(region: Region) -> int | None:
    """If a compressed bundle that drywarp can read starts here."""
    header = region.peek(0, _SIZES[3].size).ljust(_SIZES[3].size, b"\0")
    version, method = _VERSION.unpack_from(header)
    return _SIZES[version].unpack_from(header)[0] if version in _SIZES and method in (_ZLIB, _ZSTD) else None


def _decompressed(region: Region, allowance: Allowance) -> tuple[int, Iterator[bytes]]:
    """The compressed bundle's own size, and its content."""
    version, method = region.unpack(_VERSION, 0, "a compressed bundle's header")
    if version not in _SIZES or method not in (_ZLIB, _ZSTD):
        raise CorruptError(
            f"a compressed bundle has version {version} and method {method}, which are unknown"
        )
    header = _SIZES[version]
    size, unpacked_size, checksum = region.unpack(header, 0, "a compressed bundle's header")
    allowance.spend(unpacked_size)
    payload = region.part(header.size, size - header.size, "a compressed bundle")
    return size, _verified(
        _unzstd(payload) if method == _ZSTD else _inflate(payload), unpacked_size, checksum
    )


def _verified(chunks: Iterator[bytes], size: int, checksum: bytes) -> Iterator[bytes]:
    """LLVM's zstd frames carry no checksum, so damage can unpack to other instructions."""
    digest, seen = hashlib.md5(usedforsecurity=False), 0
    try:
        for chunk in chunks:
            seen += len(chunk)
            if seen > size:
                break
            digest.update(chunk)
            yield chunk
    except (zstandard.ZstdError, zlib.error) as error:
        raise CorruptError(f"a compressed bundle does not unpack: {error}") from error
    if seen != size or not digest.digest().startswith(checksum):
        raise CorruptError("a compressed bundle does not match its size and checksum")


def _unzstd(payload: Region) -> Iterator[bytes]:
    # LLVM widens the window to the whole bundle, so that it can match across architectures.
    decompressor = zstandard.ZstdDecompressor(max_window_size=LARGEST_READ)
    return decompressor.read_to_iter(payload.reader(), write_size=CHUNK)


def _inflate(payload: Region) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for chunk in payload.chunks():
        pending = chunk
        while unpacked := inflater.decompress(pending, CHUNK):
            yield unpacked
            pending = inflater.unconsumed_tail
