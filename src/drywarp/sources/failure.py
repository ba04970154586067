"""A fault that stops the work on one source, and leaves the others to carry on."""

from drywarp.results.findings import Detail, Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Outcome


class SourceFailure(Exception):
    def __init__(
        self, kind: Kind, message: str, *, fix: str, about: str, details: tuple[Detail, ...] = ()
    ) -> None:
        super().__init__(message)
        self.kind, self.fix, self.about, self.details = kind, fix, about, details

    def outcome(self, source: str, severity: Severity = Severity.ERROR) -> Outcome:
        """`about` goes into the id, so it names the subject and holds no commit."""
        finding = Finding(
            kind=self.kind,
            severity=severity,
            message=f"{source}: {self}",
            fix=self.fix,
            id=stable_id(self.kind, source, self.about),
            details=self.details,
        )
        return Outcome(findings=(finding,))


def short(commit: str) -> str:
    return commit[:12]
