"""What the core reports. Python turns these into findings."""

from enum import IntEnum, auto
from typing import Annotated

from drywarp.emulator.native.structs import I32, U8, U32, Count, Struct


class Cause(IntEnum):
    ORDERED = 0  # no fault

    # Races in a workgroup
    NO_BARRIER = auto()
    NO_WARP_BARRIER = auto()
    IN_FLIGHT_AT_BARRIER = auto()
    COPY_IN_FLIGHT = auto()
    COPY_OVERTAKES = auto()
    SCALAR_CACHE = auto()
    OTHER_CACHE_IN_FLIGHT = auto()
    # Races between workgroups, or past a faulty hand-off
    NO_HAND_OFF = auto()
    NOT_WAITED = auto()
    NOT_WRITTEN_BACK = auto()
    NOT_INVALIDATED = auto()
    OTHER_WAVE_NOT_WAITED = auto()
    NOT_RELEASED = auto()
    READ_NOT_RELEASED = auto()
    NOT_ACQUIRED = auto()
    NARROW_SCOPE = auto()
    COHERENT_WITH_ATOMIC = auto()  # no race, unless it turns out to follow a faulty hand-off

    LANES_CLASH = auto()
    SOME_LANES_COUNT = auto()
    ALL_LANES_COUNT = auto()
    READ_IN_FLIGHT = auto()
    WRITE_IN_FLIGHT = auto()
    OUTSIDE_BUFFERS = auto()
    READ_ONLY = auto()
    OUTSIDE_SHARED = auto()
    OUTSIDE_PRIVATE = auto()
    MISALIGNED = auto()
    WILD_JUMP = auto()
    UNWRITTEN_SHARED = auto()
    UNWRITTEN_GLOBAL = auto()
    TRAP = auto()
    DEADLOCK = auto()
    BARRIER_NEVER_FILLS = auto()
    BARRIER_DIVERGES = auto()
    CALLER_NOT_IN_MASK = auto()
    SOURCE_NOT_IN_MASK = auto()
    LANES_NEVER_MEET = auto()

    # Facts about an instruction
    POLLS = auto()
    SEEDS_COMPARE = auto()  # it loads the first guess of a compare-and-swap loop
    IS_NO_GUESS = auto()  # the compare-and-swap after it expects another value than it loads


class Side(Struct):
    instruction: I32
    actor: U32
    lane: I32  # -1 for a scalar instruction
    action: U8
    accumulates: U8


class Event(Struct):
    """All that happened for one cause at one pair of instructions. The details are of the first time."""

    cause: U8
    is_shared: U8
    is_vague: U8  # a side was a merged entry, so its workgroup, wave and lane are not known
    next: U32
    count: int
    place: int  # an address, or a register's number
    distance: int  # for a register: the fewest instructions between load and use
    wait: int  # and the counts that would have retired the load, a byte each
    first: Annotated[Side, Count(1)]
    second: Annotated[Side, Count(1)]
