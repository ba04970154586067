"""What a launch gives back."""

from typing import ClassVar

from drywarp.results.outcome import Outcome, Status
from drywarp.system.errors import DrywarpError


class Report(Outcome, frozen=True, kw_only=True):
    """`findings`, `status` and `coverage`. It prints as `drywarp launch` does."""

    def __str__(self) -> str:
        import click

        from drywarp.report.terminal import outcome_lines

        return click.unstyle("\n".join(outcome_lines(self)))


class Incomplete(DrywarpError):
    """The kernel did not run to its end, so its lack of findings says nothing."""

    exit_code: ClassVar[int] = 3

    def __init__(self, outcome: Outcome) -> None:
        super().__init__("; ".join(outcome.coverage.unchecked), hint="")
        self.report = as_report(outcome)

    def __reduce__(self) -> tuple[object, ...]:
        return Incomplete, (self.report,)


def complete_report(outcome: Outcome) -> Report:
    if outcome.status is Status.INCOMPLETE:
        raise Incomplete(outcome)
    return as_report(outcome)


def as_report(outcome: Outcome) -> Report:
    return Report(findings=outcome.findings, coverage=outcome.coverage, examined=outcome.examined)
