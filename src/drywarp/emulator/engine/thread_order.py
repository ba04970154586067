"""Whether an earlier access happens before a new one, where each lane is a thread (rules P2 to P8)."""

from drywarp.emulator.engine.access import DEVICE_SCOPE, FLAG, GROUP_SCOPE, PLAIN, READ, WRITE
from drywarp.emulator.engine.clocks import time_of
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.fences import known_to_warp
from drywarp.emulator.engine.lines import byte_mask, lanes_at
from drywarp.emulator.engine.order import in_one_group
from drywarp.emulator.engine.reporting import report_race
from drywarp.emulator.engine.shadow import Entry, Line
from drywarp.emulator.engine.state import (
    ACQUIRED,
    FAR,
    FIRST_LANE_LEVEL,
    ISSUED,
    LOCAL_RETIRED,
    MOST_WAVES,
    NEAR,
    SEEN,
    VECTOR_RETIRED,
    WARP,
    Touch,
    Wave,
)
from drywarp.emulator.native.bare import inlined, lowest_bit, native


@inlined
def _level(old: Entry) -> int:
    return VECTOR_RETIRED if old.site.is_async else ISSUED


@inlined
def _precedes_warp(touch: Touch, old: Entry) -> bool:
    return in_one_group(touch, old) and old.time <= known_to_warp(
        touch.wave, _level(old), old.actor % MOST_WAVES
    )


@inlined
def _precedes_own(touch: Touch, old: Entry) -> bool:
    """For one thread's accesses. Its copies wait for nothing, not even for each other (P6)."""
    return not old.site.is_async or old.time <= touch.retired[VECTOR_RETIRED]


@inlined
def _have_same_lanes(old: Entry, new: Entry) -> bool:
    if old.actor != new.actor or old.size != new.size:
        return False
    if old.site.action != WRITE and old.current & old.current - 1:
        return new.site.action != WRITE and old.origin == new.origin and not old.current & ~new.current
    return old.origin - old.lane * old.size == new.origin - new.lane * new.size


@native
def precedes(touch: Touch, old: Entry, new: Entry) -> bool:
    """On each common byte, every lane of the old access comes before some lane of the new one."""
    return _precedes_warp(touch, old) or (_have_same_lanes(old, new) and _precedes_own(touch, old))


@inlined
def differ_by_lane(old: Entry, new: Entry, at_any_time: bool) -> bool:
    """Two reads, or two atomics, that one entry can stand for."""
    if not at_any_time and old.time != new.time:
        return False
    is_alike = old.actor == new.actor and old.site.address == new.site.address and old.mask == new.mask
    return is_alike and old.current != 0 and new.current != 0 and old.origin == new.origin


@inlined
def _are_strong(touch: Touch, old: Entry) -> bool:
    """Each is within the other's scope (P7)."""
    site, marks = touch.site, touch.wave.launch.marks
    is_volatile = touch.is_shared and (site.is_volatile or old.site.is_volatile)
    if is_volatile and not (marks[site.index] | marks[old.site.index]) & FLAG:
        return False
    return min(site.scope, old.site.scope) >= (GROUP_SCOPE if in_one_group(touch, old) else DEVICE_SCOPE)


@native
def check_pair(touch: Touch, line: Line, old: Entry, new: Entry, common: int) -> None:
    if _precedes_warp(touch, old) or _are_strong(touch, old):
        return
    while common:
        byte = lowest_bit(common)
        end = min(
            byte + old.size - (byte - old.origin) % old.size, byte + new.size - (byte - new.origin) % new.size
        )
        _check_threads(touch, line, old, new, common & byte_mask(byte, end))
        common &= ~byte_mask(byte, end)


@inlined
def _check_threads(touch: Touch, line: Line, old: Entry, new: Entry, common: int) -> None:
    mine = lanes_at(new, lowest_bit(common))
    while mine:
        theirs = lanes_at(old, lowest_bit(common))
        while theirs:
            cause = _order(touch, old, lowest_bit(theirs), lowest_bit(mine), common & ~line.flags == 0)
            if cause:
                report_race(touch, old, cause, line, common, lowest_bit(theirs), lowest_bit(mine))
                return
            theirs &= theirs - 1
        mine &= mine - 1


@native
def _holds(wave: Wave, clock: int, old: Entry, old_lane: int) -> bool:
    if old.time <= time_of(wave.worker, clock, _level(old), old.actor):
        return True
    return not old.site.is_async and old.time <= time_of(
        wave.worker, clock, FIRST_LANE_LEVEL + old_lane, old.actor
    )


@native
def _order(touch: Touch, old: Entry, old_lane: int, lane: int, is_on_flag: bool) -> int:
    wave, thread = touch.wave, touch.wave.threads[lane]
    if old.actor == wave.actor:
        is_synced = (
            wave.has_threads and old.time <= thread.known[(0 if old.site.is_async else WARP) + old_lane]
        )
        if is_synced or (old_lane == lane and _precedes_own(touch, old)):
            return Cause.ORDERED.value
    if wave.has_threads and wave.launch.follows_hand_offs:
        is_seen = _holds(wave, thread.clocks[SEEN], old, old_lane)
        if _holds(wave, thread.clocks[ACQUIRED], old, old_lane) or (
            is_seen and is_on_flag and old.site.scope != PLAIN
        ):
            wave.worker.hand_offs_used = 1
            return Cause.ORDERED.value
        if _holds(wave, thread.clocks[NEAR], old, old_lane) or _holds(
            wave, thread.clocks[FAR], old, old_lane
        ):
            return Cause.NOT_ACQUIRED.value
        if old.site.action == READ and old.time <= time_of(
            wave.worker, thread.clocks[SEEN], LOCAL_RETIRED, old.actor
        ):
            return Cause.READ_NOT_RELEASED.value
        if is_seen:
            return Cause.NOT_RELEASED.value
    if not in_one_group(touch, old):
        return (
            Cause.NARROW_SCOPE.value
            if min(touch.site.scope, old.site.scope) != PLAIN
            else Cause.NO_HAND_OFF.value
        )
    is_issued = old.actor == wave.actor or old.time <= known_to_warp(wave, ISSUED, old.actor % MOST_WAVES)
    if old.site.is_async and is_issued and (old.actor != wave.actor or not _precedes_own(touch, old)):
        return Cause.COPY_IN_FLIGHT.value
    return Cause.NO_WARP_BARRIER.value if old.actor == wave.actor else Cause.NO_BARRIER.value
