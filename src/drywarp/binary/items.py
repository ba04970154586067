"""What a search of files turns up."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Final, TypeAlias

import msgspec

from drywarp.binary.elf import Elf
from drywarp.binary.lines import SourceLine
from drywarp.system.text import some
from drywarp.toolchain.archs import Arch
from drywarp.toolchain.assembler import SOURCE_PLACEHOLDER

NOT_LINKED: Final = "its GPU code is not machine code until it is linked: give the library or program"


class Format(StrEnum):
    CODE_OBJECT = "code-object"
    CUBIN = "cubin"
    PTX = "ptx"
    UNLINKED = "unlinked"  # bitcode or LTO input, which becomes machine code only at a later link


class Place(msgspec.Struct, frozen=True):
    """Where some bytes were found."""

    artifact: str  # a path, then "!member" for a wheel's member and "(member)" for an archive's
    path: Path | None = None  # set if the artifact is a file of its own
    member: str | None = None  # set in a wheel: where the artifact is installed, and where its libraries are
    libraries: frozenset[str] = frozenset()
    in_host: bool = False  # inside a host program, library or object


class GpuCode(msgspec.Struct, frozen=True):
    """The code of one translation unit for one architecture."""

    place: Place
    arch: Arch
    format: Format
    data: bytes
    assembled: bool = False  # drywarp made it from the artifact, which is assembly source

    def own_line(self, source: SourceLine | None) -> SourceLine | None:
        """Names the artifact in place of the copy that was assembled."""
        if source and self.assembled and SOURCE_PLACEHOLDER in source.file:
            return source._replace(file=self.place.artifact)
        return source


class HostBinary(msgspec.Struct, frozen=True):
    """`elf` can be read only until the search moves on."""

    place: Place
    elf: Elf


class Unreadable(msgspec.Struct, frozen=True):
    artifact: str
    cause: str

    def __str__(self) -> str:
        return f"{self.artifact}: {self.cause}"


Item: TypeAlias = GpuCode | HostBinary | Unreadable


def stable_name(artifact: str) -> str:
    """The file's name without folders, wheel or library version, which change from build to build."""
    return re.sub(r"(?<=\.so)(\.\d+)+$", "", re.split(r"[/!]", artifact)[-1])


def no_kernels(paths: Sequence[Path], archs: Sequence[Arch] = ()) -> str:
    """Why a run that found nothing to check is incomplete."""
    selection = f" for {', '.join(map(str, archs))}" if archs else ""
    return f"{some(list(map(str, paths)), 3)}: there are no kernels{selection}"
