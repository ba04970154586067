"""What the rules look at, and what each of them answers."""

import re
from collections.abc import Iterable
from enum import StrEnum

import msgspec

from drywarp.manifest.ci import Policy
from drywarp.manifest.records import Manifest
from drywarp.plan.changes import Changes, Unknown
from drywarp.plan.event import PullRequest


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNCHECKED = "unchecked"
    OVERRIDDEN = "overridden"
    EXCUSED = "excused"
    OFF = "off"


class Fault(msgspec.Struct, frozen=True):
    message: str
    fix: str
    file: str | None = None
    line: int | None = None


class Answer(msgspec.Struct, frozen=True):
    result: Result
    detail: str
    faults: tuple[Fault, ...] = ()


class UncheckedError(Exception):
    """A rule lacks what it would look at."""


class Subject(msgspec.Struct, frozen=True, kw_only=True):
    manifest: Manifest
    policy: Policy
    pull_request: PullRequest | None
    changes: Changes | Unknown
    labels: tuple[str, ...]

    def known_pull_request(self) -> PullRequest:
        if self.pull_request is None:
            raise UncheckedError("there is no pull request: give --body-file, or an event")
        return self.pull_request

    def known_changes(self) -> Changes:
        if isinstance(self.changes, Unknown):
            raise UncheckedError(f"the changes cannot be known, since {self.changes.reason}")
        return self.changes

    def ticket_in(self, text: str) -> str | None:
        return next((found[0] for pattern in self.policy.ticket if (found := re.search(pattern, text))), None)


def answer_from(faults: Iterable[Fault], otherwise: str) -> Answer:
    if not (found := tuple(faults)):
        return Answer(Result.PASSED, otherwise)
    more = f"; and {len(found) - 1:,} more" if found[1:] else ""
    return Answer(Result.FAILED, found[0].message + more, found)
