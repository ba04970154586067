"""What is ordered before what. Work runs as it is submitted, and clocks say what a GPU would have promised."""

import bisect
import time
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drywarp.emulator.memory import Buffer
from drywarp.results.findings import Site

Clock: TypeAlias = dict["Stream", int]  # how many operations of each stream come before

NON_BLOCKING: Final = 1
_FEW: Final = 8  # accesses to one buffer, below which they are not worth merging


class Actor(NamedTuple):
    """A kernel, or a call such as a copy."""

    name: str
    artifact: str | None = None  # None for a call
    arch: str | None = None
    caller: int = 0  # a call's return address
    frees: bool = False


class Access(NamedTuple):
    """What an actor did to one buffer, as in `Footprint`."""

    actor: Actor
    first_line: int
    masks: NDArray[np.uint64]
    instructions: NDArray[np.int64] | None = None
    site: Callable[[int], Site] | None = None
    tick: int = 0

    @property
    def end_line(self) -> int:
        return self.first_line + len(self.masks)


class Stream:
    def __init__(self, name: str, flags: int = 0, priority: int = 0) -> None:
        self.name, self.flags, self.priority = name, flags, priority
        self.clock: Clock = {}
        self.done = 0  # operations that the host has seen to end
        self.told = 0  # those that had ended when a host function ran, which may have told the program
        self.pending: dict[Buffer, list[Access]] = {}  # those of the others, oldest first


class Event:
    def __init__(self, flags: int) -> None:
        self.flags = flags
        self.clock: Clock = {}
        self.time: float | None = None


class Order:
    """All host threads count as one, since what orders them among themselves cannot be seen."""

    def __init__(self) -> None:
        self.default = Stream("the default stream")
        self.streams: dict[int, Stream] = {}  # by handle
        self.events: dict[int, Event] = {}
        self._busy: dict[Stream, None] = {}  # those with anything pending
        self._retired: Clock = {}  # of the blocking streams that were destroyed

    def begin(self, stream: Stream) -> None:
        """Starts an operation. The default stream and the blocking ones wait for each other."""
        if stream is self.default:
            _join(stream.clock, self._retired)
            self._retired.clear()
            for other in self.streams.values():
                if not other.flags & NON_BLOCKING:
                    _join(stream.clock, other.clock)
        elif not stream.flags & NON_BLOCKING:
            _join(stream.clock, self.default.clock)
        stream.clock[stream] = stream.clock.get(stream, stream.done) + 1

    def has_rivals(self, stream: Stream) -> bool:
        return len(self._busy) > (stream in self._busy)

    def unordered(self, stream: Stream, buffer: Buffer) -> Iterator[tuple[Stream, Access]]:
        """Accesses that may still be going on during the stream's current operation."""
        for other in self._busy:
            if other is not stream:
                known = stream.clock.get(other, 0)
                yield from ((other, each) for each in other.pending.get(buffer, ()) if each.tick > known)

    def remember(self, stream: Stream, buffer: Buffer, access: Access) -> None:
        self._busy[stream] = None
        accesses = stream.pending.setdefault(buffer, [])
        accesses.append(Access(*access[:5], stream.clock[stream]))
        if len(accesses) >= _FEW and len(accesses).bit_count() == 1:
            accesses[:] = self._merged(stream, accesses)

    def forget(self, buffer: Buffer) -> None:
        for stream in self._busy:
            stream.pending.pop(buffer, None)

    def record(self, event: Event, stream: Stream) -> None:
        self.begin(stream)
        event.clock, event.time = dict(stream.clock), time.perf_counter()

    def wait(self, stream: Stream, event: Event) -> None:
        self.begin(stream)
        _join(stream.clock, event.clock)

    def destroy(self, handle: int) -> None:
        stream = self.streams.pop(handle)
        if not stream.flags & NON_BLOCKING:
            _join(self._retired, stream.clock)

    def synchronize(self, stream: Stream) -> None:
        if stream is self.default:
            self.begin(stream)
        self.complete(stream.clock)

    def synchronize_all(self) -> None:
        self.complete({stream: stream.clock[stream] for stream in self._busy})

    def tell(self, stream: Stream) -> None:
        """A host function runs. Whether any thread waits for it cannot be seen."""
        self.begin(stream)
        for other, tick in stream.clock.items():
            other.told = max(other.told, tick)

    def complete(self, clock: Clock) -> None:
        """The host has seen this much end, so it comes before all that is submitted later."""
        for stream, tick in clock.items():
            if tick > stream.done:
                stream.done = tick
                pending = stream.pending.items() if tick < stream.clock.get(stream, 0) else ()
                later = {
                    buffer: [each for each in accesses if each.tick > tick] for buffer, accesses in pending
                }
                stream.pending = {buffer: accesses for buffer, accesses in later.items() if accesses}
                if not stream.pending:
                    self._busy.pop(stream, None)

    def _merged(self, stream: Stream, accesses: list[Access]) -> list[Access]:
        """No verdict can ever tell two operations apart unless some clock now stands between them."""
        holders: list[Stream | Event] = [self.default, *self.streams.values(), *self.events.values()]
        cuts = sorted(
            {stream.told, self._retired.get(stream, 0), *(each.clock.get(stream, 0) for each in holders)}
        )
        alike: dict[tuple[int, Actor], list[Access]] = {}
        for access in accesses:
            alike.setdefault((bisect.bisect_left(cuts, access.tick), access.actor), []).append(access)
        return [_union(group) if len(group) > 1 else group[0] for group in alike.values()]


def _join(clock: Clock, other: Clock) -> None:
    for stream, tick in other.items():
        if tick > clock.get(stream, 0):
            clock[stream] = tick
    if len(clock) > _FEW:  # streams come and go
        for stream in [stream for stream, tick in clock.items() if tick <= stream.done]:
            del clock[stream]


def _union(accesses: list[Access]) -> Access:
    first, end = min(each.first_line for each in accesses), max(each.end_line for each in accesses)
    masks = np.zeros((end - first, 3), np.uint64)
    instructions = None if accesses[0].instructions is None else np.zeros(masks.shape, np.int64)
    for each in accesses:
        rows = slice(each.first_line - first, each.end_line - first)
        masks[rows] |= each.masks
        if instructions is not None and each.instructions is not None:
            np.copyto(instructions[rows], each.instructions, where=each.masks != 0)
    return accesses[-1]._replace(first_line=first, masks=masks, instructions=instructions)
