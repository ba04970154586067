"""Lanes wait at a `.sync` instruction for the others of their mask (rules P3 to P5).

They may come at different times, and to different instructions of one kind. So each leaves its operands in
the warp's record, where the handler that finishes the meeting finds them.
"""

from drywarp.emulator.engine.barriers import arrive, sync_lanes
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.state import BARRIERS, RUNNING, UNSUPPORTED
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import at, bit_count, call, entry, inlined, lowest_bit, native
from drywarp.emulator.ptx.core.operands import ALL, ANY, Arrival, Result
from drywarp.emulator.ptx.core.registers import (
    below,
    fill,
    lane_value,
    lanes_with,
    put,
    source_row,
    true_lanes,
    warp_of,
)
from drywarp.emulator.ptx.core.state import DONE, EVERY_LANE, MEETING, RUNNABLE, SWITCH, Op, Warp
from drywarp.emulator.ptx.core.strands import divert, following, park, report_lanes
from drywarp.emulator.ptx.operation import LANES, Frame


@native
def refused(warp: Warp, op: Op) -> int:
    if warp.wave.worker.stop == RUNNING:
        warp.wave.worker.stop_instruction = op.index
        stop(warp.wave.worker, UNSUPPORTED)
    return SWITCH


@entry
def meet(frame: Frame, operands: int, op: Op) -> int:
    warp, arriving, status, must_wait = warp_of(frame), frame.active, DONE, False
    put(warp.masks, source_row(frame, op.mask, warp.scratch), arriving)
    put(below(warp.values, 1), source_row(frame, op.second_value, warp.scratch), arriving)
    values = source_row(frame, op.value, warp.scratch)
    for lane in range(LANES):
        warp.scratch[lane] = values[lane] ^ op.value_flip
    put(warp.values, warp.scratch, arriving)
    while arriving:
        mask = warp.masks[lowest_bit(arriving)]
        lanes = arriving if op.mask < 0 else arriving & lanes_with(warp.masks, mask)
        arriving &= ~lanes
        if lanes & ~mask:
            report_lanes(warp, Cause.CALLER_NOT_IN_MASK.value, op, lanes & ~mask, op, lanes & ~mask)
        if mask & warp.live & ~lanes:
            _wait(warp, op, lanes)
            must_wait = True
        else:
            status |= _finish(warp, op, lanes, lanes)
    if must_wait:
        finish_meetings(warp)
    return SWITCH if must_wait else status


@entry
def meet_whole_warp(frame: Frame, operands: int, op: Op) -> int:
    """For an `.aligned` instruction that needs every lane, such as `mma`."""
    warp = warp_of(frame)
    if frame.active == EVERY_LANE:
        return call(op.finish, frame.address, operands, op.address)
    if warp.live != EVERY_LANE:
        report_lanes(warp, Cause.LANES_NEVER_MEET.value, op, frame.active, op, frame.active)
    return meet(frame, operands, op)


@entry
def meet_at_barrier(frame: Frame, operands: Arrival, op: Op) -> int:
    warp = warp_of(frame)
    if operands.is_aligned and not warp.barrier.address:
        warp.barrier, warp.effect_lanes = op, 0
    return meet(frame, operands.address, op)


@inlined
def _wait(warp: Warp, op: Op, lanes: int) -> None:
    for lane in range(LANES):
        if lanes >> lane & 1:
            warp.places[lane] = op.address
    divert(warp, lanes, op, MEETING)


@inlined
def _finish(warp: Warp, op: Op, lanes: int, party: int) -> int:
    warp.frame.active, warp.party = lanes, party
    return call(op.finish, warp.frame.address, op.operands, op.address)


@native
def finish_meetings(warp: Warp) -> None:
    """Those for which no lane is missing any more."""
    waiting = 0
    for index in range(warp.strand_count):
        waiting |= warp.strands[index].lanes * (warp.strands[index].state == MEETING)
    while waiting:
        first, party = lowest_bit(waiting), 0
        mask, kind = warp.masks[first], at(Op, warp.places[first]).meeting
        for lane in range(first, LANES):
            if waiting >> lane & 1 and warp.masks[lane] == mask and at(Op, warp.places[lane]).meeting == kind:
                party |= 1 << lane
        waiting &= ~party
        if not mask & warp.live & ~party:
            _release(warp, party)


@native
def _release(warp: Warp, party: int) -> None:
    left = party
    while left:
        place, lanes = warp.places[lowest_bit(left)], 0
        for lane in range(LANES):
            lanes |= (warp.places[lane] == place) << lane
        _finish(warp, at(Op, place), lanes & left, party)
        left &= ~lanes
    for index in range(warp.strand_count):
        strand = warp.strands[index]
        lanes = strand.lanes & party if strand.state == MEETING else 0
        if lanes:
            strand.lanes &= ~lanes
            park(warp, lanes, following(strand.op), strand.stack, strand.path, RUNNABLE)


@inlined
def _is_first_of_party(warp: Warp) -> bool:
    return warp.frame.active & warp.party & -warp.party != 0


@entry
def sync_warp(frame: Frame, operands: int, op: Op) -> int:
    warp = warp_of(frame)
    if _is_first_of_party(warp):
        sync_lanes(warp.wave, warp.party, warp.party == warp.live)
    return DONE


@entry
def pass_barrier(frame: Frame, operands: Arrival, op: Op) -> int:
    """Each lane brought its vote and the barrier's number."""
    warp, first = warp_of(frame), lowest_bit(frame.active)
    number, threads = below(warp.values, 1)[first], lane_value(frame, operands.threads, first)
    elsewhere = warp.party & ~frame.active
    strangers = warp.party & ~lanes_with(below(warp.values, 1), number)
    if strangers or (elsewhere and operands.is_aligned):
        others = strangers or elsewhere
        other = at(Op, warp.places[lowest_bit(others)]) if others & -others & elsewhere else op
        if op.index <= other.index:
            report_lanes(warp, Cause.BARRIER_DIVERGES.value, op, frame.active, other, others)
        else:
            report_lanes(warp, Cause.BARRIER_DIVERGES.value, other, others, op, frame.active)
    if number >= BARRIERS or threads % LANES or not (threads or operands.waits):
        return refused(warp, op)
    if _is_first_of_party(warp):
        votes = bit_count(true_lanes(warp.values) & warp.party)
        warp.barrier, warp.wave.barrier = at(Op, 0), op.index
        warp.turn_end = arrive(
            warp.wave, number, threads // LANES, operands.waits != 0, votes, bit_count(warp.party)
        )
    return SWITCH


@entry
def read_tally(frame: Frame, operands: Result, op: Op) -> int:
    """What `bar.red` gives once the barrier is passed."""
    wave = warp_of(frame).wave
    if operands.mode == ALL:
        fill(frame, operands.row, -(wave.votes == wave.voters))
    else:
        fill(frame, operands.row, -(wave.votes > 0) if operands.mode == ANY else wave.votes)
    return DONE


@inlined
def note_effect(warp: Warp, op: Op, lanes: int) -> None:
    """Lanes that end do not count at a barrier. But if the others then write where those did, they went round it."""
    effect = warp.running.path + op.index + 1
    if warp.barrier.address:
        warp.last_effect, warp.effect_lanes = effect, lanes
    elif effect == warp.bypass_effect:
        report_lanes(warp, Cause.BARRIER_DIVERGES.value, warp.bypassed, lanes, op, warp.bypass_lanes)
        warp.bypass_effect = 0


@entry
def end_threads(frame: Frame, operands: int, op: Op) -> int:
    warp = warp_of(frame)
    if warp.barrier.address and warp.effect_lanes & frame.active:
        warp.bypassed = warp.barrier
        warp.bypass_effect, warp.bypass_lanes = warp.last_effect, warp.effect_lanes
    warp.live &= ~frame.active
    warp.running.lanes &= ~frame.active
    finish_meetings(warp)
    return SWITCH
