"""Branches, calls and stops, and the values that only the core knows."""

from typing import Final

from drywarp.emulator.engine import fences
from drywarp.emulator.engine.access import READ
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.lines import MIX
from drywarp.emulator.engine.reporting import report_access
from drywarp.emulator.engine.state import ABORTED, NEEDS_HOST
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import entry, inlined, longs_at, lowest_bit, native, words_at
from drywarp.emulator.ptx.core.meetings import refused
from drywarp.emulator.ptx.core.operands import Result, Values
from drywarp.emulator.ptx.core.registers import (
    fill,
    lane_value,
    lanes_with,
    program_of,
    row,
    source_row,
    warp_of,
)
from drywarp.emulator.ptx.core.state import BRANCH, DONE, RUNNABLE, SWITCH, Op, Warp
from drywarp.emulator.ptx.core.strands import divert, following, park, report_lanes, rest, should_rest
from drywarp.emulator.ptx.operation import Frame
from drywarp.emulator.ptx.spaces import FRAME, FUNCTION_WINDOW, WINDOW_SIZE

_CYCLES: Final = 4  # for each instruction of the warp, so that a loop that waits for time to pass ends


@entry
def nothing(frame: Frame, operands: int, op: Op) -> int:
    return DONE


@entry
def refuse(frame: Frame, operands: int, op: Op) -> int:
    return refused(warp_of(frame), op)


@entry
def branch(frame: Frame, operands: int, op: Op) -> int:
    return BRANCH


@native
def _abort(warp: Warp, cause: int, op: Op, lane: int, place: int) -> int:
    report_access(warp.wave, cause, op.site, lane, place, 0)
    stop(warp.wave.worker, ABORTED)
    return SWITCH


@entry
def branch_indexed(frame: Frame, operands: Values, op: Op) -> int:
    warp, left = warp_of(frame), frame.active
    indices = source_row(frame, op.value, warp.scratch)
    while left:
        index = indices[lowest_bit(left)]
        if index >= operands.count:
            return _abort(warp, Cause.WILD_JUMP.value, op, lowest_bit(left), index)
        lanes, target = left & lanes_with(indices, index), program_of(warp).ops[operands.items[index]]
        if target.index <= op.index and should_rest(warp, op):
            rest(warp, lanes, target)
        else:
            divert(warp, lanes, target, RUNNABLE)
        left &= ~lanes
    return SWITCH


@inlined
def _local_address(warp: Warp, lane: int, offset: int) -> int:
    return warp.wave.private + lane * warp.wave.launch.private_size + offset


@native
def _enter(warp: Warp, op: Op, lanes: int, target: Op) -> int:
    running, wave = warp.running, warp.wave
    stack = running.stack + op.offset
    if stack > program_of(warp).deepest_stack:
        return _abort(warp, Cause.OUTSIDE_PRIVATE.value, op, lowest_bit(lanes), wave.launch.private_size)
    wave.private_used = max(wave.private_used, stack + 16)
    running.lanes &= ~lanes
    park(warp, lanes, target, stack, (running.path ^ running.path >> 29 ^ op.index + 1) * MIX, RUNNABLE)
    while lanes:
        link = longs_at(_local_address(warp, lowest_bit(lanes), stack))
        link[0], link[1], lanes = op.index, running.path, lanes & lanes - 1
    return SWITCH


@entry
def call_function(frame: Frame, operands: int, op: Op) -> int:
    return _enter(warp_of(frame), op, frame.active, op.target)


@entry
def call_pointer(frame: Frame, operands: int, op: Op) -> int:
    warp, left = warp_of(frame), frame.active
    program, low, high = program_of(warp), row(frame, op.base), row(frame, op.base + 1)
    while left:
        lane, target = lowest_bit(left), -1
        address = low[lane] | high[lane] << 32
        for index in range(program.function_count):
            target = program.functions[2 * index + 1] if program.functions[2 * index] == address else target
        if target < 0 and 0 <= address - FUNCTION_WINDOW < WINDOW_SIZE and address % 16 == 0:
            return refused(warp, op)
        if target < 0:
            return _abort(warp, Cause.WILD_JUMP.value, op, lane, address)
        lanes = left & lanes_with(low, low[lane]) & lanes_with(high, high[lane])
        _enter(warp, op, lanes, program.ops[target])
        left &= ~lanes
    return SWITCH


@entry
def leave_function(frame: Frame, operands: int, op: Op) -> int:
    """The kernel can overwrite the link, so it is checked."""
    warp, lane = warp_of(frame), lowest_bit(frame.active)
    program, running = program_of(warp), warp.running
    link = longs_at(_local_address(warp, lane, running.stack))
    caller = program.ops[link[0] if 0 <= link[0] < program.op_count else op.index]
    if not caller.is_call or caller.offset > running.stack:
        return _abort(warp, Cause.WILD_JUMP.value, op, lane, link[0])
    running.lanes &= ~frame.active
    park(warp, frame.active, following(caller), running.stack - caller.offset, link[1], RUNNABLE)
    return SWITCH


@entry
def move_rows(frame: Frame, operands: Values, op: Op) -> int:
    """A function that can be entered twice keeps the outer call's registers in its frame."""
    warp, left, first = warp_of(frame), frame.active, operands.items[0]
    start = warp.running.stack + op.offset
    warp.wave.private_used = max(warp.wave.private_used, start + 4 * operands.count)
    while left:
        lane, left = lowest_bit(left), left & left - 1
        saved = words_at(_local_address(warp, lane, start))
        for index in range(operands.count):
            if op.site.action == READ:
                row(frame, first + index)[lane] = saved[index]
            else:
                saved[index] = row(frame, first + index)[lane]
    return DONE


@entry
def trap(frame: Frame, operands: int, op: Op) -> int:
    warp = warp_of(frame)
    report_lanes(warp, Cause.TRAP.value, op, frame.active, op, frame.active)
    stop(warp.wave.worker, ABORTED)
    return SWITCH


@entry
def call_host(frame: Frame, operands: int, op: Op) -> int:
    wave = warp_of(frame).wave
    wave.worker.stop_wave, wave.worker.stop_instruction = wave, op.index
    stop(wave.worker, NEEDS_HOST)
    return SWITCH


@entry
def fence(frame: Frame, operands: int, op: Op) -> int:
    fences.fence(warp_of(frame).wave, frame.active, op.site.scope, op.site.ordering)
    return DONE


@inlined
def _fill_long(frame: Frame, number: int, value: int, is_wide: int) -> int:
    fill(frame, number, value)
    if is_wide:
        fill(frame, number + 1, value >> 32)
    return DONE


@entry
def read_clock(frame: Frame, operands: Result, op: Op) -> int:
    warp = warp_of(frame)
    return _fill_long(frame, operands.row, _CYCLES * warp.wave.executed + warp.slept, 1)


@entry
def sleep(frame: Frame, operands: int, op: Op) -> int:
    warp = warp_of(frame)
    warp.slept += lane_value(frame, op.value, lowest_bit(frame.active))
    warp.naps += 1
    return DONE


@entry
def take_address(frame: Frame, operands: Result, op: Op) -> int:
    """Of a local variable, or of a kernel's parameter."""
    warp = warp_of(frame)
    base = warp.running.stack if op.space == FRAME else program_of(warp).arguments_address
    return _fill_long(frame, operands.row, base + op.offset, op.is_wide)
