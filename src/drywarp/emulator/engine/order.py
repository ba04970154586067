"""Whether an earlier access happens before a new one, and if not, what is missing (rules W1 to W12)."""

from drywarp.emulator.engine.access import (
    ATOMIC,
    DEVICE_SCOPE,
    FLAG,
    GROUP_SCOPE,
    PLAIN,
    READ,
    TESTS,
    WRITE,
    Site,
)
from drywarp.emulator.engine.clocks import time_of
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.hand_offs import known_time
from drywarp.emulator.engine.shadow import Entry
from drywarp.emulator.engine.state import (
    ISSUED,
    LOCAL_RETIRED,
    MOST_WAVES,
    UNWAITED_WRITE_BACK,
    VECTOR_RETIRED,
    WRITTEN_BACK,
    Touch,
)
from drywarp.emulator.native.bare import inlined, native


@inlined
def retirement_level(site: Site, is_shared: int) -> int:
    is_local = not site.is_async if is_shared else site.is_scalar != 0
    return LOCAL_RETIRED if is_local else VECTOR_RETIRED


@inlined
def in_one_group(touch: Touch, entry: Entry) -> bool:
    return entry.actor ^ touch.wave.actor < MOST_WAVES


@inlined
def _take_two_paths(touch: Touch, older: Site) -> bool:
    """Then one can overtake the other, even within a wave (W5, W12)."""
    if touch.is_shared:
        return older.is_async != touch.site.is_async
    # LLVM lets a store follow a scalar load through another pointer with no wait, and no source can say otherwise.
    is_compilers_choice = touch.wave.launch.is_compiled != 0 and older.is_scalar != 0 and older.action == READ
    return older.is_scalar != touch.site.is_scalar and not is_compilers_choice


@native
def order_in_group(touch: Touch, entry: Entry) -> int:
    wave, older = touch.wave, entry.site
    level = retirement_level(older, touch.is_shared)
    if entry.actor == wave.actor:
        if not _take_two_paths(touch, older) or entry.time <= touch.retired[level]:
            return Cause.ORDERED.value
        if not touch.is_shared:
            return Cause.OTHER_CACHE_IN_FLIGHT.value
        return Cause.COPY_IN_FLIGHT.value if older.is_async else Cause.COPY_OVERTAKES.value
    if entry.time > known_time(wave, ISSUED, entry.actor):
        return Cause.NO_BARRIER.value
    needs_wait = touch.is_shared or wave.launch.splits_groups or _take_two_paths(touch, older)
    if not needs_wait or entry.time <= known_time(wave, level, entry.actor):
        return Cause.ORDERED.value
    return Cause.COPY_IN_FLIGHT.value if older.is_async else Cause.IN_FLIGHT_AT_BARRIER.value


@native
def _order_across_groups(touch: Touch, entry: Entry, is_on_flag: bool) -> int:
    wave, worker, site, older = touch.wave, touch.wave.worker, touch.site, entry.site
    if entry.time > time_of(worker, wave.clock, ISSUED, entry.actor):
        return Cause.NO_HAND_OFF.value
    worker.hand_offs_used = 1
    if is_on_flag:
        return Cause.ORDERED.value
    is_cached = older.action == WRITE and older.scope != DEVICE_SCOPE
    level, cause = WRITTEN_BACK if is_cached else retirement_level(older, 0), Cause.ORDERED.value
    if entry.time > time_of(worker, wave.clock, level, entry.actor):
        level, cause = UNWAITED_WRITE_BACK, Cause.OTHER_WAVE_NOT_WAITED.value
        if entry.time > time_of(worker, wave.clock, level, entry.actor):
            return Cause.NOT_WRITTEN_BACK.value if is_cached else Cause.NOT_WAITED.value
    may_be_stale = site.action == READ and site.scope != DEVICE_SCOPE and not site.is_scalar
    if may_be_stale and entry.time > time_of(worker, wave.fresh_clock, level, entry.actor):
        return Cause.NOT_INVALIDATED.value
    return cause


@native
def race_between(touch: Touch, entry: Entry, is_on_flag: bool) -> int:
    """For two accesses to the same bytes, not both reads and not both atomics."""
    wave, site, older = touch.wave, touch.site, entry.site
    is_stale = (
        site.is_scalar and site.scope == PLAIN and not older.is_scalar and not wave.scalar_cache_is_fresh
    )
    if is_stale and site.action == READ:
        return Cause.SCALAR_CACHE.value
    marks = wave.launch.marks[site.index] | wave.launch.marks[older.index]
    is_near = in_one_group(touch, entry)
    are_coherent = min(site.scope, older.scope) >= (GROUP_SCOPE if is_near else DEVICE_SCOPE)
    if touch.is_shared and (site.is_volatile or older.is_volatile):
        are_coherent = False  # there it only keeps the compiler from moving the access
    if (is_near and marks & FLAG) or (are_coherent and (marks & (FLAG | TESTS) or is_on_flag)):
        return Cause.ORDERED.value
    are_atomic = site.action == ATOMIC or older.action == ATOMIC
    are_atomic |= wave.launch.is_compiled != 0 and not site.is_volatile and not older.is_volatile
    if is_near and are_coherent and are_atomic:
        return Cause.ORDERED.value
    if is_near:
        wave.worker.hand_offs_used |= wave.clock != 0 and entry.actor != wave.actor
        return order_in_group(touch, entry)
    cause = _order_across_groups(touch, entry, is_on_flag)
    if cause == Cause.NO_HAND_OFF.value and are_coherent and are_atomic:
        return Cause.COHERENT_WITH_ATOMIC.value
    return cause
