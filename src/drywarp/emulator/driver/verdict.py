"""Runs a launch until its verdict is known.

One serial schedule defines values and findings. The first attempt assumes that it will be easy: no buffer is
both read and written, workgroups are independent and can share out among threads, and no flag orders
anything. Each assumption that fails undoes the attempt, and the next goes without it.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from msgspec.structs import replace

from drywarp.emulator.driver.attempt import Attempt, Result, Way
from drywarp.emulator.driver.faults import races, unwritten_reads
from drywarp.emulator.driver.task import Task
from drywarp.emulator.driver.unused import unused_loads
from drywarp.emulator.engine import state
from drywarp.emulator.engine.access import ACQUIRES, FLAG, PROBED
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.shadow import LINE
from drywarp.emulator.memory import Memory
from drywarp.emulator.options import Options
from drywarp.system.cores import usable_cores

# NaN and -1; huge; hugely negative; about 1 as a float of any width; 1 as an integer, and as a byte.
_FILLERS: Final = (
    -1,
    0x7B7B_7B7B_7B7B_7B7B,
    -0x0505_0505_0505_0506,
    0x3F01_3F01_3F01_3F01,
    1 << 32 | 1,
    0x0101_0101_0101_0101,
)
_MOST_PROBED: Final = 8  # instructions that are tried one by one


class Verdict(NamedTuple):
    result: Result
    harmful_reads: frozenset[int]  # instructions whose reads of unwritten memory change what the kernel does


def run_launch(task: Task, memory: Memory, options: Options) -> Verdict:
    """Memory is left as the last attempt leaves it, or as it was if there is an exception."""
    return _Search(task, memory, options).run()


class _Search:
    def __init__(self, task: Task, memory: Memory, options: Options) -> None:
        self._task, self._memory = task, memory
        self._written: set[int] = set()
        self._marks = bytearray(task.marks)
        self._way = Way(
            threads=options.threads or usable_cores(),
            budget=options.max_instructions,
            checks=options.checks,
            reverse=options.reverse,
            late_loads=options.late_loads,
            speculates=options.checks and not options.reverse and math.prod(task.grid) > 1,
        )

    def run(self) -> Verdict:
        with self._settled() as (attempt, result):
            if not (races(result.events) and self._task.has_loops):
                return self._verdict(attempt, result)
            attempt.undo()
            if not self._learn_polls(result):
                return self._verdict(attempt, result)
        with self._settled() as (attempt, result):
            return self._verdict(attempt, result)

    def _verdict(self, attempt: Attempt, result: Result) -> Verdict:
        """Of the attempt that stands. Its writes are set aside for any trials that it calls for."""
        harmful: frozenset[int] = frozenset()
        if self._way.checks and (result.used_hand_offs or unwritten_reads(result.events)):
            attempt.undo()
            harmful = self._harmful_reads(result)
            # Which wave reaches a flag first is chance, and so is the order that it gives.
            if result.used_hand_offs:
                known = {seen.instructions for seen in races(result.events)}
                backwards = races(self._trial(result, reverse=True).events)
                result.events.extend(seen for seen in backwards if seen.instructions not in known)
        attempt.redo()
        attempt.buffers.commit(self._task.site)
        return Verdict(result, harmful)

    @contextlib.contextmanager
    def _attempt(self, way: Way, marks: bytes) -> Iterator[tuple[Attempt, Result]]:
        with contextlib.closing(Attempt(self._task, self._memory, self._written, marks, way)) as attempt:
            try:
                yield attempt, attempt.run()
            except BaseException:
                attempt.undo()
                raise

    @contextlib.contextmanager
    def _settled(self) -> Iterator[tuple[Attempt, Result]]:
        while True:
            with self._attempt(self._way, bytes(self._marks)) as (attempt, result):
                if not self._drop_assumption(result):
                    yield attempt, result
                    return
                attempt.undo()

    def _drop_assumption(self, result: Result) -> bool:
        vague_lines = {seen.place // LINE for seen in races(result.events) if seen.is_vague}
        if result.stop == state.NEEDS_HAND_OFFS:
            self._way = replace(self._way, follows_hand_offs=True)
        elif result.stop == state.NEEDS_DETAILS:
            self._way = replace(self._way, folds=False)
        elif result.stop == state.NEEDS_CODE and self._task.add_code(result.stop_address):
            self._marks, self._way = bytearray(self._task.marks), replace(self._way, unused_lanes={})
        elif result.stop not in (state.FINISHED, state.NEEDS_TRACKING) and self._way.speculates:
            self._way = replace(self._way, speculates=False)
        elif not vague_lines <= self._way.detailed_lines:
            self._way = replace(self._way, detailed_lines=self._way.detailed_lines | vague_lines)
        elif (unused := self._unused_lanes(result)) != self._way.unused_lanes:
            self._way = replace(self._way, unused_lanes=unused)
        else:
            return result.stop == state.NEEDS_TRACKING
        return True

    def _unused_lanes(self, result: Result) -> dict[int, tuple[int, ...]]:
        """Only a launch that has ended shows who never stores."""
        known = self._way.unused_lanes
        if result.stop != state.FINISHED:
            return known
        return unused_loads(self._task, bytes(self._marks), result, known)

    def _trial(self, usual: Result, marks: bytes = b"", **changes: Any) -> Result:
        """Another run, which leaves no trace, and cannot take much longer than the usual one."""
        budget = 4 * int(usual.counts.sum()) + 1_000_000
        way = replace(self._way, speculates=False, budget=budget, **changes)
        while True:
            with self._attempt(way, marks or bytes(self._marks)) as (attempt, result):
                attempt.undo()
            if result.stop != state.NEEDS_TRACKING:
                return result

    def _learn_polls(self, usual: Result) -> bool:
        """Unoptimised code hides its polls, but in one order or the other a wave is seen to wait in them."""
        events = (*usual.events, *self._trial(usual, reverse=True, checks=False).events)
        polls = {seen.first.instruction for seen in events if seen.cause is Cause.POLLS}
        new = [index for index in polls if not self._marks[index] & FLAG]
        for index in new:
            self._marks[index] |= FLAG | ACQUIRES
        return bool(new)

    def _harmful_reads(self, usual: Result) -> frozenset[int]:
        """A read is harmful if other leftovers lead to other stores, addresses or branches."""
        reads = list(unwritten_reads(usual.events))
        # What these leave in global memory outlasts the launch, and no trial would see it.
        lasting = frozenset(
            seen.first.instruction for seen in reads if seen.first.accumulates and not seen.is_shared
        )
        return lasting | self._probed(usual, sorted({seen.first.instruction for seen in reads} - lasting))

    def _probed(self, usual: Result, suspects: list[int]) -> frozenset[int]:
        if not suspects:
            return frozenset()
        plain = self._behaviour(usual, [], 0)

        def matter(reads: list[int]) -> bool:
            return any(self._behaviour(usual, reads, filler) != plain for filler in _FILLERS)

        if not matter(suspects):
            return frozenset()
        culprits = [each for each in suspects if matter([each])] if 1 < len(suspects) <= _MOST_PROBED else []
        return frozenset(culprits or suspects)

    def _behaviour(self, usual: Result, reads: list[int], filler: int) -> tuple[int, bytes]:
        marks = bytearray(self._marks)
        for index in reads:
            marks[index] |= PROBED
        result = self._trial(usual, bytes(marks), checks=False, probes=True, filler=filler)
        return result.digest, result.counts.tobytes()
