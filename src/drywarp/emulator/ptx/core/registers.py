"""Reads and writes a warp's registers."""

from drywarp.emulator.native.bare import at, inlined, native, words_at
from drywarp.emulator.native.structs import Pointer
from drywarp.emulator.ptx.core.state import EVERY_LANE, FRAME_OFFSET, NONE, ROW_SIZE, Program, Warp
from drywarp.emulator.ptx.operation import LANES, Frame


@inlined
def warp_of(frame: Frame) -> Warp:
    return at(Warp, frame.address - FRAME_OFFSET)


@inlined
def program_of(warp: Warp) -> Program:
    return at(Program, warp.wave.launch.program)


@inlined
def below(rows: Pointer[int], count: int) -> Pointer[int]:
    return words_at(rows.address + ROW_SIZE * count)


@inlined
def row(frame: Frame, number: int) -> Pointer[int]:
    return below(frame.rows, number)


@inlined
def lane_value(frame: Frame, source: int, lane: int) -> int:
    return row(frame, source)[lane] if source >= 0 else ~source


@native
def source_row(frame: Frame, source: int, spare: Pointer[int]) -> Pointer[int]:
    if source >= 0:
        return row(frame, source)
    for lane in range(LANES):
        spare[lane] = ~source
    return spare


@native
def put(target: Pointer[int], values: Pointer[int], lanes: int) -> None:
    if lanes == EVERY_LANE:
        for lane in range(LANES):
            target[lane] = values[lane]
    else:
        for lane in range(LANES):
            chosen = -(lanes >> lane & 1)
            target[lane] = values[lane] & chosen | target[lane] & ~chosen


@native
def fill(frame: Frame, number: int, value: int) -> None:
    """The same value for each active lane."""
    if number != NONE:
        put(
            row(frame, number), source_row(frame, ~(value & EVERY_LANE), warp_of(frame).scratch), frame.active
        )


@inlined
def true_lanes(predicates: Pointer[int]) -> int:
    lanes = 0
    for lane in range(LANES):
        lanes |= predicates[lane] & 1 << lane
    return lanes


@native
def lanes_with(values: Pointer[int], value: int) -> int:
    lanes = 0
    for lane in range(LANES):
        lanes |= (values[lane] == value) << lane
    return lanes
