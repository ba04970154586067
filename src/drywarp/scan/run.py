"""The scan of a set of files.

One thread reads files and splits their code, worker processes decode each batch's new encodings, and the other
threads analyse the batch before, in compiled code.
"""

import contextlib
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from types import MappingProxyType
from typing import Final

from msgspec.structs import replace

from drywarp.binary import sycl
from drywarp.binary.code_object import CodeObject
from drywarp.binary.find import find_items
from drywarp.binary.items import NOT_LINKED, Format, GpuCode, HostBinary, Unreadable, no_kernels
from drywarp.binary.region import CorruptError
from drywarp.isa.effects import SCANNED_ARCHS
from drywarp.isa.pool import Pool
from drywarp.isa.table import Table
from drywarp.results.outcome import Coverage, Outcome, incomplete, merge
from drywarp.scan.code_object import Scanned, scan_code_object
from drywarp.scan.listing import Listing
from drywarp.system.cores import usable_cores
from drywarp.system.errors import MissingToolError
from drywarp.system.shard import WHOLE, Shard
from drywarp.system.text import counted
from drywarp.toolchain.archs import parse_arch

_BATCH_BYTES: Final = 2 << 20
_MOST_ENCODINGS: Final = 500_000  # for each architecture; past this the table starts afresh, to bound memory


def scan(
    paths: Sequence[Path],
    *,
    archs: Sequence[str] = (),
    excused: Mapping[str, str] = MappingProxyType({}),
    need_kernels: bool = True,
    workers: int | None = None,
    shard: Shard = WHOLE,
) -> Outcome:
    """`archs` leaves the others out. `excused` gives a reason for each pattern of those that may go unscanned."""
    selected = list(map(parse_arch, archs))
    workers = workers or usable_cores()
    unreadable: list[str] = []
    without_rules: dict[str, dict[str, None]] = defaultdict(dict)  # by architecture, its artifacts
    dealt, others, others_have_kernels = 0, 0, False
    with contextlib.closing(_Batches(workers)) as batches:
        # Code objects are dealt out in turn, so every shard must meet them in the same order.
        for item in find_items(paths if shard == WHOLE else sorted(paths), selected):
            if isinstance(item, Unreadable):
                unreadable.append(str(item))
            elif isinstance(item, HostBinary):
                if not selected and any(
                    each.name.startswith(sycl.SECTION_PREFIX) for each in item.elf.sections
                ):
                    without_rules["SYCL"][item.place.artifact] = None
            elif not selected or any(map(item.arch.runs_on, selected)):
                if item.arch.name not in SCANNED_ARCHS:
                    without_rules[item.arch.name][item.place.artifact] = None
                elif item.format is Format.UNLINKED:
                    unreadable.append(f"{item.place.artifact}: {NOT_LINKED}")
                elif shard.takes((dealt := dealt + 1) - 1):
                    batches.add(item)
                else:
                    others, others_have_kernels = others + 1, others_have_kernels or _has_kernels(item)
        outcome = merge([incomplete(*unreadable), batches.finish(), _unscanned(without_rules, excused)])

    coverage = outcome.coverage
    if need_kernels and not (
        coverage.kernels or others_have_kernels or coverage.unchecked or coverage.excused
    ):
        outcome = merge([outcome, incomplete(no_kernels(paths, selected))])
    if not others:
        return outcome
    left = f"shard {shard} leaves {others:,} of {counted(dealt, 'code object')} to the other shards"
    # Having seen only part of a file, it cannot tell the baseline that a finding is mended.
    return merge([replace(outcome, examined=frozenset()), Outcome(coverage=Coverage(excused=(left,)))])


def _has_kernels(code: GpuCode) -> bool:
    with contextlib.suppress(CorruptError):  # the shard that takes it says so
        return any(kernel.size for kernel in CodeObject(code.data).kernels)
    return False


def _unscanned(without_rules: Mapping[str, Mapping[str, None]], excused: Mapping[str, str]) -> Outcome:
    unchecked, waived = [], []
    for arch, artifacts in sorted(without_rules.items()):
        first, *others = artifacts
        where = f"{first} and {counted(len(others), 'other file')}" if others else first
        reasons = [reason for pattern, reason in excused.items() if fnmatchcase(arch, pattern.lower())]
        if reasons:
            waived.append(f"{where}: {arch} is not scanned: {reasons[0]}")
        else:
            unchecked.append(f"{where}: the scan has no rules for {arch}")
    return Outcome(coverage=Coverage(unchecked=tuple(unchecked), excused=tuple(waived)))


class _Batches:
    """Results come in the order of the input, whatever the number of threads."""

    def __init__(self, workers: int) -> None:
        self._pool = Pool(workers)
        self._threads = ThreadPoolExecutor(workers)
        self._tables: dict[str, Table] = {}
        self._batch: list[tuple[GpuCode, Listing]] = []
        self._batch_bytes = 0
        self._running: deque[Future[Scanned]] = deque()
        self._outcomes: list[Outcome] = []
        self._assumptions: Counter[str] = Counter()

    def add(self, code: GpuCode) -> None:
        try:
            code_object = CodeObject(code.data)
            if empty := sum(not kernel.size for kernel in code_object.kernels):
                self._outcomes.append(Outcome(coverage=Coverage(empty_kernels=empty)))
            if any(function.size for function in (*code_object.kernels, *code_object.functions)):
                self._batch.append((code, Listing(code_object, self._table(code.arch.name))))
                self._batch_bytes += len(code.data)
        except CorruptError as error:
            self._outcomes.append(incomplete(f"{code.place.artifact}: {error}"))
        if self._batch_bytes >= _BATCH_BYTES:
            self._submit()

    def finish(self) -> Outcome:
        self._submit()
        self._collect()
        assumed = tuple(
            f"in {counted(count, 'kernel or function', 'kernels or functions')}, {text}"
            for text, count in sorted(self._assumptions.items())
        )
        return merge([*self._outcomes, Outcome(coverage=Coverage(assumed=assumed))])

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._pool.close()

    def _table(self, arch: str) -> Table:
        if arch not in self._tables:
            self._tables[arch] = Table(arch)
        return self._tables[arch]

    def _submit(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        try:
            for table in self._tables.values():
                table.decode_new(self._pool)
        except MissingToolError as error:
            self._outcomes.append(incomplete(f"{error}: {error.hint}"))
            self._tables.clear()
            return
        self._collect()
        self._running.extend(self._threads.submit(scan_code_object, *work) for work in batch)
        self._tables = {
            arch: table for arch, table in self._tables.items() if len(table.texts) < _MOST_ENCODINGS
        }

    def _collect(self) -> None:
        while self._running:
            outcome, assumptions = self._running.popleft().result()
            self._outcomes.append(outcome)
            self._assumptions += assumptions
