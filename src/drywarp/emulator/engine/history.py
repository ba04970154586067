"""Checks an access against the earlier accesses to its bytes, and then adds it to them.

An entry is dropped only when another one would show every race that it would.
"""

from typing import Final

from drywarp.emulator.engine.clocks import joined
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.hand_offs import acquire, released, settle
from drywarp.emulator.engine.lines import LINE, byte_mask, entry_at, line_for, push_entry, step
from drywarp.emulator.engine.order import in_one_group, order_in_group, race_between, retirement_level
from drywarp.emulator.engine.reporting import event_for, report_instruction, set_side
from drywarp.emulator.engine.state import (
    ACQUIRES,
    ATOMIC,
    DEVICE_SCOPE,
    FLAG,
    ISSUED,
    MOST_WAVES,
    NEEDS_HAND_OFFS,
    READ,
    RELEASES,
    WRITE,
    Entry,
    History,
    Line,
    Touch,
)
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import bit_count, bytes_at, inlined, lowest_bit, native
from drywarp.emulator.native.structs import Pointer

_PEERS_SEARCHED: Final = 4 * MOST_WAVES  # for entries that a new read or atomic makes needless
_SEED_AGE: Final = 64  # unoptimised code spills between the load and the compare-and-swap


@native
def enter(history: History, touch: Touch, places: Pointer[int]) -> None:
    """Lanes whose bytes follow one another are entered together, a line at a time."""
    wave, size, left, release = touch.wave, touch.size, touch.mask, 0
    if wave.launch.follows_hand_offs and not touch.is_checked:
        settle(wave)
        if touch.site.action != READ:
            release = released(wave, touch.is_shared)
    while left:
        lane = last = lowest_bit(left)
        start, end = places[lane], places[lane] + size
        left &= left - 1
        while left and lowest_bit(left) == last + 1 and places[last + 1] == end:
            left, last, end = left & left - 1, last + 1, end + size
        while left and touch.site.action == READ and places[lowest_bit(left)] == end - size:
            left &= left - 1  # a broadcast
        for number in range(start // LINE, (end - 1) // LINE + 1):
            line = line_for(wave.worker, history, number)
            if not line.address:
                return
            skipped = max(number * LINE - start, 0) // size
            origin = start + skipped * size - number * LINE
            _enter_line(
                history, touch, line, byte_mask(origin, end - number * LINE), lane + skipped, origin, release
            )


@native
def _enter_line(
    history: History, touch: Touch, line: Line, mask: int, lane: int, origin: int, release: int
) -> None:
    action = touch.site.action
    if touch.wave.launch.follows_hand_offs and not touch.is_checked:
        _hand_off(history, touch, line, mask, release)
    changed = mask if action == ATOMIC else 0
    if action == WRITE and line.chains[WRITE]:
        changed = _changed_bytes(touch, mask, lane, origin)
    kept = mask
    for chain in range(ATOMIC + 1):
        if not line.chains[chain]:
            continue
        if chain == action and action != WRITE:
            kept = _replace_peers(history, touch, line, mask)
        else:
            _check_chain(history, touch, line, chain, mask, changed, lane, origin)
    if kept:
        entry = push_entry(history, line, action)
        entry.mask = entry.current = kept
        entry.site, entry.actor, entry.time = touch.site, touch.wave.actor, touch.time
        entry.lane, entry.origin, entry.size = lane, origin, touch.size


@native
def _changed_bytes(touch: Touch, mask: int, lane: int, origin: int) -> int:
    flips, changed = bytes_at(touch.flips.address + 16 * lane), 0
    while origin < LINE and mask >> max(origin, 0) & 1:
        for byte in range(max(-origin, 0), min(touch.size, LINE - origin)):
            changed |= (flips[byte] != 0) << origin + byte
        flips, origin = bytes_at(flips.address + 16), origin + touch.size
    return changed


@inlined
def _stands_for(touch: Touch, kept: Touch | Entry, dropped: Touch | Entry) -> bool:
    """Whatever is excused from racing with the one is excused from racing with the other."""
    marks = touch.wave.launch.marks
    is_weaker = marks[kept.site.index] & FLAG <= marks[dropped.site.index] & FLAG
    return is_weaker and kept.site.scope <= dropped.site.scope


@native
def _check_chain(
    history: History, touch: Touch, line: Line, chain: int, mask: int, changed: int, lane: int, origin: int
) -> None:
    are_writes = chain == WRITE and touch.site.action == WRITE
    previous, index = 0, line.chains[chain]
    while index:
        entry = entry_at(history, index)
        common = entry.mask & mask
        if common and not touch.is_checked:
            harmless = entry.current & ~changed if are_writes else 0  # they write the same value (W11)
            cause = race_between(touch, entry, common & ~line.flags == 0)
            if cause and common & ~harmless:
                _report(touch, entry, cause, common & ~harmless, line.number * LINE, lane, origin)
            if touch.site.compares and chain == READ and _is_recent_own(touch, entry):
                report_instruction(touch.wave, Cause.SEEDS_COMPARE.value, entry.site.index, 0)
            if are_writes and _replaces(touch, entry):
                # One write of another value stays, since a write of the new value would race with it alone.
                entry.mask &= ~(common & (entry.current ^ changed))
        if chain == WRITE:
            entry.current &= ~changed
        previous, index = step(history, line, chain, previous, index)


@inlined
def _is_recent_own(touch: Touch, entry: Entry) -> bool:
    return entry.actor == touch.wave.actor and touch.time - entry.time <= _SEED_AGE


@inlined
def _replaces(touch: Touch, entry: Entry) -> bool:
    return (
        in_one_group(touch, entry) and _stands_for(touch, touch, entry) and not order_in_group(touch, entry)
    )


@native
def _replace_peers(history: History, touch: Touch, line: Line, mask: int) -> int:
    """For a read among reads, or an atomic among atomics. Returns the bytes that need a new entry."""
    chain, worker = touch.site.action, touch.wave.worker
    # Without hand-offs, nothing that comes later is ordered after a workgroup that has ended.
    others_are_final = worker.residents == 1 and not worker.launch.follows_hand_offs
    previous, index, kept = 0, line.chains[chain], mask
    for _ in range(_PEERS_SEARCHED):
        if not index or touch.is_checked:
            break
        entry = entry_at(history, index)
        if entry.mask & mask and _replaces(touch, entry):
            entry.mask &= ~mask
        elif others_are_final and not in_one_group(touch, entry) and _stands_for(touch, entry, touch):
            kept &= ~entry.mask
        previous, index = step(history, line, chain, previous, index)
    return kept


@native
def _hand_off(history: History, touch: Touch, line: Line, mask: int, release: int) -> None:
    """The bytes carry the clock of their last writer, and an atomic passes on what they carried (W8)."""
    wave, site = touch.wave, touch.site
    acquires = wave.launch.marks[site.index] & ACQUIRES
    if acquires:
        line.flags |= mask
    previous, index = 0, line.chains[RELEASES]
    while index:
        entry = entry_at(history, index)
        if entry.mask & mask:
            if in_one_group(touch, entry) or min(site.scope, entry.site.scope) == DEVICE_SCOPE:
                if acquires:
                    acquire(wave, entry.time, retirement_level(site, touch.is_shared))
                if site.action == ATOMIC:
                    release = joined(wave.worker, entry.time, release)
            if site.action != READ:
                entry.mask &= ~mask
        previous, index = step(history, line, RELEASES, previous, index)
    if release:
        entry = push_entry(history, line, RELEASES)
        entry.mask, entry.site, entry.actor, entry.time = mask, site, wave.actor, release


@native
def _report(touch: Touch, entry: Entry, cause: int, common: int, start: int, lane: int, origin: int) -> None:
    wave, launch = touch.wave, touch.wave.launch
    if launch.may_hand_off and not launch.follows_hand_offs:
        stop(wave.worker, NEEDS_HAND_OFFS)
    # Which wave ran first is chance. The earlier instruction is the one nearer to the last barrier.
    is_swapped = False
    if cause == Cause.NO_BARRIER.value or cause == Cause.NO_HAND_OFF.value:
        mine, theirs = touch.time, entry.time
        if cause == Cause.NO_BARRIER.value:
            mine -= wave.group.known[ISSUED * MOST_WAVES + wave.index]
            theirs -= wave.group.known[ISSUED * MOST_WAVES + entry.actor % MOST_WAVES]
        is_swapped = mine < theirs or (mine == theirs and touch.site.index < entry.site.index)
    first, second = (touch.site, entry.site) if is_swapped else (entry.site, touch.site)
    event = event_for(wave.worker, cause, first.index, second.index, touch.is_shared)
    if not event.count:
        byte = lowest_bit(common)
        event.place = start + byte
        older, newer = (event.second, event.first) if is_swapped else (event.first, event.second)
        set_side(older, entry.site, entry.actor, entry.lane + (byte - entry.origin) // entry.size)
        set_side(newer, touch.site, wave.actor, lane + (byte - origin) // touch.size)
    event.count += max(bit_count(common) // touch.size, 1)
