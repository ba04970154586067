"""The scan of one code object."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from drywarp.binary.code_object import Function, Kernel
from drywarp.binary.items import GpuCode
from drywarp.binary.lines import LineTable
from drywarp.isa.effects import Flow
from drywarp.isa.registers import FIRST_VGPR
from drywarp.results.findings import Finding, Kind, Site
from drywarp.results.outcome import Coverage, Outcome, Scope
from drywarp.scan.describe import NAMELESS, Describer
from drywarp.scan.gaps import short_gaps
from drywarp.scan.listing import Listing
from drywarp.scan.program import Program, program_of
from drywarp.scan.routines import Routines
from drywarp.scan.waits import early_uses

_PRELOAD_PROLOGUE: Final = 256  # bytes that the hardware skips when it has preloaded the arguments itself
_ARGUMENT_SGPRS: Final = 30
_TG_SPLIT: Final = 1 << 16  # the waves of a workgroup may run on different compute units, and so have no LDS
_KINDS: Final = (Kind.REGISTER_HAZARD, Kind.SPACING_HAZARD)
_UNKNOWN_CALL: Final = (
    "a call's target is not known, and the callee was taken to keep LLVM's calling convention"
)


class Scanned(NamedTuple):
    outcome: Outcome
    assumptions: Counter[str]  # how many kernels and functions rest on each


def scan_code_object(code: GpuCode, listing: Listing) -> Scanned:
    return _Scan(code, listing).run()


class _Scan:
    def __init__(self, code: GpuCode, listing: Listing) -> None:
        self._code = code
        self._listing = listing
        self._routines = Routines(listing)
        self._reached = np.zeros(len(listing.address), np.bool_)
        self._findings: list[Finding] = []
        self._unchecked: list[str] = []
        self._assumptions: Counter[str] = Counter()

    def run(self) -> Scanned:
        code_object = self._listing.code_object
        complete = sum(self._kernel(kernel) for kernel in code_object.kernels if kernel.size)
        callers_unknown = _UNKNOWN_CALL in self._assumptions  # then any function may be a callee
        for function in code_object.functions:
            entry = self._listing.index_of(function.address)
            if function.size and entry is not None and (callers_unknown or not self._reached[entry]):
                self._function(function, entry, callers_unknown)
        if callers_unknown:
            self._nameless_functions()

        scopes = (Scope(kind, self._code.place.artifact, self._code.arch.name) for kind in _KINDS)
        coverage = Coverage(
            kernels=complete, instructions=int(self._reached.sum()), unchecked=tuple(self._unchecked)
        )
        examined = frozenset(() if self._unchecked else scopes)
        outcome = Outcome(findings=tuple(self._findings), coverage=coverage, examined=examined)
        return Scanned(outcome, self._assumptions)

    def _kernel(self, kernel: Kernel) -> bool:
        offsets = (0, _PRELOAD_PROLOGUE) if kernel.descriptor.preloads_arguments else (0,)
        places = (self._listing.index_of(kernel.address + offset) for offset in offsets)
        entries = [place for place in places if place is not None]
        if len(entries) < len(offsets):
            self._give_up(kernel, "no instruction starts at its entry point")
            return False
        routine = self._routines.starting_at(entries)
        program = program_of(self._routines, routine, is_kernel=True, has_lds=_has_lds(kernel))
        findings, complete = self._program(kernel, program)
        self._findings += findings
        return complete

    def _nameless_functions(self) -> None:
        """Stripping takes a function's symbol, and a pointer still leads to its code."""
        listing = self._listing
        for entry in np.flatnonzero(~self._reached & ~listing.rows["padding"]).tolist():
            address = int(listing.address[entry])
            around = listing.function_at(address)
            if self._reached[entry] or (around and not isinstance(around, Kernel)):
                continue
            routine = self._routines.function(entry)
            if routine.loose_jumps or not around:  # in a kernel, code that never returns is merely dead
                size = int(listing.address[routine.places[-1]]) + 4 - address
                self._function(Function(NAMELESS, address, size), entry, True)
            self._reached[routine.places] = True

    def _function(self, function: Function, entry: int, callers_unknown: bool) -> None:
        routine = self._routines.function(entry)
        program = program_of(
            self._routines,
            routine,
            is_kernel=False,
            to_unknown_caller=callers_unknown,
            has_lds=self._any_has_lds,
        )
        called = bool(self._reached[entry])
        findings, _ = self._program(function, program)
        # What is wrong inside a function with a known caller has been reported for that caller.
        self._findings += (finding for finding in findings if not called or finding.rule == "R7")
        if callers_unknown and (use := _use_before_wait(program)) is not None:
            self._findings.append(self._describer(function, program).no_wait_on_entry(routine.roots[0], use))

    def _program(self, function: Function, program: Program) -> tuple[list[Finding], bool]:
        """Its findings, and whether all of it was checked."""
        graph, table, describer = program.graph, self._listing.table, self._describer(function, program)
        self._reached[program.places] = True
        findings = [
            *map(describer.early_use, early_uses(graph)),
            *map(describer.short_gap, short_gaps(graph, table.needed)),
        ]

        forms, flows = graph.rows["form"], graph.rows["flow"]
        assuming = np.unique(forms[graph.forms["assumes"][forms]]).tolist()
        self._assumptions.update({table.remarks[form] or "" for form in assuming})
        self._assumptions.update([_UNKNOWN_CALL] if program.calls_unknown else [])
        if stops := np.flatnonzero(flows == Flow.UNKNOWN).tolist() or program.dead_ends:
            site = describer.site("", stops[0])
            reasons = {
                Flow.UNKNOWN: table.remarks[forms[stops[0]]],
                Flow.NEXT: "the code ends with no s_endpgm",
            }
            reason = reasons.get(flows[stops[0]], "its target is not known")
            self._give_up(function, f"the scan stops at {site.offset:+}, `{site.instruction}`: {reason}")
        return list(_once_each(findings)), not stops

    def _give_up(self, function: Function, reason: str) -> None:
        self._unchecked.append(
            f"{self._code.place.artifact}: {function.name} on {self._code.arch.name}: {reason}"
        )

    def _describer(self, function: Function, program: Program) -> Describer:
        return Describer(self._code.place.artifact, self._listing, self._source_at, function, program)

    def _source_at(self, address: int) -> tuple[str, int] | None:
        return self._code.own_line(self._lines.at(address)) if self._lines else None

    @cached_property
    def _any_has_lds(self) -> bool:
        """Whether a function may be called with LDS. With no kernel here, its callers are elsewhere."""
        kernels = self._listing.code_object.kernels
        return not kernels or any(map(_has_lds, kernels))

    @cached_property
    def _lines(self) -> LineTable | None:
        code_object = self._listing.code_object
        return LineTable(code_object.image) if code_object.has_line_table() else None


def _has_lds(kernel: Kernel) -> bool:
    return not kernel.descriptor.resources3 & _TG_SPLIT


def _once_each(findings: list[Finding]) -> Iterator[Finding]:
    """A function that is called from several places has a copy for each, and one fault in all of them."""
    closest: dict[tuple[Kind, Site], Finding] = {}
    for finding in findings:
        kept = closest.setdefault((finding.kind, finding.sites[1]), finding)
        if (finding.severity.rank, finding.distance or 0) < (kept.severity.rank, kept.distance or 0):
            closest[finding.kind, finding.sites[1]] = finding
    return iter(closest.values())


def _use_before_wait(program: Program) -> int | None:
    """The first node that could meet a caller's load, or hand it on, before both counters were waited for."""
    rows, waited = program.graph.rows, np.zeros(2, np.bool_)
    for node in range(program.graph.roots[0], len(rows)):
        row = rows[node]
        waited |= row["wait"] == 0
        if waited.all():
            break
        touched = row["first"][row["first"] < row["end"]]
        may_be_loaded = (touched < _ARGUMENT_SGPRS) | (touched >= FIRST_VGPR)
        if row["flow"] not in (Flow.NEXT, Flow.GET_PC) or may_be_loaded.any():
            return node
    return None
