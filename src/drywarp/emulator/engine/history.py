"""Checks an access against the earlier accesses to its bytes, and then adds it to them.

An entry is dropped only when others would show every race that it would.
"""

from typing import Final

from drywarp.emulator.engine import thread_order
from drywarp.emulator.engine.access import ATOMIC, FLAG, GUESSES, PLAIN, READ, TESTS, WRITE
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.folding import meets_folded
from drywarp.emulator.engine.lanes import run_from
from drywarp.emulator.engine.lines import (
    byte_mask,
    entry_at,
    lanes_at,
    line_for,
    push_entry,
    step,
)
from drywarp.emulator.engine.order import in_one_group, order_in_group, race_between
from drywarp.emulator.engine.releases import hand_off, prepare_release
from drywarp.emulator.engine.reporting import report_instruction, report_race
from drywarp.emulator.engine.shadow import FOREIGN_ORDERED, LINE, Entry, History, Line
from drywarp.emulator.engine.state import ISSUED, MOST_WAVES, NEEDS_DETAILS, Launch, Touch
from drywarp.emulator.engine.vectors import stop
from drywarp.emulator.native.bare import bytes_at, inlined, lowest_bit, native
from drywarp.emulator.native.structs import Pointer

_PEERS_SEARCHED: Final = 4 * MOST_WAVES  # for entries that a new read or atomic makes needless
_FOREIGN_KEPT: Final = 4  # without hand-offs, what races with the others races with these or the new write
_SEED_AGE: Final = 64  # unoptimised code spills between the load and the compare-and-swap


@native
def enter(history: History, touch: Touch, places: Pointer[int]) -> None:
    """Lanes whose bytes follow one another are entered together, a line at a time."""
    wave, size, left = touch.wave, touch.size, touch.mask
    launch, new = wave.launch, wave.worker.entry
    new.site, new.actor, new.time, new.size = touch.site, wave.actor, touch.time, size
    hands_off = launch.follows_hand_offs and not touch.is_checked
    is_by_lane = hands_off and launch.orders_lanes and touch.site.scope != PLAIN
    while left:
        lane = lowest_bit(left)
        count = 1 if is_by_lane else run_from(places, left, size)
        start, end, sharers = places[lane], places[lane] + count * size, 1 << lane if count == 1 else 0
        if hands_off and (is_by_lane or left == touch.mask):
            prepare_release(touch, lane)
        left &= -2 << lane + count - 1
        while (
            left
            and sharers
            and touch.site.action == READ
            and not is_by_lane
            and places[lowest_bit(left)] == start
        ):
            sharers, left = sharers | left & -left, left & left - 1
        for number in range(start >> 6, (end - 1 >> 6) + 1):
            line = line_for(wave.worker, history, number)
            if not line.address:
                return
            skipped = max(number * LINE - start, 0) // size
            new.lane, new.origin = lane + skipped, start + skipped * size - number * LINE
            new.mask, new.current = byte_mask(new.origin, end - number * LINE), sharers
            if hands_off:
                hand_off(history, touch, line, new)
            _enter_line(history, touch, line, new)


@inlined
def _enter_line(history: History, touch: Touch, line: Line, new: Entry) -> None:
    if meets_folded(line, new):
        stop(touch.wave.worker, NEEDS_DETAILS)
    action = new.site.action
    changed = new.mask if action == ATOMIC else 0
    if action == WRITE and line.chains[WRITE]:
        changed = _changed_bytes(touch, new)
    for chain in range(ATOMIC + 1):
        if line.chains[chain] and (chain != action or action == WRITE):
            _check_chain(history, touch, line, chain, new, changed)
    if action != WRITE and line.chains[action] and not touch.is_checked:
        _replace_peers(history, touch, line, new)
    if new.mask:
        entry = push_entry(history, line, action)
        entry.mask, entry.current = new.mask, new.mask if action == WRITE else new.current
        entry.site, entry.actor, entry.time = new.site, new.actor, new.time
        entry.lane, entry.origin, entry.size = new.lane, new.origin, new.size


@native
def _changed_bytes(touch: Touch, new: Entry) -> int:
    flips, origin, changed = bytes_at(touch.flips.address + 16 * new.lane), new.origin, 0
    while origin < LINE and new.mask >> max(origin, 0) & 1:
        for byte in range(max(-origin, 0), min(new.size, LINE - origin)):
            changed |= (flips[byte] != 0) << origin + byte
        flips, origin = bytes_at(flips.address + 16), origin + new.size
    return changed


@native
def _check_chain(history: History, touch: Touch, line: Line, chain: int, new: Entry, changed: int) -> None:
    are_writes = chain == WRITE and new.site.action == WRITE
    follows_hand_offs = touch.wave.launch.follows_hand_offs
    previous, index, foreign = 0, line.chains[chain], 0
    while index:
        old = entry_at(history, index)
        common = old.mask & new.mask
        if common and not touch.is_checked:
            harmless = old.current & ~changed if are_writes else 0  # they write the same value (W11)
            if common & ~harmless:
                _check_pair(touch, line, old, new, common & ~harmless)
            if (
                new.site.compares
                and chain == READ
                and old.actor == new.actor
                and new.time - old.time <= _SEED_AGE
            ):
                report_instruction(touch.wave, Cause.SEEDS_COMPARE.value, old.site.index, 0)
            if are_writes and _replaces(touch, old, new):
                # One write of another value stays, since a write of the new value would race with it alone.
                old.mask &= ~(common & (old.current ^ changed))
            # A word that every workgroup writes must not cost the square of their number.
            foreign += not in_one_group(touch, old)
            line.is_contested |= foreign != 0
            if foreign > _FOREIGN_KEPT and not in_one_group(touch, old):
                if (
                    not follows_hand_offs
                    and new.site.action == WRITE
                    and _stands_for(touch.wave.launch, new, old)
                ):
                    old.mask &= ~common
                elif follows_hand_offs and foreign > FOREIGN_ORDERED:
                    old.mask, touch.wave.worker.has_forgotten = old.mask & ~common, 1
        if chain == WRITE:
            old.current &= ~changed
        previous, index = step(history, line, chain, previous, index)


@inlined
def _check_pair(touch: Touch, line: Line, old: Entry, new: Entry, common: int) -> None:
    if touch.wave.launch.orders_lanes:
        thread_order.check_pair(touch, line, old, new, common)
        return
    cause = race_between(touch, old, common & ~line.flags == 0)
    if cause:
        byte = lowest_bit(common)
        report_race(
            touch, old, cause, line, common, lowest_bit(lanes_at(old, byte)), lowest_bit(lanes_at(new, byte))
        )


@inlined
def _stands_for(launch: Launch, kept: Entry, dropped: Entry) -> bool:
    """Whatever is excused from racing with the one is excused from racing with the other."""
    is_weaker = not launch.marks[kept.site.index] & ~launch.marks[dropped.site.index] & (FLAG | TESTS)
    is_weaker &= kept.site.scope == PLAIN or kept.site.is_volatile >= dropped.site.is_volatile
    return is_weaker and kept.site.scope <= dropped.site.scope


@inlined
def _replaces(touch: Touch, old: Entry, new: Entry) -> bool:
    if not in_one_group(touch, old) or not _stands_for(touch.wave.launch, new, old):
        return False
    return (
        thread_order.precedes(touch, old, new)
        if touch.wave.launch.orders_lanes
        else not order_in_group(touch, old)
    )


@inlined
def _may_seed(launch: Launch, old: Entry, new: Entry) -> bool:
    """A compare-and-swap of a half loads the whole word again. The source's own guess must stay to be seen."""
    is_other_load = old.actor == new.actor and old.site.address != new.site.address
    return is_other_load and launch.marks[new.site.index] & GUESSES != 0


@native
def _replace_peers(history: History, touch: Touch, line: Line, new: Entry) -> None:
    """For a read among reads, or an atomic among atomics. Leaves in `new` the bytes that need an entry."""
    chain, wave, launch = new.site.action, touch.wave, touch.wave.launch
    # With only barriers to order them, nothing later follows a workgroup that has ended,
    # nor follows both of two waves before the next barrier.
    is_simple = not launch.follows_hand_offs and not wave.group.uses_named_barriers
    previous, index, needless, peer, peer_bytes = 0, line.chains[chain], 0, -1, 0
    for _ in range(_PEERS_SEARCHED):
        old = entry_at(history, index)
        if old.mask & new.mask and chain == ATOMIC and launch.orders_lanes and not in_one_group(touch, old):
            thread_order.check_pair(touch, line, old, new, old.mask & new.mask)  # a scope may be too narrow
        if not old.mask & new.mask or _may_seed(launch, old, new):
            pass
        elif _replaces(touch, old, new):
            old.mask &= ~new.mask
        elif launch.orders_lanes and thread_order.differ_by_lane(
            old, new, is_simple and not wave.has_threads
        ):
            old.current, old.time, needless = old.current | new.current, new.time, new.mask
        elif not is_simple or not _stands_for(launch, old, new) or old.actor == new.actor:
            pass
        elif not in_one_group(touch, old):
            needless |= old.mask if wave.worker.residents == 1 else 0
        elif (
            launch.orders_lanes and old.time > wave.group.known[ISSUED * MOST_WAVES + old.actor % MOST_WAVES]
        ):
            needless |= old.mask & peer_bytes if old.actor != peer else 0
            peer, peer_bytes = old.actor, old.mask
        previous, index = step(history, line, chain, previous, index)
        if not index:
            break
    new.mask &= ~needless
