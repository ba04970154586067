"""Finds GPU code in files and folders, by content, however deep it is packed."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

from drywarp.binary import archives, bundle, elf, fatbin, sycl
from drywarp.binary.code_object import code_object_arch
from drywarp.binary.cubin import cubin_arch
from drywarp.binary.elf import Elf
from drywarp.binary.embedded import embedded_files
from drywarp.binary.items import NOT_LINKED, Format, GpuCode, HostBinary, Item, Place, Unreadable, stable_name
from drywarp.binary.region import CorruptError, Region
from drywarp.binary.source_text import declares_code, text_code
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import Arch, parse_arch

_DEEPEST: Final = 8  # archives within archives
_LFS_POINTER: Final = b"version https://git-lfs"
_BITCODE_MAGIC: Final = b"BC\xc0\xde"
_FATBIN_SECTIONS: Final = (".nv_fatbin", "__nv_relfatbin")
_GPU_SUFFIXES: Final = (".co", ".hsaco", ".hipfb", ".cubin", ".fatbin", ".ptx", ".whl")
_BINARY_NAME: Final = re.compile(r".*\.(?:so(?:\.\d+)*|a|o|s|S|bc)")
_MAGICS: Final = (
    *(elf.MAGIC, bundle.MAGIC, bundle.COMPRESSED_MAGIC, fatbin.MAGIC, _BITCODE_MAGIC),
    *(archives.AR_MAGIC, archives.THIN_AR_MAGIC, *archives.ZIP_MAGICS),
)
_ARCH_IN_ID: Final = re.compile(r"(?<![a-z])(?:gfx\d[\w:+-]*|sm_\d+[af]?)")


def find_items(paths: Sequence[Path], archs: Sequence[Arch] = ()) -> Iterator[Item]:
    """Everything in `paths`, one item at a time. `archs` serve assembly that does not name its target."""
    for path in paths:
        if not path.exists():
            raise DrywarpError(f"{path} does not exist", hint="check the path")
    return _Search(archs).paths(paths)


def items_in(place: Place, data: bytes) -> Iterator[Item]:
    """The same for the bytes of one file."""
    return _Search(()).file(place, Region.of_bytes(data), named=True)


def may_hold_code(path: Path) -> bool:
    """False for what `find_items` would refuse as foreign, such as a header, unless its name promises code."""
    promising = path.name.endswith(_GPU_SUFFIXES) or _BINARY_NAME.fullmatch(path.name)
    if promising or not path.is_file() or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        region = Region.of_file(file)
        return region.peek(0, len(bundle.MAGIC)).startswith(_MAGICS) or declares_code(region)


class _Search:
    def __init__(self, archs: Sequence[Arch]) -> None:
        self._archs = archs
        self._seen: set[tuple[int, int]] = set()

    def paths(self, paths: Iterable[Path], *, named: bool = True) -> Iterator[Item]:
        # Links last, so that libk.so.1.2 is reported under its own name and its links are passed over.
        for path in sorted(paths, key=Path.is_symlink):
            try:
                yield from self._path(path, named=named)
            except OSError as error:
                if named or not isinstance(error, FileNotFoundError):  # a dangling link holds no code
                    yield Unreadable(str(path), error.strerror or str(error))

    def _path(self, path: Path, *, named: bool) -> Iterator[Item]:
        status = path.stat()
        if (status.st_dev, status.st_ino) in self._seen:
            return
        self._seen.add((status.st_dev, status.st_ino))
        if stat.S_ISDIR(status.st_mode):
            yield from self.paths(sorted(each for each in path.iterdir() if each.name != ".git"), named=False)
        elif stat.S_ISREG(status.st_mode):
            with path.open("rb") as file:
                yield from self.file(Place(str(path), path), Region.of_file(file), named=named)
        elif named:
            yield Unreadable(str(path), "it is not a regular file")

    def file(self, place: Place, region: Region, *, named: bool = False, depth: int = 0) -> Iterator[Item]:
        """A file that the user named must be of a known kind. Others may be anything."""
        head = region.peek(0, len(bundle.MAGIC))
        try:
            if depth > _DEEPEST:
                raise CorruptError(f"it is packed more than {_DEEPEST} archives deep")
            if head.startswith(elf.MAGIC_64_LITTLE):
                yield from _elf(place, Elf(region))
            elif head.startswith((bundle.MAGIC, bundle.COMPRESSED_MAGIC)):
                yield from _bundles(place, region)
            elif head.startswith(fatbin.MAGIC):
                yield from _fatbins(place, region)
            elif head.startswith((archives.AR_MAGIC, archives.THIN_AR_MAGIC)):
                yield from self._archive(place, region, depth + 1)
            elif head.startswith(archives.ZIP_MAGICS):
                yield from self._zip(place, region, depth + 1)
            elif codes := text_code(place, region, self._archs, named=named):
                yield from codes
            elif head.startswith(_BITCODE_MAGIC) and any(region.occurrences(b"RegisterFatBinary")):
                raise CorruptError(NOT_LINKED)  # host code for link-time optimisation, with GPU code inside
            elif named or _should_hold_code(place.artifact, head):
                raise CorruptError(_foreign(head))
        except CorruptError as error:
            yield Unreadable(place.artifact, str(error))

    def _archive(self, place: Place, region: Region, depth: int) -> Iterator[Item]:
        for name, content in archives.ar_members(region):
            inside = Place(f"{place.artifact}({name})")
            if content:
                yield from self.file(inside, content, depth=depth)
            elif place.path and os.path.isfile(member := place.path.parent / name):  # noqa: PTH113, NUL-safe
                with member.open("rb") as file:
                    yield from self.file(inside, Region.of_file(file), depth=depth)
            else:
                yield Unreadable(inside.artifact, "the archive is thin, and this member is not beside it")

    def _zip(self, place: Place, region: Region, depth: int) -> Iterator[Item]:
        with archives.open_zip(region) as archive:
            libraries = archives.installed_libraries(archive)
            for member in archive.infolist():
                inside = Place(
                    f"{place.artifact}!{member.filename}",
                    member=archives.installed_name(member.filename),
                    libraries=libraries,
                )
                try:
                    with archives.unpacked(archive, member) as content:
                        yield from self.file(inside, content, depth=depth)
                except CorruptError as error:
                    yield Unreadable(inside.artifact, str(error))


def _should_hold_code(artifact: str, head: bytes) -> bool:
    """A library may be a linker script, but it is never empty or a pointer to its content."""
    is_husk = elf.MAGIC_64_LITTLE.startswith(head) or head.startswith(_LFS_POINTER)
    return artifact.endswith(_GPU_SUFFIXES) or (
        is_husk and stable_name(artifact).endswith((".so", ".a", ".o"))
    )


def _foreign(head: bytes) -> str:
    if not head:
        return "it is empty"
    if head.startswith(_BITCODE_MAGIC):
        return "it is LLVM bitcode, which has no machine code yet"
    if head.startswith(elf.MAGIC) or elf.MAGIC.startswith(head):
        return "it is truncated, or an ELF file that is not 64-bit and little-endian"
    if head.startswith(_LFS_POINTER):
        return "it is a Git LFS pointer: run `git lfs pull`"
    return "it is not GPU code, a Linux binary, an archive or a wheel"


def _elf(place: Place, binary: Elf) -> Iterator[Item]:
    if binary.machine == elf.EM_AMDGPU:
        yield GpuCode(place, code_object_arch(binary), Format.CODE_OBJECT, binary.region.read())
    elif binary.machine == elf.EM_CUDA:
        yield GpuCode(place, cubin_arch(binary), Format.CUBIN, binary.region.read())
    else:
        yield HostBinary(place, binary)
        yield from _inside_host(Place(place.artifact, in_host=True), binary)


def _inside_host(place: Place, host: Elf) -> Iterator[Item]:
    if not host.sections:
        raise CorruptError("its section table was stripped, so its GPU code cannot be found")
    for section in host.sections[1:]:
        content = host.content(section)
        if section.name == ".hip_fatbin":
            if section.type == elf.SHT_NOBITS and not _is_debug_file(host):
                raise CorruptError("its GPU code was moved out of the file")
            yield from _bundles(place, content)
        elif section.name in _FATBIN_SECTIONS:
            yield from _fatbins(place, content)
        elif section.name.startswith(sycl.SECTION_PREFIX):
            continue  # read from the host binary, since it has a triple and no architecture
        elif section.name.startswith(bundle.MAGIC.decode()):
            yield from _bundled(place, bundle.Entry(section.name[len(bundle.MAGIC) :], content.read()))
        elif section.name == ".llvm.offloading":
            yield Unreadable(place.artifact, NOT_LINKED)
        elif (
            section.type == elf.SHT_PROGBITS
            and section.flags & (elf.SHF_ALLOC | elf.SHF_EXECINSTR) == elf.SHF_ALLOC
        ):
            yield from _embedded(Place(place.artifact), content)


def _is_debug_file(host: Elf) -> bool:
    return any(section.name == ".text" for section in host.of_type(elf.SHT_NOBITS))


def _embedded(place: Place, data: Region) -> Iterator[Item]:
    for file in embedded_files(data):
        yield from _elf(place, Elf(file)) if file.peek(0, 4) == elf.MAGIC else _bundles(place, file)


def _bundles(place: Place, region: Region) -> Iterator[Item]:
    for entry in bundle.entries(region):
        yield from _bundled(place, entry)


def _bundled(place: Place, entry: bundle.Entry) -> Iterator[Item]:
    if entry.id.startswith("host-"):
        return
    try:
        if entry.data.startswith(elf.MAGIC_64_LITTLE):
            binary = Elf(Region.of_bytes(entry.data))
            if binary.machine not in (elf.EM_AMDGPU, elf.EM_CUDA):
                raise CorruptError("it is not GPU code")
            yield from _elf(place, binary)
        elif entry.data.startswith(_BITCODE_MAGIC) and (arch := _ARCH_IN_ID.search(entry.id)):
            yield GpuCode(place, parse_arch(arch[0]), Format.UNLINKED, b"")
        else:
            raise CorruptError("it is not a code object")
    except (CorruptError, DrywarpError) as error:
        yield Unreadable(place.artifact, f"bundle entry {entry.id}: {error}")


def _fatbins(place: Place, region: Region) -> Iterator[GpuCode]:
    return (GpuCode(place, *entry) for entry in fatbin.entries(region))
