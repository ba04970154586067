"""GPU code that comes as text: AMDGPU assembly and PTX."""

import re
from collections.abc import Sequence
from typing import Final

from drywarp.binary.items import Format, GpuCode, Place
from drywarp.binary.region import CorruptError, Region
from drywarp.system.errors import DrywarpError
from drywarp.system.files import decode_text, unix_line_ends, wide_encoding
from drywarp.toolchain.archs import Arch, Vendor, parse_arch
from drywarp.toolchain.assembler import assemble, stated_target, with_known_triple

_ASSEMBLY_SUFFIXES: Final = (".s", ".asm", ".amdgcn", ".gcn")
_DECLARATIONS: Final = (".amdhsa_kernel", ".amdgcn_target")
_COMMENT: Final = r"(?://[^\n]*+|/\*.*?\*/)"
_PTX: Final = re.compile(
    rf"(?:\s|{_COMMENT})*+\.version\s+[\d.]+(?:\s|{_COMMENT})++\.target\s+(sm_\d+[af]?)", re.DOTALL
)
# What `cuobjdump -ptx` prints before each entry.
_DUMPED: Final = re.compile(r"^Fatbin \w+ code:\s+=+\n(?:\w.*\n)*", re.MULTILINE)
_ASSEMBLY: Final = re.compile(
    r"^[ \t]*(?:\.amdgcn_target|\.amdhsa_kernel|\.amdgpu_metadata|s_endpgm)\b", re.MULTILINE
)
# What opens a file of assembly, after any comments. A script or a page that quotes some opens otherwise.
_OPENS_AS_ASSEMBLY: Final = re.compile(rf"(?:\s|[;#][^\n]*+|{_COMMENT})*+\.[a-z]", re.DOTALL)


def declares_code(region: Region) -> bool:
    """Whether it is PTX, or assembly that declares a kernel or a target, however late."""
    if (head := _head(region)) is None:
        return False
    if _PTX.match(head) or _DUMPED.match(head.lstrip()):
        return True
    encoding = wide_encoding(region.peek(0, 8)) or "ascii"
    is_marked = any(True for mark in _DECLARATIONS for _ in region.occurrences(mark.encode(encoding)))
    return is_marked and bool(_ASSEMBLY.search(_text(region.read())))


def text_code(place: Place, region: Region, archs: Sequence[Arch], *, named: bool) -> list[GpuCode]:
    """Nothing if the bytes are not GPU source. `archs` serve assembly that does not name its target."""
    if (head := _head(region)) is None:
        return []
    if _PTX.match(head) or _DUMPED.match(head.lstrip()):
        entries = ((_PTX.match(text), text) for text in _DUMPED.split(_text(region.read())))
        return [GpuCode(place, Arch(ptx[1]), Format.PTX, text.encode()) for ptx, text in entries if ptx]
    if not named:  # then it may be a page that quotes some, or a fragment that other files include
        looks_like_it = place.artifact.lower().endswith(_ASSEMBLY_SUFFIXES) or _OPENS_AS_ASSEMBLY.match(head)
        if not (looks_like_it and declares_code(region)):
            return []
    source = _text(region.read())
    return _assembled(place, source, archs) if _ASSEMBLY.search(source) else []


def _head(region: Region) -> str | None:
    """None if it is not text."""
    head = _text(region.peek(0, 1 << 16))
    return None if "\0" in head else head


def _text(data: bytes) -> str:
    return unix_line_ends(decode_text(data))


def _assembled(place: Place, source: str, archs: Sequence[Arch]) -> list[GpuCode]:
    try:
        stated = stated_target(source)
        targets = [parse_arch(stated)] if stated else [arch for arch in archs if arch.vendor is Vendor.AMD]
        if not targets:
            raise CorruptError("the assembly names no target: add an .amdgcn_target line, or pass --arch")
        source = with_known_triple(source)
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
