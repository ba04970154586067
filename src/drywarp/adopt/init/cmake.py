"""The builds of a CMake project: one for each GPU backend that some option or preset switches on."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Final

from drywarp.adopt.init.archs import archs_among, chosen_platform, fixed_platform
from drywarp.adopt.init.cmake_facts import (
    ARCH_VARIABLES,
    ctest_folder,
    enabling_call,
    fixed_archs,
    languages_of,
    options_about,
    switches_for,
)
from drywarp.adopt.init.cmake_outputs import outputs_of
from drywarp.adopt.init.cmake_syntax import UNKNOWN, Command, flattened, parse, truth
from drywarp.adopt.init.cmake_trace import Call, trace
from drywarp.adopt.init.draft import Build, Platform, literal, step_for_tests
from drywarp.adopt.init.presets import PRESETS_NAME, Preset, presets_in
from drywarp.adopt.init.survey import Survey, inside, is_borrowed, project_folders, words_of
from drywarp.build.tools import GPU_COMPILERS
from drywarp.manifest.records import Backend

LISTS_NAME: Final = "CMakeLists.txt"
BACKEND_WORDS: Final = {
    Backend.HIP: frozenset({"hip", "rocm", "amd", "amdgpu"}),
    Backend.CUDA: frozenset({"cuda", "nvidia"}),
    Backend.SYCL: frozenset({"sycl"}),
}
# With the backend's toolchain installed, a project that looks for it finds it.
_FOUND: Final = {
    Backend.HIP: ("CMAKE_HIP_COMPILER", "hip_FOUND", "HIP_FOUND"),
    Backend.CUDA: ("CMAKE_CUDA_COMPILER", "CUDA_FOUND", "CUDAToolkit_FOUND"),
}
_RUNTIME: Final = "CMAKE_CUDA_RUNTIME_LIBRARY"
_MOST_TRIED: Final = 5  # of one kind of switch
Options = Mapping[str, str]


def cmake_folders(survey: Survey) -> list[str]:
    lists = survey.named(LISTS_NAME)
    declaring = survey.holding(r"(?i)^\s*(project|cmake_minimum_required)\s*\(", lists)
    return project_folders([LISTS_NAME] if LISTS_NAME in lists else declaring)


class CMakeProject:
    def __init__(self, survey: Survey, folder: str) -> None:
        self._survey, self._folder, self._top = survey, folder, survey.root / folder
        self._read = functools.cache(self._commands)
        self._traces: dict[tuple[tuple[str, str], ...], list[Call]] = {}
        self._presets = presets_in(survey, folder)

    def builds(self) -> list[Build]:
        found = ((backend, self._way_to(backend)) for backend in BACKEND_WORDS)
        builds = [self._build(backend, *way) for backend, way in found if way]
        return builds or [self._build(Backend.CPU, next(iter(self._presets), None), {})]

    def needs_python(self) -> bool:
        """Then the packages that it looks for come with `pip wheel`."""
        finds = (
            call for call in self._calls(Backend.CPU, {}) if call.name == "find_package" and call.certain
        )
        return any(call.arguments[:1] in (("pybind11",), ("nanobind",), ("Torch",)) for call in finds)

    def _commands(self, file: Path) -> list[Command]:
        return parse(self._survey.text(file))

    def _calls(self, backend: Backend, options: Options, preset: Preset | None = None) -> list[Call]:
        given = {
            **dict.fromkeys(_FOUND.get(backend, ()), "1"),
            **(preset.variables if preset else {}),
            **options,
        }
        given |= dict.fromkeys(ARCH_VARIABLES, "asked")
        if (key := tuple(given.items())) not in self._traces:
            self._traces[key] = trace(self._top, given, self._read)
        return self._traces[key]

    def _way_to(self, backend: Backend) -> tuple[Preset | None, Options] | None:
        """The first preset and options that surely enable the backend, or else the first that may."""
        own = [each for each in self._presets if _speaks_of(each, backend)][:_MOST_TRIED]
        neutral = (
            each for each in self._presets if not any(_speaks_of(each, other) for other in BACKEND_WORDS)
        )
        usual = next(neutral, None)
        switches = list(
            islice(switches_for(self._calls(backend, {}, usual), BACKEND_WORDS[backend]), _MOST_TRIED)
        )
        general = list(islice(switches_for(self._calls(backend, {}, usual), {"gpu"}), 1))
        both = ({**one, **other} for one in general for other in switches)
        ways: list[tuple[Preset | None, Options]] = [(each, {}) for each in own]
        ways += [(usual, options) for options in ({}, *switches, *general, *both)]
        for sure in (True, False):
            for preset, options in ways:
                if enabling_call(self._calls(backend, options, preset), backend, sure=sure):
                    return preset, self._without_others(backend, preset, options)
        return None

    def _without_others(self, backend: Backend, preset: Preset | None, options: Options) -> Options:
        for other in (each for each in BACKEND_WORDS if each is not backend):
            calls = self._calls(backend, options, preset)
            for name in (
                options_about(calls, BACKEND_WORDS[other]) if enabling_call(calls, other, sure=False) else ()
            ):
                after = self._calls(backend, fewer := {**options, name: "OFF"}, preset)
                if enabling_call(after, backend, sure=False) and not enabling_call(after, other, sure=False):
                    options = fewer
                    break
        return options

    def _with_tests(self, backend: Backend, preset: Preset | None, options: Options) -> Options:
        calls = self._own(self._calls(backend, options, preset))
        tries = ({**options, name: "ON"} for name in options_about(calls, {"test", "tests", "testing"}))
        having = (
            each for each in (options, *tries) if ctest_folder(self._own(self._calls(backend, each, preset)))
        )
        return next(having, options)

    def _build(self, backend: Backend, preset: Preset | None, switches: Options) -> Build:
        options = dict(self._with_tests(backend, preset, switches))
        calls = self._calls(backend, options, preset)
        outputs, tests = outputs_of(calls, self._top, backend), ctest_folder(self._own(calls))
        guesses = [(f"preset {preset.name}", f"{PRESETS_NAME} has it for this build")] if preset else []
        for name, value in options.items():
            effect = (
                "tests on"
                if name not in switches
                else "another backend off"
                if value == "OFF"
                else f"{backend} on"
            )
            guesses.append((f"{name}={value}", f"it switches {effect}"))
        enabler, env = enabling_call(calls, backend, sure=False), {}
        if backend is Backend.CUDA and tests and not any(call.arguments[:1] == (_RUNTIME,) for call in calls):
            options[_RUNTIME] = "Shared"
            guesses.append((f"{_RUNTIME}=Shared", "the emulator cannot stand in for the static runtime"))
        if backend is Backend.HIP and not any("HIP" in languages_of(call) for call in calls):
            env["CXX"] = "hipcc"
            guesses.append(("CXX=hipcc", "the project compiles HIP as C++"))
        guesses.append((f"artifacts {', '.join(outputs.artifacts)}", outputs.reason))
        step = {
            "source": None if self._folder == "." else literal(self._folder),
            "preset": preset and literal(preset.name),
            "install": None if outputs.installs else False,
        }
        names = (call.arguments[0] for call in calls if call.name == "project" and call.arguments)
        where = f" in {self._shown(enabler)}" if enabler and enabler.file != self._top / LISTS_NAME else ""
        enabled = f", which enables {backend.upper()}{where}" if enabler else ""
        return Build(
            name=next((name for name in names if UNKNOWN not in name), self._top.resolve().name),
            origin=f"the CMake project of {inside(self._folder, LISTS_NAME)}{enabled}",
            platform=self._platform(backend, calls, preset),
            folder=self._folder,
            steps=({"cmake": step},),
            artifacts=outputs.artifacts,
            options=options,
            env=env,
            programs=("cmake", *GPU_COMPILERS[backend][:1]),
            tests=(step_for_tests(backend, self._ctest(tests)),) if tests else (),
            guesses=tuple(guesses),
        )

    def _platform(self, backend: Backend, calls: Sequence[Call], preset: Preset | None) -> Platform:
        for call in reversed(calls):
            if call.certain and (archs := fixed_archs(call, backend)):
                return fixed_platform(backend, archs, self._shown(call))
        for name in ARCH_VARIABLES if preset else ():
            if preset and (archs := archs_among(backend, re.split("[;, ]", preset.variables.get(name, "")))):
                return chosen_platform(backend, archs, f"the preset {preset.name}")
        # A default is set in a branch that is not taken here, since drywarp passes the architectures.
        for file in dict.fromkeys(call.file for call in calls):
            for command in flattened(self._read(file)):
                name, *values = [word.text for word in command.words] or [""]
                words = (word for value in values for word in re.split("[;, ]", value))
                if (
                    command.name == "set"
                    and re.search("ARCH|TARGETS", name)
                    and (archs := archs_among(backend, words))
                ):
                    return chosen_platform(backend, archs, os.path.relpath(file, self._survey.root))
        return chosen_platform(backend)

    def _ctest(self, folder: Path) -> str:
        below = (
            ""
            if folder == self._top or not folder.is_relative_to(self._top)
            else os.path.relpath(folder, self._top)
        )
        return (
            'ctest --test-dir "$DRYWARP_BUILD' + re.sub(r'[$`"\\]', r"\\\g<0>", below and f"/{below}") + '"'
        )

    def _own(self, calls: Sequence[Call]) -> list[Call]:
        borrowed = {
            each
            for each in {call.folder for call in calls}
            if is_borrowed(f"{os.path.relpath(each, self._top)}/")
        }
        return [call for call in calls if call.folder not in borrowed]

    def _shown(self, call: Call) -> str:
        return os.path.relpath(call.file, self._survey.root)


def _speaks_of(preset: Preset, backend: Backend) -> bool:
    settings = (
        f"{name} {value}" for name, value in preset.variables.items() if truth(value) and "/" not in value
    )
    return not BACKEND_WORDS[backend].isdisjoint(words_of(" ".join([preset.name, *settings])))
