"""Bytes carry the clock of their last writer, and an atomic passes on what they carried (rules W8, P8)."""

from drywarp.emulator.engine import fences
from drywarp.emulator.engine.access import ACQUIRES, ATOMIC, DEVICE_SCOPE, FLAG, PLAIN, READ, RELEASES
from drywarp.emulator.engine.clocks import joined
from drywarp.emulator.engine.hand_offs import acquire, released, settle
from drywarp.emulator.engine.lines import entry_at, push_entry, step
from drywarp.emulator.engine.order import in_one_group, retirement_level
from drywarp.emulator.engine.shadow import Entry, History, Line
from drywarp.emulator.engine.state import FAR, NEAR, SEEN, Touch, Wave
from drywarp.emulator.native.bare import inlined, native


@native
def prepare_release(touch: Touch, lane: int) -> None:
    """Sets `worker.release` to what this access passes on. A wave has one clock for near and far alike."""
    wave, release = touch.wave, touch.wave.worker.release
    release[NEAR] = release[FAR] = release[SEEN] = 0
    if not wave.launch.orders_lanes:
        settle(wave)
        launch, site = wave.launch, touch.site
        is_flag = (
            launch.has_shared_flags != 0 if touch.is_shared else launch.has_polls != 0 or site.scope != PLAIN
        )
        release[FAR] = released(wave, touch.is_shared) if site.action != READ and is_flag else 0
    elif touch.site.action != READ and touch.site.scope != PLAIN:
        fences.prepare_release(wave, lane, touch.site)


@inlined
def _note_signal(wave: Wave, line: Line, new: Entry, acquires: bool) -> None:
    """A write to a polled flag ends the wave's turn. A reader that is content with this value must see it."""
    if wave.launch.marks[new.site.index] & FLAG or (acquires and new.site.action == READ):
        line.is_polled = 1
    elif new.site.action != READ and line.is_polled and line.flags & new.mask and wave.group.signals_left:
        wave.group.has_signalled, wave.executed_limit = 1, 0


@native
def hand_off(history: History, touch: Touch, line: Line, new: Entry) -> None:
    wave, worker, site = touch.wave, touch.wave.worker, touch.site
    acquires = (
        site.scope != PLAIN if wave.launch.orders_lanes else wave.launch.marks[site.index] & ACQUIRES != 0
    )
    is_flag = wave.launch.marks[site.index] & FLAG or not site.is_volatile
    if acquires and is_flag and (site.action == READ or site.returns):
        line.flags |= new.mask
    _note_signal(wave, line, new, acquires)
    near, far, seen = worker.release[NEAR], worker.release[FAR], worker.release[SEEN]
    previous, index = 0, line.chains[RELEASES]
    while index:
        old = entry_at(history, index)
        is_near = in_one_group(touch, old)
        if old.mask & new.mask and (is_near or min(site.scope, old.site.scope) == DEVICE_SCOPE):
            old_near, old_seen = old.current & 0xFFFFFFFF if is_near else 0, old.current >> 32
            if acquires and not wave.launch.orders_lanes:
                acquire(wave, old.time, retirement_level(site, touch.is_shared))
            elif acquires and (site.action == READ or site.returns):
                fences.observe(wave, new.lane, site, old_near, old.time, old_seen)
            if site.action == ATOMIC:
                near, far = joined(worker, old_near, near), joined(worker, old.time, far)
                seen = joined(worker, old_seen, seen)
        if site.action != READ:
            old.mask &= ~new.mask
        previous, index = step(history, line, RELEASES, previous, index)
    if near | far | seen:
        entry = push_entry(history, line, RELEASES)
        entry.mask, entry.site, entry.actor = new.mask, site, wave.actor
        entry.time, entry.current = far, near | seen << 32
