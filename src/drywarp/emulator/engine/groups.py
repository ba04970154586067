"""The life of one workgroup: its memory, its barriers, and the turns of its waves."""

from typing import Final

from drywarp.emulator.engine.barriers import pass_barrier
from drywarp.emulator.engine.lines import discard_history
from drywarp.emulator.engine.shadow import LINE
from drywarp.emulator.engine.shared_log import close_interval
from drywarp.emulator.engine.spinning import memory_version
from drywarp.emulator.engine.state import (
    AT_BARRIER,
    BARRIERS,
    ENDED,
    ISSUED,
    LOCAL_RETIRED,
    MOST_WAVES,
    PAUSED,
    READY,
    RUNNING,
    SHARES_WORK,
    SIGNALLED,
    VECTOR_RETIRED,
    WARP,
    YIELDED,
    Barrier,
    Group,
    Launch,
    Thread,
    Wave,
    Worker,
)
from drywarp.emulator.engine.vectors import discard, zeros
from drywarp.emulator.native.bare import at, call, free, inlined, items_at, longs_at, memset, native, size_of

SHARERS: Final = 3  # the first workgroups of a launch, which take turns at a queue
_TURN: Final = 1 << 22  # instructions, after which a wave lets others run even if it does not seem to wait
# Those who poll a flag get a turn after each write of it, up to these limits.
_GLANCE: Final = 512  # instructions: enough to read it
_GROUP_SIGNALS: Final = 64
_LAUNCH_TURNS: Final = 1 << 13


@inlined
def _aligned(size: int) -> int:
    return size + -size % LINE


@native
def new_group(worker: Worker) -> Group:
    """One block of memory holds it all. Null if there is none."""
    launch = worker.launch
    machine_size = _aligned(launch.machine_size)
    threads_size = _aligned(launch.orders_lanes * WARP * size_of(Thread))
    wave_size = machine_size + threads_size + _aligned(launch.lanes * launch.private_size + 4)
    waves_size, shared_size = _aligned(launch.waves_per_group * size_of(Wave)), _aligned(launch.shared_size)
    written_size = _aligned(shared_size // 8)
    rest = waves_size + shared_size + written_size + launch.waves_per_group * wave_size
    group = at(Group, zeros(worker, size_of(Group) + LINE + rest))
    if group.address:
        group.waves = items_at(Wave, _aligned(group.address + size_of(Group)))
        group.shared = group.waves.address + waves_size
        group.written = longs_at(group.shared + shared_size)
        for index in range(launch.waves_per_group):
            group.waves[index].machine = group.written.address + written_size + index * wave_size
            group.waves[index].threads = items_at(Thread, group.waves[index].machine + machine_size)
            group.waves[index].private = group.waves[index].threads.address + threads_size
    return group


@native
def discard_group(group: Group) -> None:
    discard(group.log)
    discard_history(group.history)
    free(group.address)


@native
def start_group(worker: Worker, group: Group, number: int) -> None:
    launch = worker.launch
    group.number, group.round_version, group.signals_left = number, -1, _GROUP_SIGNALS
    group.turn_used = group.glancers = 0
    group.cursor = group.has_yielded = group.took_work = group.log.count = group.uses_named_barriers = 0
    memset(group.barriers.address, 0, launch.orders_lanes * BARRIERS * size_of(Barrier))
    memset(group.written.address, 0, _aligned(launch.shared_size) // 8)
    memset(group.shared, 0, launch.shared_size)
    memset(group.known.address, 0, 4 * (ISSUED + 1) * MOST_WAVES)
    for index in range(launch.waves_per_group):
        wave = group.waves[index]
        machine, threads, private = wave.machine, wave.threads, wave.private
        for lane in range(launch.lanes if wave.private_used else 0):
            memset(private + lane * launch.private_size, 0, wave.private_used)
        memset(wave.address, 0, size_of(Wave))
        wave.launch, wave.worker, wave.group = launch, worker, group
        wave.machine, wave.threads, wave.private = machine, threads, private
        wave.index, wave.actor, wave.stuck_at = index, number * MOST_WAVES + index, -1
        wave.state = call(launch.start_wave, wave.address, 0, 0)


@inlined
def _is_parked(wave: Wave) -> bool:
    return wave.stuck_at == memory_version(wave) and not wave.stuck_with_barrier


@inlined
def _is_sharer(launch: Launch, group: Group) -> bool:
    ordinal = launch.group_count - 1 - group.number if launch.reverse else group.number
    return ordinal < SHARERS and launch.group_count > 1


@native
def run_group(worker: Worker, group: Group) -> int:
    """Until it has ENDED, or has YIELDED because it waits, or SHARES_WORK, or SIGNALLED, or is PAUSED."""
    launch, count = worker.launch, worker.launch.waves_per_group
    while True:
        while group.cursor < count:
            wave = group.waves[count - 1 - group.cursor if launch.reverse else group.cursor]
            if wave.state == READY and _is_parked(wave):
                group.has_yielded = 1
            elif wave.state == READY and not _take_turn(worker, group, wave):
                return PAUSED
            group.cursor, group.turn_used = group.cursor + 1, 0
            if group.has_signalled:
                group.glancers = max(group.glancers, group.cursor - 1)
                group.cursor, group.has_signalled, group.signals_left = 0, 0, group.signals_left - 1
                if worker.residents > 1 and worker.turns_granted < _LAUNCH_TURNS:
                    return SIGNALLED

        ready = waiting = 0
        for index in range(count):
            ready += group.waves[index].state == READY
            waiting += group.waves[index].state == AT_BARRIER
        if not ready and not waiting:
            close_interval(worker, group)
            return ENDED
        if not ready:
            pass_barrier(worker, group)
        version = worker.version + group.version
        is_idle = group.has_yielded and version == group.round_version
        group.cursor, group.glancers, group.has_yielded, group.round_version = 0, 0, 0, version
        if worker.stop != RUNNING:
            return PAUSED
        if is_idle:
            return YIELDED
        if group.took_work and _is_sharer(launch, group):
            group.took_work = 0
            return SHARES_WORK


@inlined
def _take_turn(worker: Worker, group: Group, wave: Wave) -> bool:
    """False if the turn is not over."""
    if worker.fuel <= 0 or worker.stop != RUNNING:
        return False
    before, turn = wave.executed, _GLANCE if worker.turns_owed or group.cursor < group.glancers else _TURN
    wave.executed_limit = before + min(worker.fuel, turn - group.turn_used)
    state = call(worker.launch.run_wave, wave.address, 0, 0)
    worker.fuel -= wave.executed - before
    group.turn_used += wave.executed - before
    if state == PAUSED and group.turn_used < turn:
        return group.has_signalled != 0
    if state == ENDED:  # what it did is ordered before the next barrier (W4)
        wave.retired[VECTOR_RETIRED] = wave.retired[LOCAL_RETIRED] = wave.time
    if state in (YIELDED, PAUSED):
        group.has_yielded = 1
    else:
        wave.state = state
    return True


@native
def is_blocked(launch: Launch, group: Group) -> bool:
    """It can do nothing new until another workgroup changes memory."""
    has_parked = has_unproven = False
    for index in range(launch.waves_per_group):
        wave = group.waves[index]
        is_stuck = wave.stuck_at == memory_version(wave)
        if wave.state == READY and not is_stuck:
            return False
        has_parked |= wave.state == READY and _is_parked(wave)
        has_unproven |= wave.state == AT_BARRIER and not is_stuck
    return has_parked or not has_unproven
