"""The operands of the core's own handlers. A result is a row, or NONE."""

from typing import Annotated, Final

from drywarp.emulator.native.structs import Count, Pointer, Struct
from drywarp.emulator.ptx.operation import LANES

UP, DOWN, BUTTERFLY, INDEXED = range(4)
ALL, ANY, UNIFORM, BALLOT, COUNT = range(5)
ADD, MIN, MAX, AND, OR, XOR = range(6)

# An mbarrier's 64 bits: the arrivals still to come, those of a whole phase, the phase's parity, and the bytes to come.
PENDING_BITS: Final = 0xF_FFFF
EXPECTED_SHIFT: Final = 20
PHASE_SHIFT: Final = 40
BYTES_SHIFT: Final = 41


class Values(Struct):
    count: int
    items: Annotated[Pointer[int], Count(1)]


class Result(Struct):
    row: int
    mode: int
    predicate: int  # a second result


class Shuffle(Struct):
    row: int
    mode: int
    predicate: int
    lane: int  # this and the next are sources
    bounds: int


class Arrival(Struct):
    threads: int  # a source; 0 for all
    waits: int
    is_aligned: int


class Piece(Struct):
    """Up to a word of a register, and where it lies in what a lane moves."""

    row: int  # a source, if it is stored
    word: int
    shift: int
    bits: int
    is_signed: int
    is_long: int  # a load extends it into the next row


class Transfer(Struct):
    row: int  # if the data is whole rows in a run; of an atomic, its result
    count: int
    pieces: Annotated[Pointer[Piece], Count(1)]


class Copy(Struct):
    base: int  # of the place in shared memory
    offset: int
    space: int
    size: int  # a source: the bytes to read, or a predicate that says to read none
    is_predicate: int
    flip: int


class Matrices(Struct):
    count: int
    transposes: int
    rows: Annotated[Pointer[int], Count(1)]


class Fragment(Struct):
    stride: int  # a source, in elements
    element_bits: int
    count: int
    # For each part: its row, the bit at which it starts, each lane's line of the matrix, and its byte in that line.
    parts: Annotated[Pointer[int], Count(1)]


PART_SIZE: Final = 2 + 2 * LANES
