"""What a host binary asks of the dynamic loader."""

from typing import Any

import msgspec
from elftools.elf.elffile import ELFFile

from drywarp.binary.elf import Elf
from drywarp.binary.region import CorruptError


class Linkage(msgspec.Struct, frozen=True, kw_only=True):
    machine: int
    is_program: bool = False
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()


def read_linkage(binary: Elf) -> Linkage:
    try:
        file: Any = ELFFile(binary.region.reader())
        tags = [tag for segment in file.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()]
        is_program = any(True for _ in file.iter_segments("PT_INTERP"))
    except Exception as error:  # pyelftools raises anything on damaged input
        raise CorruptError(f"its dynamic section is damaged: {error}") from error

    def values(name: str) -> list[str]:
        return [getattr(tag, name) for tag in tags if tag.entry.d_tag == f"DT_{name.upper()}"]

    return Linkage(
        machine=binary.machine,
        is_program=is_program,
        soname=next(iter(values("soname")), None),
        needed=tuple(values("needed")),
        rpath=tuple(folder for value in values("rpath") for folder in value.split(":")),
        runpath=tuple(folder for value in values("runpath") for folder in value.split(":")),
    )
