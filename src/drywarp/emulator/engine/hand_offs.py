"""How order passes from wave to wave through flags, fences and barriers (rules W8 to W10)."""

from drywarp.emulator.engine.clocks import advanced, freeze, joined, time_of
from drywarp.emulator.engine.state import (
    ISSUED,
    LOCAL_RETIRED,
    MOST_WAVES,
    UNWAITED_WRITE_BACK,
    VECTOR_RETIRED,
    WRITTEN_BACK,
    Group,
    Launch,
    Wave,
)
from drywarp.emulator.native.bare import native


@native
def settle(wave: Wave) -> None:
    """A flag's load, or a write-back, counts only once it has retired."""
    if wave.coming_clock and wave.coming_time <= wave.retired[wave.coming_level]:
        wave.clock, wave.coming_clock = joined(wave.worker, wave.clock, wave.coming_clock), 0


@native
def acquire(wave: Wave, clock: int, level: int) -> None:
    settle(wave)
    if clock != wave.last_acquired:
        wave.coming_clock = joined(wave.worker, wave.coming_clock, clock)
        wave.coming_time, wave.coming_level, wave.last_acquired = wave.time, level, clock


@native
def released(wave: Wave, is_shared: int) -> int:
    """What a flag that the wave writes now passes on."""
    settle(wave)
    worker, clock, first = wave.worker, wave.clock, wave.actor - wave.index
    freeze(worker)
    for level in range(ISSUED + 1):
        for index in range(wave.launch.waves_per_group):
            clock = advanced(
                worker, clock, level, first + index, wave.group.known[level * MOST_WAVES + index]
            )
    clock = advanced(worker, clock, ISSUED, wave.actor, wave.time)
    clock = advanced(worker, clock, VECTOR_RETIRED, wave.actor, wave.retired[VECTOR_RETIRED])
    # Shared memory serves a wave in order, so a flag there cannot overtake the data (W2).
    local = wave.time if is_shared else wave.retired[LOCAL_RETIRED]
    return advanced(worker, clock, LOCAL_RETIRED, wave.actor, local)


@native
def known_time(wave: Wave, level: int, actor: int) -> int:
    """How far a wave of the same workgroup is known to have come."""
    by_barrier = wave.group.known[level * MOST_WAVES + actor % MOST_WAVES]
    return max(by_barrier, time_of(wave.worker, wave.clock, level, actor)) if wave.clock else by_barrier


@native
def write_back(wave: Wave) -> None:
    """Carries the wave's own stores, and those of its workgroup that are known to have reached the cache."""
    if not wave.launch.follows_hand_offs:
        return
    settle(wave)
    worker, first = wave.worker, wave.actor - wave.index
    freeze(worker)
    clock = advanced(worker, 0, WRITTEN_BACK, wave.actor, wave.time)
    for actor in range(first, first + wave.launch.waves_per_group):
        if actor != wave.actor:
            clock = advanced(worker, clock, WRITTEN_BACK, actor, known_time(wave, VECTOR_RETIRED, actor))
            clock = advanced(worker, clock, UNWAITED_WRITE_BACK, actor, known_time(wave, ISSUED, actor))
    acquire(wave, clock, VECTOR_RETIRED)


@native
def invalidate(wave: Wave) -> None:
    settle(wave)
    wave.fresh_clock = wave.clock


@native
def share_clocks(launch: Launch, group: Group) -> None:
    """At a barrier. The waves share a cache, so one wave's invalidation serves them all."""
    clock = fresh_clock = 0
    for index in range(launch.waves_per_group):
        wave = group.waves[index]
        settle(wave)
        if not index or wave.clock != group.waves[index - 1].clock:
            clock = joined(wave.worker, clock, wave.clock)
        if not index or wave.fresh_clock != group.waves[index - 1].fresh_clock:
            fresh_clock = joined(wave.worker, fresh_clock, wave.fresh_clock)
    for index in range(launch.waves_per_group):
        group.waves[index].clock, group.waves[index].fresh_clock = clock, fresh_clock
