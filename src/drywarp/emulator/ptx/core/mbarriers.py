"""mbarriers, and the copies that are tied to them."""

from drywarp.emulator.engine.shared_log import check_log_now
from drywarp.emulator.engine.state import MOST_WAVES, VECTOR_RETIRED
from drywarp.emulator.native.bare import at, entry, inlined, lowest_bit, native
from drywarp.emulator.ptx.core.copies import landed_until
from drywarp.emulator.ptx.core.memory import aim_and_reach, pack, staged_access
from drywarp.emulator.ptx.core.operands import (
    BYTES_SHIFT,
    EXPECTED_SHIFT,
    PENDING_BITS,
    PHASE_SHIFT,
    Result,
    Transfer,
)
from drywarp.emulator.ptx.core.registers import below, put, row, source_row, true_lanes, warp_of
from drywarp.emulator.ptx.core.state import (
    DONE,
    TIED_COPIES,
    Op,
    Warp,
)
from drywarp.emulator.ptx.operation import LANES, Frame


@entry
def count_arrivals(old: int, added: int, dropped: int) -> int:
    """What is left in an mbarrier. The low words count threads, and the high words bytes."""
    expected = (old >> EXPECTED_SHIFT) - dropped & PENDING_BITS
    pending = old - added & PENDING_BITS
    awaited_bytes = (old >> BYTES_SHIFT) + (added >> 32) - (dropped >> 32) << BYTES_SHIFT
    has_ended = not pending and not awaited_bytes
    phase = (old >> PHASE_SHIFT ^ has_ended) & 1
    return (
        awaited_bytes
        | phase << PHASE_SHIFT
        | expected << EXPECTED_SHIFT
        | (expected if has_ended else pending)
    )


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
def arrive_after_copies(frame: Frame, operands: Transfer, op: Op) -> int:
    """Ties the lanes' copies to the phase: they count as landed only for those who see it end."""
    warp = warp_of(frame)
    wave, access = warp.wave, staged_access(warp, op)
    pack(warp, operands)
    access.second_source = below(warp.staging, 2)
    landed = wave.copies_released = landed_until(warp, warp.live & ~frame.active) if warp.has_copied else 0
    aim_and_reach(warp, op, access, frame.active)
    wave.copies_released = 0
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
    access = staged_access(warp, op)
    aim_and_reach(warp, op, access, frame.active)
    awaited, has_ended = source_row(frame, op.value, warp.scratch), below(warp.scratch, 1)
    for lane in range(LANES):
        has_ended[lane] = -(awaited[lane] >> operands.mode & 1 ^ _parity(warp, lane))
    put(row(frame, operands.row), has_ended, frame.active)
    lanes = true_lanes(has_ended) & frame.active
    if lanes:
        lane = lowest_bit(lanes)
        _learn_of_copies(warp, access.offsets[lane] + 1 - _parity(warp, lane), lanes == warp.live)
    return DONE


@native
def _learn_of_copies(warp: Warp, phase: int, is_whole: bool) -> None:
    """Those that were tied to a phase that has ended. A barrier does not pass this on unless a thread saw it."""
    wave = warp.wave
    for index in range(wave.launch.waves_per_group):
        issuer = at(Warp, wave.group.waves[index].machine)
        for slot in range(TIED_COPIES if issuer.has_copied else 0):
            time, retired = issuer.tied_times[slot], issuer.wave.retired
            known = VECTOR_RETIRED * MOST_WAVES + index
            if issuer.tied_phases[slot] == phase and time > wave.learned[known]:
                check_log_now(wave.group)
                retired[VECTOR_RETIRED] = max(retired[VECTOR_RETIRED], time)
                wave.learned[known] = time if is_whole else wave.learned[known]
