"""A rule says what one kind of line means."""

from enum import IntEnum, StrEnum, auto

import msgspec


class Cause(StrEnum):
    CODE = "code"
    INFRASTRUCTURE = "infrastructure"
    UNKNOWN = "unknown"


class Role(IntEnum):
    # What a CI system says of its steps.
    STEP_START = auto()  # so the step before it passed
    STEP_FAILED = auto()
    STEP_STOPPED = auto()  # cancelled or timed out
    CLEAN_UP = auto()  # the step is over, and its result comes after more output
    JOB_END = auto()
    ANNOTATION = auto()  # the CI system's own mark on an error

    # How the output within a step is divided.
    BOUNDARY = auto()  # a new command, test or attempt: what came before was survived
    TEST_PASSED = auto()
    TEST_FAILED = auto()
    REPORT = auto()  # the details of failed tests follow
    OPENING = auto()  # a command failed, and its output follows
    PROGRESS = auto()  # ends that output
    CLOSING = auto()  # the command whose output came last has failed

    # What can be the answer, strongest first.
    DIAGNOSTIC = auto()  # a tool's own account of a fault
    OUTAGE = auto()  # the machine or the network failed
    EXCEPTION = auto()  # programs also log those that they handle, so it counts most near the failure
    ERROR = auto()  # has the shape of an error, from no tool in particular
    SYMPTOM = auto()  # an error that scripts often survive, so it counts only near the failure
    FALLOUT = auto()  # an error, unless an outage accounts for it
    HINT = auto()  # sounds bad, which counts only just before the failure
    WRAPPER = auto()  # says that something else failed

    NOISE = auto()
    WAIT = auto()  # a command that hangs only if the machine or the network is at fault


class Rule(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    pattern: str  # RE2, one alternative a line; it sees a log's line without timestamp and colours
    cause: Cause
    example: str | None = None
    summary: str | None = None  # what happened, for faults whose wording differs from log to log
    builtin_role: Role | None = None

    @property
    def alternatives(self) -> list[str]:
        return [line for line in self.pattern.split("\n") if line] or [""]

    @property
    def from_project(self) -> bool:
        return self.builtin_role is None

    @property
    def role(self) -> Role:
        return self.builtin_role or (Role.OUTAGE if self.cause is Cause.INFRASTRUCTURE else Role.DIAGNOSTIC)


class Family(msgspec.Struct, frozen=True):
    """Makes built-in rules that share a role and a cause."""

    role: Role
    cause: Cause = Cause.UNKNOWN

    def __call__(self, name: str, *patterns: str, example: str, summary: str | None = None) -> Rule:
        return Rule(
            name=name,
            pattern="\n".join(patterns),
            cause=self.cause,
            example=example,
            summary=summary,
            builtin_role=self.role,
        )
