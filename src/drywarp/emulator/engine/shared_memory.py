"""Accesses to a workgroup's shared memory, and to a lane's private memory."""

from drywarp.emulator.engine.access import MOST_LANES, READ, WRITE, Access
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.lanes import (
    add_to_digest,
    describe,
    fill_unwritten,
    load_zeros,
    offset_bounds,
    transfer,
)
from drywarp.emulator.engine.lines import byte_mask
from drywarp.emulator.engine.reporting import report_access
from drywarp.emulator.engine.shadow import LINE
from drywarp.emulator.engine.shared_log import check_log_now, next_touch
from drywarp.emulator.engine.spinning import note_load
from drywarp.emulator.engine.state import Group, Wave
from drywarp.emulator.engine.values import check_clash, check_guess
from drywarp.emulator.native.bare import inlined, lowest_bit, memmove, native


@native
def access_shared(wave: Wave, access: Access, mask: int) -> None:
    if not mask:
        return
    launch, group, offsets, action = wave.launch, wave.group, access.offsets, access.site.action
    if launch.probes:
        add_to_digest(wave, access, offsets, mask, False)
    low, high = offset_bounds(access, mask)
    if high + access.size > launch.shared_asked:
        mask = _inside(
            wave, access, mask, launch.shared_asked, launch.shared_size, Cause.OUTSIDE_SHARED.value
        )
        if not mask:
            return
        low, high = offset_bounds(access, mask)
    if action != WRITE:
        note_load(wave, access.site, lowest_bit(mask), offsets[lowest_bit(mask)], 1)
    if not _is_written(group, low, high + access.size):
        _meet_unwritten(wave, access, mask)
    if access.site.compares:
        check_guess(wave, access, group.shared, offsets, mask)

    touch = next_touch(wave.worker, group) if launch.checks else wave.worker.touch
    group.version += transfer(access, group.shared, offsets, mask, touch.flips)
    if launch.checks:
        if action == WRITE and not launch.orders_lanes:
            check_clash(wave, access, group.shared, offsets, mask, 1)
        describe(touch, wave, access, mask, 1)
        touch.low, touch.end = low, high + access.size
        memmove(touch.offsets.address, offsets.address, 4 * MOST_LANES)
        if launch.follows_hand_offs and launch.has_shared_flags:
            check_log_now(group)  # the wave's clock may change before the next barrier


@native
def access_private(wave: Wave, access: Access, mask: int) -> None:
    if not mask:
        return
    size, offsets = wave.launch.private_size, access.offsets
    if wave.launch.probes:
        add_to_digest(wave, access, offsets, mask, False)
    end = offset_bounds(access, mask)[1] + access.size
    if end > size:
        mask, end = _inside(wave, access, mask, size, size, Cause.OUTSIDE_PRIVATE.value), size
    if access.site.action != READ:
        wave.private_used = max(wave.private_used, end)
    for lane in range(access.lanes):
        access.addresses[lane] = lane * size + offsets[lane]
    transfer(access, wave.private, access.addresses, mask, wave.worker.touch.flips)


@native
def _inside(wave: Wave, access: Access, mask: int, asked: int, size: int, cause: int) -> int:
    """The lanes that stay inside. The others read 0, and write nothing (B3).

    A write past what was `asked` for is reported too. A read there is one of unwritten bytes.
    """
    for lane in range(access.lanes):
        end = (access.offsets[lane] + access.size) * (mask >> lane & 1)
        if end > (size if access.site.action == READ else asked):
            report_access(wave, cause, access.site, lane, access.offsets[lane], 0)
        if end > size:
            load_zeros(access, 1 << lane)
            mask &= ~(1 << lane)
    return mask


@inlined
def _is_written(group: Group, low: int, end: int) -> bool:
    """Of the whole lines that hold those bytes."""
    written = -1
    for line in range(low // LINE, (end - 1) // LINE + 1):
        written &= group.written[line]
    return written == -1


@native
def _meet_unwritten(wave: Wave, access: Access, mask: int) -> None:
    """Reports reads of bytes that nothing wrote (B4), and notes writes."""
    written, action, size = wave.group.written, access.site.action, access.size
    while mask:
        lane, mask = lowest_bit(mask), mask & mask - 1
        offset = access.offsets[lane]
        line = offset >> 6
        while line * LINE < offset + size:
            unwritten = byte_mask(offset - line * LINE, offset + size - line * LINE) & ~written[line]
            if unwritten and action != WRITE:
                first = line * LINE + lowest_bit(unwritten)
                report_access(wave, Cause.UNWRITTEN_SHARED.value, access.site, lane, first, 1)
                fill_unwritten(wave.launch, access.site, wave.group.shared + line * LINE, unwritten)
            if action != READ:
                written[line] |= unwritten
            line += 1
