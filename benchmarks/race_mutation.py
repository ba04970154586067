"""Removes one barrier or weakens one wait in kernels that run, and counts how often the emulator notices.

Each mutant also runs with checks off, with its waves in reverse order and with its loads landing late. If that
changes its output, the fault is real, and an ordinary run that does not report it fails this one.
"""

import argparse
import contextlib
import itertools
import random
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from msgspec.structs import replace

import drywarp.triton
from benchmarks import aiter_workloads
from benchmarks.mutation import S_NOP, S_WAITCNT, weakened
from drywarp.binary.code_object import CodeObject, Kernel
from drywarp.binary.elf import Elf
from drywarp.binary.items import GpuCode
from drywarp.binary.region import Region
from drywarp.emulator.amdgpu import launch
from drywarp.emulator.amdgpu.launch import run_kernel
from drywarp.emulator.amdgpu.start import Start
from drywarp.emulator.memory import Memory
from drywarp.emulator.options import Options
from drywarp.results.outcome import Outcome
from tests.emulator import kernels
from tests.support import triton_workloads
from tests.support.kernels import build
from tests.support.reference import Line, disassemble

S_BARRIER = 0xBF8A
SCHEDULES = ({"reverse": True}, {"late_loads": True}, {"reverse": True, "late_loads": True})
PATIENCE = 20  # times the original's instructions


class WithoutLines(CodeObject):
    """Reading the line table anew for each mutant would take most of the time."""

    def has_line_table(self) -> bool:
        return False


class Change(NamedTuple):
    line: Line
    counter: str | None  # the field that is raised by one; None for a barrier that is removed


class Verdict(NamedTuple):
    where: str
    change: Change
    changed: bool  # its output, under some schedule
    reported: bool  # by an ordinary run, in a finding that the original does not give
    absorbed: bool  # only as more places in a finding that the original gives too


COLUMNS: dict[str, Callable[[Verdict], bool]] = {
    "mutants": lambda _: True,
    "reported": lambda verdict: verdict.reported,
    "absorbed": lambda verdict: verdict.absorbed,
    "output changed": lambda verdict: verdict.changed,
    "missed": lambda verdict: verdict.changed and not (verdict.reported or verdict.absorbed),
}


class Launch(NamedTuple):
    code: GpuCode
    kernel: Kernel
    start: Start
    memory: Memory

    def changes(self) -> list[Change]:
        first, end = self.kernel.address, self.kernel.address + self.kernel.size
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(self.code.data)
            listing = disassemble(file.name, f"--start-address={first}", f"--stop-address={end}")
        lines = [line for lines in listing.values() for line in lines]
        barriers = [Change(line, None) for line in lines if line.mnemonic == "s_barrier"]
        return barriers + [
            Change(line, name) for line in lines for name in ("vmcnt", "lgkmcnt") if name in line.text
        ]

    def with_change(self, change: Change) -> "Launch":
        data = bytearray(self.code.data)
        text = next(each for each in Elf(Region.of_bytes(self.code.data)).sections if each.name == ".text")
        offset = change.line.address - text.address + text.offset
        (word,) = struct.unpack_from("<I", data, offset)
        assert word >> 16 == (S_WAITCNT if change.counter else S_BARRIER), change
        struct.pack_into(
            "<I", data, offset, weakened(word, change.counter) if change.counter else S_NOP << 16
        )
        return self._replace(code=replace(self.code, data=bytes(data)))

    def runs(self, limit: int | None = None) -> tuple[Outcome, list[object]]:
        """An ordinary run, and what each of the other schedules leaves behind. Memory is put back every time."""
        code_object = WithoutLines(self.code.data)
        buffers = [buffer.data for buffer in self.memory.buffers if buffer.data.flags.writeable]
        inputs = [buffer.copy() for buffer in buffers]

        def run(**schedule: bool) -> tuple[Outcome, object]:
            options = Options(threads=1, max_instructions=limit, checks=not schedule, **schedule)
            outcome = run_kernel(self.code, code_object, self.kernel, self.start, self.memory, options)
            output = [buffer.tobytes() for buffer in buffers], outcome.status
            for buffer, content in zip(buffers, inputs, strict=True):
                buffer[:] = content
            return outcome, output

        return run()[0], [run(**schedule)[1] for schedule in SCHEDULES]


def verdicts(original: Launch, count: int, rng: random.Random) -> Iterator[Verdict]:
    """Up to `count` barriers, and as many waits."""
    changes = original.changes()
    rng.shuffle(changes)
    barriers, waits = (
        [each for each in changes if bool(each.counter) == kind][:count] for kind in (False, True)
    )
    before, outputs = original.runs()
    for change in barriers + waits:
        after, mutant_outputs = original.with_change(change).runs(PATIENCE * before.coverage.instructions)
        code, kernel = original.code, original.kernel
        where = (
            f"{code.place.artifact}, {code.arch.name}: {kernel.name} +{change.line.address - kernel.address}"
        )
        reported = bool(_faults(after) - _faults(before))
        absorbed = not reported and _places(after) > _places(before)
        yield Verdict(where, change, mutant_outputs != outputs, reported, absorbed)


def _faults(outcome: Outcome) -> set[object]:
    return {(each.kind, each.severity, *(site.offset for site in each.sites)) for each in outcome.findings}


def _places(outcome: Outcome) -> int:
    """The pairs of instructions at fault."""
    counts = (re.search(r"at ([\d,]+) places", str(each.details)) for each in outcome.findings)
    return sum(int(count[1].replace(",", "")) if count else 1 for count in counts)


@contextlib.contextmanager
def mutating(count: int, rng: random.Random) -> Iterator[list[Verdict]]:
    """Every launch in the block is first tried with changes, and then runs as it is."""
    found: list[Verdict] = []

    def run(code, code_object, kernel, start, memory, *rest):
        found.extend(verdicts(Launch(code, kernel, start, memory), count, rng))
        return run_kernel(code, code_object, kernel, start, memory, *rest)

    with mock.patch.object(launch, "run_kernel", run):
        yield found


def run_triton() -> None:
    for arch, workloads in triton_workloads.WORKLOADS.items():
        with drywarp.triton.emulate(arch):
            for workload in workloads.values():
                workload()


def run_aiter() -> None:
    for name, workload in aiter_workloads.WORKLOADS.items():
        workload(aiter_workloads.kernel(name))


def run_hip() -> None:
    for arch, level in itertools.product(kernels.ARCHS, kernels.LEVELS):
        with tempfile.TemporaryDirectory() as folder:  # linked, so that all the code is in one section
            source = Path(kernels.assembly(arch, level)).read_text()
            module = drywarp.load(build(Path(folder, f"kernels{level}.hsaco"), source, arch))
        for name in kernels.CASES:
            kernels.make_case(name).launch(module)


# With the barriers, and the waits, to draw from each launch: the HIP kernels make far more launches.
SOURCES = {"hip": (run_hip, 2), "triton": (run_triton, 10), "aiter": (run_aiter, 20)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=list(SOURCES), help=f"some of {', '.join(SOURCES)}")
    parser.add_argument("--each", type=int, help="barriers, and waits, from each launch")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    everything: list[Verdict] = []
    print(f"{'':20}  {'  '.join(COLUMNS)}")
    for source in options.sources:
        run, count = SOURCES[source]
        with mutating(options.each or count, random.Random(options.seed)) as found:
            run()
        for kind in ("s_barrier", "s_waitcnt"):
            _print_row(f"{source} {kind}", [each for each in found if each.change.line.mnemonic == kind])
        for where, change, *_ in filter(COLUMNS["missed"], found):
            print(f"MISSED: {where}: {change.counter or 'all'} of {change.line.text}", flush=True)
        everything += found
    _print_row("all", everything)
    print(f"raw rate: {sum(each.reported for each in everything) / len(everything):.1%}")
    return any(map(COLUMNS["missed"], everything))


def _print_row(label: str, found: list[Verdict]) -> None:
    cells = (f"{sum(map(counts, found)):{len(title)}}" for title, counts in COLUMNS.items())
    print(f"{label:20}  {'  '.join(cells)}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
