"""The core's events, copied out of its memory."""

from collections.abc import Sequence
from typing import NamedTuple

from drywarp.emulator.engine.events import Cause, Event, Side
from drywarp.emulator.engine.state import MOST_WAVES, Worker


class Party(NamedTuple):
    instruction: int
    group: int
    wave: int
    lane: int | None
    action: int
    accumulates: bool


class Seen(NamedTuple):
    cause: Cause
    is_shared: bool
    first: Party
    second: Party
    times: int
    place: int
    distance: int
    wait: int
    is_vague: bool

    @property
    def key(self) -> tuple[int, ...]:
        return (self.second.instruction, self.first.instruction, self.cause, self.is_shared)

    @property
    def instructions(self) -> frozenset[int]:
        return frozenset((self.first.instruction, self.second.instruction))


def events_of(worker: Worker) -> list[Seen]:
    return [_seen(Event(worker.events.items + n * Event.byte_size)) for n in range(worker.events.count)]


def merged(events: Sequence[Seen]) -> list[Seen]:
    """As one thread would have seen them: the details are those of the lowest workgroup."""
    alike: dict[tuple[int, ...], list[Seen]] = {}
    for seen in events:
        alike.setdefault(seen.key, []).append(seen)
    return [
        min(each, key=lambda seen: seen.second.group)._replace(
            times=sum(seen.times for seen in each),
            distance=min(seen.distance for seen in each),
            wait=lowest_waits([seen.wait for seen in each]),
        )
        for _, each in sorted(alike.items())
    ]


def lowest_waits(waits: Sequence[int]) -> int:
    return sum(min(wait >> shift & 255 for wait in waits) << shift for shift in (0, 8))


def _seen(event: Event) -> Seen:
    parties = _party(event.first), _party(event.second)
    return Seen(
        Cause(event.cause),
        bool(event.is_shared),
        *parties,
        event.count,
        event.place,
        event.distance,
        event.wait,
        bool(event.is_vague),
    )


def _party(side: Side) -> Party:
    group, wave = divmod(side.actor, MOST_WAVES)
    lane = None if side.lane < 0 else side.lane
    return Party(side.instruction, group, wave, lane, side.action, bool(side.accumulates))
