"""GPU code that comes as text: AMDGPU assembly and PTX."""

import re
from collections.abc import Sequence
from typing import Final

from drywarp.binary.items import Format, GpuCode, Place
from drywarp.binary.region import CorruptError, Region
from drywarp.system.errors import DrywarpError
from drywarp.system.files import decode_text
from drywarp.toolchain.archs import Arch, Vendor, parse_arch
from drywarp.toolchain.assembler import assemble

_ASSEMBLY_SUFFIXES: Final = (".s", ".asm", ".amdgcn", ".gcn")
_LARGEST_TEXT: Final = 1 << 30
_COMMENT: Final = r"(?://[^\n]*+|/\*.*?\*/)"
_PTX: Final = re.compile(
    rf"(?:\s|{_COMMENT})*+\.version\s+[\d.]+(?:\s|{_COMMENT})++\.target\s+(sm_\d+[af]?)", re.DOTALL
)
# What `cuobjdump -ptx` prints before each entry.
_DUMPED: Final = re.compile(r"^Fatbin \w+ code:\s+=+\r?\n(?:\w.*\n)*", re.MULTILINE)
_ASSEMBLY: Final = re.compile(r"\n[ \t]*(?:\.amdgcn_target|\.amdhsa_kernel|\.amdgpu_metadata|s_endpgm)\b")
# What opens a file of assembly, after any comments. A script or a page that quotes some opens otherwise.
_OPENS_AS_ASSEMBLY: Final = re.compile(rf"(?:\s|[;#][^\n]*+|{_COMMENT})*+\.[a-z]", re.DOTALL)
_TARGET: Final = re.compile(
    r"""^[ \t]*(?:\.amdgcn_target|amdhsa\.target:)[ \t]*["']?\S*?-(gfx[\w:+-]+)""", re.MULTILINE
)
# As Triton spells it, with an LLVM that is newer than the assembler.
_NEWER_TRIPLE: Final = re.compile(r"amd(?:gcn|gpu[\d.]*)-amd-amdhsa-(?:unknown)?-(?=gfx)")


def declares_code(region: Region) -> bool:
    """Whether it is PTX, or assembly that declares a kernel or a target, however late."""
    head = decode_text(region.peek(0, 1 << 16))
    marks = (b".amdhsa_kernel", b".amdgcn_target")
    marked = (True for mark in marks for _ in region.occurrences(mark))
    return "\0" not in head and (bool(_PTX.match(head)) or any(marked))


def text_code(place: Place, region: Region, archs: Sequence[Arch], *, named: bool) -> list[GpuCode]:
    """Nothing if the bytes are not GPU source. `archs` serve assembly that does not name its target."""
    head = decode_text(region.peek(0, 1 << 16))
    if "\0" in head or region.size > _LARGEST_TEXT:
        return []
    if ptx := _PTX.match(head):
        return [GpuCode(place, Arch(ptx[1]), Format.PTX, decode_text(region.read()).encode())]
    if _DUMPED.match(head.lstrip()):
        entries = ((_PTX.match(text), text) for text in _DUMPED.split(decode_text(region.read())))
        return [GpuCode(place, Arch(ptx[1]), Format.PTX, text.encode()) for ptx, text in entries if ptx]
    has_suffix = place.artifact.lower().endswith(_ASSEMBLY_SUFFIXES)
    if not (named or has_suffix or _OPENS_AS_ASSEMBLY.match(head)):
        return []
    source = decode_text(region.read())
    if not _ASSEMBLY.search("\n" + source):
        return []
    if not (named or ".amdhsa_kernel" in source or ".amdgcn_target" in source):
        return []  # a fragment that other files include
    return _assembled(place, source, archs)


def _assembled(place: Place, source: str, archs: Sequence[Arch]) -> list[GpuCode]:
    try:
        stated = _TARGET.search(source)
        targets = [parse_arch(stated[1])] if stated else [arch for arch in archs if arch.vendor is Vendor.AMD]
        if not targets:
            raise CorruptError("the assembly names no target: add an .amdgcn_target line, or pass --arch")
        source = _NEWER_TRIPLE.sub("amdgcn-amd-amdhsa--", source)
        folder = place.path.parent if place.path else None
        return [
            GpuCode(
                place,
                target,
                Format.CODE_OBJECT,
                assemble(source.encode(), str(target), name=place.artifact, folder=folder),
                assembled=True,
            )
            for target in targets
        ]
    except DrywarpError as error:
        raise CorruptError(f"{error}; {error.hint}" if error.hint else str(error)) from error
