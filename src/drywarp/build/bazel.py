"""The `bazel` step."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Final
from urllib.parse import unquote
from xml.etree import ElementTree

import msgspec

from drywarp.build.cache.inputs import shared_toolchain
from drywarp.build.output.runners import TestRun
from drywarp.build.running import RunningStep, StepStoppedError
from drywarp.build.testing import found_no_tests, judge_tests
from drywarp.manifest.records import STATE_FOLDER
from drywarp.manifest.steps import Bazel
from drywarp.results.outcome import Coverage, Outcome, incomplete
from drywarp.system.caches import user_cache, writable
from drywarp.system.folders import exclusive, remove_tree
from drywarp.system.space import cut_short
from drywarp.system.text import counted
from drywarp.toolchain.java import java_for_bazel

_LABEL: Final = re.compile(r"^@{0,2}[\w.~+-]*//\S*:\S", re.MULTILINE)


# The part of the Build Event Protocol that is read here.
class _File(msgspec.Struct, frozen=True):
    name: str = ""
    uri: str = ""

    @property
    def path(self) -> Path | None:
        return Path(unquote(self.uri.removeprefix("file://"))) if self.uri.startswith("file://") else None


class _Body(msgspec.Struct, rename="camel"):
    files: tuple[_File, ...] = ()
    test_action_output: tuple[_File, ...] = ()


class _Event(msgspec.Struct, rename="camel"):
    named_set_of_files: _Body | None = None
    test_result: _Body | None = None
    completed: _Body | None = None


def run_bazel(running: RunningStep, bazel: Bazel) -> None:
    base = output_base(running.folders.cwd, running.recipe.variables.get("DRYWARP_TARGET", ""))
    running.env.update(java_for_bazel(running.env, running.folders.cwd))
    with exclusive(base.with_suffix(".lock"), running.surroundings.cancel):
        _drop_if_stale(running, base)
        try:
            (_query if bazel.query else _build)(running, bazel, base)
        finally:
            running.space.look()
            if running.space.ran_short:  # Bazel would trust an output that was cut short
                base.with_suffix(".toolchain").unlink()
            if running.warnings.warnings:
                base.with_suffix(".warned").touch()


def output_base(workspace: Path, target: str) -> Path:
    """Outside the workspace, which `//...` would otherwise descend into, and the same for every run."""
    name = hashlib.sha256(os.fsencode(f"{workspace}\0{target}")).hexdigest()[:16]
    return writable(user_cache(), "bazel") / name


def _drop_if_stale(running: RunningStep, base: Path) -> None:
    """Bazel neither notices a new system compiler, nor repeats the warnings of an action that it reuses."""
    stamp, warned = base.with_suffix(".toolchain"), base.with_suffix(".warned")
    toolchain = shared_toolchain(running.recipe, running.env)
    if (
        not stamp.exists()
        or stamp.read_text() != toolchain
        or (running.recipe.deny_warnings and warned.exists())
    ):
        remove_tree(base)
        warned.unlink(missing_ok=True)
        stamp.write_text(toolchain)


def _command(running: RunningStep, bazel: Bazel, base: Path) -> list[str]:
    startup = ["--batch", f"--output_base={base}"]  # in batch mode there is no server to leave behind
    flags = [
        *(f"--config={config}" for config in bazel.configs),
        *_hide_own_state(running, bazel),
        *bazel.flags,
    ]
    return ["bazel", *startup, bazel.command, "--color=no", "--curses=no", *flags]


def _query(running: RunningStep, bazel: Bazel, base: Path) -> None:
    expression = " + ".join(bazel.query)
    arguments = [expression]
    if " " in expression:  # some launcher scripts split their arguments at spaces
        base.with_suffix(".query").write_text(expression)
        arguments = [f"--query_file={base.with_suffix('.query')}"]
    found: list[int] = []
    command = running.attempt(
        [*_command(running, bazel, base), *arguments],
        "query",
        reader=lambda text: found.append(len(_LABEL.findall(text))),
    )
    if not command.succeeded:
        running.give_up(command)
    if not any(found) and not any(flag.startswith("--output") for flag in bazel.flags):
        running.outcomes.append(incomplete(f"{command.title}: {expression} matches no target"))
        return
    note = f"{command.title}: {counted(sum(found), 'target')} found, but a query compiles nothing"
    running.outcomes.append(Outcome(coverage=Coverage(excused=(note,))))


def _build(running: RunningStep, bazel: Bazel, base: Path) -> None:
    events_file = base.with_suffix(".events")
    events_file.unlink(missing_ok=True)
    flags = [f"--build_event_json_file={events_file}", "--experimental_convenience_symlinks=ignore"]
    flags += ["--keep_going"] if running.recipe.deny_warnings else []
    flags += ["--test_output=errors"] if bazel.test else []
    flags += (
        [] if any(flag.startswith(("--jobs", "-j")) for flag in bazel.flags) else [f"--jobs={running.jobs}"]
    )
    patterns = bazel.build or bazel.test
    command = running.attempt([*_command(running, bazel, base), *flags, "--", *patterns], bazel.command)
    nothing = [TestRun(runner="Bazel")]
    if not command.succeeded and not (bazel.test and found_no_tests(nothing, command)):
        running.give_up(command)
    try:
        events = msgspec.json.Decoder(_Event).decode_lines(events_file.read_bytes())
    except msgspec.DecodeError as error:
        raise cut_short(events_file) from error
    if bazel.test:
        running.tests.runs = [_test_results(events)]
        running.outcomes.append(judge_tests(running.tests.runs, command))
    elif not any(event.completed for event in events):
        running.outcomes.append(incomplete(f"{command.title}: {' '.join(bazel.build)} matches no target"))
        raise StepStoppedError
    else:
        _collect(events, running.folders.install)


def _hide_own_state(running: RunningStep, bazel: Bazel) -> list[str]:
    """Keeps `//...` out of the trees that drywarp holds below the workspace. A negative pattern loads them."""
    workspace, patterns = running.folders.cwd, " ".join((*bazel.query, *bazel.build, *bazel.test))
    if not re.search(r"(?:^|[\s(,]|//)\.\.\.", patterns):
        return []
    folders = (
        folder
        for folder, _, files in os.walk(workspace / STATE_FOLDER)
        if {"BUILD", "BUILD.bazel"} & {*files}
    )
    packages = [os.path.relpath(folder, workspace) for folder in folders]
    return [f"--deleted_packages={','.join(packages)}"] if packages else []


def _files(bodies: list[_Body | None]) -> Iterator[tuple[str, Path]]:
    for body in filter(None, bodies):
        yield from ((file.name, file.path) for file in (*body.files, *body.test_action_output) if file.path)


def _collect(events: list[_Event], out: Path) -> None:
    """Copies the outputs under their bare names. Those that share one keep their package's path."""
    outputs = dict(_files([event.named_set_of_files for event in events]))
    bare = [Path(name).name for name in outputs]
    for name, path in outputs.items():
        kept = out / (Path(name).name if bare.count(Path(name).name) == 1 else name.replace("../", ""))
        kept.parent.mkdir(parents=True, exist_ok=True)
        remove_tree(kept)
        if path.is_dir():
            shutil.copytree(path, kept)
        else:
            shutil.copyfile(path, kept)
            kept.chmod(path.stat().st_mode | 0o200)  # Bazel's outputs are read-only


def _test_results(events: list[_Event]) -> TestRun:
    """From the JUnit files, since Bazel passes a test program that ran no test."""
    run = TestRun(runner="Bazel")
    for name, path in _files([event.test_result for event in events]):
        try:
            cases = ElementTree.parse(path).iter("testcase") if name == "test.xml" else iter(())
        except (OSError, ElementTree.ParseError):
            continue
        for case in cases:
            if case.find("skipped") is not None or case.get("status") == "notrun":
                run.skipped += 1
                run.skip(case.get("name", ""))
            elif case.find("failure") is None and case.find("error") is None:
                run.passed += 1  # any other is an attempt of a flaky test, or Bazel itself would have failed
    return run
