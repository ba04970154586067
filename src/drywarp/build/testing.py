"""Judges a step by what its test runners said."""

from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.build.failures import Command, step_failed
from drywarp.build.output.runners import TestRun
from drywarp.results.findings import Detail, Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Coverage, Outcome
from drywarp.system.text import counted

# Exit codes for having nothing to run. ctest's are for --no-tests=error, and for no test file in CMake 4.
_NOTHING_TO_RUN: Final = {"pytest": (5,), "unittest": (5,), "ctest": (8, 1), "Bazel": (4,)}
_NAMES_SHOWN: Final = 5


def found_no_tests(runs: Sequence[TestRun], command: Command) -> bool:
    """Whether the command failed only because its last runner had nothing to run."""
    if not runs or command.ended.limit or runs[-1].passed or any(run.failed for run in runs):
        return False
    return command.ended.code in _NOTHING_TO_RUN.get(runs[-1].runner, ())


def judge_tests(runs: Sequence[TestRun], command: Command) -> Outcome:
    """For a command that did not fail by its exit code."""
    return Outcome(
        findings=tuple({finding.id: finding for finding in _findings(runs, command)}.values()),
        coverage=Coverage(
            excused=tuple(_not_run(run, command) for run in runs if run.skipped and run.passed)
        ),
    )


def _findings(runs: Sequence[TestRun], command: Command) -> Iterator[Finding]:
    for run in runs:
        if run.failed:
            message = f"{run.runner} reports {counted(run.failed, 'failed test')}, yet the step exited with 0"
            fix = "mend the tests, and let the runner's exit code through"
            yield step_failed(message, fix=fix, title=command.title, command=command)
        elif not run.passed:
            how = f"all were skipped{_names(run)}" if run.skipped else "it found none"
            yield Finding(
                kind=Kind.NO_TESTS,
                severity=Severity.WARNING,  # nothing is known to be wrong: the verdict is "incomplete"
                message=f"{run.runner} ran no tests: {how}",
                fix="see that tests are enabled and built, that the filter matches, and why any are skipped",
                id=stable_id(Kind.NO_TESTS, command.title, run.runner),
                details=(Detail("step", command.title), *command.details()),
            )


def _not_run(run: TestRun, command: Command) -> str:
    total = counted(run.passed + run.failed + run.skipped, "test")
    return (
        f"{command.title}: {run.skipped:,} of {total} skipped under {run.runner}, and so not run{_names(run)}"
    )


def _names(run: TestRun) -> str:
    more = ", ..." if run.skipped > _NAMES_SHOWN else ""
    return f" ({', '.join(run.skipped_names[:_NAMES_SHOWN])}{more})" if run.skipped_names else ""
