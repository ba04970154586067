"""One run of a launch on the compiled core. Its writes can be undone until it is closed."""

import contextlib
import math
import threading
from typing import Final, NamedTuple

import msgspec
import numpy as np

from drywarp.emulator.driver.buffers import BufferTable
from drywarp.emulator.driver.seen import Seen, events_of, merged
from drywarp.emulator.driver.task import Task
from drywarp.emulator.engine import state
from drywarp.emulator.engine.access import ACQUIRES, FLAG, MAY_BE_SHARED
from drywarp.emulator.engine.state import FINISHED, LEVELS, MOST_WAVES, NEEDS_HOST, RUNNING, Launch, Worker
from drywarp.emulator.memory import Memory
from drywarp.emulator.native.library import entry_address, entry_function
from drywarp.emulator.native.structs import Pointer
from drywarp.emulator.options import WORKGROUP_INSTRUCTIONS

_UNLIMITED: Final = 1 << 62


class Way(msgspec.Struct, frozen=True, kw_only=True):
    """How an attempt runs. The fields but the first four are those of `Launch`."""

    threads: int = 1
    budget: int | None = None
    detailed_lines: frozenset[int] = frozenset()
    unused_lanes: dict[int, tuple[int, ...]] = {}  # by load and wave
    checks: bool = True
    reverse: bool = False
    late_loads: bool = False
    speculates: bool = False
    folds: bool = True
    follows_hand_offs: bool = False
    probes: bool = False
    filler: int = 0


class Result(NamedTuple):
    stop: int
    stop_instruction: int
    stop_address: int
    events: list[Seen]
    counts: np.ndarray  # executions of each instruction
    storing_lanes: list[np.ndarray]  # each worker's
    output: bytes
    digest: int
    used_hand_offs: bool
    has_forgotten: bool


class Attempt:
    """`written` holds the addresses of buffers that are known to be written. The attempt adds to it."""

    def __init__(self, task: Task, memory: Memory, written: set[int], marks: bytes, way: Way) -> None:
        self._task, self._way, self._written = task, way, written
        self._is_cancelled = False
        self._workers: list[Worker] = []
        self._counts: list[np.ndarray] = []
        self._storing_lanes: list[np.ndarray] = []
        self._output = bytearray()
        self._marks = np.frombuffer(marks, np.uint8)
        self._run_slice = entry_function(task.core, "run_slice")
        self.buffers = BufferTable(memory, written)

        launch = self._launch = Launch()
        for field in way.__struct_fields__[4:]:
            setattr(launch, field, getattr(way, field))
        launch.budget = _UNLIMITED if way.budget is None else min(way.budget, _UNLIMITED)
        launch.group_budget = WORKGROUP_INSTRUCTIONS if way.budget is None else _UNLIMITED
        launch.buffers, launch.buffer_count = Pointer.to(self.buffers.records), len(self.buffers.records)
        launch.keeps_footprints, launch.marks = memory.keeps_footprints, Pointer.to(self._marks)
        launch.detailed_lines = Pointer.to(np.fromiter(way.detailed_lines, np.int64))
        launch.detailed_count = len(way.detailed_lines)
        launch.group_count = math.prod(task.grid)
        for entry in ("start_wave", "run_wave", "hash_wave"):
            setattr(launch, entry, entry_address(task.core, entry))
        task.prepare(launch)
        if way.unused_lanes:
            unused = self._by_instruction_and_wave()
            unused[list(way.unused_lanes)] = list(way.unused_lanes.values())
            launch.unused_lanes = Pointer.to(unused)
        acquiring = int(np.bitwise_or.reduce(self._marks[self._marks & ACQUIRES != 0]))
        launch.may_hand_off, launch.has_polls = bool(acquiring), acquiring & FLAG
        launch.has_shared_flags = launch.orders_lanes or acquiring & MAY_BE_SHARED
        launch.clock_depth = ((launch.group_count * LEVELS * MOST_WAVES - 1).bit_length() + 3) // 4

    def run(self) -> Result:
        first = self._new_worker()
        if self._step(first) == RUNNING:  # most launches are over before a thread would have started
            self._run_threads(first)
        stopped = next((worker for worker in self._workers if worker.stop not in (RUNNING, FINISHED)), first)
        stop = stopped.stop
        if stop != FINISHED:
            self._call("check_residents", stopped)
        self._written.update(self.buffers.written())
        result = Result(
            stop,
            stopped.stop_instruction,
            stopped.stop_address,
            merged([seen for worker in self._workers for seen in events_of(worker)]),
            sum(self._counts[1:], self._counts[0]),
            self._storing_lanes,
            bytes(self._output),
            first.digest,
            any(worker.hand_offs_used for worker in self._workers),
            any(worker.has_forgotten for worker in self._workers),
        )
        self._close_workers()
        return result

    def undo(self) -> None:
        self._set_undone(True)

    def redo(self) -> None:
        """Memory must be as `undo` left it."""
        self._set_undone(False)

    def close(self) -> None:
        self._close_workers()
        self._call("close_buffers", self._launch)

    def _set_undone(self, is_undone: bool) -> None:
        self._launch.undoes = is_undone
        self._call("swap_pages", self._launch)

    def _close_workers(self) -> None:
        while self._workers:
            self._call("close_worker", self._workers.pop())

    def _call(self, entry: str, subject: Worker | Launch) -> None:
        entry_function(self._task.core, entry)(subject.address)

    def _new_worker(self) -> Worker:
        worker, count = Worker(), len(self._marks)
        self._counts.append(np.zeros(count, np.int64))
        worker.launch, worker.counts = self._launch, Pointer.to(self._counts[-1])
        self._storing_lanes.append(self._by_instruction_and_wave())
        worker.storing_lanes = Pointer.to(self._storing_lanes[-1])
        worker.event_chains = Pointer.to(np.zeros(count, np.uint32))
        worker.owners = Pointer.to(np.zeros(self._launch.shared_size // 4 + 1, np.uint32))
        self._workers.append(worker)
        return worker

    def _by_instruction_and_wave(self) -> np.ndarray:
        return np.zeros((len(self._marks), self._launch.waves_per_group), np.int64)

    def _step(self, worker: Worker) -> int:
        """Only the serial schedule is served, so that what is printed has one order."""
        if self._run_slice(worker.address) == NEEDS_HOST and not self._way.speculates:
            printed = self._task.serve(worker.stop_wave)
            self._output += printed or b""
            worker.stop = state.UNSUPPORTED if printed is None else RUNNING
            worker.version += 1
        return worker.stop

    def _run_threads(self, first: Worker) -> None:
        count = min(self._way.threads, self._launch.group_count) if self._way.speculates else 1
        # A thread works only while it holds its lock. Unlike `join`, that stays true wherever Ctrl-C strikes.
        locks = [threading.Lock() for _ in range(count - 1)]
        try:
            with contextlib.suppress(RuntimeError):  # the system allows no more threads
                for lock in locks:
                    threading.Thread(target=self._help, args=(self._new_worker(), lock), daemon=True).start()
            self._work(first)
            _wait_for(locks)
        finally:
            self._is_cancelled = True
            _wait_for(locks)

    def _help(self, worker: Worker, lock: threading.Lock) -> None:
        with lock:
            self._work(worker)

    def _work(self, worker: Worker) -> None:
        while not self._is_cancelled and self._step(worker) == RUNNING:
            pass
        if worker.stop not in (RUNNING, FINISHED):
            self._is_cancelled = True


def _wait_for(locks: list[threading.Lock]) -> None:
    for lock in locks:
        with lock:
            pass
