"""Global, flat, scratch, buffer and scalar memory instructions: the addresses that they form."""

from typing import Final

from drywarp.emulator.amdgpu.core.access import active_lanes, pair, row, scalar_or_zero, scalars_from
from drywarp.emulator.amdgpu.core.state import M0_REGISTER, Machine, Op
from drywarp.emulator.amdgpu.registers import DONE, LANES, PRIVATE_APERTURE, REFUSED, SHARED_APERTURE
from drywarp.emulator.engine.access import Access
from drywarp.emulator.engine.global_memory import access_global
from drywarp.emulator.engine.lanes import load_zeros
from drywarp.emulator.engine.shared_memory import access_private, access_shared
from drywarp.emulator.native.bare import entry, inlined, native, words_at

_BASE_BITS: Final = (1 << 48) - 1
_LDS_OFFSET_BITS: Final = (1 << 18) - 1


@inlined
def vector_access(machine: Machine, op: Op) -> Access:
    access = machine.wave.worker.access
    access.site, access.lanes, access.size = op.site, LANES, op.size
    access.source, access.second_source = row(machine, op.data_row), row(machine, op.second_data_row)
    access.target = machine.staging if op.lds_site.is_async else row(machine, op.result_row)
    return access


@inlined
def _finish(machine: Machine, op: Op) -> int:
    if op.lds_site.is_async:
        _land_in_lds(machine, op)
    return DONE


@native
def _land_in_lds(machine: Machine, op: Op) -> None:
    """Less than a word is widened to one, and three words take the room of four (W5)."""
    access = machine.wave.worker.access
    access.site, access.source, access.size = op.lds_site, machine.staging, max(op.size, 4)
    start, stride = (machine.scalars[M0_REGISTER] & _LDS_OFFSET_BITS) + op.immediate, 16 if op.size > 4 else 4
    for lane in range(LANES):
        access.offsets[lane] = start + stride * lane
    access_shared(machine.wave, access, active_lanes(machine))


@inlined
def _wide_addresses(machine: Machine, op: Op, access: Access) -> None:
    low, high, offset = row(machine, op.address_row), row(machine, op.address_row + 1), op.immediate
    for lane in range(LANES):
        access.addresses[lane] = (low[lane] | high[lane] << 32) + offset


@entry
def global_memory(machine: Machine, op: Op) -> int:
    access = vector_access(machine, op)
    if op.base < 0:
        _wide_addresses(machine, op, access)
    else:
        base, offsets = pair(machine, op.base)[0] + op.immediate, row(machine, op.address_row)
        for lane in range(LANES):
            access.addresses[lane] = base + offsets[lane]
    access_global(machine.wave, access, active_lanes(machine))
    return _finish(machine, op)


@entry
def flat_memory(machine: Machine, op: Op) -> int:
    access, high, active = vector_access(machine, op), row(machine, op.address_row + 1), active_lanes(machine)
    _wide_addresses(machine, op, access)
    shared = private = 0
    for lane in range(LANES):
        access.offsets[lane] = access.addresses[lane]
        shared |= (high[lane] == SHARED_APERTURE) << lane
        private |= (high[lane] == PRIVATE_APERTURE) << lane
    access_global(machine.wave, access, active & ~shared & ~private)
    access_shared(machine.wave, access, active & shared)
    access_private(machine.wave, access, active & private)
    return DONE


@entry
def scratch_memory(machine: Machine, op: Op) -> int:
    access, base = vector_access(machine, op), scalar_or_zero(machine, op.base) + op.immediate
    offsets, scale = row(machine, max(op.address_row, 0)), op.address_row >= 0
    for lane in range(LANES):
        access.offsets[lane] = base + offsets[lane] * scale
    access_private(machine.wave, access, active_lanes(machine))
    return _finish(machine, op)


@entry
def buffer_memory(machine: Machine, op: Op) -> int:
    """The descriptor's own range check comes first, word by word (B2)."""
    access, active = vector_access(machine, op), active_lanes(machine)
    descriptor = scalars_from(machine, op.base)
    is_swizzled, adds_lane = descriptor[1] >> 31, descriptor[3] >> 23 & 1
    if is_swizzled or adds_lane:
        return REFUSED
    stride, records, size = descriptor[1] >> 16 & 0x3FFF, descriptor[2], op.size
    base = (pair(machine, op.base)[0] & _BASE_BITS) + scalar_or_zero(machine, op.offset_register)
    base += op.second_immediate
    offsets, scale, immediate = row(machine, max(op.address_row, 0)), op.address_row >= 0, op.immediate
    for lane in range(LANES):
        access.addresses[lane] = base + immediate + offsets[lane] * scale

    whole = partial = 0
    if op.index_row >= 0 and stride:
        indices = row(machine, op.index_row)
        for lane in range(LANES):
            access.addresses[lane] += indices[lane] * stride
            whole |= (indices[lane] < records) << lane
    else:
        for lane in range(LANES):
            whole |= (access.addresses[lane] + size <= base + records) << lane
        for lane in range(LANES if active & ~whole and size > 4 and not op.site.combine else 0):
            partial |= (access.addresses[lane] + 4 <= base + records) << lane
    access_global(machine.wave, access, active & whole)
    if active & ~whole:
        load_zeros(access, active & ~whole)
        _access_words(machine, access, active & ~whole & partial, base + records)
    return _finish(machine, op)


@native
def _access_words(machine: Machine, access: Access, mask: int, end: int) -> None:
    words, access.size = access.size // 4, 4
    for _ in range(words if mask else 0):
        for lane in range(access.lanes):
            mask &= ~((access.addresses[lane] + 4 > end) << lane)
        access_global(machine.wave, access, mask)
        for lane in range(access.lanes):
            access.addresses[lane] += 4
        access.source = words_at(access.source.address + 4 * access.lanes)
        access.target = words_at(access.target.address + 4 * access.lanes)


@inlined
def _scalar_access(machine: Machine, op: Op) -> Access:
    access = machine.wave.worker.access
    access.site, access.lanes, access.size = op.site, 1, op.size
    access.source = scalars_from(machine, op.data_row)
    access.second_source = scalars_from(machine, op.second_data_row)
    access.target = scalars_from(machine, op.result_row)
    return access


@entry
def scalar_memory(machine: Machine, op: Op) -> int:
    access = _scalar_access(machine, op)
    access.addresses[0] = (
        pair(machine, op.base)[0] + scalar_or_zero(machine, op.offset_register) + op.immediate & ~3
    )
    access_global(machine.wave, access, 1)
    return DONE


@entry
def scalar_buffer_memory(machine: Machine, op: Op) -> int:
    access, descriptor = _scalar_access(machine, op), scalars_from(machine, op.base)
    base = pair(machine, op.base)[0] & _BASE_BITS
    end = base + max(descriptor[1] >> 16 & 0x3FFF, 1) * descriptor[2]
    access.addresses[0] = base + scalar_or_zero(machine, op.offset_register) + op.immediate & ~3
    if access.addresses[0] + op.size <= end:
        access_global(machine.wave, access, 1)
    else:
        load_zeros(access, 1)
        _access_words(machine, access, 0 if op.site.combine else 1, end)
    return DONE
