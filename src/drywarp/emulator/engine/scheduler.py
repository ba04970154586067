"""Runs a launch's workgroups one after another. More become resident only while the earlier ones wait."""

from typing import Final

from drywarp.emulator.engine.buffers import claim_history
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.folding import shrink_history
from drywarp.emulator.engine.groups import (
    SHARERS,
    discard_group,
    is_blocked,
    new_group,
    run_group,
    start_group,
)
from drywarp.emulator.engine.lines import discard_history
from drywarp.emulator.engine.reporting import event_for
from drywarp.emulator.engine.shared_log import close_interval
from drywarp.emulator.engine.state import (
    ABORTED,
    AT_BARRIER,
    ENDED,
    FINISHED,
    NEEDS_SERIAL,
    OVER_BUDGET,
    PAUSED,
    READY,
    RUNNING,
    SHARES_WORK,
    SIGNALLED,
    Group,
    Worker,
)
from drywarp.emulator.engine.vectors import discard, stop
from drywarp.emulator.native.bare import at, atomic_add, entry, fegetenv, fesetenv, inlined, native

_SLICE: Final = 1 << 15  # instructions
_DEFAULT_ENVIRONMENT: Final = -1  # FE_DFL_ENV


@entry
def run_slice(worker: Worker) -> int:
    """Runs for some milliseconds, and returns `worker.stop`."""
    # A library in this process may have told the CPU to flush denormals.
    fegetenv(worker.float_environment.address)
    fesetenv(_DEFAULT_ENVIRONMENT)
    launch, allowance = worker.launch, _SLICE
    while worker.stop == RUNNING and allowance > 0:
        if not worker.current.address:
            _choose(worker)
            continue
        left = min(launch.budget - launch.executed[0], launch.group_budget - worker.since_a_group_ended)
        fuel = worker.fuel = min(allowance, left)
        state = run_group(worker, worker.current)
        used = fuel - worker.fuel
        allowance -= max(used, 1)
        worker.since_a_group_ended += used
        if atomic_add(launch.executed.address, used) + used > launch.budget:
            stop(worker, OVER_BUDGET)
        if state == ENDED:
            _retire(worker)
        elif state != PAUSED:
            _suspend(worker, state)
        elif used >= left:
            stop(worker, OVER_BUDGET)
    fesetenv(worker.float_environment.address)
    return worker.stop


@native
def _retire(worker: Worker) -> None:
    if worker.launch.speculates:
        claim_history(worker)
        worker.nodes.count = 0
    elif not worker.launch.follows_hand_offs and worker.residents == 1:
        shrink_history(worker)
    group = worker.current
    group.next, worker.spare, worker.current = worker.spare, group, at(Group, 0)
    worker.residents -= 1
    worker.since_a_group_ended = 0


@inlined
def _suspend(worker: Worker, state: int) -> None:
    if worker.launch.speculates:
        stop(worker, NEEDS_SERIAL)
        return
    if state == SIGNALLED:
        worker.turns_owed, worker.turns_granted = worker.residents, worker.turns_granted + worker.residents
    else:
        worker.is_sharing = state == SHARES_WORK
    _enqueue(worker, worker.current)
    worker.current = at(Group, 0)


@native
def _enqueue(worker: Worker, group: Group) -> None:
    group.next = at(Group, 0)
    if worker.first_waiting.address:
        worker.last_waiting.next = group
    else:
        worker.first_waiting = group
    worker.last_waiting = group


@native
def _choose(worker: Worker) -> None:
    launch = worker.launch
    while worker.turns_owed:
        worker.turns_owed -= 1
        if _resume(worker):
            return
    end = min(launch.group_count, SHARERS) if worker.is_sharing else launch.group_count
    if worker.residents < launch.most_residents and launch.next_group[0] < end:
        number = atomic_add(launch.next_group.address, 1)
        if number < launch.group_count:
            _admit(worker, launch.group_count - 1 - number if launch.reverse else number)
            return
    for _ in range(worker.residents):
        if _resume(worker):
            return
    if worker.is_sharing:
        worker.is_sharing = 0
        return
    if worker.residents:
        _report_deadlock(worker)
    stop(worker, ABORTED if worker.residents else FINISHED)


@native
def _resume(worker: Worker) -> bool:
    """The workgroup that has waited longest. If it is blocked, it goes to the back."""
    group = worker.first_waiting
    worker.first_waiting = group.next
    if is_blocked(worker.launch, group):
        _enqueue(worker, group)
        return False
    worker.current = group
    return True


@native
def _admit(worker: Worker, number: int) -> None:
    group = worker.spare
    if group.address:
        worker.spare = group.next
    else:
        group = new_group(worker)
    if group.address:
        start_group(worker, group, number)
        worker.current = group
        worker.residents += 1


@native
def _report_deadlock(worker: Worker) -> None:
    """Each polling wave, with a wave of its workgroup that waits for it at a barrier if there is one."""
    group, count = worker.first_waiting, worker.launch.waves_per_group
    while group.address:
        waiter = -1
        for index in range(count - 1, -1, -1):
            if group.waves[index].state == AT_BARRIER:
                waiter = index
        for index in range(count):
            wave, other = group.waves[index], group.waves[index if waiter < 0 else waiter]
            if wave.state != READY:
                continue
            second = wave.stuck_load if waiter < 0 else other.barrier
            event = event_for(worker, Cause.DEADLOCK.value, wave.stuck_load, second, wave.last_is_shared)
            if not event.count:
                event.place = wave.last_address
                event.first.actor, event.first.lane = wave.actor, wave.last_lane
                event.second.actor, event.second.lane = other.actor, -1
            event.count += 1
        group = group.next


@entry
def check_residents(worker: Worker) -> int:
    """Of a launch that was cut short."""
    if worker.current.address:
        _enqueue(worker, worker.current)
        worker.current = at(Group, 0)
    group = worker.first_waiting
    while group.address:
        close_interval(worker, group)
        group = group.next
    return 0


@entry
def close_worker(worker: Worker) -> int:
    if worker.current.address:
        discard_group(worker.current)
    for first in (worker.first_waiting, worker.spare):
        group = first
        while group.address:
            following = group.next
            discard_group(group)
            group = following
    discard_history(worker.history)
    discard(worker.events)
    discard(worker.nodes)
    return 0
