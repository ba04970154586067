"""Searches for the preset and the options that make a CMake project build for a backend, tests included."""

import functools
import os
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Final, Self

import msgspec

from drywarp.adopt.init.cmake_facts import (
    ARCH_VARIABLES,
    ctest_folder,
    enabling_call,
    options_about,
    switched,
    switches_for,
)
from drywarp.adopt.init.cmake_syntax import Command, parse, truth
from drywarp.adopt.init.cmake_trace import Call, trace
from drywarp.adopt.init.draft import BACKEND_WORDS
from drywarp.adopt.init.presets import Preset, presets_in
from drywarp.adopt.init.survey import Survey, is_borrowed, words_of
from drywarp.manifest.records import Backend

# With the backend's toolchain installed, a project that looks for it finds it.
_FOUND: Final = {
    Backend.HIP: ("CMAKE_HIP_COMPILER", "hip_FOUND", "HIP_FOUND"),
    Backend.CUDA: ("CMAKE_CUDA_COMPILER", "CUDA_FOUND", "CUDAToolkit_FOUND"),
}
_MOST_TRIED: Final = 5  # of one kind of switch


class Way(msgspec.Struct, frozen=True):
    """To configure the project."""

    backend: Backend
    preset: Preset | None = None
    options: Mapping[str, str] = {}

    def setting(self, options: Mapping[str, str]) -> Self:
        return msgspec.structs.replace(self, options={**self.options, **options})


class Search:
    def __init__(self, survey: Survey, folder: str) -> None:
        self.top, self._survey = survey.root / folder, survey
        self.commands_in = functools.cache(self._parse)
        self._traces: dict[tuple[tuple[str, str], ...], list[Call]] = {}
        self._presets = presets_in(survey, folder)

    def calls(self, way: Way) -> list[Call]:
        given = dict.fromkeys(_FOUND.get(way.backend, ()), "1") | dict(
            way.preset.variables if way.preset else {}
        )
        given |= {**way.options, **dict.fromkeys(ARCH_VARIABLES, "asked")}
        if (key := tuple(given.items())) not in self._traces:
            self._traces[key] = trace(self.top, given, self.commands_in)
        return self._traces[key]

    def usual_way(self, backend: Backend) -> Way:
        neutral = (
            each for each in self._presets if not any(_speaks_of(each, other) for other in BACKEND_WORDS)
        )
        return Way(backend, next(neutral, None))

    def way_to(self, backend: Backend) -> Way | None:
        """The first that surely enables the backend, or else the first that may."""
        usual = self.usual_way(backend)
        own = list(islice(switches_for(self.calls(usual), BACKEND_WORDS[backend]), _MOST_TRIED))
        general = list(islice(switches_for(self.calls(usual), {"gpu"}), 1))
        both = ({**one, **other} for one in general for other in own)
        ways = [Way(backend, each) for each in self._presets if _speaks_of(each, backend)][:_MOST_TRIED]
        ways += map(usual.setting, ({}, *own, *general, *both))
        working = (way for sure in (True, False) for way in ways if self._enables(way, backend, sure=sure))
        return next(map(self._without_others, working), None)

    def with_tests(self, way: Way) -> Way:
        switches = options_about(self._own_calls(way), {"test", "tests", "testing"})[:_MOST_TRIED]
        tries = (way.setting(switched(name, on=True)) for name in switches)
        return next(filter(self.tests_of, (way, *tries)), way)

    def tests_of(self, way: Way) -> Path | None:
        return ctest_folder(self._own_calls(way))

    def _without_others(self, way: Way) -> Way:
        for other in BACKEND_WORDS:
            if other is not way.backend and self._enables(way, other):
                switches = options_about(self.calls(way), BACKEND_WORDS[other])[:_MOST_TRIED]
                tries = [way.setting(switched(name, on=False)) for name in switches]
                alone = (
                    each
                    for each in tries
                    if self._enables(each, each.backend) and not self._enables(each, other)
                )
                way = next(alone, way)
        return way

    def _enables(self, way: Way, backend: Backend, *, sure: bool = False) -> bool:
        return enabling_call(self.calls(way), backend, sure=sure) is not None

    def _own_calls(self, way: Way) -> Sequence[Call]:
        folders = {call.folder for call in self.calls(way)}
        borrowed = {each for each in folders if is_borrowed(f"{os.path.relpath(each, self.top)}/")}
        return [call for call in self.calls(way) if call.folder not in borrowed]

    def _parse(self, file: Path) -> list[Command]:
        return parse(self._survey.text(file))


def _speaks_of(preset: Preset, backend: Backend) -> bool:
    set_on = (
        f"{name} {value}" for name, value in preset.variables.items() if truth(value) and "/" not in value
    )
    return not BACKEND_WORDS[backend].isdisjoint(words_of(" ".join([preset.name, *set_on])))
