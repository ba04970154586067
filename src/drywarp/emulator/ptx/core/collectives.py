"""What lanes compute together once they have met (rule P5). None of it orders their own accesses."""

from drywarp.emulator.engine.access import PROBED
from drywarp.emulator.engine.clocks import joined
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.state import ACQUIRED
from drywarp.emulator.native.bare import entry, inlined, lowest_bit, native
from drywarp.emulator.native.structs import Pointer
from drywarp.emulator.ptx.core.operands import (
    ADD,
    ALL,
    AND,
    ANY,
    BALLOT,
    BUTTERFLY,
    DOWN,
    MAX,
    MIN,
    OR,
    UP,
    Result,
    Shuffle,
)
from drywarp.emulator.ptx.core.registers import (
    below,
    fill,
    lanes_with,
    put,
    row,
    source_row,
    true_lanes,
    warp_of,
)
from drywarp.emulator.ptx.core.state import DONE, EVERY_LANE, NONE, Op, Warp
from drywarp.emulator.ptx.core.strands import report_lanes
from drywarp.emulator.ptx.operation import LANES, Frame


@inlined
def _source_lane(mode: int, lane: int, step: int, bounds: int) -> tuple[int, bool]:
    """And whether it is in range."""
    segment = bounds >> 8 & LANES - 1
    last = lane & segment | bounds & LANES - 1 & ~segment
    if mode == UP:
        return lane - step, lane - step >= last
    if mode == DOWN:
        return lane + step, lane + step <= last
    source = lane ^ step if mode == BUTTERFLY else lane & segment | step & ~segment
    return source, source <= last


@entry
def shuffle(frame: Frame, operands: Shuffle, op: Op) -> int:
    warp, mode = warp_of(frame), operands.mode
    steps = source_row(frame, operands.lane, warp.scratch)
    bounds = source_row(frame, operands.bounds, below(warp.scratch, 1))
    sources, in_range, results = below(warp.staging, 2), below(warp.staging, 1), warp.staging
    for lane in range(LANES):
        source, is_in_range = _source_lane(mode, lane, steps[lane] & LANES - 1, bounds[lane])
        sources[lane], in_range[lane] = source if is_in_range else lane, -is_in_range
    for lane in range(LANES):
        results[lane] = warp.values[sources[lane]]
    if warp.party != EVERY_LANE:
        _undefine(warp, op)
    if warp.wave.has_threads and warp.wave.launch.follows_hand_offs:
        _pass_on_acquired(warp, sources)
    if operands.row != NONE:
        put(row(frame, operands.row), results, frame.active)
    if operands.predicate != NONE:
        put(row(frame, operands.predicate), in_range, frame.active)
    return DONE


@native
def _pass_on_acquired(warp: Warp, sources: Pointer[int]) -> None:
    """Cooperative groups let one lane acquire, and tell the others by a shuffle. Its own accesses do not follow."""
    threads, acquired = warp.wave.threads, below(warp.staging, 3)
    for lane in range(LANES):
        acquired[lane] = threads[lane].clocks[ACQUIRED] * (warp.party >> lane & 1)
    last, last_given, result = -1, -1, 0
    for lane in range(LANES):
        if warp.frame.active >> lane & 1:
            if acquired[lane] != last or acquired[sources[lane]] != last_given:
                last, last_given = acquired[lane], acquired[sources[lane]]
                result = joined(warp.wave.worker, last, last_given)
            threads[lane].clocks[ACQUIRED] = result


@native
def _undefine(warp: Warp, op: Op) -> None:
    """A value from a lane that takes no part is a leftover, and the driver tries whether it matters."""
    launch, sources, lanes = warp.wave.launch, below(warp.staging, 2), 0
    for lane in range(LANES):
        if warp.frame.active >> lane & 1 and not warp.party >> sources[lane] & 1:
            warp.staging[lane] = launch.filler if launch.marks[op.index] & PROBED else 0
            lanes |= 1 << lane
    if lanes:
        report_lanes(warp, Cause.SOURCE_NOT_IN_MASK.value, op, lanes, op, lanes)


@entry
def vote(frame: Frame, operands: Result, op: Op) -> int:
    warp, mode = warp_of(frame), operands.mode
    ayes = true_lanes(warp.values) & warp.party
    holds = (mode != ANY and ayes == warp.party) or (mode != ALL and (ayes != 0) == (mode == ANY))
    fill(frame, operands.row, ayes if mode == BALLOT else -holds)
    return DONE


@entry
def match(frame: Frame, operands: Result, op: Op) -> int:
    warp = warp_of(frame)
    low, high = warp.values, below(warp.values, 1)
    for lane in range(LANES):
        warp.staging[lane] = lanes_with(low, low[lane]) & lanes_with(high, high[lane]) & warp.party
    if operands.mode == ANY:
        put(row(frame, operands.row), warp.staging, frame.active)
        return DONE
    are_alike = warp.staging[lowest_bit(warp.party)] == warp.party
    fill(frame, operands.row, warp.party * are_alike)
    fill(frame, operands.predicate, -are_alike)
    return DONE


@entry
def reduce(frame: Frame, operands: Result, op: Op) -> int:
    """Signed values arrive with their top bit flipped, which orders them as unsigned ones."""
    warp, mode = warp_of(frame), operands.mode
    total, left = warp.values[lowest_bit(warp.party)], warp.party & warp.party - 1
    while left:
        value, left = warp.values[lowest_bit(left)], left & left - 1
        if mode == MIN or mode == MAX:  # noqa: SIM109
            total = min(total, value) if mode == MIN else max(total, value)
        elif mode == ADD:
            total += value
        else:
            total = total & value if mode == AND else total | value if mode == OR else total ^ value
    fill(frame, operands.row, total ^ op.value_flip)
    return DONE


@entry
def elect(frame: Frame, operands: Result, op: Op) -> int:
    leader = lowest_bit(warp_of(frame).party)
    fill(frame, operands.row, leader)
    fill(frame, operands.predicate, 0)
    frame.active &= 1 << leader
    fill(frame, operands.predicate, -1)
    return DONE


@entry
def active_mask(frame: Frame, operands: Result, op: Op) -> int:
    fill(frame, operands.row, frame.active)
    return DONE
