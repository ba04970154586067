"""A few lines of source or of machine code, around the sites of one finding."""

from collections.abc import Mapping, Sequence
from typing import Final

import msgspec

AROUND: Final = 4  # lines on each side of a site


class Line(msgspec.Struct, frozen=True, array_like=True):
    number: int  # a line's number, or an instruction's offset
    text: str
    sites: tuple[int, ...] = ()  # those of the finding that are here


class Excerpt(msgspec.Struct, frozen=True, kw_only=True):
    title: str
    runs: tuple[tuple[Line, ...], ...] = ()  # lines are left out between one and the next
    note: str = ""  # why there are no lines, or why to doubt them


def window(index: int, length: int) -> range:
    return range(max(index - AROUND, 0), min(index + AROUND + 1, length))


def runs_of(lines: Mapping[int, Line]) -> tuple[tuple[Line, ...], ...]:
    """Cuts lines into runs of neighbours, by their places in the whole text."""
    runs: list[list[Line]] = []
    for index in sorted(lines):
        if index - 1 not in lines:
            runs.append([])
        runs[-1].append(lines[index])
    return tuple(map(tuple, runs))


def sites_at(index: int, places: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """`places` pairs the number of a site with its place in the text."""
    return tuple([site for site, place in places if place == index])
