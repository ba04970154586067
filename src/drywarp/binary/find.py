"""Finds GPU code in files and folders, by content, however deep it is packed."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final
from zipfile import ZipFile, ZipInfo

from drywarp.binary import archives, bundle, elf, fatbin
from drywarp.binary.compiled import BITCODE_MAGIC, bundle_items, elf_items, fatbin_items
from drywarp.binary.items import NOT_LINKED, Item, Place, Unreadable, stable_name
from drywarp.binary.region import CorruptError, Region
from drywarp.binary.source_text import declares_code, text_code
from drywarp.system import zips
from drywarp.system.errors import DrywarpError
from drywarp.system.expansion import COST_OF_A_NESTED_MEMBER, Allowance, ExpansionError
from drywarp.toolchain.archs import Arch

DEEPEST: Final = 8  # archives within archives
_HEAD: Final = len(bundle.MAGIC)  # the longest of the magic numbers
_LFS_POINTER: Final = b"version https://git-lfs"
_GPU_SUFFIXES: Final = tuple(
    suffix + packing
    for suffix in (".co", ".hsaco", ".hipfb", ".cubin", ".fatbin", ".ptx", ".whl")
    for packing in ("", ".gz", ".xz", ".zst", ".bz2")
)
_BINARY_NAME: Final = re.compile(r".*\.(?:so(?:\.\d+)*|a|o|s|S|bc)")


def find_items(paths: Sequence[Path], archs: Sequence[Arch] = ()) -> Iterator[Item]:
    """Everything in `paths`, one item at a time. `archs` serve assembly that does not name its target."""
    for path in paths:
        if not path.exists():
            raise DrywarpError(f"{path} does not exist", hint="check the path")
    return _Search(archs).paths(paths)


def items_in(place: Place, data: bytes) -> Iterator[Item]:
    """The same for the bytes of one file."""
    return _items(place, Region.of_bytes(data), (), named=True)


def may_hold_code(path: Path) -> bool:
    """False for what `find_items` would refuse as foreign, such as a header, unless its name promises code."""
    promising = path.name.endswith(_GPU_SUFFIXES) or _BINARY_NAME.fullmatch(path.name)
    if promising or not path.is_file() or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        region = Region.of_file(file)
        try:
            is_binary = _reader_for(region) or region.peek(0, 4) in (elf.MAGIC, BITCODE_MAGIC)
            return bool(is_binary) or declares_code(region)
        except (CorruptError, MemoryError):  # the search will say why
            return True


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
                yield from _items(Place(str(path), path), Region.of_file(file), self._archs, named=named)
        elif named:
            yield Unreadable(str(path), "it is not a regular file")


def _items(place: Place, region: Region, archs: Sequence[Arch], *, named: bool) -> Iterator[Item]:
    try:
        yield from _Level(archs, Allowance(region.size), 0).file(place, region, named=named)
    except ExpansionError as error:
        yield Unreadable(place.artifact, str(error))


class _Level:
    """A file, or the members of an archive in it. All the levels of a file share one allowance."""

    def __init__(self, archs: Sequence[Arch], allowance: Allowance, depth: int) -> None:
        self._archs, self.allowance, self.depth = archs, allowance, depth

    def file(self, place: Place, region: Region, *, named: bool = False) -> Iterator[Item]:
        """A file that the user named must be of a known kind. Others may be anything."""
        try:
            if reader := _reader_for(region):
                yield from reader(place, region, self)
            elif codes := text_code(place, region, self._archs, named=named):
                yield from codes
            elif region.peek(0, 4) == BITCODE_MAGIC and any(region.occurrences(b"RegisterFatBinary")):
                raise CorruptError(NOT_LINKED)  # host code for link-time optimisation, with GPU code inside
            elif named or _should_hold_code(place.artifact, region.peek(0, _HEAD)):
                raise CorruptError(_foreign(region.peek(0, zips.TAR_HEADER)))
        except CorruptError as error:
            yield Unreadable(place.artifact, str(error))
        except MemoryError:
            yield Unreadable(place.artifact, "reading it takes more memory than there is")

    def deeper(self) -> "_Level":
        if self.depth == DEEPEST:
            raise CorruptError(f"it is packed more than {DEEPEST} archives deep")
        return _Level(self._archs, self.allowance, self.depth + 1)


def _archive(place: Place, region: Region, outer: _Level) -> Iterator[Item]:
    level, seen = outer.deeper(), set()
    for name, content in archives.ar_members(region):
        inside = Place(f"{place.artifact}({name})")
        level.allowance.spend()
        if content:
            yield from level.file(inside, content)
        elif place.path and os.path.isfile(member := place.path.parent / name):  # noqa: PTH113, NUL-safe
            with member.open("rb") as file:
                if (status := os.fstat(file.fileno())).st_ino not in seen:
                    seen.add(status.st_ino)
                    level.allowance.extend(status.st_size)
                yield from level.file(inside, Region.of_file(file))
        else:
            yield Unreadable(inside.artifact, "the archive is thin, and this member is not beside it")


def _zip(place: Place, region: Region, outer: _Level) -> Iterator[Item]:
    level = outer.deeper()
    with archives.open_zip(region) as archive:
        for member in archive.infolist():
            level.allowance.spend(max(member.file_size, COST_OF_A_NESTED_MEMBER if outer.depth else 0))
        libraries = archives.installed_libraries(archive)
        for member in archive.infolist():
            name = member.filename
            inside = Place(
                f"{place.artifact}!{name}", member=archives.installed_name(name), libraries=libraries
            )
            is_refused = False
            for item in _member(inside, archive, member, level):
                is_refused |= isinstance(item, Unreadable)
                yield item
            if zips.leads_out(name) and not is_refused:  # nothing was written under that name
                yield Unreadable(
                    inside.artifact, "its path leads out of the archive, so it cannot be installed"
                )


def _member(place: Place, archive: ZipFile, member: ZipInfo, level: _Level) -> Iterator[Item]:
    try:
        with archives.unpacked(archive, member) as content:
            yield from level.file(place, content)
    except CorruptError as error:
        yield Unreadable(place.artifact, str(error))


_Reader = Callable[[Place, Region, _Level], Iterator[Item]]
_READERS: Final[dict[tuple[bytes, ...], _Reader]] = {
    (elf.MAGIC_64_LITTLE,): lambda place, region, level: elf_items(place, elf.Elf(region), level.allowance),
    (bundle.MAGIC, bundle.COMPRESSED_MAGIC): lambda place, region, level: bundle_items(
        place, region, level.allowance
    ),
    (fatbin.MAGIC,): lambda place, region, level: fatbin_items(place, region, level.allowance),
    (archives.AR_MAGIC, archives.THIN_AR_MAGIC): _archive,
    zips.MAGICS: _zip,
}


def _reader_for(region: Region) -> _Reader | None:
    head = region.peek(0, _HEAD)
    return next((reader for magics, reader in _READERS.items() if head.startswith(magics)), None)


def _should_hold_code(artifact: str, head: bytes) -> bool:
    """A library may be a linker script, but it is never empty or a pointer to its content."""
    is_husk = elf.MAGIC_64_LITTLE.startswith(head) or head.startswith(_LFS_POINTER)
    return artifact.endswith(_GPU_SUFFIXES) or (
        is_husk and stable_name(artifact).endswith((".so", ".a", ".o"))
    )


def _foreign(head: bytes) -> str:
    if not head:
        return "it is empty"
    if head.startswith(BITCODE_MAGIC):
        return "it is LLVM bitcode, which has no machine code yet"
    if head.startswith(elf.MAGIC) or elf.MAGIC.startswith(head):
        return "it is truncated, or an ELF file that is not 64-bit and little-endian"
    if head.startswith(_LFS_POINTER):
        return "it is a Git LFS pointer: run `git lfs pull`"
    if zips.is_packed_otherwise(head):
        return "it is a tar file or a compressed file: unpack it first"
    return "it is not GPU code, a Linux binary, an archive or a wheel"
