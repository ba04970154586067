"""The `emulate` step: a `run` step under `drywarp run`, once for each of the target's architectures."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from drywarp.build.launch import excuse_for, seen_from_here
from drywarp.build.running import RunningStep, StepStoppedError
from drywarp.build.shell import attempt_script, judge_script
from drywarp.results.outcome import EXIT_CODES, Outcome, Status, incomplete
from drywarp.results.program import ProgramRun
from drywarp.toolchain.archs import EMULATED_DEVICES, parse_arch


def run_emulated(running: RunningStep, script: str) -> None:
    """A finding does not stop the steps after it, since the baseline may accept it."""
    record = running.workspace / "outcome.json"
    for arch in _archs(running):
        record.unlink(missing_ok=True)
        options = [
            "--threads",
            str(running.jobs),
            "--outcome",
            str(record),
            *(["--arch", arch] if arch else []),
        ]
        earlier = len(running.tests.runs)
        wrapper = [sys.executable, "-P", "-m", "drywarp", "run", *options, "--"]
        command = attempt_script(running, script, wrapper, phase=arch or "")
        if record.exists():
            run = msgspec.json.decode(record.read_bytes(), type=ProgramRun)
            running.outcomes.append(_seen_from_here(running, run.outcome, command.title))
            if run.code and run.is_excused and not command.ended.limit:
                reason = f"it exited with {run.code}, perhaps only for what is unchecked (see {command.log})"
                running.outcomes.append(incomplete(f"{command.title}: {reason}"))
                raise StepStoppedError
        elif command.succeeded or command.ended.code == EXIT_CODES[Status.INCOMPLETE]:
            running.outcomes.append(
                incomplete(f"{command.title}: the emulator did not start (see {command.log})")
            )
            raise StepStoppedError
        judge_script(running, script, command, running.tests.runs[earlier:])


def _archs(running: RunningStep) -> Iterator[str | None]:
    if not running.recipe.archs:
        yield None
    for chip, name in {arch.chip: arch.name for arch in map(parse_arch, running.recipe.archs)}.items():
        if chip in EMULATED_DEVICES:
            yield chip
        else:
            running.outcomes.append(
                excuse_for(running, name) or incomplete(f"{running.title}: {name} is not emulated")
            )


def _seen_from_here(running: RunningStep, outcome: Outcome, title: str) -> Outcome:
    def moved(name: str) -> str:
        path = running.folders.cwd / name
        if not path.exists():
            return name
        return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)

    return seen_from_here(outcome, moved, lambda reason: f"{title}: {reason}")
