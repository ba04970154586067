"""From a command that failed to a finding, or to the reason why this machine could not run it."""

import re
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import msgspec

from drywarp.explain.rule import Cause, Rule
from drywarp.results.findings import Detail, Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Outcome, incomplete
from drywarp.system.process import MOST_OUTPUT, Ended, Limit

_TOOL: Final = (
    r"(?:\S*/)?(?:nvcc|hipcc|amdclang(?:\+\+)?|icp?x|clang(?:\+\+)?|gcc|g\+\+|cc|c\+\+|gfortran"
    r"|cmake|ctest|ninja|make|bazel|pytest)(?:-\d+)?"
)
# The project is not at fault for these, and neither has it passed.
_MISSING_TOOL: Final = re.compile(
    rf"^(?:\S*/)?(?:\w*sh|make(?:\[\d+\])?): (?:(?:line )?\d+: )?{_TOOL}: "
    r"(?:(?:command )?not found|No such file or directory)$"
    r"|No CMAKE_\w+_COMPILER could be found|Failed to find nvcc|Failed to find ROCm root directory"
    r"|Failed to find a default HIP compiler|Could not find compiler set in environment variable \w+"
    r"|The CMAKE_\w+_COMPILER:\s+\S.*\s+is not a full path (?:to an existing compiler tool|and was not found)"
    r"|CMake was unable to find a build program|\S+ needs (?:hipcc|clang), which is not installed.*",
    re.MULTILINE,
)
_CRASHES: Final = {
    128 + each: each.name
    for each in (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)
}
_WIDEST_CONTEXT: Final = 200
_ADVICE: Final = {
    Cause.INFRASTRUCTURE: "this is the machine's fault, not the code's: mend that, and run it again",
    Cause.CODE: "",
    Cause.UNKNOWN: "no rule knows this failure, so read the log",
}


class Command(msgspec.Struct, frozen=True, kw_only=True):
    """A command that has ended."""

    title: str
    text: str
    folder: str | None  # None is the manifest's
    log: str
    ended: Ended
    seconds: float
    time_limit: float

    @property
    def succeeded(self) -> bool:
        return self.ended == Ended(0)

    def details(self, line: int | None = None) -> tuple[Detail, ...]:
        folder = [Detail("in", self.folder)] if self.folder else []
        log = f"{self.log}:{line}" if line else self.log
        return (Detail("command", self.text.strip()), *folder, Detail("log", log))


def step_failed(message: str, *, fix: str, title: str, command: Command | None) -> Finding:
    return _finding(message, fix, title, (Detail("step", title), *(command.details() if command else ())))


def diagnose(command: Command, rules: Sequence[Rule]) -> Outcome:
    from drywarp.explain.log import explain_log  # slow to import, and a build that passes never needs it

    if command.ended.limit:
        return Outcome(findings=(_over_limit(command),))
    error = explain_log(Path(command.log), rules=rules, script=command.text)
    onward = "\n".join(each.text for each in error.context if each.line >= (error.line or 0))
    if missing := _MISSING_TOOL.search(onward if error.text.startswith("CMake Error") else error.text):
        said = " ".join(missing[0].split())
        return incomplete(f"{command.title}: a tool is missing: {said} (see {command.log}:{error.line})")
    crash = _CRASHES.get(command.ended.code)
    exit_code = f"{command.ended.code} ({crash})" if crash else command.ended.code
    ending = f"exited with {exit_code} after {command.seconds:.0f} s"
    # The whole compile command often comes just before the error, and would bury it.
    shown = (each for each in error.context if each.line == error.line or len(each.text) <= _WIDEST_CONTEXT)
    context = "\n".join(f"{each.line:>5} | {each.text}" for each in shown)
    details = (
        Detail("step", f"{command.title}, {ending}"),
        *command.details(error.line),
        Detail("cause", f"{error.cause} (rule {error.rule})" if error.rule else str(error.cause)),
        *([Detail("context", context)] if len(error.context) > 1 else []),
    )
    message = error.text or f"{command.title} exited with {exit_code}, and printed nothing"
    if crash and error.text and not error.rule:  # then its last line is only how far it got
        message = f"{command.title} exited with {exit_code}, after printing: {error.text}"
    finding = _finding(message, _ADVICE[error.cause] if error.text else "", command.title, details)
    return Outcome(findings=(msgspec.structs.replace(finding, rule=error.rule),))


def _over_limit(command: Command) -> Finding:
    if command.ended.limit is Limit.TIME:
        problem = f"timed out: it was stopped at its time limit of {command.time_limit:g} s"
        fix = "see the end of the log for where it hung, or raise the step's `timeout`"
    else:
        problem = f"was stopped at its limit of {MOST_OUTPUT >> 30} GiB of output"
        fix = "make it print less, or send its output to a file"
    return step_failed(f"{command.title} {problem}", fix=fix, title=command.title, command=command)


def _finding(message: str, fix: str, title: str, details: tuple[Detail, ...]) -> Finding:
    timeless = re.sub(r"\S*/|\d+", "", message)  # no folders, line numbers or durations
    return Finding(
        kind=Kind.STEP_FAILED,
        severity=Severity.ERROR,
        message=message,
        fix=fix,
        id=stable_id(Kind.STEP_FAILED, title, timeless),
        details=details,
    )
