"""GPU code that a host binary keeps as a byte array, to load it with hipModuleLoadData."""

import struct
from collections.abc import Iterator
from typing import Final

from drywarp.binary import bundle, elf
from drywarp.binary.elf import Elf
from drywarp.binary.region import Region
from drywarp.system.expansion import Allowance

_CODE_OBJECT_MAGIC: Final = elf.MAGIC_64_LITTLE + b"\x01\x40"  # ELF version 1, for AMD's HSA runtime
_MACHINE_AND_SECTIONS: Final = struct.Struct("<18xH20xQ")


def embedded_files(data: Region, allowance: Allowance | None = None) -> Iterator[Region]:
    """Code objects, which is all that a plain bundle holds, and compressed bundles.

    A loader holds the magic numbers too, so the rest of a header has to fit.
    """
    allowance = allowance or Allowance(data.size)
    for offset in data.occurrences(_CODE_OBJECT_MAGIC):
        header = data.peek(offset, _MACHINE_AND_SECTIONS.size).ljust(_MACHINE_AND_SECTIONS.size, b"\0")
        machine, section_table = _MACHINE_AND_SECTIONS.unpack(header)
        size = Elf(data.rest(offset)).end if machine == elf.EM_AMDGPU and section_table else 0
        allowance.spend(size)  # they may overlap
        if size:
            yield data.part(offset, size, "an embedded code object")
    for offset in data.occurrences(bundle.COMPRESSED_MAGIC):
        allowance.spend()
        if packed := bundle.compressed_size(data.rest(offset)):
            yield data.part(offset, packed, "an embedded bundle")
