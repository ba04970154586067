"""The ds_ instructions: LDS accesses, and the shuffles that go through its crossbar."""

from drywarp.emulator.amdgpu.core.access import active_lanes, row
from drywarp.emulator.amdgpu.core.memory import vector_access
from drywarp.emulator.amdgpu.core.state import M0_REGISTER, Machine, Op
from drywarp.emulator.amdgpu.registers import DONE, LANES, REFUSED
from drywarp.emulator.engine.access import Access
from drywarp.emulator.engine.shared_memory import access_shared
from drywarp.emulator.native.bare import bit_count, entry, halves_at, inlined, memset, native, words_at


@inlined
def _addressed(machine: Machine, op: Op) -> Access:
    access, addresses, offset = vector_access(machine, op), row(machine, op.address_row), op.immediate
    for lane in range(LANES):
        access.offsets[lane] = addresses[lane] + offset
    return access


@entry
def lds_memory(machine: Machine, op: Op) -> int:
    access_shared(machine.wave, _addressed(machine, op), active_lanes(machine))
    return DONE


@entry
def lds_two_places(machine: Machine, op: Op) -> int:
    access, step = _addressed(machine, op), op.second_immediate - op.immediate
    access_shared(machine.wave, access, active_lanes(machine))
    for lane in range(LANES):
        access.offsets[lane] += step
    access.source, access.target = access.second_source, row(machine, op.result_row + op.size // 4)
    access_shared(machine.wave, access, active_lanes(machine))
    return DONE


@entry
def lds_by_lane(machine: Machine, op: Op) -> int:
    access, start = vector_access(machine, op), (machine.scalars[M0_REGISTER] & 0xFFFF) + op.immediate
    for lane in range(LANES):
        access.offsets[lane] = start + 4 * lane
    access_shared(machine.wave, access, active_lanes(machine))
    return DONE


@native
def _deliver_staged(machine: Machine, op: Op) -> int:
    result, active = row(machine, op.result_row), active_lanes(machine)
    for lane in range(LANES):
        result[lane] = machine.staging[lane] if active >> lane & 1 else result[lane]
    return DONE


@entry
def lds_count_lanes(machine: Machine, op: Op) -> int:
    """ds_append and ds_consume: one atomic for the wave, by the number of its active lanes."""
    access, staging = vector_access(machine, op), machine.staging
    access.lanes, access.source, access.target = 1, staging, staging
    access.offsets[0] = (machine.scalars[M0_REGISTER] & 0xFFFF) + op.immediate
    staging[0] = bit_count(active_lanes(machine))
    access_shared(machine.wave, access, 1 if staging[0] else 0)
    for lane in range(LANES):
        staging[lane] = staging[0]
    return _deliver_staged(machine, op)


@entry
def lds_transposed(machine: Machine, op: Op) -> int:
    """Operand 0 is the bits of an element."""
    if active_lanes(machine) != -1:
        return REFUSED if active_lanes(machine) else DONE  # the ISA asks for every lane
    access, bits, staging = _addressed(machine, op), op.operands[0], machine.staging
    access.target = staging
    access_shared(machine.wave, access, -1)
    result = row(machine, op.result_row)
    if bits == 16:
        for half in range(4 * LANES):
            halves_at(result.address)[half] = halves_at(staging.address)[op.table[half]]
        return DONE
    memset(result.address, 0, op.size * LANES)
    for element in range(8 * op.size * LANES // bits):
        # The table gives the word and the bit at which each element starts, and where it goes.
        source, target = op.table[2 * element], op.table[2 * element + 1]
        words = words_at(staging.address + 4 * (source >> 5))
        value = ((words[0] | words[LANES] << 32) >> (source & 31) & (1 << bits) - 1) << (target & 31)
        result[target >> 5] |= value
        if value >> 32:
            result[(target >> 5) + LANES] |= value >> 32
    return DONE


@entry
def permute_backward(machine: Machine, op: Op) -> int:
    addresses, data, active = row(machine, op.address_row), row(machine, op.data_row), active_lanes(machine)
    for lane in range(LANES):
        source = addresses[lane] + op.immediate >> 2 & LANES - 1
        machine.staging[lane] = data[source] * (active >> source & 1)
    return _deliver_staged(machine, op)


@entry
def permute_forward(machine: Machine, op: Op) -> int:
    addresses, data, active = row(machine, op.address_row), row(machine, op.data_row), active_lanes(machine)
    memset(machine.staging.address, 0, 4 * LANES)
    for lane in range(LANES):
        if active >> lane & 1:
            machine.staging[addresses[lane] + op.immediate >> 2 & LANES - 1] = data[lane]
    return _deliver_staged(machine, op)


@entry
def swizzle(machine: Machine, op: Op) -> int:
    data, active = row(machine, op.data_row), active_lanes(machine)
    for lane in range(LANES):
        machine.staging[lane] = data[op.table[lane]] * (active >> op.table[lane] & 1)
    return _deliver_staged(machine, op)
