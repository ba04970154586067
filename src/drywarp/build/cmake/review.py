"""Holds what a cmake step asked for against what the build did."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path

from drywarp.build.cmake.build_type import traces_of, unknown_build_type
from drywarp.build.cmake.evidence import BUILD_TYPE, Configured, Verdict
from drywarp.build.cmake.forwarding import not_forwarded
from drywarp.build.cmake.options import Option
from drywarp.build.cmake.probe import HOOK, Probe
from drywarp.build.cmake.tree import compile_commands, read_cache
from drywarp.build.cmake.values import is_same
from drywarp.build.result import UNREAD_RULES, IgnoredOption
from drywarp.build.running import RunningStep
from drywarp.build.variables import expand_all


def bare(options: Mapping[str, str]) -> dict[str, str]:
    """Without the types: an option may be written as X:BOOL."""
    return {name.partition(":")[0]: value for name, value in options.items()}


class Review:
    """Made after a configure run that succeeded."""

    def __init__(
        self, running: RunningStep, probe: Probe, asked: Mapping[str, str], preset: Mapping[str, str]
    ) -> None:
        self._running, self._asked = running, asked
        self._values = {name: value for name, value in {**preset, **asked}.items() if name != HOOK}
        self.configured = Configured(
            cwd=running.folders.cwd,
            cache=read_cache(running.workspace),
            observed=probe.read(also=traces_of(self._values.get(BUILD_TYPE, ""))),
            commands=compile_commands(running.workspace),
            documented=functools.cache(self._documented_variables),
        )
        self._verdicts = {name: self._judge(name, value) for name, value in self._values.items()}

    def _documented_variables(self) -> list[str]:
        return (self._running.ask(["cmake", "--help-variable-list"]) or "").split()

    def _judge(self, name: str, value: str) -> Verdict | None:
        if name == "CMAKE_INSTALL_PREFIX":
            return None  # the install names its prefix again
        verdict = Option(name, value, self.configured).verdict()
        return verdict or (unknown_build_type(value, self.configured) if name == BUILD_TYPE else None)

    def add_external_projects(self, trees: list[Path]) -> None:
        inner = {tree: read_cache(tree) for tree in trees}
        for name, verdict in self._verdicts.items():
            if verdict is None or verdict.rule in UNREAD_RULES:
                self._verdicts[name] = (
                    not_forwarded(name, self._values[name], inner, self.configured) or verdict
                )

    def finish(self) -> None:
        running = self._running
        for name, verdict in self._verdicts.items():
            unread = verdict is not None and verdict.rule in UNREAD_RULES
            if not unread:
                running.used_options.append(name)
            if verdict and not (unread and name in running.recipe.options.toolchain):
                running.ignored_options.append(self._ignored(name, self._values[name], verdict))
        for name, wanted in expand_all(running.recipe.options.required, running.env).items():
            if (final := self.configured.final(name)) is None or not is_same(final, wanted):
                held = "not set" if final is None else f'"{final}"'
                cause = f'the manifest requires "{wanted}", and it is {held}'
                running.ignored_options.append(
                    IgnoredOption(
                        name=name, value=wanted, rule="required", cause=cause, fix=f"set it to {wanted}"
                    )
                )

    def _ignored(self, name: str, value: str, verdict: Verdict) -> IgnoredOption:
        statement = verdict.statement if verdict.statement and verdict.statement.file else None
        return IgnoredOption(
            name=name,
            value=value,
            rule=verdict.rule,
            cause=verdict.cause,
            fix=verdict.fix,
            file=os.path.relpath(statement.file) if statement else None,
            line=statement.line if statement else None,
            certain=verdict.certain and name in self._asked,  # a preset serves many configurations
        )
