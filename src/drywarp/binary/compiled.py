"""The GPU code in what compilers and linkers make: ELF files, offload bundles and fat binaries."""

import re
from collections.abc import Iterator
from typing import Final

from drywarp.binary import bundle, elf, fatbin, sycl
from drywarp.binary.code_object import code_object_arch
from drywarp.binary.cubin import cubin_arch
from drywarp.binary.elf import Elf
from drywarp.binary.embedded import embedded_files
from drywarp.binary.items import NOT_LINKED, Format, GpuCode, HostBinary, Item, Place, Unreadable
from drywarp.binary.region import CorruptError, Region
from drywarp.system.errors import DrywarpError
from drywarp.system.expansion import Allowance
from drywarp.toolchain.archs import parse_arch

BITCODE_MAGIC: Final = b"BC\xc0\xde"
_FATBIN_SECTIONS: Final = (".nv_fatbin", "__nv_relfatbin")
_ARCH_IN_ID: Final = re.compile(r"(?<![a-z])(?:gfx\d[\w:+-]*|sm_\d+[af]?)")


def elf_items(place: Place, binary: Elf, allowance: Allowance) -> Iterator[Item]:
    if binary.machine == elf.EM_AMDGPU:
        yield GpuCode(place, code_object_arch(binary), Format.CODE_OBJECT, binary.region.read())
    elif binary.machine == elf.EM_CUDA:
        yield GpuCode(place, cubin_arch(binary), Format.CUBIN, binary.region.read())
    else:
        yield HostBinary(place, binary)
        yield from _inside_host(Place(place.artifact, in_host=True), binary, allowance)


def _inside_host(place: Place, host: Elf, allowance: Allowance) -> Iterator[Item]:
    if not host.sections:
        raise CorruptError("its section table was stripped, so its GPU code cannot be found")
    for section in host.sections[1:]:
        content = host.content(section)
        if section.name == ".hip_fatbin":
            if section.type == elf.SHT_NOBITS and not _is_debug_file(host):
                raise CorruptError("its GPU code was moved out of the file")
            yield from bundle_items(place, content, allowance)
        elif section.name in _FATBIN_SECTIONS:
            yield from fatbin_items(place, content, allowance)
        elif section.name.startswith(sycl.SECTION_PREFIX):
            continue  # read from the host binary, since it has a triple and no architecture
        elif section.name.startswith(bundle.MAGIC.decode()):
            yield from _bundled(
                place, bundle.Entry(section.name[len(bundle.MAGIC) :], content.read()), allowance
            )
        elif section.name == ".llvm.offloading":
            yield Unreadable(place.artifact, NOT_LINKED)
        elif (
            section.type == elf.SHT_PROGBITS
            and section.flags & (elf.SHF_ALLOC | elf.SHF_EXECINSTR) == elf.SHF_ALLOC
        ):
            yield from _embedded(Place(place.artifact), content, allowance)


def _is_debug_file(host: Elf) -> bool:
    return any(section.name == ".text" for section in host.of_type(elf.SHT_NOBITS))


def _embedded(place: Place, data: Region, allowance: Allowance) -> Iterator[Item]:
    for file in embedded_files(data, allowance):
        if file.peek(0, 4) == elf.MAGIC:
            yield from elf_items(place, Elf(file), allowance)
        else:
            yield from bundle_items(place, file, allowance)


def bundle_items(place: Place, region: Region, allowance: Allowance) -> Iterator[Item]:
    for entry in bundle.entries(region, allowance):
        yield from _bundled(place, entry, allowance)


def _bundled(place: Place, entry: bundle.Entry, allowance: Allowance) -> Iterator[Item]:
    if entry.id.startswith("host-"):
        return
    try:
        if entry.data.startswith(elf.MAGIC_64_LITTLE):
            binary = Elf(Region.of_bytes(entry.data))
            if binary.machine not in (elf.EM_AMDGPU, elf.EM_CUDA):
                raise CorruptError("it is not GPU code")
            yield from elf_items(place, binary, allowance)
        elif entry.data.startswith(BITCODE_MAGIC) and (arch := _ARCH_IN_ID.search(entry.id)):
            yield GpuCode(place, parse_arch(arch[0]), Format.UNLINKED, b"")
        else:
            raise CorruptError("it is not a code object")
    except (CorruptError, DrywarpError) as error:
        yield Unreadable(place.artifact, f"bundle entry {entry.id}: {error}")


def fatbin_items(place: Place, region: Region, allowance: Allowance) -> Iterator[GpuCode]:
    return (GpuCode(place, *entry) for entry in fatbin.entries(region, allowance))
