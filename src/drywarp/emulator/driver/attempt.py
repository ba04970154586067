"""One run of a launch on the compiled core. Its writes can be undone until it is closed."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from drywarp.emulator.driver.task import Task
from drywarp.emulator.engine import state
from drywarp.emulator.engine.events import Cause, Event, Side
from drywarp.emulator.engine.state import FINISHED, MOST_WAVES, RUNNING, Launch, Worker
from drywarp.emulator.memory import Buffer
from drywarp.emulator.native.library import entry_function
from drywarp.emulator.native.structs import U8, U32, Pointer, dtype_of, target_of
from drywarp.emulator.options import WORKGROUP_INSTRUCTIONS

_UNLIMITED = 1 << 62


class Way(msgspec.Struct, frozen=True, kw_only=True):
    """How an attempt runs. The fields but the first two are those of `Launch`."""

    threads: int = 1
    budget: int | None = None
    checks: bool = True
    reverse: bool = False
    late_loads: bool = False
    speculates: bool = False
    follows_hand_offs: bool = False
    probes: bool = False
    filler: int = 0


class Party(NamedTuple):
    instruction: int
    group: int
    wave: int
    lane: int | None
    action: int


class Seen(NamedTuple):
    """An event, out of the core's memory."""

    cause: Cause
    is_shared: bool
    first: Party
    second: Party
    times: int
    place: int
    distance: int
    wait: int


class Result(NamedTuple):
    stop: int
    stop_instruction: int
    stop_address: int
    events: list[Seen]
    counts: np.ndarray  # executions of each instruction
    digest: int
    used_hand_offs: bool


class Attempt:
    """`written` holds the addresses of buffers that are known to be written. The attempt adds to it."""

    def __init__(
        self, task: Task, buffers: Sequence[Buffer], written: set[int], marks: bytes, way: Way
    ) -> None:
        self._core, self._way, self._written = task.core, way, written
        self._is_cancelled = False
        self._workers: list[Worker] = []
        self._counts: list[np.ndarray] = []
        self._marks = np.frombuffer(marks, np.uint8)
        self._buffers = np.zeros(len(buffers), dtype_of(state.Buffer))
        self._buffers[["start", "end", "host", "is_writeable", "is_expected"]] = [
            (
                each.address,
                each.address + len(each.data),
                each.host - each.address,
                each.data.flags.writeable,
                each.address in written,
            )
            for each in buffers
        ]

        launch = self._launch = Launch()
        for field in way.__struct_fields__[2:]:
            setattr(launch, field, getattr(way, field))
        launch.budget = _UNLIMITED if way.budget is None else min(way.budget, _UNLIMITED)
        launch.group_budget = WORKGROUP_INSTRUCTIONS if way.budget is None else _UNLIMITED
        launch.buffers, launch.buffer_count = Pointer.to(state.Buffer, self._buffers), len(buffers)
        launch.marks = Pointer.to(target_of(U8), self._marks)
        launch.may_hand_off = bool((self._marks & state.ACQUIRES).any())
        task.prepare(launch)
        launch.clock_depth = ((launch.group_count * 8 * MOST_WAVES - 1).bit_length() + 3) // 4

    def run(self) -> Result:
        run_slice = entry_function(self._core, "run_slice")
        first = self._new_worker()
        if run_slice(first.address) == RUNNING:  # most launches are over before a thread would have started
            self._run_threads(first)
        stopped = next((worker for worker in self._workers if worker.stop not in (RUNNING, FINISHED)), first)
        stop = stopped.stop
        if stop != FINISHED:
            entry_function(self._core, "check_residents")(stopped.address)
        self._written.update(self._buffers["start"][self._buffers["is_expected"] != 0].tolist())
        return Result(
            stop,
            stopped.stop_instruction,
            stopped.stop_address,
            merged([seen for worker in self._workers for seen in _events(worker)]),
            np.sum(self._counts, axis=0),
            first.digest,
            any(worker.hand_offs_used for worker in self._workers),
        )

    def undo(self) -> None:
        entry_function(self._core, "undo_writes")(self._launch.address)

    def close(self) -> None:
        while self._workers:
            entry_function(self._core, "close_worker")(self._workers.pop().address)
        entry_function(self._core, "close_buffers")(self._launch.address)

    def _new_worker(self) -> Worker:
        worker, count = Worker(), len(self._marks)
        self._counts.append(np.zeros(count, np.int64))
        worker.launch, worker.counts = self._launch, Pointer.to(target_of(int), self._counts[-1])
        worker.event_chains = Pointer.to(target_of(U32), np.zeros(count, np.uint32))
        worker.owners = Pointer.to(target_of(U32), np.zeros(self._launch.shared_size // 4 + 1, np.uint32))
        self._workers.append(worker)
        return worker

    def _run_threads(self, first: Worker) -> None:
        count = min(self._way.threads, self._launch.group_count) if self._way.speculates else 1
        # A thread's own `join` forgets that it still runs if Ctrl-C strikes inside it.
        ends = [threading.Event() for _ in range(count - 1)]
        started = 0
        try:
            for end in ends:
                threading.Thread(target=self._work, args=(self._new_worker(), end), daemon=True).start()
                started += 1
            self._work(first, threading.Event())
            for end in ends:
                end.wait()
        finally:
            self._is_cancelled = True
            for end in ends[:started]:
                end.wait()

    def _work(self, worker: Worker, end: threading.Event) -> None:
        run_slice, stop = entry_function(self._core, "run_slice"), RUNNING
        try:
            while stop == RUNNING and not self._is_cancelled:
                stop = run_slice(worker.address)
            self._is_cancelled |= stop != FINISHED
        finally:
            end.set()


def _party(side: Side) -> Party:
    return Party(
        side.instruction, *divmod(side.actor, MOST_WAVES), None if side.lane < 0 else side.lane, side.action
    )


def _events(worker: Worker) -> list[Seen]:
    events = (Event(worker.events.items + index * Event.byte_size) for index in range(worker.events.count))
    return [
        Seen(
            Cause(each.cause),
            bool(each.is_shared),
            _party(each.first),
            _party(each.second),
            each.count,
            each.place,
            each.distance,
            each.wait,
        )
        for each in events
    ]


def merged(events: Sequence[Seen]) -> list[Seen]:
    """As one thread would have seen them: the details are those of the lowest workgroup."""
    alike: dict[tuple[object, ...], list[Seen]] = {}
    for seen in events:
        alike.setdefault(event_key(seen), []).append(seen)
    return [
        min(each, key=lambda seen: seen.second.group)._replace(
            times=sum(seen.times for seen in each),
            distance=min(seen.distance for seen in each),
            wait=lowest_waits([seen.wait for seen in each]),
        )
        for _, each in sorted(alike.items())
    ]


def event_key(seen: Seen) -> tuple[int, ...]:
    return (seen.second.instruction, seen.first.instruction, seen.cause, seen.is_shared)


def lowest_waits(waits: Sequence[int]) -> int:
    return sum(min(wait >> shift & 255 for wait in waits) << shift for shift in (0, 8))
