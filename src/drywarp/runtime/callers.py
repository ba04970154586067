"""Where in the program a call was made."""

import functools
from pathlib import Path
from typing import Final, NamedTuple

from drywarp.binary import elf
from drywarp.binary.items import stable_name
from drywarp.binary.lines import LineTable, SourceLine
from drywarp.binary.region import CorruptError, Region
from drywarp.results.findings import Site
from drywarp.runtime.client import Client, artifact_name

_LARGEST_WITH_LINES: Final = 16 << 20  # reading the lines of a larger file would take longer than the run


class Caller(NamedTuple):
    artifact: str
    function: str | None = None
    source: SourceLine | None = None

    def site(self, role: str, call: str) -> Site:
        file, line = self.source or (None, None)
        return Site(role=role, instruction=call, function=self.function, file=file, line=line)

    def identity(self, call: str) -> str:
        """It outlasts a rebuild."""
        return f"{stable_name(self.artifact)} {self.function} {call}"


def caller(client: Client, return_address: int) -> Caller:
    found = client.file_at(return_address - 1)
    return _caller(*found) if found else Caller("the program")


@functools.lru_cache(maxsize=1024)
def _caller(path: Path, offset: int) -> Caller:
    try:
        with path.open("rb") as file:
            binary = elf.Elf(Region.of_file(file))
            text = next(
                each for each in binary.of_type(elf.SHT_PROGBITS) if 0 <= offset - each.offset < each.size
            )
            address = text.address + offset - text.offset
            names = (each.name for each in binary.all_symbols() if 0 <= address - each.value < each.size)
            source = _lines(path).at(address) if binary.region.size <= _LARGEST_WITH_LINES else None
            return Caller(artifact_name(path), next(names, None), source)
    except (OSError, CorruptError, StopIteration):
        return Caller(artifact_name(path))


@functools.lru_cache(maxsize=2)
def _lines(path: Path) -> LineTable:
    return LineTable(path.read_bytes())
