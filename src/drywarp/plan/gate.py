"""The one verdict on a workflow run: each required job of the plan must have reported that it passed."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from drywarp.plan.jobs import CHECK_PREFIX
from drywarp.plan.runs import Run
from drywarp.plan.timings import Timing
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.results.kernels import KernelRow
from drywarp.results.outcome import Coverage, Outcome, Status, incomplete, merge
from drywarp.system.files import read_text

PLAN_JOB: Final = "plan"
PLAN_FILE: Final = "plan.json"
T = TypeVar("T")


class Needed(msgspec.Struct, frozen=True):
    """An entry of GitHub's `needs` context."""

    result: str


class _Planned(msgspec.Struct, frozen=True):
    status: Status
    runs: tuple[Run, ...]


class _ReportedJob(msgspec.Struct, frozen=True):
    id: str
    status: Status
    components: tuple[str, ...]
    checks: tuple[str, ...]
    # For the HTML page alone.
    target: str | None = None
    profile: str | None = None
    reason: str = ""
    advisory: bool = False
    builds: tuple[dict[str, object], ...] = ()
    seconds: float = 0


class Report(msgspec.Struct, frozen=True):
    """What `check --json` printed."""

    status: Status
    jobs: tuple[_ReportedJob, ...]
    shard: str
    findings: tuple[Finding, ...]
    coverage: Coverage
    timings: dict[str, Timing]
    kernels: tuple[KernelRow, ...] = ()


class Judged(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    status: Status | None  # None if it left no report
    advisory: bool
    reason: str
    command: str


def reports_in(folder: Path) -> list[tuple[Run, Report | None]] | None:
    """None if the plan itself is missing or did not pass."""
    planned = _read(folder / PLAN_FILE, _Planned)
    if planned is None or planned.status is not Status.PASSED:
        return None
    return [(run, _report(folder, run)) for run in planned.runs]


def judge(folder: Path, needs: Mapping[str, Needed]) -> tuple[Outcome, list[Judged]]:
    reports = reports_in(folder)
    planning = needs.get(PLAN_JOB, Needed("missing")).result
    if planning != "success":
        return _bad_result(PLAN_JOB, planning), []
    if reports is None:
        reason = f"there is no {PLAN_FILE} that passed in {folder}, so no job can be accounted for"
        return incomplete(reason), []
    outcomes = [_of_run(run, report) for run, report in reports if not run.advisory]
    outcomes += _of_matrices({run.matrix for run, _ in reports if not run.advisory}, needs)
    return merge(outcomes), [_judged(run, report) for run, report in reports]


def _of_matrices(planned: set[str], needs: Mapping[str, Needed]) -> Iterator[Outcome]:
    """A report may be left from an earlier attempt, so GitHub's own results count too."""
    for name in sorted(planned - needs.keys()):
        yield incomplete(f"the plan needs the job {name}, and the workflow has none: run `drywarp generate`")
    for name, needed in needs.items():
        if needed.result != "success" and (needed.result != "skipped" or name in planned):
            yield _bad_result(name, needed.result)


def _bad_result(job: str, result: str) -> Outcome:
    if result == "failure":
        return _failed(f"the workflow's job {job} failed", "see its log")
    what = {"skipped": "was skipped, although it had work to do", "cancelled": "was cancelled"}
    return incomplete(f"the workflow's job {job} {what.get(result, f'has the result {result}')}")


def _of_run(run: Run, report: Report | None) -> Outcome:
    status = _judged(run, report).status
    if status is Status.FAILED:
        return _failed(f"{run.name} failed: {_first_problem(report)}", f"run `{run.command}`")
    return Outcome() if status is Status.PASSED else incomplete(f"{run.name}: {_first_problem(report)}")


def _judged(run: Run, report: Report | None) -> Judged:
    statuses = [report.status if report else None]
    # An advisory check's failure shows only in its job's status.
    if report and run.job.startswith(CHECK_PREFIX):
        statuses.append(report.jobs[0].status)
    status = next((each for each in statuses if each is not Status.PASSED), Status.PASSED)
    reason = "" if status is Status.PASSED else _first_problem(report)
    return Judged(name=run.name, status=status, advisory=run.advisory, reason=reason, command=run.command)


def _first_problem(report: Report | None) -> str:
    if report is None:
        return "it left no report"
    findings = [each for each in report.findings if each.accepted is None]
    errors = [each.message for each in findings if each.severity is Severity.ERROR]
    others = (*report.coverage.unchecked, *(each.message for each in findings), *report.coverage.excused)
    return next(iter((*errors, *others)), "see its log")


def _failed(message: str, fix: str) -> Outcome:
    identity = stable_id(Kind.STEP_FAILED, message)
    return Outcome(
        findings=(
            Finding(kind=Kind.STEP_FAILED, severity=Severity.ERROR, message=message, fix=fix, id=identity),
        )
    )


def _report(folder: Path, run: Run) -> Report | None:
    """Only one that is about exactly this run."""
    report = _read(folder / f"{run.key}.json", Report)
    if report is None or report.shard != run.shard or [job.id for job in report.jobs] != [run.job]:
        return None
    members = {*report.jobs[0].components, *(CHECK_PREFIX + name for name in report.jobs[0].checks)}
    return report if members.issuperset(run.only) else None


def _read(path: Path, kind: type[T]) -> T | None:
    try:  # msgspec's own parser refuses a file name that is not UTF-8
        return msgspec.convert(json.loads(read_text(path)), kind) if path.is_file() else None
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
