"""What a loader makes of an AMDGPU code object: pieces of memory, and the addresses to write into them."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from drywarp.binary import elf
from drywarp.binary.code_object import CodeObject
from drywarp.binary.elf import Elf, Relocation, Section, Symbol
from drywarp.binary.region import CorruptError, Region
from drywarp.binary.relocate import ADDRESS, FORMULAS, Formula, Layout

_NONE: Final = 0
_RELATIVE64: Final = 13


class Piece(NamedTuple):
    address: int
    size: int
    writeable: bool
    data: bytes = b""  # zeros follow it


class Variable(NamedTuple):
    name: str
    address: int
    size: int


class Fixup(NamedTuple):
    """A value that is known only once the image has a place in memory."""

    address: int
    formula: Formula
    value: int
    moves: bool = True  # the image's own address is added to the value


class Image:
    """Addresses are those of the `CodeObject`."""

    def __init__(self, code_object: CodeObject) -> None:
        self._elf = Elf(Region.of_bytes(code_object.image))
        self.pieces: list[Piece] = []
        self.variables: dict[str, Variable] = {}
        self.fixups: list[Fixup] = []
        self.undefined: set[str] = set()  # symbols that it needs from elsewhere
        if code_object.relocatable:
            self._read_unlinked()
        else:
            self._read_linked()
        self.pieces.sort()
        for fixup in self.fixups:
            if not self._holds(fixup.address, fixup.formula.size):
                raise CorruptError("a relocation lies outside its sections")
        self.variables = {
            name: each for name, each in self.variables.items() if self._holds(each.address, each.size)
        }

    def _read_linked(self) -> None:
        self._add_sections([section.address for section in self._elf.sections])
        for symbol in self._elf.all_symbols():
            self._add_variable(symbol, symbol.value)
        for record, symbol in self._dynamic_relocations():
            if record.type == _RELATIVE64:
                self.fixups.append(Fixup(record.offset, ADDRESS, record.addend))
            elif record.type != _NONE:
                if (formula := _formula(record)).relative:
                    raise CorruptError(
                        f"it has a relocation of type {record.type}, which only a linker takes"
                    )
                address = symbol.value if symbol.section else None
                self._add_fixup(record.offset, formula, symbol, address, record.addend)

    def _dynamic_relocations(self) -> Iterator[tuple[Relocation, Symbol]]:
        for table in self._elf.of_type(elf.SHT_RELA):
            if table.flags & elf.SHF_ALLOC:
                symbols = self._elf.symbols(self._elf.section(table.link))
                for record in self._elf.relocations(table):
                    if record.symbol >= len(symbols):
                        raise CorruptError("a relocation names a symbol that it does not have")
                    yield record, symbols[record.symbol]

    def _read_unlinked(self) -> None:
        layout = Layout(self._elf)
        self._add_sections(layout.sections)
        for symbol, address in zip(layout.symbols, layout.addresses, strict=True):
            if address is not None:
                self._add_variable(symbol, address)
                if symbol.section == elf.SHN_COMMON:
                    self.pieces.append(Piece(address, symbol.size, writeable=True))
        for index, slot in layout.slots.items():
            self.pieces.append(Piece(slot, ADDRESS.size, writeable=False))
            self._add_fixup(slot, ADDRESS, layout.symbols[index], layout.addresses[index], 0)
        for number, record in layout.relocations():
            section = self._elf.sections[number]
            if record.type == _NONE or not section.flags & elf.SHF_ALLOC or _formula(record).indirect:
                continue
            formula, symbol, address = (
                _formula(record),
                layout.symbols[record.symbol],
                layout.addresses[record.symbol],
            )
            if not (formula.relative or section.flags & elf.SHF_EXECINSTR):
                self._add_fixup(section.offset + record.offset, formula, symbol, address, record.addend)
            elif address is None:
                self.undefined.add(symbol.name)
            elif not formula.relative and symbol.section != elf.SHN_ABS:
                name = symbol.name or self._elf.section(symbol.section).name
                raise CorruptError(f"its code holds the absolute address of {name}, which no linker takes")

    def _add_sections(self, addresses: list[int]) -> None:
        self.pieces += [
            Piece(address, section.size, _is_writeable(section), self._elf.content(section).read())
            for section, address in zip(self._elf.sections, addresses, strict=True)
            if section.flags & elf.SHF_ALLOC and section.size
        ]

    def _add_variable(self, symbol: Symbol, address: int) -> None:
        is_placed = symbol.section not in (0, elf.SHN_ABS)
        if is_placed and symbol.type == elf.STT_OBJECT and not symbol.name.endswith(".kd"):
            self.variables[symbol.name] = Variable(symbol.name, address, symbol.size)

    def _add_fixup(
        self, place: int, formula: Formula, symbol: Symbol, address: int | None, addend: int
    ) -> None:
        if address is None and symbol.name and symbol.binding != elf.STB_WEAK:
            self.undefined.add(symbol.name)
        moves = address is not None and symbol.section != elf.SHN_ABS
        self.fixups.append(Fixup(place, formula, (address or 0) + addend, moves))

    def _holds(self, address: int, size: int) -> bool:
        return any(0 <= address - piece.address <= piece.size - size for piece in self.pieces)


def _is_writeable(section: Section) -> bool:
    """The loader alone writes the tables of addresses."""
    return bool(section.flags & elf.SHF_WRITE) and not section.name.startswith((".got", ".dynamic", ".relro"))


def _formula(record: Relocation) -> Formula:
    if record.type not in FORMULAS:
        raise CorruptError(f"it has a relocation of the unknown type {record.type}")
    return FORMULAS[record.type]
