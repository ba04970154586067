"""Instructions that choose what runs next, or how."""

from drywarp.emulator.amdgpu.core.access import active_lanes, pair, scalar_or_zero
from drywarp.emulator.amdgpu.core.state import (
    ARRIVE,
    BRANCH,
    END,
    HALT,
    INDEXING,
    JUMP,
    M0_REGISTER,
    PAUSE,
    SCC_SET,
    SKIPPING,
    VCC_LO,
    VCC_SET,
    Machine,
    Op,
    Program,
)
from drywarp.emulator.amdgpu.registers import DONE, REFUSED
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.hand_offs import invalidate, write_back
from drywarp.emulator.engine.reporting import report_instruction
from drywarp.emulator.engine.state import ABORTED, NEEDS_CODE, NEEDS_HOST
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import at, entry, inlined, native
from drywarp.isa.registers import FIRST_VGPR


@entry
def nothing(machine: Machine, op: Op) -> int:
    return DONE


@entry
def refuse(machine: Machine, op: Op) -> int:
    return REFUSED


@entry
def branch(machine: Machine, op: Op) -> int:
    return BRANCH


@entry
def branch_if(machine: Machine, op: Op) -> int:
    """Operands: the condition, and 1 to branch when it is false."""
    if op.operands[0] == SCC_SET:
        value = machine.scc
    else:
        value = pair(machine, VCC_LO)[0] if op.operands[0] == VCC_SET else active_lanes(machine)
    return BRANCH if (value == 0) == op.operands[1] else DONE


@native
def jump_to(machine: Machine, op: Op, place: int) -> int:
    wave = machine.wave
    program = at(Program, wave.launch.program)
    low, high = 0, program.op_count
    while low < high:  # the last of equals, since the end of one stretch of code can be the start of the next
        middle = (low + high) // 2
        low, high = (middle + 1, high) if program.ops[middle].place <= place else (low, middle)
    if low and program.ops[low - 1].place == place and not program.ops[low - 1].is_past_end:
        machine.op = program.ops[low - 1]
        return JUMP
    report_instruction(wave, Cause.WILD_JUMP.value, op.index, program.base + place)
    wave.worker.stop_address = place
    stop(wave.worker, NEEDS_CODE)
    return HALT


@inlined
def _base(machine: Machine) -> int:
    return at(Program, machine.wave.launch.program).base


@entry
def get_pc(machine: Machine, op: Op) -> int:
    pair(machine, op.operands[0])[0] = _base(machine) + op.place + 4
    return DONE


@entry
def call_offset(machine: Machine, op: Op) -> int:
    get_pc(machine, op)
    return BRANCH


@entry
def set_pc(machine: Machine, op: Op) -> int:
    return jump_to(machine, op, pair(machine, op.operands[0])[0] - _base(machine))


@entry
def swap_pc(machine: Machine, op: Op) -> int:
    place = pair(machine, op.operands[1])[0] - _base(machine)
    get_pc(machine, op)
    return jump_to(machine, op, place)


@entry
def barrier(machine: Machine, op: Op) -> int:
    machine.wave.barrier = op.index
    return ARRIVE


@entry
def end_program(machine: Machine, op: Op) -> int:
    return END


@entry
def trap(machine: Machine, op: Op) -> int:
    report_instruction(machine.wave, Cause.TRAP.value, op.index, 0)
    stop(machine.wave.worker, ABORTED)
    return HALT


@entry
def read_clock(machine: Machine, op: Op) -> int:
    """A few cycles for each instruction of the wave, so that a loop that waits for time to pass ends."""
    pair(machine, op.operands[0])[0] = 4 * machine.wave.executed
    return DONE


@entry
def write_back_cache(machine: Machine, op: Op) -> int:
    write_back(machine.wave)
    return DONE


@entry
def invalidate_cache(machine: Machine, op: Op) -> int:
    invalidate(machine.wave)
    return DONE


@entry
def invalidate_scalar_cache(machine: Machine, op: Op) -> int:
    machine.wave.scalar_cache_is_fresh = 1
    return DONE


@inlined
def _source(machine: Machine, op: Op, number: int) -> int:
    """Each source takes two operands: a register or NONE, and a constant."""
    return scalar_or_zero(machine, op.operands[2 * number]) + op.operands[2 * number + 1]


@entry
def set_skipping(machine: Machine, op: Op) -> int:
    skips = _source(machine, op, 0) >> (_source(machine, op, 1) & 31) & 1
    machine.special = machine.special & ~SKIPPING | SKIPPING * skips
    return DONE


@entry
def set_indexing(machine: Machine, op: Op) -> int:
    """M0 holds the index in its low byte, and in bits 12 to 15 which operands it moves.

    Operands after the index: those bits, the mask of what to change in M0, and 1 to turn indexing on.
    """
    wanted, changed = _source(machine, op, 0) & 0xFF | op.operands[2] << 12, op.operands[3]
    machine.scalars[M0_REGISTER] = machine.scalars[M0_REGISTER] & ~changed | wanted & changed
    machine.special |= INDEXING * op.operands[4]
    return DONE


@entry
def stop_indexing(machine: Machine, op: Op) -> int:
    machine.special &= ~INDEXING
    return DONE


@entry
def move_relative(machine: Machine, op: Op) -> int:
    """Operands: the result, the source, how many registers, and 1 if M0 moves the result and not the source."""
    index, count = machine.scalars[M0_REGISTER], op.operands[2]
    result, source = op.operands[0] + index * op.operands[3], op.operands[1] + index * (1 - op.operands[3])
    if max(result, source) + count > FIRST_VGPR:
        return REFUSED
    for n in range(count):
        machine.scalars[result + n] = machine.scalars[source + n]
    return DONE


@entry
def call_host(machine: Machine, op: Op) -> int:
    """s_sendmsg, with which a doorbell's signal interrupts the host."""
    worker = machine.wave.worker
    worker.stop_wave, worker.stop_instruction = machine.wave, op.index
    stop(worker, NEEDS_HOST)
    return PAUSE


@entry
def read_placement(machine: Machine, op: Op) -> int:
    """HW_ID, with XCC_ID above it. Operands: the result, and the first bit and the mask of a field.

    Workgroups go round the 8 dies, their 4 shader engines, and 8 compute units of each.
    """
    group, wave = machine.wave.group.number, machine.wave.index
    place = wave // 4 | wave % 4 << 4 | group // 32 % 8 << 8 | group // 8 % 4 << 13 | group % 8 << 32
    machine.scalars[op.operands[0]] = place >> op.operands[1] & op.operands[2]
    return DONE
