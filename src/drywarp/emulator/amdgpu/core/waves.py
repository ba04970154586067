"""Starts a wave, and runs it. Importing this module gathers every entry of the AMD core."""

from drywarp.emulator.amdgpu.core import lds, memory  # noqa: F401
from drywarp.emulator.amdgpu.core.access import pair, row
from drywarp.emulator.amdgpu.core.control import jump_to
from drywarp.emulator.amdgpu.core.counters import check_registers, issue
from drywarp.emulator.amdgpu.core.late import defer, land
from drywarp.emulator.amdgpu.core.state import (
    ARRIVE,
    BRANCH,
    END,
    EXEC_LO,
    INDEXING,
    JUMP,
    LANDING_LATE,
    M0_REGISTER,
    MASK_WORDS,
    MOST_DEFERRED,
    PAUSE,
    REGISTERS,
    SKIPPING,
    SLOTS,
    LateMachine,
    Machine,
    Op,
    Program,
)
from drywarp.emulator.amdgpu.registers import DONE, LANES, REFUSED, ROWS
from drywarp.emulator.engine import scheduler  # noqa: F401
from drywarp.emulator.engine.lanes import every_lane
from drywarp.emulator.engine.spinning import hashed, should_yield
from drywarp.emulator.engine.state import (
    AT_BARRIER,
    ENDED,
    PAUSED,
    READY,
    RUNNING,
    UNSUPPORTED,
    YIELDED,
    Wave,
)
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import at, call, entry, inlined, memmove, memset, native, size_of
from drywarp.isa.registers import FIRST_VGPR


@inlined
def _place_group(machine: Machine, program: Program, number: int, dimension: int) -> tuple[int, int]:
    """Returns the workgroup's size in this dimension, and what is left of its number for the next."""
    block, items = program.block[dimension], program.items[dimension]
    count = (items + block - 1) // block
    if program.group_id_registers[dimension] >= 0:
        machine.scalars[program.group_id_registers[dimension]] = number % count
    return min(block, items - number % count * block), number // count


@entry
def start_wave(wave: Wave) -> int:
    """ "Initial Kernel Execution State" in AMDGPUUsage. Every other register starts as 0."""
    machine, program = at(Machine, wave.machine), at(Program, wave.launch.program)
    memset(machine.vectors.address, 0, 4 * LANES * program.vgprs)
    memset(row(machine, ROWS // 2).address, 0, 4 * LANES * program.agprs)
    memmove(machine.scalars.address, program.scalars.address, 4 * FIRST_VGPR)
    memset(machine.loading.address, 0, 8 * MASK_WORDS)
    machine.drained[0] = machine.drained[1] = machine.issued[0] = machine.issued[1] = 0
    machine.wave, machine.op, machine.scc, machine.mode = wave, program.entry, 0, program.mode
    machine.special, machine.has_read_lds = LANDING_LATE * wave.launch.late_loads, 0

    width, number = _place_group(machine, program, wave.group.number, 0)
    height, number = _place_group(machine, program, number, 1)
    size, first = width * height * _place_group(machine, program, number, 2)[0], wave.index * LANES
    if first >= size:
        return ENDED
    if program.group_info_register >= 0:
        machine.scalars[program.group_info_register] = (wave.index == 0) << 31 | (size + LANES - 1) // LANES
    pair(machine, EXEC_LO)[0] = every_lane(min(size - first, LANES))
    x, y, z = first % width, first // width % height, first // width // height
    wanted = (1 << 10 * program.item_id_dimensions) - 1
    for lane in range(min(size - first, LANES)):
        machine.vectors[lane] = (x | y << 10 | z << 20) & wanted
        x += 1
        if x == width:
            x, y, z = (0, y + 1, z) if y + 1 < height else (0, 0, z + 1)
    return READY


@entry
def hash_wave(wave: Wave) -> int:
    machine, program = at(Machine, wave.machine), at(Program, wave.launch.program)
    digest = hashed(machine.scc, machine.scalars.address, 4 * FIRST_VGPR)
    digest = hashed(digest, machine.vectors.address, 4 * LANES * program.vgprs)
    return hashed(digest, row(machine, ROWS // 2).address, 4 * LANES * program.agprs)


@entry
def run_wave(wave: Wave) -> int:
    machine, counts, state = at(Machine, wave.machine), wave.worker.counts, PAUSED
    op = machine.op
    while state == PAUSED and wave.executed < wave.executed_limit:
        if op.writes_lds and machine.has_read_lds and not wave.launch.reverse:
            # Real waves run nearly in step, and kernels with a race may give right values only then.
            state = READY
            break
        machine.has_read_lds |= op.reads_lds
        wave.executed += 1
        counts[op.index] += 1
        status = _run_specially(machine, op) if machine.special else _run(machine, op)
        if status == DONE:
            op = at(Op, op.address + size_of(Op))
            continue
        if status == BRANCH and op.target.address:
            machine.op = op.target
        elif status == BRANCH:
            status = jump_to(machine, op, op.place + op.immediate)
        if status in (BRANCH, JUMP):
            is_loop = op.immediate <= 0 if status == BRANCH else False
            state = YIELDED if is_loop and should_yield(wave, op.index) else PAUSED
            op = machine.op
        elif status in (ARRIVE, END):
            state, op = AT_BARRIER if status == ARRIVE else ENDED, at(Op, op.address + size_of(Op))
        elif status == PAUSE:
            op = at(Op, op.address + size_of(Op))
            break
        else:
            if status == REFUSED and wave.worker.stop == RUNNING:
                wave.worker.stop_instruction = op.index
                stop(wave.worker, UNSUPPORTED)
            break
    machine.op = op
    machine.has_read_lds &= state == PAUSED
    return state


@inlined
def _run(machine: Machine, op: Op) -> int:
    check_registers(machine, op)
    if op.is_counted:
        issue(machine, op)
    return call(op.handler, machine.address, op.address, 0)


@native
def _run_specially(machine: Machine, op: Op) -> int:
    if machine.special & SKIPPING and op.is_vector:
        return DONE
    if machine.special & INDEXING and op.is_vector and not op.is_counted:
        if not _move_operands(machine, op):
            return REFUSED
        op = machine.moved_op
    if not machine.special & LANDING_LATE:
        return _run(machine, op)
    if op.is_counted:
        issue(machine, op)
    status = defer(machine, op) if op.is_counted else call(op.handler, machine.address, op.address, 0)
    if at(LateMachine, machine.address).deferred_count and (op.is_counted or not op.is_vector):
        land(machine, MOST_DEFERRED if status == END else 0)
    return status


@native
def _move_operands(machine: Machine, op: Op) -> bool:
    """Makes `moved_op` the instruction as M0 indexes it. False if that leaves the register file."""
    moved, m0 = machine.moved_op, machine.scalars[M0_REGISTER]
    memmove(moved.address, op.address, size_of(Op))
    for operand in range(4):
        slot = op.indexed_slots[operand]
        if slot >= 0 and m0 >> 12 + operand & 1:
            moved.operands[slot] += m0 & 0xFF
            moved.first[slot] += m0 & 0xFF
            moved.end[slot] += m0 & 0xFF
            if moved.end[slot] > REGISTERS:
                return False
    memset(moved.touches.address, 0, 8 * MASK_WORDS)
    for slot in range(SLOTS):
        for register in range(moved.first[slot], moved.end[slot]):
            moved.touches[register >> 6] |= 1 << (register & 63)
    return True
