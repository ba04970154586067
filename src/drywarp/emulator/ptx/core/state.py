"""Lowered instructions, and what a warp holds beyond the engine's own record of it.

A handler takes the frame, its operands and its `Op`. A *source* is a row, or the complement of a constant.
"""

from typing import Annotated, Final

from drywarp.emulator.engine.access import Site
from drywarp.emulator.engine.state import Wave
from drywarp.emulator.native.structs import I32, U8, U32, Count, Pointer, Struct
from drywarp.emulator.ptx.operation import LANES, Frame

EVERY_LANE: Final = (1 << LANES) - 1
ROW_SIZE: Final = 4 * LANES
NONE: Final = -1  # in place of a row
ZERO_ROW: Final = 0

# What a handler returns. After SWITCH, some lanes are elsewhere or the turn is over. AGAIN lets other warps run first.
DONE, SWITCH, BRANCH, AGAIN = range(4)

# What the lanes of a strand are doing. Those that rest seem to wait for memory to change.
RUNNABLE, MEETING, RESTING = range(3)

COPY_GROUPS: Final = 16  # that `cp.async.wait_group` can tell apart
TIED_COPIES: Final = 16  # mbarriers that a warp's copies can be tied to at once


class Op(Struct):
    handler: int
    operands: int
    index: I32
    guard: I32
    guard_flip: U32
    value_flip: U32
    target: "Op"

    # Of an instruction at which lanes meet
    meeting: int  # the same for those that can meet one another
    finish: int  # the handler that runs once they have
    mask: int  # this and the next two are sources
    value: int
    second_value: int

    # Of an instruction that uses memory
    space: U8
    is_wide: U8  # its base has 64 bits
    size: U8
    is_call: U8
    base: I32
    offset: int  # of a call: the size of the caller's frame
    site: Annotated[Site, Count(1)]
    shared_site: Annotated[Site, Count(1)]  # of a copy


class Strand(Struct):
    """Lanes that are at one instruction, by one chain of calls."""

    op: Op
    lanes: int
    stack: int  # where their frame starts
    path: int  # a hash of the calls
    state: int
    rested_at: int  # a version of memory
    is_stuck: int  # at that version it was shown to loop for ever


class Warp(Struct):
    wave: Wave
    live: int
    running: Annotated[Strand, Count(1)]
    limit: int  # the address of the op at which others wait to join them
    trips: int  # since any lanes last rested
    naps: int  # likewise
    has_polled: int  # this trip made a strong access
    turn_end: int  # what `run_wave` is to return
    has_read_shared: int
    slept: int  # nanoseconds
    strand_count: int
    strands: Annotated[Pointer[Strand], Count(LANES)]  # the others. One with no lanes is a free slot.

    # What each lane brought to its meeting
    party: int  # the lanes of the meeting that is being finished
    places: Annotated[Pointer[int], Count(LANES)]  # the address of its op
    masks: Annotated[Pointer[U32], Count(LANES)]
    values: Annotated[Pointer[U32], Count(2 * LANES)]

    # Lanes that went round an aligned barrier, and ended
    barrier: Op  # at which some lanes wait
    last_effect: int  # what others wrote meanwhile: a hash of the instruction and the calls
    effect_lanes: int
    bypassed: Op
    bypass_effect: int
    bypass_lanes: int

    # By age in groups and by lane: the complement of the time of the first copy that is still in flight, or 0
    has_copied: int
    copies: Annotated[Pointer[U32], Count((COPY_GROUPS + 1) * LANES)]
    tied_phases: Annotated[Pointer[int], Count(TIED_COPIES)]  # an mbarrier's offset, plus a parity
    tied_times: Annotated[Pointer[int], Count(TIED_COPIES)]

    staging: Annotated[Pointer[U32], Count(4 * LANES)]
    scratch: Annotated[Pointer[U32], Count(4 * LANES)]
    frame: Annotated[Frame, Count(1)]  # last, since its rows go on


FRAME_OFFSET: Final = Warp.fields["frame"].offset


class Program(Struct):
    """The code and the start state of one launch."""

    ops: Pointer[Op]
    op_count: int
    rows: int
    grid: Annotated[Pointer[int], Count(3)]
    block: Annotated[Pointer[int], Count(3)]
    threads: int  # in a block
    processors: int
    block_rows: Annotated[Pointer[int], Count(4)]  # of %ctaid and %smid
    reserved_shared: int  # the bytes that the driver has prepared
    special_count: int  # the first rows
    specials: Pointer[U32]  # those rows, for each warp of a block
    arguments: Pointer[U8]
    arguments_address: int  # on the device, if the code takes it
    deepest_stack: int  # at which any frame still fits
    function_count: int
    functions: Pointer[int]  # pairs of an address and the index of an op
