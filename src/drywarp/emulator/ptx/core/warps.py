"""Starts a warp, and runs it. Importing this module gathers every entry of the PTX core."""

from drywarp.emulator.engine import scheduler  # noqa: F401
from drywarp.emulator.engine.spinning import hashed
from drywarp.emulator.engine.state import PAUSED, READY, RUNNING, Wave
from drywarp.emulator.native.bare import at, call, entry, inlined, memmove, memset
from drywarp.emulator.ptx.core import collectives, control, matrices, mbarriers  # noqa: F401
from drywarp.emulator.ptx.core.registers import below, fill, program_of, row, true_lanes
from drywarp.emulator.ptx.core.state import (
    AGAIN,
    BRANCH,
    DONE,
    EVERY_LANE,
    NONE,
    ROW_SIZE,
    RUNNABLE,
    Op,
    Warp,
)
from drywarp.emulator.ptx.core.strands import NO_LIMIT, choose, divert, following, rest, should_rest
from drywarp.emulator.ptx.operation import LANES


@entry
def start_wave(wave: Wave) -> int:
    """Every register starts as 0."""
    warp = at(Warp, wave.machine)
    warp.wave = wave
    program, frame, running = program_of(warp), warp.frame, warp.running
    count = program.special_count
    memset(wave.group.written.address, -1, program.reserved_shared // 8)
    memmove(frame.rows.address, below(program.specials, wave.index * count).address, ROW_SIZE * count)
    memset(row(frame, count).address, 0, ROW_SIZE * (program.rows - count))
    frame.active, frame.carry, number = EVERY_LANE, 0, wave.group.number
    fill(frame, program.block_rows[3], number % program.processors)
    for axis in range(3):
        fill(frame, program.block_rows[axis], number % program.grid[axis])
        number //= program.grid[axis]

    warp.live = running.lanes = (1 << min(program.threads - wave.index * LANES, LANES)) - 1
    running.op, running.stack, running.path = program.ops[0], 0, 0
    warp.limit, warp.turn_end, warp.barrier = NO_LIMIT, PAUSED, at(Op, 0)
    warp.strand_count = warp.trips = warp.naps = warp.slept = 0
    warp.has_polled = warp.has_read_shared = warp.has_copied = warp.bypass_effect = 0
    return READY


@entry
def hash_wave(wave: Wave) -> int:
    warp = at(Warp, wave.machine)
    digest = hashed(warp.frame.carry, warp.frame.rows.address, ROW_SIZE * program_of(warp).rows)
    digest = hashed(digest, warp.running.address, 32)  # its op, lanes, stack and path
    for index in range(warp.strand_count):
        if warp.strands[index].lanes:
            digest = hashed(digest, warp.strands[index].address, 32)
    return digest


@entry
def run_wave(wave: Wave) -> int:
    warp, state = at(Warp, wave.machine), PAUSED
    while state == PAUSED and wave.executed < wave.executed_limit and wave.worker.stop == RUNNING:
        if warp.running.lanes:
            _run_strand(warp)
            state, warp.turn_end = warp.turn_end, PAUSED
        else:
            state = choose(warp)
    warp.has_read_shared &= state == PAUSED
    return state


@inlined
def _run_strand(warp: Warp) -> None:
    """Until its lanes part or meet others, or time is up."""
    wave, frame, running = warp.wave, warp.frame, warp.running
    op, lanes, limit = running.op, running.lanes, warp.limit
    counts, executed = wave.worker.counts, wave.executed
    while executed < wave.executed_limit:
        if op.address >= limit:
            divert(warp, lanes, op, RUNNABLE)
            return
        executed = wave.executed = executed + 1
        counts[op.index] += 1
        active = lanes if op.guard == NONE else lanes & (true_lanes(row(frame, op.guard)) ^ op.guard_flip)
        frame.active = active
        status = call(op.handler, frame.address, op.operands, op.address) if active else DONE
        if status == DONE:
            op = following(op)
        elif status == AGAIN:
            wave.executed, warp.turn_end = executed - 1, READY
            counts[op.index] -= 1
            break
        elif status != BRANCH:
            divert(warp, running.lanes, following(op), RUNNABLE)
            return
        else:
            running.op = op
            must_rest = op.target.address <= op.address and should_rest(warp, op)
            if must_rest or active != lanes:
                _part(warp, op, active, must_rest)
                return
            op = op.target
    running.op = op


@inlined
def _part(warp: Warp, branch: Op, taken: int, must_rest: bool) -> None:
    if must_rest:
        rest(warp, taken, branch.target)
    else:
        divert(warp, taken, branch.target, RUNNABLE)
    divert(warp, warp.running.lanes, following(branch), RUNNABLE)
