"""Gathers events into faults. One missing barrier or wait shows at many pairs of instructions."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Final

from drywarp.emulator.driver.seen import Seen
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.state import ATOMIC, READ

_RACES: Final = frozenset(cause for cause in Cause if Cause.NO_BARRIER <= cause < Cause.COHERENT_WITH_ATOMIC)
UNWRITTEN: Final = frozenset({Cause.UNWRITTEN_SHARED, Cause.UNWRITTEN_GLOBAL, Cause.SOURCE_NOT_IN_MASK})
_SILENT: Final = frozenset({Cause.COHERENT_WITH_ATOMIC, Cause.POLLS, Cause.SEEDS_COMPARE})
# One instruction between the two sides mends these.
_GAPS: Final = {
    Cause.NO_BARRIER: "barrier",
    Cause.NO_WARP_BARRIER: "barrier",
    Cause.IN_FLIGHT_AT_BARRIER: "wait before the barrier",
    Cause.COPY_IN_FLIGHT: "wait for the copy",
    Cause.COPY_OVERTAKES: "wait before the copy",
    Cause.READ_IN_FLIGHT: "wait",
    Cause.WRITE_IN_FLIGHT: "wait",
}


def races(events: Sequence[Seen]) -> list[Seen]:
    """The first guess of a compare-and-swap loop is a plain load, but the loop checks it, so it is no race."""
    guesses = {seen.first.instruction for seen in events if seen.cause is Cause.SEEDS_COMPARE}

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

    firsts: dict[Hashable, int] = {}
    for number, (seen, gap) in enumerate(zip(family, _gaps(family), strict=True)):
        for tie in (
            ("first", seen.first.instruction, _wraps(seen)),
            ("alike", likeness(seen)),
            gap,
            _pair(seen),
        ):
            parents[root(number)] = root(firsts.setdefault(tie, number))
    groups: dict[int, list[Seen]] = {}
    for number, seen in enumerate(family):
        groups.setdefault(root(number), []).append(seen)
    return (sorted(group, key=_showing_order) for group in groups.values())


def _pair(seen: Seen) -> frozenset[int]:
    return frozenset((seen.first.instruction, seen.second.instruction))


def _wraps(seen: Seen) -> bool:
    """The second side comes on a later trip of a loop."""
    return seen.first.instruction > seen.second.instruction


def _gaps(family: list[Seen]) -> list[Hashable]:
    """For each event, a place at which one instruction would part its sides. They are as few as can be."""
    if family[0].cause not in _GAPS:
        return [("second", seen.second.instruction) for seen in family]
    gaps: dict[int, Hashable] = {}
    last = {False: -1, True: -1}
    spans = [sorted((seen.first.instruction, seen.second.instruction)) for seen in family]
    for number in sorted(range(len(family)), key=lambda each: spans[each][1]):
        (start, end), wraps = spans[number], _wraps(family[number])
        if start >= last[wraps]:
            last[wraps] = end
        gaps[number] = ("gap", last[wraps], wraps)
    return [gaps[number] for number in range(len(family))]


def _showing_order(seen: Seen) -> tuple[int, ...]:
    first, second = seen.first.instruction, seen.second.instruction
    return (seen.distance, _wraps(seen), second, -first)
