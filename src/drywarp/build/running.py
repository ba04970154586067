"""One step while it runs: the commands that its driver starts, their logs, and what they showed."""

import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from drywarp.build.environment import step_environment
from drywarp.build.failures import Command, diagnose, step_failed
from drywarp.build.output.archs import ArchReader
from drywarp.build.output.expect import Expectations
from drywarp.build.output.log import Log, Reader
from drywarp.build.output.runners import TestReader
from drywarp.build.output.warnings import WarningReader
from drywarp.build.recipe import Recipe
from drywarp.build.result import IgnoredOption
from drywarp.build.surroundings import Surroundings
from drywarp.build.variables import expand_all
from drywarp.results.findings import Finding
from drywarp.results.outcome import Outcome
from drywarp.system import process
from drywarp.system.space import SpaceWatch, require_room


class StepStoppedError(Exception):
    """The step cannot go on. The reason is already among its outcomes."""


class RunningStep:
    def __init__(self, recipe: Recipe, number: int, surroundings: Surroundings, space: SpaceWatch) -> None:
        self.recipe, self.number, self.surroundings = recipe, number, surroundings
        self.folders, self.space = recipe.folders, space
        self.jobs = surroundings.jobs()
        self.env = step_environment(recipe, recipe.steps[number - 1], jobs=self.jobs)
        self.step = expand_all(recipe.steps[number - 1], self.env)
        self.expectations = Expectations(self.step.expect)
        self.tests = TestReader()
        self.archs = ArchReader()
        self.warnings = WarningReader([self.folders.build, self.folders.cwd, self.folders.root])
        self.outcomes: list[Outcome] = []
        self.ignored_options: list[IgnoredOption] = []
        self.used_options: list[str] = []
        self.compilers: list[str] = []
        self.scripts: list[str] = []
        self.inputs: list[str] = []
        self.last: Command | None = None
        self._seconds = self.step.timeout or surroundings.timeout
        self._started = time.monotonic()

    @property
    def title(self) -> str:
        return f"{self.recipe.label}, {self.recipe.step_title(self.number)}"

    @property
    def workspace(self) -> Path:
        """A folder for the driver alone. The first cmake step gets $DRYWARP_BUILD itself."""
        first_cmake = next((n for n, step in enumerate(self.recipe.steps, 1) if step.cmake), None)
        return self.folders.work if self.number == first_cmake else self.folders.work / f"step-{self.number}"

    def run(self, arguments: Sequence[str | Path], phase: str = "", *, cwd: Path | None = None) -> None:
        """Runs a command that must succeed."""
        command = self.attempt(arguments, phase, cwd=cwd)
        if not command.succeeded:
            self.give_up(command)

    def attempt(
        self,
        arguments: Sequence[str | Path],
        phase: str = "",
        *,
        cwd: Path | None = None,
        shown: str | None = None,
        reader: Reader | None = None,
    ) -> Command:
        words, cwd = [str(argument) for argument in arguments], cwd or self.folders.cwd
        title = self.recipe.step_title(self.number, phase)
        name = re.sub(r"\W+", "-", f"{self.number} {self.step.kind} {phase}".strip())
        log = self.folders.logs / f"{name}.log"
        readers: list[Reader] = [self.expectations.read, self.tests.read, self.archs.read, self.warnings.read]
        readers += [self.space.read, self.surroundings.on_output, *([reader] if reader else [])]
        self.surroundings.on_command(title)
        with Log(log, self.surroundings.masker, readers) as output:
            ended = process.run(
                words,
                cwd=cwd,
                env={**self.env, "PWD": str(cwd)},
                seconds=self._seconds - (time.monotonic() - self._started),
                on_output=output.write,
                cancel=self.surroundings.cancel,
            )
        require_room(self.folders.work)  # before anything reads what the command wrote
        self.space.look()
        self.last = Command(
            title=f"{self.recipe.label}, {title}",
            text=shown or shlex.join(words),
            folder=None if cwd == self.folders.root else os.path.relpath(cwd),
            log=os.path.relpath(log),
            ended=ended,
            seconds=time.monotonic() - self._started,
            time_limit=self._seconds,
        )
        return self.last

    def ask(self, arguments: Sequence[str | Path], *, cwd: Path | None = None) -> str | None:
        """The output of a quick query that is no part of the build, or None if it failed."""
        return process.capture([str(each) for each in arguments], cwd=cwd or self.folders.cwd, env=self.env)

    def give_up(self, command: Command) -> NoReturn:
        self.outcomes.append(diagnose(command, self.recipe.explain_rules))
        raise StepStoppedError

    def fail(self, message: str, *, fix: str) -> NoReturn:
        """For a fault that no exit code showed."""
        self.report(step_failed(message, fix=fix, title=self.title, command=self.last))
        raise StepStoppedError

    def report(self, *findings: Finding) -> None:
        self.outcomes.append(Outcome(findings=findings))

    def set_defaults(self, variables: Mapping[str, str]) -> None:
        self.env = {**variables, **self.env}
