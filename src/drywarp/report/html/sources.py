"""The source lines around a finding's sites.

A site's file comes from debug information or a log, either of which can name any file on this machine, and
people pass the page on. So a file is quoted only if its name and its content show it to be source code.
"""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final, NamedTuple

from drywarp.report.html.binaries import file_of
from drywarp.report.html.excerpt import Excerpt, Line, runs_of, sites_at, window
from drywarp.results.findings import Finding, Kind
from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_text
from drywarp.toolchain.demangle import spellings

_LARGEST_FILE: Final = 64 << 20
_LONGEST_LINE: Final = 300
_FILES_KEPT: Final = 32

_GPU_ONLY: Final = (".hip", ".cu", ".cuh", ".cl")
_C_FAMILY: Final = (
    *_GPU_ONLY,
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".h",
    ".hh",
    ".hpp",
    ".hxx",
    ".inc",
    ".inl",
    ".ipp",
)
# For each sort of name, what the text must hold to count as GPU code.
_MARKS: Final = {
    _C_FAMILY: re.compile(
        r"__(?:global|device|shared)__|\(\((?:global|device)\)\)|__kernel\b|\bthreadIdx\.|__builtin_amdgcn_"
        r"|\b[A-Z_]+_DEVICE(?:_INLINE)?\s+[a-zA-Z][\w:<>,*& ]*\(|\b(?:hip|cuda|cu)[A-Z]\w+\(|>>>\("
    ),
    (".s", ".asm", ".amdgcn", ".gcn", ".inc"): re.compile(
        r"\b(?:s_endpgm|s_waitcnt|v_mov_b32|amdhsa_kernel)"
    ),
    (".py",): re.compile(r"^[ \t]*@(?:triton\.|gluon\.)?jit\b", re.MULTILINE),
}
# Findings of a build name no kernel. Their files are quoted if they are of this sort, and in the project.
_OF_A_BUILD: Final = {Kind.COMPILER_WARNING: _C_FAMILY, Kind.IGNORED_OPTION: (".cmake", "cmakelists.txt")}
_ANY_SOURCE: Final = tuple(ending for sort in (*_MARKS, *_OF_A_BUILD.values()) for ending in sort)

_NO_LINES: Final = "The binary has no line numbers here. Build it with -g, or with -lineinfo for nvcc."
_ABSENT: Final = "The source is not at hand: the file is not on the machine that wrote this page."
_FOREIGN: Final = "The file is not quoted, since it does not look like this code's source."
_TOO_SHORT: Final = "The source is not at hand: the file of this name has no such line."
_NEWER: Final = "The file is newer than the binary, so its lines may have moved."


class _Text(NamedTuple):
    path: Path  # with its links resolved
    lines: list[str]
    is_gpu_code: bool
    changed: float


class Sources:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask, self._project = mask, Path.cwd().resolve()
        self._text_of = functools.lru_cache(_FILES_KEPT)(_text_of)
        self._locate = functools.cache(self._locate_once)

    def excerpts(self, finding: Finding) -> Iterator[Excerpt]:
        """One for each file that the sites name."""
        by_file: dict[str, list[tuple[int, int]]] = {}
        for number, site in enumerate(finding.sites):
            if site.file and site.line:
                by_file.setdefault(site.file, []).append((number, site.line - 1))
        in_code = any(site.instruction for site in finding.sites)
        if in_code or finding.kind in _OF_A_BUILD:
            yield from (self._excerpt(finding, file, places) for file, places in by_file.items())
        if in_code and not by_file:
            yield Excerpt(title="", note=_NO_LINES)

    def _excerpt(self, finding: Finding, file: str, places: list[tuple[int, int]]) -> Excerpt:
        path, built = self._locate(file, finding.artifact)
        text = self._text_of(path) if path else _ABSENT
        if isinstance(text, str):
            return Excerpt(title=file, note=text)
        if not self._is_source_of(finding, text):
            return Excerpt(title=file, note=_FOREIGN)
        if not all(0 <= index < len(text.lines) for _, index in places):
            return Excerpt(title=file, note=_TOO_SHORT)
        lines = {
            index: Line(index + 1, self._shown(text.lines[index]), sites_at(index, places))
            for _, place in places
            for index in window(place, len(text.lines))
        }
        return Excerpt(title=file, runs=runs_of(lines), note=_NEWER if built and text.changed > built else "")

    def _is_source_of(self, finding: Finding, text: _Text) -> bool:
        name = text.path.name.lower()
        if finding.kind in _OF_A_BUILD:
            return text.path.is_relative_to(self._project) and name.endswith(_OF_A_BUILD[finding.kind])
        if text.is_gpu_code:
            return True
        # Macros can hide every mark, but not the kernel's own name.
        declares = re.compile(rf"\b{re.escape(spellings(finding.kernel or '')[-1])}\s*\(").search
        return bool(finding.kernel) and name.endswith(_GPU_ONLY) and any(map(declares, text.lines))

    def _shown(self, line: str) -> str:
        line = self._mask(line).expandtabs(4).rstrip()  # masked first, or the cut could leave half a secret
        return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " [...]"

    def _locate_once(self, file: str, artifact: str | None) -> tuple[Path | None, float | None]:
        """The file with its links resolved, and when the binary was built."""
        binary = file_of(artifact) if artifact else None
        paths = (folder / file for folder in (self._project, *([binary.parent] if binary else [])))
        return next(
            map(Path.resolve, filter(os.path.isfile, paths)), None
        ), binary.stat().st_mtime if binary else None


def _text_of(path: Path) -> _Text | str:
    """Or why it is not quoted."""
    name, status = path.name.lower(), path.stat()
    if not name.endswith(_ANY_SOURCE) or status.st_size > _LARGEST_FILE:
        return _FOREIGN
    try:
        text = read_text(path)
    except DrywarpError as error:
        return f"The source is not at hand: {error}."
    if "\0" in text:
        return _FOREIGN
    is_gpu_code = any(name.endswith(sort) and marks.search(text) for sort, marks in _MARKS.items())
    return _Text(path, text.removesuffix("\n").split("\n"), is_gpu_code, status.st_mtime)
