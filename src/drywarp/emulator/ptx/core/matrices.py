"""Moves matrices between memory and the registers of a whole warp."""

from typing import Final

from drywarp.emulator.engine.access import READ
from drywarp.emulator.native.bare import entry, halves_at, inlined, longs_at
from drywarp.emulator.ptx.core.memory import aim, aim_and_reach, check_alignment, reach, staged_access
from drywarp.emulator.ptx.core.operands import PART_SIZE, Fragment, Matrices, Result
from drywarp.emulator.ptx.core.registers import lane_value, put, row, source_row, warp_of
from drywarp.emulator.ptx.core.state import DONE, Op
from drywarp.emulator.ptx.operation import LANES, Frame

_SIDE: Final = 8  # of a matrix of halves. In registers, four lanes share a line.


@inlined
def _turned(half: int) -> int:
    return half % _SIDE * _SIDE + half // _SIDE


@inlined
def _staged(matrix: int, half: int) -> int:
    """Where a half lies when each of eight lanes holds a line."""
    line, column = half // _SIDE, half % _SIDE
    return 2 * (column // 2 * LANES + matrix * _SIDE + line) + column % 2


@entry
def load_matrices(frame: Frame, operands: Matrices, op: Op) -> int:
    """The lane that gives a line's address counts as the one that reads it."""
    warp = warp_of(frame)
    aim_and_reach(warp, op, staged_access(warp, op), frame.active & (1 << _SIDE * operands.count) - 1)
    warp.has_read_shared = 1
    lines, halves = halves_at(warp.staging.address), halves_at(warp.scratch.address)
    for matrix in range(operands.count):
        if operands.transposes:
            for half in range(2 * LANES):
                halves[half] = lines[_staged(matrix, _turned(half))]
        else:
            for lane in range(LANES):
                warp.scratch[lane] = warp.staging[lane % 4 * LANES + matrix * _SIDE + lane // 4]
        put(row(frame, operands.rows[matrix]), warp.scratch, frame.active)
    return DONE


@entry
def store_matrices(frame: Frame, operands: Matrices, op: Op) -> int:
    warp = warp_of(frame)
    lines = halves_at(warp.staging.address)
    for matrix in range(operands.count):
        halves = halves_at(source_row(frame, operands.rows[matrix], warp.scratch).address)
        for half in range(2 * LANES):
            lines[_staged(matrix, _turned(half) if operands.transposes else half)] = halves[half]
    aim_and_reach(warp, op, staged_access(warp, op), frame.active & (1 << _SIDE * operands.count) - 1)
    return DONE


@entry
def transpose_matrix(frame: Frame, operands: Result, op: Op) -> int:
    warp = warp_of(frame)
    halves = halves_at(source_row(frame, operands.mode, warp.scratch).address)
    for half in range(2 * LANES):
        halves_at(warp.staging.address)[half] = halves[_turned(half)]
    put(row(frame, operands.row), warp.staging, frame.active)
    return DONE


@entry
def move_fragment(frame: Frame, operands: Fragment, op: Op) -> int:
    """`wmma.load` and `wmma.store`, a part at a time."""
    warp = warp_of(frame)
    access, bits = staged_access(warp, op), (1 << 8 * op.size) - 1
    for index in range(operands.count):
        part = longs_at(operands.parts.address + 8 * PART_SIZE * index)
        aim(warp, access, op.space, op.base, op.is_wide, op.offset)
        for lane in range(LANES):
            stride = lane_value(frame, operands.stride, lane) * operands.element_bits // 8
            distance = part[2 + lane] * stride + part[2 + LANES + lane]
            access.offsets[lane] += distance
            access.addresses[lane] += distance
        check_alignment(warp, access, op.space, frame.active)
        shift, words = part[1], source_row(frame, part[0], warp.scratch)
        for lane in range(LANES):
            warp.staging[lane] = words[lane] >> shift
        reach(warp, op, access, op.space, frame.active)
        if op.site.action == READ:
            for lane in range(LANES):
                warp.staging[lane] = words[lane] & ~(bits << shift) | warp.staging[lane] << shift
            put(words, warp.staging, frame.active)
    return DONE
