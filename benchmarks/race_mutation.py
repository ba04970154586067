"""Removes one barrier or weakens one wait in kernels that run, and counts how often the emulator notices.

Each mutant also runs with checks off, with its waves in reverse order and with its loads landing late. If that
changes its output, the fault is real, and an ordinary run that does not report it fails this one.
"""

import argparse
import contextlib
import itertools
import random
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from msgspec.structs import replace

import drywarp.triton
from benchmarks import aiter_workloads
from benchmarks.mutation import S_NOP, weakened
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
from tests.support.reference import Line, disassemble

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

    def faults(outcome: Outcome) -> set[object]:
        return {
            (each.kind, each.severity, *(site.offset for site in each.sites)) for each in outcome.findings
        }

    changes = original.changes()
    rng.shuffle(changes)
    barriers, waits = (
        [each for each in changes if bool(each.counter) == kind][:count] for kind in (False, True)
    )
    before, outputs = original.runs()
    for change in barriers + waits:
        after, mutant_outputs = original.with_change(change).runs(PATIENCE * before.coverage.instructions)
        where = f"{original.code.arch.name} {original.kernel.name} +{change.line.address - original.kernel.address}"
        yield Verdict(where, change, mutant_outputs != outputs, bool(faults(after) - faults(before)))


@contextlib.contextmanager
def mutating(count: int, rng: random.Random) -> Iterator[list[Verdict]]:
    """Every launch in the block is first tried with changes, and then runs as it is."""
    found: list[Verdict] = []

    def run(code, code_object, kernel, start, memory, options):
        found.extend(verdicts(Launch(code, kernel, start, memory), count, rng))
        return run_kernel(code, code_object, kernel, start, memory, options)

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
        module = drywarp.load(kernels.assembly(arch, level))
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
    print(f"{'':20}  mutants  reported  output changed  and not reported")
    for source in options.sources:
        run, count = SOURCES[source]
        with mutating(options.each or count, random.Random(options.seed)) as found:
            run()
        for kind in ("s_barrier", "s_waitcnt"):
            _print_row(f"{source} {kind}", [each for each in found if each.change.line.mnemonic == kind])
        everything += found
    _print_row("all", everything)
    print(f"raw rate: {sum(each.reported for each in everything) / len(everything):.1%}")
    missed = [each for each in everything if each.changed and not each.reported]
    for where, change, *_ in missed:
        print(f"MISSED: {where}: {change.counter or 'all'} of {change.line.text}")
    return bool(missed)


def _print_row(label: str, found: list[Verdict]) -> None:
    tally = Counter((each.changed, each.reported) for each in found)
    reported, changed = tally[False, True] + tally[True, True], tally[True, False] + tally[True, True]
    print(f"{label:20}  {len(found):7}  {reported:8}  {changed:14}  {tally[True, False]:16}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
