"""`cp.async` with its groups (rule P6), and bulk copies."""

from drywarp.emulator.engine.access import Access
from drywarp.emulator.engine.state import VECTOR_RETIRED
from drywarp.emulator.native.bare import entry, lowest_bit, memset, native
from drywarp.emulator.ptx.core.meetings import refused
from drywarp.emulator.ptx.core.memory import aim, aim_and_reach, check_alignment, reach, staged_access
from drywarp.emulator.ptx.core.operands import (
    Copy,
    Values,
)
from drywarp.emulator.ptx.core.registers import below, lanes_with, put, source_row, true_lanes, warp_of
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
    _land(warp, op, operands, lanes, 0)
    _begin_copying(warp)
    for lane in range(LANES):
        warp.copies[lane] = max(warp.copies[lane], ~warp.wave.time & EVERY_LANE * (lanes >> lane & 1))
    return DONE


@native
def _begin_copying(warp: Warp) -> None:
    if not warp.has_copied:
        memset(warp.copies.address, 0, (COPY_GROUPS + 1) * ROW_SIZE)
        memset(warp.tied_times.address, 0, 8 * TIED_COPIES)
        warp.has_copied = 1


@entry
def copy_bulk(frame: Frame, operands: Copy, op: Op) -> int:
    """It is in no group: only the mbarrier that it signals tells that it has landed."""
    warp, lanes, done = warp_of(frame), frame.active, 0
    sizes = source_row(frame, operands.size, below(warp.scratch, 1))
    _begin_copying(warp)
    while True:
        for lane in range(LANES):
            lanes &= ~((sizes[lane] <= done) << lane)
        if not lanes:
            return DONE
        if sizes[lowest_bit(lanes)] % op.size or done > warp.wave.launch.shared_size:
            return refused(warp, op)
        access = staged_access(warp, op)
        aim(warp, access, op.space, op.base, op.is_wide, op.offset + done)
        check_alignment(warp, access, op.space, lanes)
        reach(warp, op, access, op.space, lanes)
        _land(warp, op, operands, lanes, done)
        done += op.size


@native
def _land(warp: Warp, op: Op, operands: Copy, lanes: int, offset: int) -> None:
    access = staged_access(warp, op)
    access.site = op.shared_site
    if aim(warp, access, operands.space, operands.base, 0, operands.offset + offset) & op.size - 1:
        check_alignment(warp, access, operands.space, lanes)
    reach(warp, op, access, operands.space, lanes)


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
        wave.retired[VECTOR_RETIRED] = max(wave.retired[VECTOR_RETIRED], landed_until(warp, warp.live))
    return DONE


@native
def landed_until(warp: Warp, lanes: int) -> int:
    """The time up to which those lanes have no copy in flight."""
    earliest = 0
    for slot in range((COPY_GROUPS + 1) * LANES):
        earliest = max(earliest, warp.copies[slot] * (lanes >> (slot & LANES - 1) & 1))
    return (~earliest & EVERY_LANE) - 1 if earliest else warp.wave.time
