"""Accesses to global memory."""

from drywarp.emulator.engine.access import ACQUIRES, READ, WRITE, Access
from drywarp.emulator.engine.buffers import buffer_at, open_buffer, save_pages
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.footprints import leave_footprint
from drywarp.emulator.engine.history import enter
from drywarp.emulator.engine.lanes import add_to_digest, bounds, describe, load_zeros, transfer
from drywarp.emulator.engine.reporting import report_access
from drywarp.emulator.engine.shadow import PAGE, TRACKED, UNTOUCHED, Buffer
from drywarp.emulator.engine.shared_log import check_log_now
from drywarp.emulator.engine.spinning import note_load
from drywarp.emulator.engine.state import Wave
from drywarp.emulator.engine.values import check_clash, check_guess
from drywarp.emulator.native.bare import inlined, lowest_bit, native


@inlined
def _row(wave: Wave, access: Access) -> int:
    return access.site.index * wave.launch.waves_per_group + wave.index


@native
def access_global(wave: Wave, access: Access, mask: int) -> None:
    """A lane outside every buffer is reported (B1); it reads 0, and writes nothing."""
    if not mask:
        return
    addresses, size = access.addresses, access.size
    if wave.launch.probes:
        add_to_digest(wave, access, addresses, mask, access.site.action != READ)
    if access.site.action == WRITE:
        wave.worker.storing_lanes[_row(wave, access)] |= mask
    else:
        note_load(wave, access.site, lowest_bit(mask), addresses[lowest_bit(mask)], 0)
    low, high = bounds(access, addresses, mask)
    buffer = buffer_at(wave.worker, low)
    if buffer.address and high <= buffer.end - size:
        _access_buffer(wave, access, buffer, mask, low, high)
        return
    while mask:
        first = lowest_bit(mask)
        buffer, inside = buffer_at(wave.worker, addresses[first]), 0
        if buffer.address and addresses[first] <= buffer.end - size:
            for lane in range(first, access.lanes):
                inside |= (buffer.start <= addresses[lane] <= buffer.end - size) << lane
            _access_buffer(wave, access, buffer, mask & inside, buffer.start, buffer.end - size)
        else:
            outside = buffer.end if buffer.address else addresses[first]
            report_access(wave, Cause.OUTSIDE_BUFFERS.value, access.site, first, outside, 0)
            load_zeros(access, 1 << first)
        mask &= ~inside & mask - 1


@native
def _access_buffer(wave: Wave, access: Access, buffer: Buffer, mask: int, low: int, high: int) -> None:
    worker, launch, addresses, writes = wave.worker, wave.launch, access.addresses, access.site.action != READ
    if writes and not buffer.is_writeable:
        report_access(
            wave, Cause.READ_ONLY.value, access.site, lowest_bit(mask), addresses[lowest_bit(mask)], 0
        )
        load_zeros(access, mask)
        return
    if buffer.state == UNTOUCHED or (writes and buffer.state != TRACKED):
        open_buffer(worker, buffer, writes)
    is_tracked = buffer.state == TRACKED
    if writes and not is_tracked:
        return  # the worker has been stopped
    if writes and high - low < PAGE:
        save_pages(launch, buffer, low, high + access.size)
    elif writes:
        for lane in range(access.lanes):
            if mask >> lane & 1:
                save_pages(launch, buffer, addresses[lane], addresses[lane] + access.size)
    if buffer.footprint.address:
        leave_footprint(wave, access, buffer, mask)
    if access.site.compares:
        check_guess(wave, access, buffer.host, addresses, mask)
    wave.scalar_cache_is_fresh &= not writes
    worker.version += transfer(access, buffer.host, addresses, mask, worker.touch.flips)
    if is_tracked and launch.checks and not buffer.is_service:
        if access.site.action == WRITE and not launch.orders_lanes:
            check_clash(wave, access, buffer.host, addresses, mask, 0)
        if launch.follows_hand_offs and launch.marks[access.site.index] & ACQUIRES:
            check_log_now(wave.group)  # before the wave's clock changes
        if launch.unused_lanes.address:
            mask &= ~launch.unused_lanes[_row(wave, access)]
        describe(worker.touch, wave, access, mask, 0)
        enter(worker.history, worker.touch, addresses)
