"""Source lines of machine code, from DWARF."""

import io
import os
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from drywarp.system.folders import from_here


class SourceLine(NamedTuple):
    file: str
    line: int


class _Range(NamedTuple):
    start: int
    end: int
    source: SourceLine


class LineTable:
    def __init__(self, image: bytes) -> None:
        try:
            self._ranges = sorted(_ranges(image))
        except Exception:  # pyelftools raises anything on damaged DWARF; a finding stands without its line
            self._ranges = []

    def at(self, address: int) -> SourceLine | None:
        index = bisect_right(self._ranges, address, key=lambda found: found.start)
        return self._ranges[index - 1].source if index and address < self._ranges[index - 1].end else None


def _ranges(image: bytes) -> Iterator[_Range]:
    from elftools.elf.elffile import ELFFile  # slow to import, and needed only for a finding

    dwarf: Any = ELFFile(io.BytesIO(image)).get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
    for unit in dwarf.iter_CUs():
        program = dwarf.line_program_for_CU(unit)
        if program is None:
            continue
        folder = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
        files = _files(program.header, folder.value if folder else b"")
        previous = None
        for state in (entry.state for entry in program.get_entries() if entry.state):
            if previous and previous.line and previous.address < state.address:
                yield _Range(previous.address, state.address, SourceLine(files[previous.file], previous.line))
            previous = None if state.end_sequence else state


def _files(header: Any, compilation_folder: bytes) -> dict[int, str]:
    """By their numbers in the line program. Before DWARF 5, files and folders count from 1."""
    first = 0 if header.version >= 5 else 1
    folders = [b""] * first + list(header.include_directory)
    paths = (
        Path(*map(os.fsdecode, (compilation_folder, folders[entry.dir_index], entry.name)))
        for entry in header.file_entry
    )
    return {number: str(from_here(path)) for number, path in enumerate(paths, first)}
