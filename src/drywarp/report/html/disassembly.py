"""The instructions around a finding's sites, read from the binary when the page is written.

A site must be found again with the same text, so that a file which has changed since is never shown as its code.
"""

import contextlib
import functools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Final, NamedTuple

from drywarp.binary.code_object import CodeObject, Function
from drywarp.binary.items import Format, GpuCode
from drywarp.binary.region import CorruptError
from drywarp.isa.effects import SCANNED_ARCHS
from drywarp.isa.listing import split, texts_of
from drywarp.report.html.binaries import chip_of
from drywarp.report.html.excerpt import Excerpt, Line, runs_of, sites_at, window
from drywarp.report.html.pictures import stream_sides
from drywarp.results.findings import Finding, Site
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.demangle import demangle, spellings

_ABSENT: Final = (
    "The code around it is not at hand: the binary is gone, has changed, or was loaded from memory."
)


class _Wanted(NamedTuple):
    finding: int
    number: int  # of the site
    site: Site
    chip: str


class _Found(NamedTuple):
    title: str
    position: int  # of the site among the instructions of its function
    lines: dict[int, tuple[int, str]]  # offsets and texts, by that index


class _Sites:
    """Those of one artifact. A race between streams names its kernels without their parameters."""

    def __init__(self) -> None:
        self.by_symbol: dict[str, list[_Wanted]] = {}
        self.by_short_name: dict[str, list[_Wanted]] = {}
        self.chips: set[str] = set()

    def of(self, symbol: str) -> list[_Wanted]:
        named = self.by_short_name.get(spellings(symbol)[3], []) if self.by_short_name else []
        return [*self.by_symbol.get(symbol, ()), *named]


class Disassembly:
    """Show it each piece of code, then ask for the excerpts."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._findings = findings
        self._wanted: dict[str, _Sites] = defaultdict(_Sites)
        self._found: dict[tuple[int, int], _Found] = {}
        for index, finding in enumerate(findings):
            if finding.artifact and finding.arch and finding.kernel:
                sites, chip = self._wanted[finding.artifact], chip_of(finding.arch)
                short_names = [side.name for side in stream_sides(finding)]
                table = sites.by_short_name if short_names else sites.by_symbol
                named = zip(finding.sites, short_names or repeat(finding.kernel), strict=False)
                for number, (site, name) in enumerate(named):
                    if site.offset is not None:
                        table.setdefault(name, []).append(_Wanted(index, number, site, chip))
                        sites.chips.add(chip)

    @property
    def places(self) -> list[tuple[str, str]]:
        return [(artifact, chip) for artifact, sites in self._wanted.items() for chip in sites.chips]

    def see(self, code: GpuCode) -> None:
        sites = self._wanted.get(code.place.artifact)
        read = {Format.CODE_OBJECT: _machine_code, Format.PTX: _ptx}.get(code.format)
        with contextlib.suppress(DrywarpError, CorruptError):
            for each, found in read(code, sites) if read and sites and sites.chips else ():
                if found.lines[found.position] == (each.site.offset, each.site.instruction):
                    self._found.setdefault((each.finding, each.number), found)

    def excerpts(self, index: int) -> Iterator[Excerpt]:
        """Of the finding at this place in the list: one for each function."""
        by_function: dict[str, list[tuple[int, _Found]]] = {}
        alone: list[tuple[Line]] = []
        for number, site in enumerate(self._findings[index].sites):
            if found := self._found.get((index, number)):
                by_function.setdefault(found.title, []).append((number, found))
            elif site.instruction and site.offset is not None:  # a call of the host has no offset
                alone.append((Line(site.offset, site.instruction, (number,)),))
        for title, sites in by_function.items():
            places = [(number, found.position) for number, found in sites]
            lines = {
                n: Line(*line, sites_at(n, places)) for _, found in sites for n, line in found.lines.items()
            }
            yield Excerpt(title=title, runs=runs_of(lines))
        if alone:
            yield Excerpt(title="", runs=tuple(alone), note=_ABSENT)


def _machine_code(code: GpuCode, sites: _Sites) -> Iterator[tuple[_Wanted, _Found]]:
    for chip in sites.chips.intersection(SCANNED_ARCHS):
        if code.arch.name == chip or code.arch.name.endswith("-generic"):  # decoded as the GPU that ran it
            yield from _windows(CodeObject(code.data), chip, sites)


def _windows(code_object: CodeObject, chip: str, sites: _Sites) -> Iterator[tuple[_Wanted, _Found]]:
    kernels = code_object.kernels
    bodies = sorted((each for each in (*kernels, *code_object.functions) if each.size), key=_address)
    sections = code_object.texts()

    @functools.lru_cache(16)
    def instructions(body: Function) -> list[tuple[int, bytes]]:
        section = next(each for each in reversed(sections) if each.address <= body.address)
        start = body.address - section.address
        return list(split(section.data[start : start + body.size], body.address).items())

    windows = []
    wanted = (
        (each, kernel.address) for kernel in kernels for each in sites.of(kernel.name) if each.chip == chip
    )
    for each, origin in wanted:
        address = origin + (each.site.offset or 0)
        if before := bisect_right(bodies, address, key=_address):
            listed = instructions(body := bodies[before - 1])
            if (index := bisect_left(listed, (address, b""))) < len(listed):
                lines = {n: (listed[n][0] - origin, listed[n][1]) for n in window(index, len(listed))}
                windows.append((each, body.name, index, lines))
    # One request for all of them, since each costs the disassembler a new process.
    texts = texts_of(chip, (encoding for *_, lines in windows for _, encoding in lines.values()))
    for each, name, index, lines in windows:
        decoded = {n: (offset, texts[word] or f"({word.hex()})") for n, (offset, word) in lines.items()}
        yield each, _Found(demangle(name), index, decoded)


def _address(function: Function) -> int:
    return function.address


def _ptx(code: GpuCode, sites: _Sites) -> Iterator[tuple[_Wanted, _Found]]:
    """A site's offset counts the statements of its function, as the emulator's parser does."""
    from drywarp.emulator.ptx.syntax.body import parse_body
    from drywarp.emulator.ptx.syntax.unit import Unit

    unit = Unit(code.data)

    @functools.cache
    def statements(name: str) -> list[str]:
        function = unit.functions.get(name)
        body = parse_body(unit, function).statements if function and function.body else []
        return [" ".join(statement.text.split()) for statement in body]

    wanted = ((each, each.site.function or kernel) for kernel in unit.functions for each in sites.of(kernel))
    for each, name in wanted:
        texts, index = statements(name), each.site.offset or 0
        if 0 <= index < len(texts):
            yield each, _Found(demangle(name), index, {n: (n, texts[n]) for n in window(index, len(texts))})
