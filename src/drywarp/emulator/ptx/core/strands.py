"""Chooses which lanes of a warp run.

Those in the deepest call go first, and among them those that are least far on. The code is ordered so that
this brings lanes together again. Lanes that seem to wait for memory give way, so that every lane gets on.
"""

from typing import Final

from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.reporting import event_for
from drywarp.emulator.engine.spinning import memory_version, should_yield
from drywarp.emulator.engine.state import ABORTED, ENDED, PAUSED, YIELDED
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import at, inlined, lowest_bit, memmove, native, size_of
from drywarp.emulator.ptx.core.state import MEETING, RESTING, RUNNABLE, Op, Strand, Warp

NO_LIMIT: Final = 1 << 62
_FEW: Final = 4  # trips, which are enough for the engine to show that a loop is stuck
_PATIENCE: Final = 1 << 14  # trips after which a loop gives way even though it changes memory


@inlined
def following(op: Op) -> Op:
    return at(Op, op.address + size_of(Op))


@native
def park(warp: Warp, lanes: int, op: Op, stack: int, path: int, state: int) -> Strand:
    """Joins the strand that is there already, if there is one."""
    free = warp.strand_count
    for index in range(warp.strand_count):
        strand = warp.strands[index]
        if not strand.lanes:
            free = min(free, index)
        elif strand.op.address == op.address and strand.path == path and strand.state == state:
            strand.lanes |= lanes
            return strand
    warp.strand_count = max(warp.strand_count, free + 1)
    strand = warp.strands[free]
    strand.op, strand.lanes, strand.stack, strand.path, strand.state = op, lanes, stack, path, state
    return strand


@native
def divert(warp: Warp, lanes: int, op: Op, state: int) -> None:
    """Sends some of the running lanes elsewhere in their function."""
    if lanes:
        warp.running.lanes &= ~lanes
        park(warp, lanes, op, warp.running.stack, warp.running.path, state)


@inlined
def should_rest(warp: Warp, branch: Op) -> bool:
    """To be called at each backward branch that is taken."""
    has_polled, warp.has_polled, warp.trips = warp.has_polled, 0, warp.trips + 1
    if should_yield(warp.wave, branch.index):
        return True
    # Calls hide a poll from the search for flags, and a count of its trips hides it from the engine.
    seems_to_wait = warp.naps > _FEW or (has_polled and warp.trips > _FEW and warp.wave.repeats > _FEW)
    return seems_to_wait or (warp.trips > _PATIENCE and warp.strand_count > 0)


@native
def rest(warp: Warp, lanes: int, op: Op) -> None:
    wave, running = warp.wave, warp.running
    running.lanes &= ~lanes
    warp.trips = warp.naps = 0
    strand = park(warp, lanes, op, running.stack, running.path, RESTING)
    strand.rested_at = memory_version(wave)
    strand.is_stuck, wave.stuck_at = wave.stuck_at == strand.rested_at, -1


@inlined
def _goes_before(strand: Strand, other: Strand) -> bool:
    if strand.stack != other.stack:
        return strand.stack > other.stack
    return strand.op.address < other.op.address if strand.path == other.path else strand.path < other.path


@native
def choose(warp: Warp) -> int:
    """Returns PAUSED if the warp can go on, or else the state in which its turn ends."""
    best = at(Strand, 0)
    for index in range(warp.strand_count):
        strand = warp.strands[index]
        if strand.lanes and strand.state == RUNNABLE and (not best.address or _goes_before(strand, best)):
            best = strand
    if not best.address:
        return _wake(warp) if warp.live else ENDED
    memmove(warp.running.address, best.address, size_of(Strand))
    best.lanes = count = 0
    warp.limit = NO_LIMIT
    for index in range(warp.strand_count):
        strand = warp.strands[index]
        count = index + 1 if strand.lanes else count
        if strand.lanes and strand.state == RUNNABLE and strand.path == warp.running.path:
            if strand.op.address == warp.running.op.address:
                warp.running.lanes, strand.lanes = warp.running.lanes | strand.lanes, 0
            else:
                warp.limit = min(warp.limit, strand.op.address)
    warp.strand_count = count
    return PAUSED


@native
def _wake(warp: Warp) -> int:
    wave, version = warp.wave, memory_version(warp.wave)
    has_resting, has_news, is_stuck = False, False, True
    for index in range(warp.strand_count):
        strand = warp.strands[index]
        if strand.lanes and strand.state == RESTING:
            strand.state, has_resting = RUNNABLE, True
            has_news |= strand.rested_at != version
            is_stuck &= strand.is_stuck != 0
    if not has_resting:
        _report_standstill(warp)
    if has_news or not has_resting:
        return PAUSED
    wave.stuck_at = version if is_stuck else -1
    return YIELDED


@native
def _report_standstill(warp: Warp) -> None:
    first = second = at(Strand, 0)
    for index in range(warp.strand_count):
        strand = warp.strands[index]
        if strand.lanes and strand.state == MEETING:
            first, second = first if first.address else strand, strand
    report_lanes(warp, Cause.LANES_NEVER_MEET.value, first.op, first.lanes, second.op, second.lanes)
    stop(warp.wave.worker, ABORTED)


@native
def report_lanes(warp: Warp, cause: int, op: Op, lanes: int, other_op: Op, other_lanes: int) -> None:
    event = event_for(warp.wave.worker, cause, op.index, other_op.index, 0)
    if not event.count:
        event.first.actor = event.second.actor = warp.wave.actor
        event.first.lane, event.second.lane = lowest_bit(lanes), lowest_bit(other_lanes)
    event.count += 1
