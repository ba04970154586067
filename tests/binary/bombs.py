"""Small files that unpack, or nest, without end."""

import bz2
import io
import struct
import zipfile
import zlib

import zstandard

MIB, GIB = 1 << 20, 1 << 30


def deflated(size, piece=bytes(MIB)):
    """Repeats one block, which is far quicker than compressing so much."""
    packer = zlib.compressobj(9, wbits=-15)
    block = packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)
    return block * (size // len(piece)) + packer.flush()


def zstd_zeros(size, start=b""):
    """One frame: a raw block, and then run-length blocks of 128 KiB (RFC 8878)."""
    raw = (len(start) << 3).to_bytes(3, "little") + start
    run = ((128 << 10) << 3 | 2).to_bytes(3, "little") + b"\0"
    return zstandard.FRAME_HEADER + b"\0\x50" + raw + run * (size >> 17) + b"\1\0\0"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def zip_of_stream(stream, size, method=zipfile.ZIP_DEFLATED, copies=1):
    """Its directory lists the one member `copies` times, each of this size."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("k.bin", stream)
        archive.filelist[0].file_size, archive.filelist[0].compress_type = size, method
        archive.filelist *= copies
    return file.getvalue()


def nested(data, levels):
    for _ in range(levels):
        data = zipped({f"{number}.zip": data for number in range(16)})
    return data


def compressed_bundle(claimed, real):
    table = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 64, real, 8) + b"hip-gfx9"
    payload = zstd_zeros(real, table)
    return b"CCOB" + struct.pack("<HHQQ8x", 3, 1, 32 + len(payload), claimed) + payload


def fat_binary(claimed, real):
    payload = zstd_zeros(real)
    entry = struct.pack("<H2xIQI8xI8xQ8xQ", 1, 64, len(payload), len(payload), 90, 0x8000, claimed) + payload
    return struct.pack("<4sHHQ", bytes.fromhex("50ed55ba"), 1, 16, len(entry)) + entry


def overlapping_sections(count=20_000):
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHH20xQ10xHHH", 3, 62, 64, 64, count, 1)
    return header + struct.pack("<IIQQQQ24x", 0, 1, 2, 0, 0, 64 * count) * count


def all_kinds():
    """By name: the file, and the cause for which it is refused."""
    too_far = "which is the limit for a file of its size"
    return {
        "flat.whl": (zip_of_stream(deflated(5 * GIB), 5 * GIB), too_far),
        "overlapping.zip": (zip_of_stream(deflated(20 * MIB), 20 * MIB, copies=5000), too_far),
        "nested.zip": (nested(zip_of_stream(deflated(100 * MIB), 100 * MIB), 4), too_far),
        "lying.zip": (zip_of_stream(deflated(5 * GIB), 1000), "does not unpack"),
        "bzip2.zip": (
            zip_of_stream(bz2.compress(bytes(8 * MIB)) * 999, 1000, zipfile.ZIP_BZIP2),
            "not of the size",
        ),
        "large.hipfb": (compressed_bundle(64 * GIB, 64 * GIB), too_far),
        "lying.hipfb": (compressed_bundle(1000, GIB), "does not match its size"),
        "large.fatbin": (fat_binary(64 * GIB, 64 * GIB), too_far),
        "lying.fatbin": (fat_binary(1000, 64 * GIB), "does not unpack to"),
        "allowed.fatbin": (fat_binary(GIB, GIB), "more memory than there is"),
        "sections.so": (overlapping_sections(), "its sections overlap"),
    }
