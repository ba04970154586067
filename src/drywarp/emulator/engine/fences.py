"""How order passes from thread to thread, where each lane is on its own (rules P4 and P8)."""

from drywarp.emulator.engine.access import ACQUIRING, DEVICE_SCOPE, RELEASING, Site
from drywarp.emulator.engine.clocks import advanced, freeze, joined
from drywarp.emulator.engine.state import (
    ACQUIRED,
    CLOCKS,
    FAR,
    FENCED_FAR,
    FENCED_NEAR,
    FIRST_LANE_LEVEL,
    ISSUED,
    LOCAL_RETIRED,
    MOST_WAVES,
    NEAR,
    SEEN,
    VECTOR_RETIRED,
    WARP,
    Thread,
    Wave,
    Worker,
)
from drywarp.emulator.native.bare import inlined, lowest_bit, memset, native, size_of
from drywarp.emulator.native.structs import Pointer


@native
def threads_of(wave: Wave) -> Pointer[Thread]:
    """They are cleared when first needed, which in most kernels is never."""
    if not wave.has_threads:
        memset(wave.threads.address, 0, WARP * size_of(Thread))
        wave.has_threads = 1
    return wave.threads


@inlined
def known_to_warp(wave: Wave, level: int, index: int) -> int:
    """How far a wave of the workgroup has come, as every lane of this one knows."""
    return max(wave.group.known[level * MOST_WAVES + index], wave.learned[level * MOST_WAVES + index])


@native
def _warp_clock(wave: Wave, clock: int) -> int:
    worker, first = wave.worker, wave.actor - wave.index
    freeze(worker)
    for index in range(wave.launch.waves_per_group):
        clock = advanced(worker, clock, ISSUED, first + index, known_to_warp(wave, ISSUED, index))
        clock = advanced(
            worker, clock, VECTOR_RETIRED, first + index, known_to_warp(wave, VECTOR_RETIRED, index)
        )
    return advanced(
        worker, clock, VECTOR_RETIRED, wave.actor, max(wave.retired[VECTOR_RETIRED], wave.copies_released)
    )


@native
def _thread_clock(wave: Wave, lane: int, clock: int) -> int:
    freeze(wave.worker)
    for other in range(WARP):
        time = wave.time if other == lane else wave.threads[lane].known[WARP + other]
        clock = advanced(wave.worker, clock, FIRST_LANE_LEVEL + other, wave.actor, time)
    return clock


@inlined
def _acquire(worker: Worker, clocks: Pointer[int], near: int, far: int, scope: int) -> None:
    clocks[ACQUIRED] = joined(
        worker, joined(worker, clocks[ACQUIRED], near), far if scope == DEVICE_SCOPE else 0
    )


@native
def fence(wave: Wave, mask: int, scope: int, ordering: int) -> None:
    """Acquires what the lanes' strong reads have seen, and lets their later strong writes release."""
    if not wave.launch.follows_hand_offs:
        return
    threads, last, warp_clock = threads_of(wave), -1, 0
    while mask:
        lane, mask = lowest_bit(mask), mask & mask - 1
        clocks = threads[lane].clocks
        if ordering & ACQUIRING:
            _acquire(wave.worker, clocks, clocks[NEAR], clocks[FAR], scope)
            clocks[NEAR], clocks[FAR] = 0, 0 if scope == DEVICE_SCOPE else clocks[FAR]
        if not ordering & RELEASING:
            continue
        if clocks[ACQUIRED] != last:
            last, warp_clock = clocks[ACQUIRED], _warp_clock(wave, clocks[ACQUIRED])
        clocks[FENCED_NEAR] = _thread_clock(wave, lane, warp_clock)
        if scope == DEVICE_SCOPE:
            clocks[FENCED_FAR] = clocks[FENCED_NEAR]


@native
def prepare_release(wave: Wave, lane: int, site: Site) -> None:
    """Of a strong write."""
    thread, release = threads_of(wave)[lane], wave.worker.release
    release[NEAR], release[FAR] = thread.clocks[FENCED_NEAR], thread.clocks[FENCED_FAR]
    if site.ordering & RELEASING:
        release[NEAR] = _thread_clock(wave, lane, _warp_clock(wave, thread.clocks[ACQUIRED]))
        release[FAR] = release[NEAR] if site.scope == DEVICE_SCOPE else release[FAR]
    freeze(wave.worker)
    seen = advanced(wave.worker, thread.clocks[SEEN], ISSUED, wave.actor, wave.time)
    # A load has its value before its thread passes a barrier.
    for index in range(wave.launch.waves_per_group):
        actor = wave.actor - wave.index + index
        seen = advanced(wave.worker, seen, LOCAL_RETIRED, actor, known_to_warp(wave, ISSUED, index))
    release[SEEN] = seen


@native
def observe(wave: Wave, lane: int, site: Site, near: int, far: int, seen: int) -> None:
    """A strong read saw a strong write."""
    worker, clocks = wave.worker, threads_of(wave)[lane].clocks
    if seen == wave.threads[lane].last_seen and not site.ordering & ACQUIRING:
        return
    wave.threads[lane].last_seen, clocks[SEEN] = seen, joined(worker, clocks[SEEN], seen)
    clocks[NEAR], clocks[FAR] = joined(worker, clocks[NEAR], near), joined(worker, clocks[FAR], far)
    if site.ordering & ACQUIRING:
        _acquire(worker, clocks, near, far, site.scope)


@native
def gather_clocks(wave: Wave, mask: int, into: Pointer[int]) -> None:
    for kind in range(CLOCKS if wave.has_threads else 0):
        last = 0
        for lane in range(WARP):
            if mask >> lane & 1 and wave.threads[lane].clocks[kind] != last:
                last = wave.threads[lane].clocks[kind]
                into[kind] = joined(wave.worker, into[kind], last)


@native
def spread_clocks(wave: Wave, mask: int, clocks: Pointer[int]) -> None:
    """They must hold what those lanes knew."""
    for kind in range(CLOCKS):
        for lane in range(WARP if clocks[kind] else 0):
            if mask >> lane & 1:
                threads_of(wave)[lane].clocks[kind] = clocks[kind]
