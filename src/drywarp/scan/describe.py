"""Turns what the analyses found in one kernel into findings."""

from collections.abc import Callable
from itertools import pairwise
from typing import Final

import numpy as np

from drywarp.binary.code_object import Function
from drywarp.binary.items import stable_name
from drywarp.isa.effects import NEAR, Flow, wait_instruction
from drywarp.isa.instruction import without_constants
from drywarp.isa.registers import register_name
from drywarp.isa.table import IMPLICIT, READ, SLOTS
from drywarp.results.findings import Finding, Kind, Severity, Site, Span, stable_id
from drywarp.scan.gaps import ShortGap
from drywarp.scan.graph import Spans
from drywarp.scan.listing import Listing
from drywarp.scan.program import Program
from drywarp.scan.waits import EarlyUse
from drywarp.system.text import counted

NAMELESS: Final = "(a function with no symbol)"
_LONGEST_NOP: Final = 16

SourceLookup = Callable[[int], tuple[str, int] | None]


class Describer:
    def __init__(
        self, artifact: str, listing: Listing, source_at: SourceLookup, kernel: Function, program: Program
    ):
        self._artifact = artifact
        self._stable_name = stable_name(artifact)
        self._listing = listing
        self._source_at = source_at
        self._kernel = kernel
        self._program = program

    def early_use(self, found: EarlyUse) -> Finding:
        row = self._program.graph.rows[found.use]
        access = self._program.graph.forms[row["form"]]["access"].tolist()
        first, end = row["first"].tolist(), row["end"].tolist()
        reads = any(
            access[slot] & READ and first[slot] <= found.register < end[slot] for slot in range(SLOTS)
        )
        if row["flow"] == Flow.JUMP_REGISTER and end[IMPLICIT]:
            rule, role, problem = "R7", "return", "the function returns while the load of {} is in flight"
        elif reads:
            rule, role, problem = "R1", "read", "{} is read while its load is in flight"
        else:
            rule, role, problem = "R2", "write", "{} is overwritten while its load is in flight"
        return self._finding(
            Kind.REGISTER_HAZARD,
            Severity.ERROR if found.distance <= NEAR else Severity.WARNING,
            rule,
            problem.format(register_name(found.register)),
            wait_instruction(found.wait),
            (self.site("load", found.load), self.site(role, found.use)),
            found.path,
            count=found.uses,
        )

    def short_gap(self, found: ShortGap) -> Finding:
        longest, rest = divmod(found.needed - found.present, _LONGEST_NOP)
        nops = [f"s_nop {states - 1}" for states in [_LONGEST_NOP] * longest + [rest] if states]
        problem = found.rule.text.format(register_name(found.register))
        return self._finding(
            Kind.SPACING_HAZARD,
            Severity.WARNING if found.rule.disputed else Severity.ERROR,
            found.rule.name,
            f"{problem}: {counted(found.needed, 'wait state')} needed, {found.present} present",
            "` and `".join(nops),
            (self.site("first", found.first), self.site("then", found.second)),
            found.path,
        )

    def no_wait_on_entry(self, entry: int, use: int) -> Finding:
        return self._finding(
            Kind.REGISTER_HAZARD,
            Severity.ERROR,
            "R7",
            "the function does not wait on entry, and a caller may leave loads in flight",
            "s_waitcnt vmcnt(0) lgkmcnt(0)",
            (self.site("entry", entry), self.site("use", use)),
            [(entry, use)],
        )

    def site(self, role: str, node: int) -> Site:
        index = self._program.places.item(node)
        address = self._listing.address.item(index)
        offset = address - self._kernel.address
        file, line = self._source_at(address) or (None, None)
        return Site(
            role=role,
            offset=offset,
            instruction=self._listing.text(index),
            function=None if 0 <= offset < self._kernel.size else self._callee_at(address),
            file=file,
            line=line,
        )

    def _finding(
        self,
        kind: Kind,
        severity: Severity,
        rule: str,
        problem: str,
        mend: str,
        sites: tuple[Site, Site],
        path: Spans,
        count: int = 1,
    ) -> Finding:
        arch, last = self._listing.table.arch, sites[1]
        texts = (without_constants(site.instruction or "") for site in sites)
        return Finding(
            kind=kind,
            severity=severity,
            message=f"{problem} (rule {rule})",
            fix=f"put `{mend}` before {last.offset:+}" + (f" ({last.file}:{last.line})" if last.file else ""),
            id=stable_id(kind, self._stable_name, arch, self._kernel.name, rule, *texts),
            artifact=self._artifact,
            arch=arch,
            kernel=self._kernel.name,
            count=count,
            sites=sites,
            rule=rule,
            distance=max(sum(last - first + 1 for first, last in path) - 2, 0),
            path=tuple(span for first, last in path for span in self._spans(first, last)),
        )

    def _callee_at(self, address: int) -> str:
        callee = self._listing.function_at(address)
        return callee.name if callee else NAMELESS

    def _spans(self, first: int, last: int) -> list[Span]:
        """Nodes that follow one another are not neighbours in the code where a jump or a call lies between."""
        places, starts = self._program.places, [first]
        if places.item(last) - places.item(first) != last - first:
            starts += (np.flatnonzero(np.diff(places[first : last + 1]) != 1) + first + 1).tolist()

        def offset(node: int) -> int:
            return self._listing.address.item(places.item(node)) - self._kernel.address

        return [Span(offset(start), offset(stop - 1)) for start, stop in pairwise([*starts, last + 1])]
