"""The audit of a set of files. Nothing in them is executed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

import msgspec

from drywarp.audit.archs import Holdings
from drywarp.audit.growth import growth
from drywarp.audit.kernels import kernel_row, over_budget, unknown_to_budget, unlaunchable
from drywarp.audit.libraries import Libraries, missing_links
from drywarp.audit.sycl import audit_sycl
from drywarp.audit.symbols import RequiredSymbols
from drywarp.audit.wanted import Budget, Wanted
from drywarp.binary.dynamic import read_linkage
from drywarp.binary.elf import MAGIC, Elf
from drywarp.binary.find import find_items
from drywarp.binary.items import NOT_LINKED, Format, GpuCode, HostBinary, Unreadable, no_kernels
from drywarp.binary.kernels import kernel_resources
from drywarp.binary.region import CorruptError, Region
from drywarp.binary.sycl import sycl_images
from drywarp.isa.hardware import hardware_of
from drywarp.results.findings import Finding, Kind
from drywarp.results.kernels import KernelRow
from drywarp.results.outcome import Coverage, Outcome, Scope, incomplete, merge
from drywarp.toolchain.archs import Arch, parse_arch

_ARCH_KINDS: Final = (Kind.WRONG_ARCH, Kind.MISSING_ARCH)


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    outcome: Outcome
    kernels: tuple[KernelRow, ...]


def audit(paths: Sequence[Path], wanted: Wanted) -> Audit:
    auditor = _Auditor(paths, wanted)
    for item in find_items(paths, auditor.archs):
        if isinstance(item, Unreadable):
            auditor.unchecked.append(str(item))
            continue
        try:
            if isinstance(item, GpuCode):
                auditor.add_code(item)
            else:
                auditor.add_host(item)
        except CorruptError as error:
            auditor.unchecked.append(f"{item.place.artifact}: {error}")
    return auditor.finish()


def compared(new: Audit, old_paths: Sequence[Path], archs: Sequence[str]) -> Audit:
    """Adds a finding for each kernel that grew since the build in `old_paths`."""
    old = audit(old_paths, Wanted(archs=archs))
    comparison = Outcome(
        findings=tuple(growth(old.kernels, new.kernels)),
        examined=frozenset(Scope(Kind.RESOURCE_GROWTH, row.artifact, row.arch) for row in new.kernels),
    )
    outcome = merge([new.outcome, comparison, incomplete(*old.outcome.coverage.unchecked)])
    return Audit(outcome=outcome, kernels=new.kernels)


class _Auditor:
    def __init__(self, paths: Sequence[Path], wanted: Wanted) -> None:
        self.archs = list(dict.fromkeys(map(parse_arch, wanted.archs)))
        self.unchecked: list[str] = []
        self._paths = paths
        self._wanted = wanted
        self._rows: list[KernelRow] = []
        self._empty = 0
        self._findings: list[Finding] = []
        self._examined: set[Scope] = set()
        self._needed: list[str] = []
        self._sycl: list[Outcome] = []
        self._holdings = Holdings()
        self._symbols = RequiredSymbols(wanted.symbols)
        self._libraries = Libraries(
            wanted.library_paths, [*wanted.library_hints, *filter(Path.is_dir, paths)]
        )

    def add_code(self, code: GpuCode) -> None:
        artifact, hardware = code.place.artifact, hardware_of(code.arch)
        kernels = kernel_resources(code)
        self._holdings.add(code, (kernel.name for kernel in kernels))
        self._symbols.see(kernel.name for kernel in kernels)
        if self._symbols.absent and code.data.startswith(MAGIC):
            self._see_symbols(Elf(Region.of_bytes(code.data)))
        if self._wanted.budget != Budget():
            self._examined.add(Scope(Kind.OVER_BUDGET, artifact, code.arch.name))
        if self.archs:
            archs = (code.arch, *self.archs)
            self._examined.update(Scope(kind, artifact, arch.name) for kind in _ARCH_KINDS for arch in archs)
        if code.format is Format.UNLINKED:
            self.unchecked.append(f"{artifact}: {NOT_LINKED}")
        elif kernels and hardware is None:
            self.unchecked.append(f"{artifact}: the limits of {code.arch.name} are not known")
        for kernel in kernels:
            if kernel.empty:
                self._empty += 1
                continue
            self._rows.append(row := kernel_row(code, kernel, hardware, self._wanted.budget))
            if hardware:
                self._findings += unlaunchable(row, kernel, hardware)

    def add_host(self, host: HostBinary) -> None:
        if self._symbols.absent:
            self._see_symbols(host.elf)
        linkage = read_linkage(host.elf)
        self._needed += linkage.needed
        if self._wanted.resolve_libraries:
            self._findings += self._libraries.missing(host.place, linkage)
            self._examined.add(Scope(Kind.MISSING_LIBRARY, host.place.artifact))
        if images := list(sycl_images(host.elf)):
            self._sycl.append(audit_sycl(host.place.artifact, images, self._wanted))

    def _see_symbols(self, binary: Elf) -> None:
        self._symbols.see(symbol.name for symbol in binary.all_symbols() if symbol.section)

    def finish(self) -> Audit:
        rows, budget = tuple(_without_compiled_ptx(self._rows)), self._wanted.budget
        everything = str(self._paths[0]) if self._paths else ""
        for row in rows:
            self._findings += over_budget(row, budget, hardware_of(Arch(row.arch)))
            self.unchecked += unknown_to_budget(row, budget)
        if self.archs:
            self._findings += self._holdings.findings(self.archs, everything)
        if self._wanted.symbols:
            self._findings += self._symbols.findings(everything)
            self._examined.add(Scope(Kind.MISSING_SYMBOL, everything))
        self._findings += missing_links(everything, self._needed, self._wanted.links)
        coverage = Coverage(
            audited_kernels=len(rows),
            empty_kernels=self._empty,
            unchecked=tuple(self.unchecked),
        )
        outcome = Outcome(
            findings=tuple(self._findings),
            coverage=coverage,
            examined=frozenset(self._examined),
            kernels=rows,
        )
        outcome = merge([outcome, *self._sycl])
        if self._wanted.need_kernels and not (outcome.coverage.audited_kernels or outcome.coverage.unchecked):
            outcome = merge([outcome, incomplete(no_kernels(self._paths))])
        return Audit(outcome=outcome, kernels=rows)


def _without_compiled_ptx(rows: Sequence[KernelRow]) -> Iterator[KernelRow]:
    """A kernel that is there both as PTX and as machine code for the same chip is listed once."""

    def key(row: KernelRow) -> tuple[str, str, str]:
        return row.artifact, Arch(row.arch).chip, row.name

    compiled = {key(row) for row in rows if row.format == Format.CUBIN}
    return (row for row in rows if row.format != Format.PTX or key(row) not in compiled)
