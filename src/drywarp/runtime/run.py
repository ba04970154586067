"""Judges a program by what it did on the emulator, and by how it ended."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from drywarp.binary import elf
from drywarp.binary.items import stable_name
from drywarp.binary.region import CorruptError, Region
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Outcome, incomplete, merge
from drywarp.results.program import ProgramRun
from drywarp.runtime.errors import STATIC_RUNTIME
from drywarp.runtime.session import serve_program
from drywarp.runtime.settings import Settings, matches
from drywarp.system.errors import DrywarpError
from drywarp.system.process import find_program


def run_program(arguments: Sequence[str], settings: Settings, *, output: int) -> ProgramRun:
    name = arguments[0]
    if not (program := find_program(name, os.environ, Path.cwd())):
        is_there = Path(name).is_file()
        hint = (
            "check the path" if not is_there else "make it executable" if "/" in name else f"write ./{name}"
        )
        raise DrywarpError(f"cannot run {name}: there is no such program", hint=hint)
    seen, ending = serve_program(program, arguments, settings, output=output)
    if isinstance(ending, str):
        raise DrywarpError(f"cannot run {name}: {ending}", hint="check that it is a program for this machine")
    if not seen.coverage.launches and not seen.coverage.unchecked and _has_static_runtime(Path(program)):
        seen = merge([seen, incomplete(f"{name}: {STATIC_RUNTIME}")])
    missed = [
        f'no kernel that matches "{pattern}" was launched'
        for pattern in settings.kernels
        if not any(matches(runs.kernel, pattern) for runs in seen.coverage.runs)
    ]
    reasons = missed or ["no kernel was launched"] * (not seen.coverage.launches)
    if ending or seen.coverage.unchecked:  # then it may not have got as far as a known fault
        seen = replace(seen, examined=frozenset())
    code = ending if ending >= 0 else 128 - ending
    return ProgramRun(merge([seen, incomplete(*reasons)]), code, bool(seen.coverage.unchecked))


def program_failure(name: str, run: ProgramRun) -> Outcome:
    if not run.code:
        return Outcome()
    known = run.code - 128 in signal.valid_signals() and run.code - 128 < signal.SIGRTMIN
    how = f"exited with {run.code}" + (f" ({signal.Signals(run.code - 128).name})" if known else "")
    finding = Finding(
        kind=Kind.STEP_FAILED,
        severity=Severity.WARNING if run.is_excused else Severity.ERROR,
        message=f"{name} {how}",
        fix="see first to what is unchecked, which may be the cause" if run.is_excused else "see its output",
        id=stable_id(Kind.STEP_FAILED, stable_name(name), run.code),
    )
    return Outcome(findings=(finding,))


def _has_static_runtime(program: Path) -> bool:
    """A shared build has to import the function that registers its GPU code."""
    try:
        with program.open("rb") as file:
            region = Region.of_file(file)
            if not region.peek(0, 8).startswith(elf.MAGIC_64_LITTLE):
                return False
            binary = elf.Elf(region)
            sections = {section.name: section for section in binary.sections}
            names = binary.content(sections[".dynstr"]).read() if ".dynstr" in sections else b""
            return ".nv_fatbin" in sections and b"libcudart.so" not in names
    except (OSError, CorruptError):
        return False
