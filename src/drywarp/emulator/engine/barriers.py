"""Barriers: of the whole workgroup (rules W3, W4), named ones with a count (P3), and those within a warp (P4)."""

from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.fences import gather_clocks, spread_clocks, threads_of
from drywarp.emulator.engine.hand_offs import share_clocks
from drywarp.emulator.engine.reporting import report_instruction
from drywarp.emulator.engine.shared_log import check_log_now, close_interval
from drywarp.emulator.engine.state import (
    ABORTED,
    AT_BARRIER,
    CLOCKS,
    ENDED,
    ISSUED,
    LOCAL_RETIRED,
    MOST_WAVES,
    READY,
    VECTOR_RETIRED,
    WARP,
    Barrier,
    Group,
    Wave,
    Worker,
)
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import inlined, memset, native, size_of
from drywarp.emulator.native.structs import Pointer


@inlined
def _publish(wave: Wave, known: Pointer[int]) -> None:
    known[ISSUED * MOST_WAVES + wave.index] = wave.time
    known[VECTOR_RETIRED * MOST_WAVES + wave.index] = wave.retired[VECTOR_RETIRED]
    known[LOCAL_RETIRED * MOST_WAVES + wave.index] = wave.retired[LOCAL_RETIRED]


@inlined
def _release(wave: Wave, barrier: Barrier) -> None:
    wave.state, wave.votes, wave.voters = READY, barrier.votes, barrier.voters
    wave.trip_barriers, wave.scalar_cache_is_fresh = wave.trip_barriers + 1, 0


@native
def pass_barrier(worker: Worker, group: Group) -> None:
    """Once no wave of the workgroup can run."""
    launch, number = worker.launch, -1
    for index in range(launch.waves_per_group):
        wave = group.waves[index]
        if wave.state == AT_BARRIER:
            if wave.awaited_waves or (number >= 0 and number != wave.barrier_number):
                report_instruction(wave, Cause.BARRIER_NEVER_FILLS.value, wave.barrier, 0)
                stop(worker, ABORTED)
                return
            number = wave.barrier_number
    close_interval(worker, group)
    barrier = group.barriers[number]
    for index in range(launch.waves_per_group):
        _publish(group.waves[index], group.known)
        if group.waves[index].state == AT_BARRIER:
            _release(group.waves[index], barrier)
    if launch.follows_hand_offs and launch.orders_lanes:
        for index in range(launch.waves_per_group):
            gather_clocks(group.waves[index], -1, barrier.clocks)
        for index in range(launch.waves_per_group):
            spread_clocks(group.waves[index], -1, barrier.clocks)
    elif launch.follows_hand_offs:
        share_clocks(launch, group)
    if launch.orders_lanes:
        memset(barrier.address, 0, size_of(Barrier))


@native
def arrive(wave: Wave, number: int, waves: int, waits: bool, votes: int, voters: int) -> int:
    """A warp reaches a barrier for so many `waves`, or with 0 for all. Returns AT_BARRIER, or READY to go on.

    Once it has passed, `wave.votes` and `wave.voters` hold the sums of all who took part.
    """
    group, count = wave.group, wave.launch.waves_per_group
    barrier = group.barriers[number]
    barrier.votes, barrier.voters = barrier.votes + votes, barrier.voters + voters
    wave.barrier_number, wave.awaited_waves, wave.state = number, waves, AT_BARRIER if waits else READY
    if not waves:
        return wave.state
    for slot in range((ISSUED + 1) * MOST_WAVES):
        barrier.known[slot] = max(barrier.known[slot], wave.learned[slot])
    _publish(wave, barrier.known)
    gather_clocks(wave, -1, barrier.clocks)
    barrier.arrivals += 1
    group.uses_named_barriers |= not waits
    if barrier.arrivals < waves:
        return wave.state

    is_whole = True
    for index in range(count):
        is_whole &= group.waves[index].state == ENDED or _waits_at(group.waves[index], number)
    if is_whole:
        for index in range(count):
            group.waves[index].awaited_waves = 0
        return wave.state
    group.uses_named_barriers = 1
    check_log_now(group)
    for index in range(count):
        waiter = group.waves[index]
        if _waits_at(waiter, number):
            for slot in range((ISSUED + 1) * MOST_WAVES):
                waiter.learned[slot] = barrier.known[slot]
            spread_clocks(waiter, -1, barrier.clocks)
            _release(waiter, barrier)
    memset(barrier.address, 0, size_of(Barrier))
    return READY


@inlined
def _waits_at(wave: Wave, number: int) -> bool:
    return wave.state == AT_BARRIER and wave.barrier_number == number


@native
def sync_lanes(wave: Wave, mask: int, is_whole: bool) -> None:
    """The lanes of `mask` have met. `is_whole` says that the warp has no other lane left."""
    check_log_now(wave.group)
    if is_whole:
        _publish(wave, wave.learned)
    else:
        threads = threads_of(wave)
        for slot in range(2 * WARP):
            time = (wave.time if slot >= WARP else wave.retired[VECTOR_RETIRED]) * (mask >> slot % WARP & 1)
            for lane in range(WARP):
                time = max(time, threads[lane].known[slot] * (mask >> lane & 1))
            for lane in range(WARP):
                if mask >> lane & 1:
                    threads[lane].known[slot] = time
    if wave.launch.follows_hand_offs:
        clocks = wave.worker.release
        memset(clocks.address, 0, 4 * CLOCKS)
        gather_clocks(wave, mask, clocks)
        spread_clocks(wave, mask, clocks)
