"""Accesses to shared memory are logged, and checked together at the next barrier.

Nearly always no wave wrote a word that another used, which is quick to see. Only otherwise does the log go
through the history, which knows bytes, values and order.
"""

from typing import Final

from drywarp.emulator.engine.access import READ
from drywarp.emulator.engine.history import enter
from drywarp.emulator.engine.lines import clear
from drywarp.emulator.engine.order import retirement_level
from drywarp.emulator.engine.state import MOST_WAVES, Group, Touch, Worker
from drywarp.emulator.engine.vectors import reserve
from drywarp.emulator.native.bare import inlined, items_at, lowest_bit, memmove, memset, native, size_of

_LONGEST_LOG: Final = 4096  # more than the accesses that can be in flight at once
_OWNER_BITS: Final = 11
_BLOCKS: Final = 64


@inlined
def next_touch(worker: Worker, group: Group) -> Touch:
    if group.log.count >= _LONGEST_LOG:
        check_log_now(group)
    if not reserve(worker, group.log, group.log.count + 1, size_of(Touch)):
        return worker.touch
    group.log.count += 1
    return items_at(Touch, group.log.items)[group.log.count - 1]


@native
def check_log_now(group: Group) -> None:
    """Between barriers: later accesses can race with any of these, so all go into the history."""
    _enter_log(group)
    _keep_in_flight(group)


@native
def close_interval(worker: Worker, group: Group) -> None:
    """At a barrier, or the end. What is still in flight belongs to the next interval as well (W3)."""
    if group.history.lines.count or _waves_overlap(worker, group):
        _enter_log(group)
        clear(group.history)
    _keep_in_flight(group)
    for index in range(group.log.count):
        touch = items_at(Touch, group.log.items)[index]
        touch.is_entered, touch.is_checked = 0, 1


@native
def _enter_log(group: Group) -> None:
    for index in range(group.log.count):
        touch = items_at(Touch, group.log.items)[index]
        if not touch.is_entered:
            enter(group.history, touch, touch.offsets)
            touch.is_entered = 1


@native
def _keep_in_flight(group: Group) -> None:
    log, kept = items_at(Touch, group.log.items), 0
    for index in range(group.log.count):
        touch = log[index]
        if touch.time > touch.wave.retired[retirement_level(touch.site, 1)]:
            if kept != index:
                memmove(log[kept].address, touch.address, size_of(Touch))
            kept += 1
    group.log.count = kept


@inlined
def _blocks(touch: Touch, shift: int) -> int:
    return (2 << (touch.end - 1 >> shift)) - (1 << (touch.low >> shift))


@inlined
def _owner(worker: Worker, touch: Touch) -> int:
    """A wave's copies from global memory are not ordered with its other accesses, so they count as another's."""
    return worker.generation << _OWNER_BITS | touch.site.is_async << _OWNER_BITS - 1 | touch.wave.index


@native
def _waves_overlap(worker: Worker, group: Group) -> bool:
    log, size = items_at(Touch, group.log.items), worker.launch.shared_size
    worker.generation = (worker.generation + 1) % (1 << 32 - _OWNER_BITS)
    if not worker.generation:
        memset(worker.owners.address, 0, size)
        worker.generation = 1
    shift = written = 0
    while size >> shift > _BLOCKS - 1:
        shift += 1
    for index in range(group.log.count):
        if log[index].site.action != READ:
            written |= _blocks(log[index], shift)
            if _meets_another(worker, log[index], True):
                return True
    for index in range(group.log.count if written else 0):
        is_near = log[index].site.action == READ and _blocks(log[index], shift) & written
        if is_near and _meets_another(worker, log[index], False):
            return True
    return False


@inlined
def _meets_another(worker: Worker, touch: Touch, claims: bool) -> bool:
    owners, wave, left, last, met = worker.owners, _owner(worker, touch), touch.mask, touch.size - 1, False
    lane_step = worker.launch.orders_lanes * MOST_WAVES
    # A thread's copies are not ordered with each other either (P6).
    lowest = 0 if claims and lane_step and touch.site.is_async else 1
    while left:
        lane, left = lowest_bit(left), left & left - 1
        offset, owner = touch.offsets[lane], wave | lane * lane_step
        word = offset >> 2
        while word <= offset + last >> 2:
            met |= lowest <= owners[word] ^ owner < 1 << _OWNER_BITS
            if claims:
                owners[word] = owner
            word += 1
    return met
