"""NVIDIA's machine code files. The attributes are undocumented; tests hold them against ptxas."""

import math
import re
import struct
from collections.abc import Iterator
from typing import Final

from drywarp.binary import elf
from drywarp.binary.elf import Elf, Section
from drywarp.binary.region import CorruptError, Region
from drywarp.binary.resources import Resources
from drywarp.toolchain.archs import Arch

RESERVED_SHARED: Final = 1024  # the driver's bytes in each block; from sm_90 on, a linked cubin counts them

_ENTRY_POINT: Final = 0x10  # in st_other
_NT_TOOLKIT: Final = 2000
_ATTRIBUTE: Final = struct.Struct("<BBH")
_SIZED_FORMAT: Final = 4
_MAX_THREADS, _REQUIRED_THREADS, _FRAME_SIZE, _STACK_SIZE, _REGISTER_COUNT = 0x05, 0x10, 0x11, 0x12, 0x2F
_UNKNOWN_STACK: Final = 0xFFFFFFFF


def cubin_arch(binary: Elf) -> Arch:
    if binary.abi_version < 8:
        return Arch(f"sm_{binary.flags & 0xFF}{'a' if binary.flags & 0x800 else ''}")
    name = f"sm_{binary.flags >> 8 & 0xFF}"
    options = b"".join(binary.notes(b"NVIDIA Corp", _NT_TOOLKIT))
    suffixed = re.search(rf"-arch ({name}[af])\b".encode(), options)
    return Arch(suffixed[1].decode() if suffixed else name)


def cubin_kernels(data: bytes) -> Iterator[Resources]:
    if not data.startswith(elf.MAGIC_64_LITTLE):
        raise CorruptError("a cubin is not an ELF file")
    binary = Elf(Region.of_bytes(data))
    sections = {section.name: section for section in binary.sections}
    tables = binary.of_type(elf.SHT_SYMTAB)
    if not tables:
        raise CorruptError("a cubin has no symbol table, so its kernels cannot be found")
    symbols = binary.symbols(tables[0])
    by_symbol = {
        (kind, *words[:1]): words[1]
        for kind, words in _attributes(binary, sections.get(".nv.info"))
        if len(words) == 2
    }
    counts_reserved = binary.type != elf.ET_REL and any(
        s.name.startswith(".nv.reservedSmem") for s in symbols
    )
    for index, symbol in enumerate(symbols):
        if symbol.type != elf.STT_FUNC or not symbol.other & _ENTRY_POINT or not symbol.section:
            continue
        own = dict(_attributes(binary, sections.get(f".nv.info.{symbol.name}")))
        shared = section.size if (section := sections.get(f".nv.shared.{symbol.name}")) else 0
        stack = by_symbol.get((_STACK_SIZE, index))
        threads = own.get(_REQUIRED_THREADS) or own.get(_MAX_THREADS)
        yield Resources(
            name=symbol.name,
            shared=shared - RESERVED_SHARED if counts_reserved and shared >= RESERVED_SHARED else shared,
            registers=by_symbol.get((_REGISTER_COUNT, index), binary.section(symbol.section).info >> 24),
            scratch=by_symbol.get((_FRAME_SIZE, index), 0) if stack in (None, _UNKNOWN_STACK) else stack,
            dynamic_stack=stack == _UNKNOWN_STACK,
            wave_size=32,
            workgroup_size=math.prod(threads) if threads else None,
            fixed_workgroup_size=_REQUIRED_THREADS in own,
        )


def _attributes(binary: Elf, section: Section | None) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each attribute that carries words, with them."""
    content, offset = binary.content(section) if section else Region.of_bytes(b""), 0
    while offset < content.size:
        form, kind, size = content.unpack(_ATTRIBUTE, offset, "a cubin's attribute")
        offset += _ATTRIBUTE.size
        if form == _SIZED_FORMAT:
            yield kind, content.unpack(struct.Struct(f"<{size // 4}I"), offset, "a cubin's attribute")
            offset += size
