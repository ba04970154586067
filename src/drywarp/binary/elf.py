"""The few parts of 64-bit little-endian ELF that every file needs.

pyelftools takes 14 ms for a code object, which is longer than the whole scan of one.
"""

import struct
from collections.abc import Iterator
from typing import Final, NamedTuple

from drywarp.binary.region import CorruptError, Region

MAGIC: Final = b"\x7fELF"
MAGIC_64_LITTLE: Final = MAGIC + b"\x02\x01"
EM_CUDA: Final = 190
EM_AMDGPU: Final = 224
ET_REL: Final = 1
SHT_PROGBITS: Final = 1
SHT_SYMTAB: Final = 2
SHT_RELA: Final = 4
SHT_NOTE: Final = 7
SHT_NOBITS: Final = 8
SHT_DYNSYM: Final = 11
SHF_WRITE: Final = 0x1
SHF_ALLOC: Final = 0x2
SHF_EXECINSTR: Final = 0x4
SHF_COMPRESSED: Final = 0x800
STT_OBJECT: Final = 1
STT_FUNC: Final = 2
STB_WEAK: Final = 2
SHN_ABS: Final = 0xFFF1
SHN_COMMON: Final = 0xFFF2

_SHN_XINDEX: Final = 0xFFFF
_MOST_OVERLAP: Final = 4  # a cubin lists some bytes twice; thousands of times would exhaust memory
_HEADER: Final = struct.Struct("<7xBB7xHH4x16xQI6xHHH")
_PROGRAM_HEADERS: Final = struct.Struct("<32xQ14xHH")
_SECTION: Final = struct.Struct("<IIQQQQII16x")
_SYMBOL: Final = struct.Struct("<IBBHQQ")
_RELOCATION: Final = struct.Struct("<QIIq")
_NOTE: Final = struct.Struct("<III")


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
    name: str
    type: int
    other: int
    section: int  # 0 if the symbol is undefined
    value: int
    size: int
    binding: int = 0


class Relocation(NamedTuple):
    offset: int
    type: int
    symbol: int
    addend: int


class Elf:
    def __init__(self, region: Region) -> None:
        self.region = region
        header: tuple[int, ...] = region.unpack(_HEADER, 0, "the ELF header")
        self.os_abi, self.abi_version, self.type, self.machine, table, self.flags, step, count, names = header
        segments, segment_size, segment_count = region.unpack(_PROGRAM_HEADERS, 0, "the ELF header")
        region.part(segments, segment_size * segment_count, "the program header table")  # last in a cubin
        self.sections: list[Section] = []
        self.end = _HEADER.size  # of everything that the section table describes
        if table:
            if step != _SECTION.size:
                raise CorruptError(f"its section headers are {step} bytes long, not {_SECTION.size}")
            self._read_sections(table, count, names)

    def _read_sections(self, table: int, count: int, names: int) -> None:
        *_, large_count, large_names, _ = self.region.unpack(_SECTION, table, "the section table")
        count, names = count or large_count, large_names if names == _SHN_XINDEX else names
        rows = self.region.part(table, count * _SECTION.size, "the section table").read()
        headers = list(_SECTION.iter_unpack(rows))
        if not 0 < names < count:
            raise CorruptError("its sections have no names")
        strings = self.content(Section("of names", *headers[names][1:])).read()
        self.sections = [Section(_string(strings, name), *fields) for name, *fields in headers]
        stored = [section for section in self.sections[1:] if section.type != SHT_NOBITS]
        self.end = max([table + len(rows), *(each.offset + self.content(each).size for each in stored)])
        if sum(each.size for each in stored) > _MOST_OVERLAP * self.end:
            raise CorruptError("its sections overlap")

    def section(self, index: int) -> Section:
        if not 0 < index < len(self.sections):
            raise CorruptError(f"it refers to section {index}, which it does not have")
        return self.sections[index]

    def of_type(self, *types: int) -> list[Section]:
        return [section for section in self.sections if section.type in types]

    def content(self, section: Section) -> Region:
        if section.type == SHT_NOBITS:
            return Region.of_bytes(b"")
        return self.region.part(section.offset, section.size, f"section {section.name}")

    def symbols(self, table: Section) -> list[Symbol]:
        strings = self.content(self.section(table.link)).read()
        return [
            Symbol(_string(strings, name), info & 0xF, other, section, value, size, info >> 4)
            for name, info, other, section, value, size in self._rows(table, _SYMBOL)
        ]

    def all_symbols(self) -> list[Symbol]:
        return [symbol for table in self.of_type(SHT_SYMTAB, SHT_DYNSYM) for symbol in self.symbols(table)]

    def relocations(self, table: Section) -> list[Relocation]:
        return [Relocation(*row) for row in self._rows(table, _RELOCATION)]

    def notes(self, owner: bytes, note_type: int) -> Iterator[bytes]:
        for section in self.of_type(SHT_NOTE):
            content, offset = self.content(section), 0
            while offset + _NOTE.size <= content.size:
                name_size, size, found_type = content.unpack(_NOTE, offset, "a note")
                name = content.part(offset + _NOTE.size, name_size, "a note's name")
                offset += _NOTE.size + name_size + -name_size % 4
                if found_type == note_type and name.read().rstrip(b"\0") == owner:
                    yield content.part(offset, size, "a note").read()
                offset += size + -size % 4

    def _rows(self, table: Section, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
        if table.size % layout.size:
            raise CorruptError(f"section {table.name} ends in the middle of an entry")
        return layout.iter_unpack(self.content(table).read())


def _string(table: bytes, offset: int) -> str:
    end = table.find(b"\0", offset)
    if end < 0:
        raise CorruptError("a name lies outside its string table")
    return table[offset:end].decode(errors="replace")
