"""Links an AMDGPU object in place, so that calls, variables and line tables read as in a linked file."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from drywarp.binary import elf
from drywarp.binary.elf import Elf, Relocation, Section
from drywarp.binary.region import CorruptError


class Formula(NamedTuple):
    size: int
    relative: bool
    shift: int = 0
    indirect: bool = False  # it leads to the symbol's slot in the global offset table

    def encode(self, value: int) -> bytes:
        return ((value >> self.shift) % (1 << 8 * self.size)).to_bytes(self.size, "little")


# "Relocation Records" in AMDGPUUsage.
FORMULAS: Final = {
    1: Formula(4, relative=False),  # ABS32_LO
    2: Formula(4, relative=False, shift=32),  # ABS32_HI
    3: Formula(8, relative=False),  # ABS64
    4: Formula(4, relative=True),  # REL32
    5: Formula(8, relative=True),  # REL64
    6: Formula(4, relative=False),  # ABS32
    7: Formula(4, relative=True, indirect=True),  # GOTPCREL
    8: Formula(4, relative=True, indirect=True),  # GOTPCREL32_LO
    9: Formula(4, relative=True, shift=32, indirect=True),  # GOTPCREL32_HI
    10: Formula(4, relative=True),  # REL32_LO
    11: Formula(4, relative=True, shift=32),  # REL32_HI
    14: Formula(2, relative=True, shift=2),  # REL16, a branch
}
ADDRESS: Final = FORMULAS[3]
_REL16: Final = 14
_OUTSIDE: Final = 1 << 40  # where undefined symbols lie: far from all code
_PAGE: Final = 4096


class Layout:
    """Where the parts of an unlinked object lie: what the file stores at its own offset, the rest after it."""

    def __init__(self, binary: Elf) -> None:
        self._binary = binary
        self.end = binary.region.size
        self.symbols = [
            each for table in binary.of_type(elf.SHT_SYMTAB)[:1] for each in binary.symbols(table)
        ]
        self.sections = list(map(self._section_address, binary.sections))
        self.addresses = list(map(self._symbol_address, self.symbols))  # None for an undefined symbol
        indirect = {
            record.symbol
            for _, record in self.relocations()
            if record.type in FORMULAS and FORMULAS[record.type].indirect
        }
        table = self._reserve(ADDRESS.size * len(indirect))
        self.slots = {symbol: table + ADDRESS.size * n for n, symbol in enumerate(sorted(indirect))}

    def relocations(self) -> Iterator[tuple[int, Relocation]]:
        """Each with the number of the section that it changes."""
        for table in self._binary.of_type(elf.SHT_RELA):
            if not self._binary.section(table.info).flags & elf.SHF_COMPRESSED:
                yield from ((table.info, record) for record in self._binary.relocations(table))

    def _section_address(self, section: Section) -> int:
        if not section.flags & elf.SHF_ALLOC:
            return 0
        return self._reserve(section.size) if section.type == elf.SHT_NOBITS else section.offset

    def _symbol_address(self, symbol: elf.Symbol) -> int | None:
        if symbol.section == elf.SHN_COMMON:
            return self._reserve(symbol.size)
        if symbol.section == elf.SHN_ABS:
            return symbol.value
        return (
            self.sections[symbol.section] + symbol.value if 0 < symbol.section < len(self.sections) else None
        )

    def _reserve(self, size: int) -> int:
        start = self.end + -self.end % _PAGE
        self.end = start + size
        return start


def relocated(binary: Elf) -> bytes:
    """The file as if it had been linked at address 0, in its `Layout`."""
    image = bytearray(binary.region.read())
    layout = Layout(binary)
    for section, (offset, kind, index, addend) in layout.relocations():
        target, formula = binary.sections[section], FORMULAS.get(kind)
        if formula is None:
            continue
        if index >= len(layout.symbols) or offset + formula.size > binary.content(target).size:
            raise CorruptError(f"a relocation lies outside section {target.name}")
        address = layout.slots[index] if formula.indirect else layout.addresses[index]
        value, place = addend + (_OUTSIDE if address is None else address), target.offset + offset
        if formula.relative:
            value -= place + (4 if kind == _REL16 else 0)
        image[place : place + formula.size] = formula.encode(value)
    return bytes(image)
