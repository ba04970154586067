"""What came of a step. It is stored, so that a build that is reused reports the same again."""

from typing import Final

import msgspec

from drywarp.build.output.warnings import CompilerWarning
from drywarp.results.outcome import Outcome

UNREAD_RULES: Final = ("unknown", "unread", "language-not-enabled")  # another step may yet read these


class IgnoredOption(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    value: str
    rule: str
    cause: str
    fix: str
    file: str | None = None
    line: int | None = None
    certain: bool = True  # False where a project may well mean it


class StepResult(msgspec.Struct, frozen=True, kw_only=True):
    stopped: bool = False  # nothing after it may run
    outcome: Outcome = Outcome()
    span: tuple[float, float] | None = None  # when it began and ended, by the wall clock
    tests: int = 0  # that ran and passed
    warnings: tuple[CompilerWarning, ...] = ()
    ignored_options: tuple[IgnoredOption, ...] = ()
    used_options: tuple[str, ...] = ()
    compilers: tuple[str, ...] = ()  # that the build turned out to use
    inputs: tuple[str, ...] = ()  # likewise, the files that compilers read
    scripts: tuple[str, ...] = ()  # and those that CMake, the linker and custom commands read
