"""Resolves an AMDGPU object's relocations, so that calls and line tables read as in a linked file."""

from typing import Final, NamedTuple

from drywarp.binary import elf
from drywarp.binary.elf import Elf
from drywarp.binary.region import CorruptError


class _Formula(NamedTuple):
    size: int
    relative: bool
    shift: int = 0


# "Relocation Records" in AMDGPUUsage. The others need a global offset table, and stay as they are.
_FORMULAS: Final = {
    1: _Formula(4, relative=False),  # ABS32_LO
    2: _Formula(4, relative=False, shift=32),  # ABS32_HI
    3: _Formula(8, relative=False),  # ABS64
    4: _Formula(4, relative=True),  # REL32
    5: _Formula(8, relative=True),  # REL64
    6: _Formula(4, relative=False),  # ABS32
    10: _Formula(4, relative=True),  # REL32_LO
    11: _Formula(4, relative=True, shift=32),  # REL32_HI
    14: _Formula(2, relative=True, shift=2),  # REL16, a branch
}
_REL16: Final = 14
_OUTSIDE: Final = 1 << 40  # where undefined symbols lie: far from all code


def relocated(binary: Elf) -> bytes:
    """The file as if each allocated section had been linked at its own offset in the file."""
    image = bytearray(binary.region.read())
    bases = [section.offset if section.flags & elf.SHF_ALLOC else 0 for section in binary.sections]
    symbols = [symbol for table in binary.of_type(elf.SHT_SYMTAB)[:1] for symbol in binary.symbols(table)]
    for table in binary.of_type(elf.SHT_RELA):
        target = binary.section(table.info)
        if target.flags & elf.SHF_COMPRESSED:
            continue
        for offset, kind, index, addend in binary.relocations(table):
            formula = _FORMULAS.get(kind)
            if formula is None:
                continue
            if index >= len(symbols) or offset + formula.size > binary.content(target).size:
                raise CorruptError(f"a relocation lies outside section {target.name}")
            symbol, place = symbols[index], target.offset + offset
            value = addend + (
                bases[symbol.section] + symbol.value if 0 < symbol.section < len(bases) else _OUTSIDE
            )
            if formula.relative:
                value -= place + (4 if kind == _REL16 else 0)
            value = (value >> formula.shift) % (1 << 8 * formula.size)
            image[place : place + formula.size] = value.to_bytes(formula.size, "little")
    return bytes(image)
