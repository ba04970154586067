"""Lets loads land, and LDS instructions run, as late as the counters allow. It shows what a missing wait can do."""

from drywarp.emulator.amdgpu.core.access import active_lanes, row
from drywarp.emulator.amdgpu.core.counters import has_retired
from drywarp.emulator.amdgpu.core.state import MOST_DEFERRED, SLOTS, Deferred, LateMachine, Machine, Op
from drywarp.emulator.amdgpu.registers import DONE, LANES
from drywarp.emulator.native.bare import at, call, inlined, memmove, native, size_of
from drywarp.isa.registers import FIRST_VGPR


@native
def _copy_operands(machine: Machine, deferred: Deferred, op: Op, saves: bool) -> None:
    _copy(deferred.scalars.address, machine.scalars.address, 4 * FIRST_VGPR, saves)
    place = deferred.rows.address
    for slot in range(SLOTS):
        if op.first[slot] >= FIRST_VGPR:
            size = 4 * LANES * (op.end[slot] - op.first[slot])
            _copy(place, row(machine, op.first[slot] - FIRST_VGPR).address, size, saves)
            place += size


@inlined
def _copy(saved: int, live: int, size: int, saves: bool) -> None:
    memmove(saved if saves else live, live if saves else saved, size)


@native
def defer(machine: Machine, op: Op) -> int:
    """Global memory is still read and written at once, since a barrier orders that with no wait (W6)."""
    late, status = at(LateMachine, machine.address), DONE
    if late.deferred_count == MOST_DEFERRED:
        land(machine, 1)
    deferred = late.deferred[late.deferred_count]
    late.deferred_count += 1
    deferred.op, deferred.time = op, machine.wave.time
    deferred.has_run = not op.lds_site.is_async and (op.orders[0] != 0 or op.site.is_scalar != 0)
    late.spare.wave = machine.wave
    _copy_operands(machine, deferred, op, True)
    if deferred.has_run:
        _copy_operands(late.spare, deferred, op, False)
        status = call(op.handler, late.spare.address, op.address, 0)
        _copy_operands(late.spare, deferred, op, True)
    return status


@native
def land(machine: Machine, forced: int) -> None:
    """Lands what has retired, and the `forced` oldest in any case."""
    late, kept = at(LateMachine, machine.address), 0
    for index in range(late.deferred_count):
        deferred, spare = late.deferred[index], late.spare
        op = deferred.op
        if index >= forced and not has_retired(machine, op, deferred.time):
            if kept != index:
                memmove(late.deferred[kept].address, deferred.address, size_of(Deferred))
            kept += 1
            continue
        _copy_operands(spare, deferred, op, False)
        if not deferred.has_run:
            call(op.handler, spare.address, op.address, 0)
        for register in range(op.loaded_first, op.loaded_end):
            if register < FIRST_VGPR:
                machine.scalars[register] = spare.scalars[register]
                continue
            for lane in range(LANES):
                if active_lanes(spare) >> lane & 1:
                    row(machine, register - FIRST_VGPR)[lane] = row(spare, register - FIRST_VGPR)[lane]
    late.deferred_count = kept
