"""`cp.async` with its groups (rule P6), and mbarriers."""

from drywarp.emulator.engine.state import VECTOR_RETIRED, Access
from drywarp.emulator.native.bare import entry, inlined, lowest_bit, memset, native
from drywarp.emulator.ptx.core.meetings import refused
from drywarp.emulator.ptx.core.memory import aim, aim_and_reach, check_alignment, reach, staged_access
from drywarp.emulator.ptx.core.operands import EXPECTED_SHIFT, PENDING_BITS, PHASE_SHIFT, Copy, Result, Values
from drywarp.emulator.ptx.core.registers import below, lanes_with, put, row, source_row, true_lanes, warp_of
from drywarp.emulator.ptx.core.state import (
    COPY_GROUPS,
    DONE,
    EVERY_LANE,
    ROW_SIZE,
    TIED_COPIES,
    Op,
    Warp,
)
from drywarp.emulator.ptx.operation import LANES, Frame


@entry
def copy(frame: Frame, operands: Copy, op: Op) -> int:
    """Bytes past the source's size are not read, and become zeros."""
    warp, lanes = warp_of(frame), frame.active
    access, sizes = staged_access(warp, op), source_row(frame, operands.size, below(warp.scratch, 1))
    if operands.is_predicate:
        empty = true_lanes(sizes) ^ operands.flip
        whole = ~empty
    else:
        whole, empty = lanes_with(sizes, op.size), lanes_with(sizes, 0)
    memset(warp.staging.address, 0, 4 * ROW_SIZE)
    aim_and_reach(warp, op, access, lanes & whole)
    if lanes & ~whole & ~empty and not _read_parts(warp, op, access, lanes & ~whole & ~empty, operands.size):
        return refused(warp, op)

    access.site, access.size = op.shared_site, op.size
    if aim(warp, access, operands.space, operands.base, 0, operands.offset) & op.size - 1:
        check_alignment(warp, access, operands.space, lanes)
    reach(warp, op, access, operands.space, lanes)
    if not warp.has_copied:
        memset(warp.copies.address, 0, (COPY_GROUPS + 1) * ROW_SIZE)
        memset(warp.tied_times.address, 0, 8 * TIED_COPIES)
        warp.has_copied = 1
    for lane in range(LANES):
        warp.copies[lane] = max(warp.copies[lane], ~warp.wave.time & EVERY_LANE * (lanes >> lane & 1))
    return DONE


@native
def _read_parts(warp: Warp, op: Op, access: Access, lanes: int, source: int) -> bool:
    """Byte by byte. False if a lane asks for more than is copied."""
    sizes, bytes_read = source_row(warp.frame, source, below(warp.scratch, 1)), below(warp.scratch, 2)
    check_alignment(warp, access, op.space, lanes)
    access.size, access.target = 1, bytes_read
    for byte in range(op.size):
        for lane in range(LANES):
            lanes &= ~((sizes[lane] <= byte) << lane)
        aim(warp, access, op.space, op.base, op.is_wide, op.offset + byte)
        reach(warp, op, access, op.space, lanes)
        for lane in range(LANES):
            below(warp.staging, byte // 4)[lane] |= bytes_read[lane] * (lanes >> lane & 1) << 8 * (byte % 4)
    return not lanes


@entry
def commit_copies(frame: Frame, operands: int, op: Op) -> int:
    warp = warp_of(frame)
    if not warp.has_copied:
        return DONE
    oldest, older = below(warp.copies, COPY_GROUPS), below(warp.copies, COPY_GROUPS - 1)
    for lane in range(LANES):
        warp.scratch[lane] = max(oldest[lane], older[lane])
    put(oldest, warp.scratch, frame.active)
    for age in range(COPY_GROUPS - 1, 0, -1):
        put(below(warp.copies, age), below(warp.copies, age - 1), frame.active)
    put(warp.copies, source_row(frame, ~0, warp.scratch), frame.active)
    return DONE


@entry
def await_copies(frame: Frame, operands: Values, op: Op) -> int:
    """Leaves so many of the newest groups in flight."""
    warp = warp_of(frame)
    if warp.has_copied:
        zeros = source_row(frame, ~0, warp.scratch)
        for age in range(operands.count + 1, COPY_GROUPS + 1):
            put(below(warp.copies, age), zeros, frame.active)
        wave = warp.wave
        wave.retired[VECTOR_RETIRED] = max(wave.retired[VECTOR_RETIRED], _landed(warp, warp.live))
    return DONE


@native
def _landed(warp: Warp, lanes: int) -> int:
    """The time up to which those lanes have no copy in flight."""
    earliest = 0
    for slot in range((COPY_GROUPS + 1) * LANES):
        earliest = max(earliest, warp.copies[slot] * (lanes >> (slot & LANES - 1) & 1))
    return (~earliest & EVERY_LANE) - 1 if earliest else warp.wave.time


@entry
def count_arrivals(old: int, arrivals: int, dropped: int) -> int:
    """What an arrival leaves in an mbarrier. The last of a phase starts the next."""
    expected = (old >> EXPECTED_SHIFT & PENDING_BITS) - dropped & PENDING_BITS
    pending = (old & PENDING_BITS) - arrivals & PENDING_BITS
    phase = (old >> PHASE_SHIFT) + (pending == 0)
    return phase << PHASE_SHIFT | expected << EXPECTED_SHIFT | (pending or expected)


@entry
def start_mbarrier(frame: Frame, operands: int, op: Op) -> int:
    warp = warp_of(frame)
    counts = source_row(frame, op.value, warp.scratch)
    for lane in range(LANES):
        state = (counts[lane] & PENDING_BITS) * (1 << EXPECTED_SHIFT | 1)
        warp.staging[lane], warp.staging[LANES + lane] = state, state >> 32
    aim_and_reach(warp, op, staged_access(warp, op), frame.active)
    return DONE


@entry
def arrive_after_copies(frame: Frame, operands: Values, op: Op) -> int:
    """The arrival alone passes on that the lanes' copies have landed. The warp learns it when it sees the phase end."""
    warp = warp_of(frame)
    wave, access = warp.wave, staged_access(warp, op)
    memset(warp.staging.address, 0, 4 * ROW_SIZE)
    access.second_source = below(warp.staging, 2)
    source_row(frame, ~operands.count, warp.staging)
    retired = wave.retired[VECTOR_RETIRED]
    landed = _landed(warp, warp.live & ~frame.active) if warp.has_copied else retired
    wave.retired[VECTOR_RETIRED] = max(retired, landed)
    aim_and_reach(warp, op, access, frame.active)
    wave.retired[VECTOR_RETIRED] = retired
    if warp.has_copied:
        oldest = 0
        for slot in range(TIED_COPIES):
            oldest = slot if warp.tied_times[slot] < warp.tied_times[oldest] else oldest
        lane = lowest_bit(frame.active)
        warp.tied_phases[oldest], warp.tied_times[oldest] = access.offsets[lane] + _parity(warp, lane), landed
    return DONE


@inlined
def _parity(warp: Warp, lane: int) -> int:
    """Of the mbarrier's state that the lane has just read."""
    return warp.staging[LANES + lane] >> PHASE_SHIFT - 32 & 1


@entry
def test_mbarrier(frame: Frame, operands: Result, op: Op) -> int:
    """Whether the phase has ended whose parity is in bit `operands.mode` of `op.value`."""
    warp = warp_of(frame)
    access, retired = staged_access(warp, op), warp.wave.retired
    aim_and_reach(warp, op, access, frame.active)
    awaited, has_ended = source_row(frame, op.value, warp.scratch), below(warp.scratch, 1)
    for lane in range(LANES):
        has_ended[lane] = -(awaited[lane] >> operands.mode & 1 ^ _parity(warp, lane))
    put(row(frame, operands.row), has_ended, frame.active)
    if warp.has_copied and true_lanes(has_ended) & frame.active == warp.live:
        lane = lowest_bit(frame.active)
        for slot in range(TIED_COPIES):
            if warp.tied_phases[slot] == access.offsets[lane] + 1 - _parity(warp, lane):
                retired[VECTOR_RETIRED] = max(retired[VECTOR_RETIRED], warp.tied_times[slot])
    return DONE
