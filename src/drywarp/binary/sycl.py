"""SYCL device images, which the DPC++ compilers keep in one section of the host binary for each triple."""

import struct
from collections.abc import Iterator
from typing import Final

import msgspec

from drywarp.binary.elf import Elf
from drywarp.binary.region import CorruptError

SECTION_PREFIX: Final = "__CLANG_OFFLOAD_BUNDLE__sycl-"
# From the SPIR-V specification, "Physical Layout" and "Logical Layout of a Module".
_SPIRV_MAGIC: Final = struct.pack("<I", 0x07230203)
_HEADER_BYTES: Final = 20
_OP_ENTRY_POINT: Final = 15
_OPS_BEFORE_ENTRY_POINTS: Final = (17, 10, 11, 14)  # capability, extension, import, memory model


class SyclImage(msgspec.Struct, frozen=True):
    target: str  # the first part of the triple: spir64, spir64_gen, nvptx64
    kernels: tuple[str, ...] | None  # None unless the image is SPIR-V


def sycl_images(host: Elf) -> Iterator[SyclImage]:
    for section in host.sections:
        if section.name.startswith(SECTION_PREFIX):
            data = host.content(section).read()
            target = section.name.removeprefix(SECTION_PREFIX).partition("-")[0]
            yield SyclImage(target, tuple(spirv_kernels(data)) if data.startswith(_SPIRV_MAGIC) else None)


def spirv_kernels(data: bytes) -> Iterator[str]:
    """The entry points of every module in `data`."""
    offset = data.find(_SPIRV_MAGIC)
    while offset >= 0:
        offset += _HEADER_BYTES
        while offset + 4 <= len(data):
            opcode, words = struct.unpack_from("<HH", data, offset)
            if opcode != _OP_ENTRY_POINT and opcode not in _OPS_BEFORE_ENTRY_POINTS:
                break
            if not words or offset + 4 * words > len(data):
                raise CorruptError("its SPIR-V is truncated")
            if opcode == _OP_ENTRY_POINT:
                yield data[offset + 12 : offset + 4 * words].partition(b"\0")[0].decode(errors="replace")
            offset += 4 * words
        offset = data.find(_SPIRV_MAGIC, offset)
