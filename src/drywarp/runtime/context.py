"""All that a runtime keeps for one process, and one call into it."""

from collections.abc import Callable, Iterable
from typing import Final

import msgspec

from drywarp.emulator.devices import Device, device_for
from drywarp.emulator.memory import Buffer
from drywarp.emulator.options import Options
from drywarp.results.findings import Finding, Kind
from drywarp.results.outcome import Coverage, Outcome
from drywarp.runtime.client import Client, Request
from drywarp.runtime.errors import CallError, Code
from drywarp.runtime.heap import Heap
from drywarp.runtime.library import Library
from drywarp.runtime.loader import Loader
from drywarp.runtime.mirrors import Mirrors
from drywarp.runtime.races import Race, race_finding, races
from drywarp.runtime.settings import Settings, matches
from drywarp.runtime.streams import Access, Order, Stream
from drywarp.system.cores import usable_cores

CONTEXT_HANDLE: Final = 0xD0_0000_0000  # the others follow it
_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2


class Context:
    def __init__(
        self, client: Client, forks: int, settings: Settings, report: Callable[[Outcome], None]
    ) -> None:
        self.client, self.settings, self._report = client, settings, report
        self.heap, self.mirrors, self.order = Heap(client, forks), Mirrors(client), Order()
        self.loader = Loader(
            client, self.heap, self.mirrors, device_for(settings.arch) if settings.arch else None
        )
        self.printed = bytearray()  # by the kernel that is running
        self.options = Options(
            threads=settings.threads or usable_cores(),
            max_instructions=settings.max_instructions,
            output=self.printed.extend,
        )
        self.fault = Code.SUCCESS  # of a kernel. As on a GPU, it lasts until the device is reset.
        self.running: str | None = None  # the kernel that is on the emulator now
        self.last_errors: dict[int, int] = {}  # by thread
        self.current_contexts: dict[int, list[int]] = {}
        self.limits: dict[int, int] = {}
        self.device_flags = 0
        self.streams_made = 0
        self._handles = 0
        self._has_gaps = False
        self._selected: dict[str, bool] = {}

    def new_handle(self) -> int:
        self._handles += 1
        return CONTEXT_HANDLE + 16 * self._handles

    def selects(self, kernel: str) -> bool:
        if kernel not in self._selected:
            patterns = self.settings.kernels
            self._selected[kernel] = not patterns or any(matches(kernel, pattern) for pattern in patterns)
        return self._selected[kernel]

    def report(self, outcome: Outcome) -> None:
        if self._has_gaps:  # what was not run might have written anything
            kept = tuple(each for each in outcome.findings if each.kind is not Kind.UNINITIALIZED_GLOBAL)
            outcome = msgspec.structs.replace(outcome, findings=kept)
        self._has_gaps |= bool(outcome.coverage.unchecked)
        self._report(outcome)

    def find(self, *findings: Finding) -> None:
        self.report(Outcome(findings=findings))

    def excuse(self, reason: str) -> None:
        self.report(Outcome(coverage=Coverage(excused=(reason,))))

    def assume(self, premise: str) -> None:
        self.report(Outcome(coverage=Coverage(assumed=(premise,))))

    def check(self, stream: Stream, accesses: Iterable[tuple[Buffer, Access]], *, lasts: bool = True) -> None:
        """What the stream's current operation does. If it `lasts`, it may go on after its call returns."""
        found: dict[str, Finding] = {}
        has_rivals = self.order.has_rivals(stream)
        for buffer, access in accesses:
            every = races(self.order, stream, buffer, access) if has_rivals else ()
            shown = sorted(filter(self._is_selected, every), key=lambda race: race.is_certain)
            # A free clashes with all that is pending.
            for race in shown[-1:] if access.actor.frees else shown:
                finding = race_finding(race, self.client)
                if finding.id not in found or finding.severity.rank < found[finding.id].severity.rank:
                    found[finding.id] = finding
            if lasts:
                self.order.remember(stream, buffer, access)
        if found:
            self.find(*found.values())

    def _is_selected(self, race: Race) -> bool:
        actors = (race.first.access.actor, race.second.access.actor)
        kernels = [actor.name for actor in actors if actor.artifact]
        return not kernels or any(map(self.selects, kernels))


class Call(msgspec.Struct):
    context: Context
    client: Client
    library: Library
    request: Request
    name: str  # as the program's source has it
    per_thread: bool  # it was compiled so that stream 0 is the thread's own

    @property
    def device(self) -> Device:
        return self.context.loader.device(self.library.vendor)

    def stream(self, handle: int) -> Stream:
        order = self.context.order
        if handle == _PER_THREAD_STREAM or (not handle and self.per_thread):
            return order.streams.setdefault(-self.request.thread, Stream("a thread's own stream"))
        if handle in (0, _LEGACY_STREAM):
            return order.default
        if handle not in order.streams:
            raise CallError(Code.INVALID_HANDLE)
        return order.streams[handle]

    def require_health(self) -> None:
        if self.context.fault:
            raise CallError(self.context.fault)
