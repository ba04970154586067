"""The one record that every stage returns, and the one place that turns it into a status."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum
from functools import reduce
from itertools import chain
from operator import or_
from typing import Final, NamedTuple

import msgspec

from drywarp.results.findings import Finding, Kind, Severity
from drywarp.results.kernels import KernelRow


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    INCOMPLETE = "incomplete"


EXIT_CODES: Final = {Status.PASSED: 0, Status.FAILED: 1, Status.ERROR: 2, Status.INCOMPLETE: 3}


class KernelRuns(msgspec.Struct, frozen=True, kw_only=True):
    """The launches of one kernel on the emulator."""

    artifact: str
    arch: str
    kernel: str
    launches: int = 1
    executed: int  # instructions, counted once for each wave
    instructions: int  # in the kernel and the functions that it calls
    reached: int  # how many of those ran, in any launch
    digest: str = ""  # of its code, which tells apart kernels of one name
    reached_mask: str = "0"  # in hexadecimal: bit n is set if the nth of those instructions ran

    @property
    def identity(self) -> tuple[str, ...]:
        return self.artifact, self.arch, self.kernel, self.digest

    def plus(self, other: "KernelRuns") -> "KernelRuns":
        """Launches that called other functions through pointers number their instructions differently."""
        widest = max(self, other, key=lambda each: each.reached)
        alike = (each for each in (self, other) if each.instructions == widest.instructions)
        mask = reduce(or_, (int(each.reached_mask, 16) for each in alike))
        return msgspec.structs.replace(
            widest,
            launches=self.launches + other.launches,
            executed=self.executed + other.executed,
            reached=max(widest.reached, mask.bit_count()),
            reached_mask=f"{mask:x}",
        )


def digest_of(instructions: Iterable[str]) -> str:
    return hashlib.blake2b("\n".join(instructions).encode(), digest_size=8).hexdigest()


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    kernels: int = 0  # scanned from end to end, plus those in `runs`
    instructions: int = 0  # scanned, plus those executed in `runs`
    launches: int = 0
    runs: tuple[KernelRuns, ...] = ()
    audited_kernels: int = 0
    empty_kernels: int = 0  # symbols with no code, which count as neither scanned nor audited
    unchecked: tuple[str, ...] = ()  # one line for each thing that makes the status incomplete
    excused: tuple[str, ...] = ()  # not checked, because the user said so
    assumed: tuple[str, ...] = ()  # checked, on a premise that the code does not show to be true


class Scope(NamedTuple):
    """A place where a stage looked for one kind of finding. The fields are those of `Finding`."""

    kind: Kind
    artifact: str | None
    arch: str | None = None
    kernel: str | None = None  # None for all of them


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...] = ()
    coverage: Coverage = Coverage()
    examined: frozenset[Scope] = frozenset()  # a rewritten baseline drops mended entries only from these
    kernels: tuple[KernelRow, ...] = ()  # those that were audited

    @property
    def status(self) -> Status:
        if any(finding.severity is Severity.ERROR for finding in self.findings):
            return Status.FAILED
        return Status.INCOMPLETE if self.coverage.unchecked else Status.PASSED


def incomplete(*reasons: str) -> Outcome:
    return Outcome(coverage=Coverage(unchecked=reasons))


def merge(outcomes: Iterable[Outcome]) -> Outcome:
    parts = list(outcomes)
    coverages = [part.coverage for part in parts]
    runs = _by_kernel(chain.from_iterable(coverage.runs for coverage in coverages))
    return Outcome(
        findings=tuple(chain.from_iterable(part.findings for part in parts)),
        coverage=Coverage(
            kernels=sum(coverage.kernels - len(coverage.runs) for coverage in coverages) + len(runs),
            instructions=sum(coverage.instructions for coverage in coverages),
            launches=sum(coverage.launches for coverage in coverages),
            runs=runs,
            audited_kernels=sum(coverage.audited_kernels for coverage in coverages),
            empty_kernels=sum(coverage.empty_kernels for coverage in coverages),
            unchecked=_once_each(coverage.unchecked for coverage in coverages),
            excused=_once_each(coverage.excused for coverage in coverages),
            assumed=_once_each(coverage.assumed for coverage in coverages),
        ),
        examined=frozenset(chain.from_iterable(part.examined for part in parts)),
        kernels=tuple(chain.from_iterable(part.kernels for part in parts)),
    )


def _by_kernel(runs: Iterable[KernelRuns]) -> tuple[KernelRuns, ...]:
    merged: dict[tuple[str, ...], KernelRuns] = {}
    for new in runs:
        old = merged.get(new.identity)
        merged[new.identity] = old.plus(new) if old else new
    return tuple(merged.values())


def _once_each(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))
