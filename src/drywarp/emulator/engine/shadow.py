"""What the engine remembers of memory: who used which bytes, and how to undo a write."""

from typing import Annotated, Final

from drywarp.emulator.engine.access import Site
from drywarp.emulator.native.structs import I8, U8, U32, Count, Pointer, Struct

LINE: Final = 64  # bytes that share a history, so that a mask of them fits in an integer
PAGE: Final = 4096
FOREIGN_ORDERED: Final = 512  # accesses of other workgroups that a byte remembers once they have been checked

# What has been done to a buffer.
UNTOUCHED, ONLY_READ, TRACKED = range(3)


class Vector(Struct):
    """A growing array on the C heap."""

    items: int
    count: int
    capacity: int


class Entry(Struct):
    """Bytes of one line that neighbouring lanes accessed together."""

    mask: int
    # Of a write: the bytes that still hold its value. Of a read or an atomic: the lanes that used all of these
    # same bytes, or 0. Of a release: its NEAR and SEEN clocks.
    current: int
    site: Site
    next: U32
    actor: U32
    time: U32  # of a release: its FAR clock
    lane: U8
    origin: I8  # where in the line that lane's bytes start
    size: U8
    is_merged: U8  # it stands for several accesses by ended workgroups, so only its site and bytes are true


class Line(Struct):
    """The history of 64 bytes."""

    number: int
    flags: int  # bytes through which waves hand off
    folded: Annotated[Pointer[int], Count(3)]  # by action: all that is left of ended workgroups
    next: U32
    is_contested: U8  # two workgroups have met on it
    is_detailed: U8  # its entries are never folded or merged
    is_polled: U8
    chains: Annotated[Pointer[U32], Count(4)]


class History(Struct):
    """A hash table of lines. Index 0 means none, for lines and entries alike."""

    lines: Annotated[Vector, Count(1)]
    entries: Annotated[Vector, Count(1)]
    buckets: Annotated[Vector, Count(1)]
    spare_entry: int
    added: int  # entries since it was last folded


class LineFootprint(Struct):
    """By action."""

    masks: Annotated[Pointer[int], Count(3)]
    instructions: Annotated[Pointer[int], Count(3)]  # the highest that did it


class Buffer(Struct):
    start: int
    end: int
    host: int  # add it to a device address
    is_writeable: int
    is_service: int
    is_expected: int  # an earlier attempt wrote to it
    state: int
    original: int  # a copy of each page from before its first write
    saved: Pointer[U8]  # by page
    claims: Pointer[int]  # for each line: the bytes that finished workgroups wrote, then those that they read
    defined: Pointer[int]  # for each line: the bytes that held a value before the launch; null if all did
    footprint: Pointer[LineFootprint]
    visited: Pointer[U8]  # by page: whether it has a footprint
