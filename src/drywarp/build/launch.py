"""The `launch` step. It runs `drywarp launch` as a command, which gives it a log, a time limit and Ctrl-C."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final

import msgspec
from msgspec.structs import replace

from drywarp.build.globs import matching, no_match
from drywarp.build.running import RunningStep
from drywarp.emulator.amdgpu.registers import EMULATED_ARCHS
from drywarp.manifest.steps import Launch
from drywarp.results.findings import Finding
from drywarp.results.outcome import EXIT_CODES, Coverage, Outcome, Status
from drywarp.toolchain.archs import parse_arch

_ERROR_PREFIX, _HINT_PREFIX = "error: ", "  hint: "
_TABLES: Final = ("set", "save", "compare")
_VALUES: Final = ("shared", "stack", "seed", "rtol", "atol", "max_instructions")


def run_launch(running: RunningStep, launch: Launch) -> None:
    """A finding does not stop the steps after it, since the baseline may accept it."""
    cwd = running.folders.cwd
    files = matching(running.folders.out, launch.file) or matching(cwd, launch.file)
    if not files:
        running.fail(no_match(running.folders.out, launch.file), fix="install the file, or mend the pattern")
    # A library and the links to it are one file.
    files = list({file.resolve(): file for file in sorted(files, key=Path.is_symlink, reverse=True)}.values())
    running.inputs += [str(path.absolute()) for path in (*files, *_data_files(launch, cwd))]
    for arch in _archs(running, launch):
        for number, file in enumerate(files, 1):
            phase = " ".join(filter(None, (arch, str(number) if len(files) > 1 else "")))
            running.outcomes.append(_launch(running, launch, file, arch, phase))


def _archs(running: RunningStep, launch: Launch) -> Iterator[str | None]:
    if not (launch.arch or running.recipe.archs):
        yield None
    for arch in launch.arch or running.recipe.archs:
        name = parse_arch(arch).name
        if (excuse := excuse_for(running, name)) and name not in EMULATED_ARCHS:
            running.outcomes.append(excuse)
        else:
            yield arch


def excuse_for(running: RunningStep, arch: str) -> Outcome | None:
    """If the target lets this architecture go unchecked."""
    for pattern, why in running.recipe.unchecked.items():
        if fnmatchcase(arch, pattern.lower()):
            return Outcome(coverage=Coverage(excused=(f"{running.title}: {arch} is not emulated: {why}",)))
    return None


def _launch(running: RunningStep, launch: Launch, file: Path, arch: str | None, phase: str) -> Outcome:
    given = os.path.relpath(file, running.folders.cwd)
    words = ["launch", given, launch.kernel, *_options(launch), *(["--arch", arch] if arch else [])]
    arguments = ["--"] * any(word.startswith("-") for word in launch.args) + list(launch.args)
    record = running.workspace / "outcome.json"
    record.unlink(missing_ok=True)
    own = ["--threads", str(running.jobs), "--outcome", str(record)]
    said: list[str] = []
    command = running.attempt(
        [sys.executable, "-P", "-m", "drywarp", *words, *own, *arguments],
        phase,
        shown=shlex.join(["drywarp", *words, *arguments]),
        reader=lambda text: said.extend(text.splitlines()),
    )
    if command.ended.code == EXIT_CODES[Status.ERROR] and (message := _after(_ERROR_PREFIX, said)):
        running.fail(message, fix=_after(_HINT_PREFIX, said))
    if not command.succeeded:
        running.give_up(command)

    def moved(text: str) -> str:
        return str(file) + text.removeprefix(given) if text.startswith(given) else text

    return seen_from_here(msgspec.json.decode(record.read_bytes(), type=Outcome), moved, moved)


def _options(launch: Launch) -> Iterator[str]:
    for name in ("grid", "block"):
        yield from (f"--{name}", ",".join(map(str, getattr(launch, name))))
    for name in _VALUES:
        if (value := getattr(launch, name)) is not None:
            yield from (f"--{name.replace('_', '-')}", str(value))
    for table in _TABLES:
        for name, value in getattr(launch, table).items():
            yield from (f"--{table}", f"{name}={value}")


def _data_files(launch: Launch, cwd: Path) -> Iterator[Path]:
    """A file's name may have a parameter's name and a type in front."""
    for word in (*launch.args, *launch.set.values(), *launch.compare.values()):
        paths = (cwd / word.split("=", prefixes)[-1] for prefixes in range(3))
        yield from filter(os.path.isfile, paths)


def _after(prefix: str, lines: list[str]) -> str:
    return next((line.removeprefix(prefix) for line in lines if line.startswith(prefix)), "")


def seen_from_here(outcome: Outcome, moved: Callable[[str], str], reworded: Callable[[str], str]) -> Outcome:
    """The step may have run in another folder than this process, whose paths the reports show."""

    def moved_finding(finding: Finding) -> Finding:
        sites = tuple(replace(site, file=site.file and moved(site.file)) for site in finding.sites)
        fix = finding.fix
        for file in {site.file for site in finding.sites if site.file}:
            fix = fix.replace(f"({file}:", f"({moved(file)}:")
        return replace(finding, artifact=finding.artifact and moved(finding.artifact), sites=sites, fix=fix)

    runs = tuple(replace(each, artifact=moved(each.artifact)) for each in outcome.coverage.runs)
    return Outcome(
        findings=tuple(map(moved_finding, outcome.findings)),
        coverage=replace(
            outcome.coverage, runs=runs, unchecked=tuple(map(reworded, outcome.coverage.unchecked))
        ),
        examined=frozenset(
            each._replace(artifact=each.artifact and moved(each.artifact)) for each in outcome.examined
        ),
    )
