"""Runs a source's `verify` commands on a pin that is not yet the lock's.

They run in a patched tree of their own, so that a failure, a crash or a dry run leaves the real one alone.
Its path never changes, which keeps Bazel's output base warm.
"""

import os
import sys
import time
from pathlib import Path
from typing import Final

import msgspec

from drywarp.manifest.records import variable_suffix
from drywarp.results.findings import Detail, Kind
from drywarp.results.outcome import Outcome, Status, incomplete
from drywarp.sources.address import redact
from drywarp.sources.checkout import check_out
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.inputs import Inputs
from drywarp.sources.lfs import complete_lfs_files
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.tree import OnEdits, Tree
from drywarp.system import process
from drywarp.system.git import LOCATING_VARIABLES
from drywarp.toolchain.java import java_for_bazel

_TIME_LIMIT: Final = 6 * 60 * 60
_EMPTY_QUERY: Final = b"INFO: Empty results"  # Bazel then exits 0


class Ran(msgspec.Struct, frozen=True, kw_only=True):
    command: str
    exit_code: int
    seconds: float
    log: Path


class Verified(msgspec.Struct, frozen=True, kw_only=True):
    commands: tuple[Ran, ...] = ()
    outcome: Outcome = Outcome()
    judges_the_code: bool = True  # False if the machine was at fault, or nothing was checked

    @property
    def passed(self) -> bool:
        return self.outcome.status is Status.PASSED


def verify(source: PinnedSource, inputs: Inputs) -> Verified:
    """Stops at the first command that fails."""
    if not source.settings.verify:
        return Verified()
    tree = Tree(source.place("trial"))
    check_out(source, tree, inputs, OnEdits.DISCARD)
    if (pointers := complete_lfs_files(source.name, tree)).status is not Status.PASSED:
        return Verified(outcome=pointers, judges_the_code=False)
    logs = source.manifest.state / "logs" / "sources" / source.name
    logs.mkdir(parents=True, exist_ok=True)
    commands: tuple[Ran, ...] = ()
    for number, command in enumerate(source.settings.verify, 1):
        print(f"{source.name}: verify {number} at {short(inputs.commit)}", file=sys.stderr)
        ran, empty = _run(source, tree, command, logs / f"{short(inputs.commit)}-{number}-verify.log")
        commands += (ran,)
        if ran.exit_code:
            return _failed(source, tree, inputs.commit, commands)
        if empty:
            outcome = incomplete(f"{source.name}: the query of `{ran.command}` matched nothing")
            return Verified(commands=commands, outcome=outcome, judges_the_code=False)
    return Verified(commands=commands)


def _run(source: PinnedSource, tree: Tree, command: str, log: Path) -> tuple[Ran, bool]:
    env = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
    env["DRYWARP_ROOT"] = str(source.manifest.root)
    env[f"DRYWARP_SOURCE_{variable_suffix(source.name)}"] = env["PWD"] = str(tree.path)
    if "bazel" in command:
        env |= java_for_bazel(env, tree.path)
    started = time.monotonic()
    with log.open("w+b") as file:
        shell = ["bash", "-e", "-o", "pipefail", "-c", command]
        ended = process.run(shell, cwd=tree.path, env=env, seconds=_TIME_LIMIT, on_output=file.write)
        if ended.limit:
            file.write(f"\nerror: stopped by drywarp, at its limit on {ended.limit}\n".encode())
        file.seek(0)
        empty = any(_EMPTY_QUERY in line for line in file)
    seconds = round(time.monotonic() - started, 1)
    code = ended.code or int(ended.limit is not None)
    return Ran(command=redact(command), exit_code=code, seconds=seconds, log=log), empty


def _failed(source: PinnedSource, tree: Tree, commit: str, commands: tuple[Ran, ...]) -> Verified:
    from drywarp.explain.log import explain_log  # its rules take a while to compile
    from drywarp.explain.rule import Cause

    ran = commands[-1]
    error = explain_log(ran.log, script=ran.command)
    line = redact(error.text) or f"exit status {ran.exit_code}, and no output"
    failure = SourceFailure(
        Kind.STEP_FAILED,
        f"verify fails at {short(commit)}: {line}",
        fix="mend the patches or the command; `drywarp source bisect` names the upstream commit at fault",
        about=ran.command,
        details=(
            Detail("command", ran.command),
            Detail("ran in", f"{tree.path}, and exited with {ran.exit_code}"),
            Detail("cause", str(error.cause)),
            Detail("log", f"{ran.log}:{error.line or 1}"),
        ),
    )
    outcome = failure.outcome(source.name)
    return Verified(
        commands=commands, outcome=outcome, judges_the_code=error.cause is not Cause.INFRASTRUCTURE
    )
