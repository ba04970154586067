"""Records events, once for each cause and pair of instructions."""

from drywarp.emulator.engine.access import Site
from drywarp.emulator.engine.events import Cause, Event, Side
from drywarp.emulator.engine.shadow import LINE, Entry, Line
from drywarp.emulator.engine.state import NEEDS_HAND_OFFS, Touch, Wave, Worker
from drywarp.emulator.engine.vectors import reserve, stop
from drywarp.emulator.native.bare import bit_count, items_at, lowest_bit, memset, native, size_of


@native
def event_for(worker: Worker, cause: int, first: int, second: int, is_shared: int) -> Event:
    """Its count is 0 if it is new."""
    index = worker.event_chains[second]
    while index:
        event = items_at(Event, worker.events.items)[index - 1]
        if event.cause == cause and event.first.instruction == first and event.is_shared == is_shared:
            return event
        index = event.next
    if not reserve(worker, worker.events, worker.events.count + 1, size_of(Event)):
        return worker.lost_event
    event = items_at(Event, worker.events.items)[worker.events.count]
    memset(event.address, 0, size_of(Event))
    event.cause, event.is_shared, event.next = cause, is_shared, worker.event_chains[second]
    event.first.instruction, event.second.instruction = first, second
    worker.events.count += 1
    worker.event_chains[second] = worker.events.count
    return event


@native
def set_side(side: Side, site: Site, actor: int, lane: int) -> None:
    side.actor, side.action, side.accumulates = actor, site.action, site.accumulates
    side.lane = -1 if site.is_scalar else lane


@native
def report_access(wave: Wave, cause: int, site: Site, lane: int, place: int, is_shared: int) -> None:
    """A fault of one lane."""
    event = event_for(wave.worker, cause, site.index, site.index, is_shared)
    if not event.count:
        event.place = place
        set_side(event.first, site, wave.actor, lane)
        set_side(event.second, site, wave.actor, lane)
    event.count += 1


@native
def report_instruction(wave: Wave, cause: int, instruction: int, place: int) -> None:
    """A fault of the whole wave, or a fact about the instruction."""
    event = event_for(wave.worker, cause, instruction, instruction, 0)
    if not event.count:
        event.place = place
        event.first.actor = event.second.actor = wave.actor
        event.first.lane = event.second.lane = -1
    event.count += 1


@native
def report_race(
    touch: Touch, old: Entry, cause: int, line: Line, common: int, old_lane: int, lane: int
) -> None:
    wave, launch = touch.wave, touch.wave.launch
    if launch.may_hand_off and not launch.follows_hand_offs:
        stop(wave.worker, NEEDS_HAND_OFFS)
    # Which wave ran first is chance. The earlier instruction is the first to follow the barrier.
    mine, theirs, barrier = touch.site.index, old.site.index, wave.barrier
    is_swapped = cause in (Cause.NO_BARRIER.value, Cause.NO_HAND_OFF.value) and mine < theirs
    if cause == Cause.NO_BARRIER.value and min(mine, theirs) < barrier < max(mine, theirs):
        is_swapped = not is_swapped
    first, second = (touch.site, old.site) if is_swapped else (old.site, touch.site)
    event = event_for(wave.worker, cause, first.index, second.index, touch.is_shared)
    if not event.count:
        event.place, event.is_vague = line.number * LINE + lowest_bit(common), old.is_merged
        set_side(event.second if is_swapped else event.first, old.site, old.actor, old_lane)
        set_side(event.first if is_swapped else event.second, touch.site, wave.actor, lane)
    event.count += (bit_count(common) + touch.size - 1) // touch.size
