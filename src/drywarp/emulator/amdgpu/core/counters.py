"""vmcnt and lgkmcnt, and the registers that they guard (rules C1 to C9, R1 to R6)."""

from typing import Final

from drywarp.emulator.amdgpu.core.access import active_lanes
from drywarp.emulator.amdgpu.core.state import MASK_WORDS, SLOTS, Machine, Op, Ticket
from drywarp.emulator.amdgpu.registers import DONE
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.reporting import event_for
from drywarp.emulator.native.bare import entry, inlined, lowest_bit, native
from drywarp.isa.effects import COUNTER_LIMITS, Order, Role
from drywarp.isa.registers import FIRST_VGPR

_IN_ORDER: Final = int(Order.IN_ORDER)
_ANY_TIME: Final = int(Order.ANY_TIME)
_READ: Final = int(Role.READ)
_LOADED: Final = int(Role.LOADED)
_RING: Final = 64


@inlined
def _leave_in_flight(machine: Machine, counter: int, count: int) -> None:
    retired, youngest = machine.wave.retired, machine.issued[counter] - count
    if youngest > 0:
        retired[counter] = max(
            retired[counter], machine.issue_times[counter * _RING + (youngest & _RING - 1)]
        )


@inlined
def issue(machine: Machine, op: Op) -> None:
    wave = machine.wave
    wave.time += 1
    for counter in range(2):
        if op.orders[counter] == _IN_ORDER:
            machine.issued[counter] += 1
            machine.issue_times[counter * _RING + (machine.issued[counter] & _RING - 1)] = wave.time
            _leave_in_flight(machine, counter, COUNTER_LIMITS[counter])
    for register in range(op.loaded_first, op.loaded_end):
        ticket, word, bit = machine.tickets[register], register >> 6, 1 << (register & 63)
        lanes = active_lanes(machine) if register >= FIRST_VGPR else -1
        ticket.lanes = lanes | ticket.lanes if machine.loading[word] & bit else lanes
        ticket.op, ticket.time, ticket.executed = op, wave.time, wave.executed
        ticket.numbers[0], ticket.numbers[1] = machine.issued[0], machine.issued[1]
        machine.loading[word] |= bit


@entry
def wait(machine: Machine, op: Op) -> int:
    for counter in range(2):
        if op.operands[counter] == 0:
            machine.wave.retired[counter] = machine.drained[counter] = machine.wave.time
        elif op.operands[counter] < COUNTER_LIMITS[counter]:
            _leave_in_flight(machine, counter, op.operands[counter])
    return DONE


@inlined
def has_retired(machine: Machine, op: Op, time: int) -> bool:
    is_pending = False
    for counter in range(2):
        is_pending |= op.orders[counter] == _IN_ORDER and time > machine.wave.retired[counter]
        is_pending |= op.orders[counter] == _ANY_TIME and time > machine.drained[counter]
    return not is_pending


@inlined
def check_registers(machine: Machine, op: Op) -> None:
    suspects = 0
    for word in range(MASK_WORDS):
        suspects |= machine.loading[word] & op.touches[word]
    if suspects:
        _check_tickets(machine, op)


@native
def _check_tickets(machine: Machine, op: Op) -> None:
    for word in range(MASK_WORDS):
        left = machine.loading[word] & op.touches[word]
        while left:
            register = 64 * word + lowest_bit(left)
            ticket = machine.tickets[register]
            if has_retired(machine, ticket.op, ticket.time):
                machine.loading[word] &= ~(left & -left)
            elif machine.wave.launch.checks:
                _judge(machine, op, register, ticket)
            left &= left - 1


@native
def _judge(machine: Machine, op: Op, register: int, ticket: Ticket) -> None:
    wave, load, roles = machine.wave, ticket.op, 0
    for slot in range(SLOTS):
        if op.first[slot] <= register < op.end[slot]:
            roles |= op.roles[slot]
    lanes = (
        ticket.lanes if op.crosses_lanes or register < FIRST_VGPR else ticket.lanes & active_lanes(machine)
    )
    lands_after = op.orders[0] == load.orders[0] == _IN_ORDER or op.orders[1] == load.orders[1] == _IN_ORDER
    if not lanes or (roles == _LOADED and lands_after):  # R6, R3
        return
    cause = Cause.READ_IN_FLIGHT.value if roles & _READ else Cause.WRITE_IN_FLIGHT.value
    event = event_for(wave.worker, cause, load.index, op.index, 0)
    distance = wave.executed - ticket.executed - 1
    if not event.count:
        event.place, event.distance, event.wait = register, distance, -1
        event.first.actor = event.second.actor = wave.actor
        event.first.lane = event.second.lane = lowest_bit(lanes) if register >= FIRST_VGPR else -1
    event.count += 1
    event.distance = min(event.distance, distance)
    waits = 0
    for counter in range(2):
        younger = (
            machine.issued[counter] - ticket.numbers[counter] if load.orders[counter] == _IN_ORDER else 0
        )
        waits |= min(younger if load.orders[counter] else 255, event.wait >> 8 * counter & 255) << 8 * counter
    event.wait = waits
