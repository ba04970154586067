"""Gathers events into faults. One missing barrier or wait shows at many pairs of instructions."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Final

from drywarp.emulator.driver.seen import Seen
from drywarp.emulator.engine.access import ATOMIC, READ
from drywarp.emulator.engine.events import Cause

_RACES: Final = frozenset(cause for cause in Cause if Cause.NO_BARRIER <= cause < Cause.COHERENT_WITH_ATOMIC)
UNWRITTEN: Final = frozenset({Cause.UNWRITTEN_SHARED, Cause.UNWRITTEN_GLOBAL, Cause.SOURCE_NOT_IN_MASK})
_SILENT: Final = frozenset({Cause.COHERENT_WITH_ATOMIC, Cause.POLLS, Cause.SEEDS_COMPARE, Cause.IS_NO_GUESS})
# One instruction between the two sides mends these.
_GAPS: Final = {
    Cause.NO_BARRIER: "barrier",
    Cause.NO_WARP_BARRIER: "barrier",
    Cause.IN_FLIGHT_AT_BARRIER: "wait before the barrier",
    Cause.COPY_IN_FLIGHT: "wait for the copy",
    Cause.COPY_OVERTAKES: "wait before the copy",
    Cause.OTHER_CACHE_IN_FLIGHT: "wait for the other cache",
    Cause.READ_IN_FLIGHT: "wait",
    Cause.WRITE_IN_FLIGHT: "wait",
}


def races(events: Sequence[Seen]) -> list[Seen]:
    """The first guess of a compare-and-swap loop is a plain load, but the loop checks it, so it is no race."""
    guesses = {seen.first.instruction for seen in events if seen.cause is Cause.SEEDS_COMPARE}
    guesses -= {seen.first.instruction for seen in events if seen.cause is Cause.IS_NO_GUESS}

    def is_guess(seen: Seen) -> bool:
        sides = ((seen.first, seen.second), (seen.second, seen.first))
        return any(a.action == READ and a.instruction in guesses and b.action == ATOMIC for a, b in sides)

    return [seen for seen in events if seen.cause in _RACES and not is_guess(seen)]


def unwritten_reads(events: Sequence[Seen]) -> list[Seen]:
    """Less those that race with a write: they came first by chance, and the race is the fault (B4)."""
    racing = {
        (party.instruction, seen.is_shared) for seen in races(events) for party in (seen.first, seen.second)
    }
    reads = (seen for seen in events if seen.cause in UNWRITTEN)
    return [seen for seen in reads if (seen.first.instruction, seen.is_shared) not in racing]


def faults(events: Sequence[Seen], likeness: Callable[[Seen], Hashable]) -> list[list[Seen]]:
    """Events of one `likeness` are one fault in any case. Each list starts with the event to show."""
    racing = races(events)
    others = [seen for seen in events if seen.cause not in _RACES | _SILENT | UNWRITTEN]
    others += unwritten_reads(events)
    families: dict[Hashable, list[Seen]] = {}
    for seen in (*racing, *others):
        families.setdefault((_GAPS.get(seen.cause, seen.cause), seen.is_shared), []).append(seen)
    return [fault for family in families.values() for fault in _joined(family, likeness)]


def _joined(family: list[Seen], likeness: Callable[[Seen], Hashable]) -> Iterable[list[Seen]]:
    parents = list(range(len(family)))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    gaps = _gaps(family) if family[0].cause in _GAPS else None
    firsts: dict[Hashable, int] = {}
    for number, seen in enumerate(family):
        ties: list[Hashable] = [("alike", likeness(seen)), seen.instructions]
        ties += (
            [gaps[number]]
            if gaps
            else [("first", seen.first.instruction), ("second", seen.second.instruction)]
        )
        for tie in ties:
            parents[root(number)] = root(firsts.setdefault(tie, number))
    groups: dict[int, list[Seen]] = {}
    for number, seen in enumerate(family):
        groups.setdefault(root(number), []).append(seen)
    return (sorted(group, key=_showing_order) for group in groups.values())


def _span(seen: Seen) -> range:
    return range(*sorted((seen.first.instruction, seen.second.instruction)))


def _wraps(seen: Seen) -> bool:
    """The second side comes on a later trip of a loop."""
    return seen.first.instruction > seen.second.instruction


def _gaps(family: list[Seen]) -> dict[int, int]:
    """For each event, the number of a place at which one instruction would part its sides.

    The closest pairs choose the places, so that a distant pair cannot make one fault of two.
    """
    places: list[tuple[range, bool]] = []
    by_instruction: dict[int, int] = {}
    gaps = {}
    for number in sorted(range(len(family)), key=lambda each: len(_span(family[each])) or math.inf):
        span, wraps = _span(family[number]), _wraps(family[number])
        # An instruction that races with itself does so for want of what another pair wants, if there is one.
        gap = len(places) if span else by_instruction.get(span.start, len(places))
        for other, (place, place_wraps) in enumerate(places):
            if wraps == place_wraps and (
                common := range(max(span.start, place.start), min(span.stop, place.stop))
            ):
                gap, places[other] = other, (common, wraps)
                break
        if gap == len(places):
            places.append((span, wraps))
        gaps[number] = by_instruction[span.start] = by_instruction[span.stop] = gap
    return gaps


def _showing_order(seen: Seen) -> tuple[int, ...]:
    return (seen.distance, not _span(seen), _wraps(seen), seen.second.instruction, -seen.first.instruction)
