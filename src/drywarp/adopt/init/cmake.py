"""The builds of a CMake project: one for each GPU backend that some option or preset switches on."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from drywarp.adopt.init.archs import archs_among, chosen_platform, fixed_platform
from drywarp.adopt.init.cmake_facts import (
    ARCH_VARIABLES,
    arch_values,
    enabling_call,
    fixed_archs,
    flagged_archs,
    has_language,
)
from drywarp.adopt.init.cmake_outputs import outputs_of
from drywarp.adopt.init.cmake_search import Search, Way
from drywarp.adopt.init.cmake_syntax import UNKNOWN, flattened
from drywarp.adopt.init.cmake_trace import Call
from drywarp.adopt.init.draft import (
    BACKEND_WORDS,
    MOST_PROGRAMS,
    NO_KERNEL_RUNS,
    Build,
    Platform,
    Table,
    guess_of_running,
    is_negative,
    literal,
    step_for_tests,
)
from drywarp.adopt.init.presets import PRESETS_NAME
from drywarp.adopt.init.survey import Survey, inside, project_folders
from drywarp.build.tools import GPU_COMPILERS
from drywarp.manifest.records import Backend

_LISTS_NAME: Final = "CMakeLists.txt"
_RUNTIME: Final = "CMAKE_CUDA_RUNTIME_LIBRARY"
_SOURCE_LINES: Final = {Backend.CUDA: "-lineinfo", Backend.HIP: "-gline-tables-only"}
_FROM_PIP: Final = {("pybind11",), ("nanobind",), ("Torch",), ("PythonExtensions",), ("Cython",)}
Setting = tuple[str, str, str]  # a name, its value and the reason


def cmake_folders(survey: Survey) -> list[str]:
    if _LISTS_NAME in (lists := survey.named(_LISTS_NAME)):
        return ["."]
    return project_folders(survey.holding(r"(?i)^[ \t]*(project|cmake_minimum_required)\s*\(", lists))


class CMakeProject:
    def __init__(self, survey: Survey, folder: str) -> None:
        self._root, self._folder, self._search = survey.root, folder, Search(survey, folder)

    def builds(self, *, tested_elsewhere: bool = False) -> list[Build]:
        ways = list(filter(None, map(self._search.way_to, BACKEND_WORDS)))
        return [self._build(way, tested_elsewhere) for way in ways or [self._search.usual_way(Backend.CPU)]]

    def needs_python(self) -> bool:
        """Then the packages that it looks for, or the variables that it reads, come with `pip wheel`."""
        calls = self._search.calls(Way(Backend.CPU))
        outermost = self._search.commands_in(self._search.top / _LISTS_NAME)
        return any("${SKBUILD_" in word.text for command in outermost for word in command.words) or any(
            call.name == "find_package" and call.certain and call.arguments[:1] in _FROM_PIP for call in calls
        )

    def _build(self, untested: Way, tested_elsewhere: bool) -> Build:
        way, top = self._search.with_tests(untested), self._search.top
        backend, calls, tests = way.backend, self._search.calls(way), self._search.tests_of(way)
        outputs = outputs_of(calls, top, backend)
        can_emulate = backend in _SOURCE_LINES
        programs = outputs.programs if can_emulate and not tests else ()
        programs = programs if len(programs) <= MOST_PROGRAMS else ()
        checks = (step_for_tests(backend, _ctest(top, tests)),) if tests else _running(programs)
        options = [
            *_switches(way, untested),
            *_for_the_report(backend, calls, emulated=bool(checks) or tested_elsewhere),
        ]
        as_cxx = backend is Backend.HIP and not has_language(calls, backend)
        env = [("CXX", "hipcc", "the project compiles HIP as C++")] if as_cxx else []
        step = {
            "source": None if self._folder == "." else literal(self._folder),
            "preset": way.preset and literal(way.preset.name),
            "install": None if outputs.installs else False,
        }
        names = (name for call in calls if call.name == "project" for name in call.arguments[:1])
        return Build(
            name=next((name for name in names if UNKNOWN not in name), top.resolve().name),
            origin=self._origin(backend, calls),
            platform=self._platform(way, calls),
            folder=self._folder,
            reads_outside=any(_leaves(call, top) for call in calls),
            steps=({"cmake": step},),
            artifacts=outputs.artifacts,
            options={name: value for name, value, _ in options},
            env={name: value for name, value, _ in env},
            programs=("cmake", *GPU_COMPILERS[backend][:1]),
            tests=checks,
            guesses=(
                *([(f"preset {way.preset.name}", f"it fits best in {PRESETS_NAME}")] if way.preset else []),
                *((f"{name}={value}", reason) for name, value, reason in (*options, *env)),
                (f"artifacts {', '.join(outputs.artifacts)}", outputs.reason),
                *([guess_of_running(programs)] if programs else []),
            ),
            todo=(
                *self._unguarded(backend, calls),
                *([NO_KERNEL_RUNS] if can_emulate and not checks else []),
            ),
        )

    def _origin(self, backend: Backend, calls: Sequence[Call]) -> str:
        origin = f"the CMake project of {(main := inside(self._folder, _LISTS_NAME))}"
        if not (call := enabling_call(calls, backend, sure=False)):
            return origin
        file = os.path.relpath(call.file, self._root)
        return f"{origin}, which enables {backend.upper()}" + ("" if file == main else f" in {file}")

    def _platform(self, way: Way, calls: Sequence[Call]) -> Platform:
        certain = [call for call in calls if call.certain]
        flagged = {arch: call for call in certain for arch in flagged_archs(call, way.backend)}
        fixing = [call for call in certain if fixed_archs(call, way.backend)][-1:]
        if fixed := {**{arch: call for call in fixing for arch in fixed_archs(call, way.backend)}, **flagged}:
            file = next(iter(fixed.values())).file
            return fixed_platform(way.backend, list(fixed), os.path.relpath(file, self._root))
        for values, where in self._defaults(way, calls):
            if archs := archs_among(way.backend, values):
                return chosen_platform(way.backend, archs, where)
        return chosen_platform(way.backend)

    def _unguarded(self, backend: Backend, calls: Sequence[Call]) -> Iterator[str]:
        """No option can override these, and `native` does not even configure where there is no GPU."""
        for call in (call for call in calls if call.certain and backend in _SOURCE_LINES):
            if words := [
                each for each in arch_values(call, backend) if each in ("native", "all", "all-major")
            ]:
                yield (
                    f"{os.path.relpath(call.file, self._root)} builds for `{words[0]}`, whatever it is asked "
                    f"for: set that only if(NOT DEFINED CMAKE_{backend.upper()}_ARCHITECTURES), before project()"
                )
                return

    def _defaults(self, way: Way, calls: Sequence[Call]) -> Iterator[tuple[list[str], str]]:
        """Also from branches that are not taken, as a default's is not once drywarp passes architectures."""
        if way.preset:
            yield (
                [way.preset.variables.get(name, "") for name in ARCH_VARIABLES],
                f"the preset {way.preset.name}",
            )
        for file in dict.fromkeys(call.file for call in calls):
            for name, words, _ in flattened(self._search.commands_in(file)):
                if name == "set" and words and re.search("ARCH|TARGETS", words[0].text):
                    yield [word.text for word in words[1:]], os.path.relpath(file, self._root)


def _switches(way: Way, untested: Way) -> Iterator[Setting]:
    for name, value in way.options.items():
        effect = "another backend off" if (value == "OFF") != is_negative(name) else f"{way.backend} on"
        yield name, value, f"it switches {effect if name in untested.options else 'the tests on'}"


def _for_the_report(backend: Backend, calls: Sequence[Call], *, emulated: bool) -> Iterator[Setting]:
    if backend not in _SOURCE_LINES or not has_language(calls, backend):
        return
    # Unlike CMAKE_<LANG>_FLAGS, this adds to what the environment asks for.
    yield f"CMAKE_{backend.upper()}_FLAGS_INIT", _SOURCE_LINES[backend], "findings then name source lines"
    if backend is Backend.CUDA and emulated and all(call.arguments[:1] != (_RUNTIME,) for call in calls):
        yield _RUNTIME, "Shared", "the emulator cannot stand in for the static runtime"


def _leaves(call: Call, top: Path) -> bool:
    if call.name in ("get_filename_component", "cmake_path") and str(top) in call.arguments:
        return True  # most likely it takes the parent
    paths = (word.replace(UNKNOWN, ".") for word in call.arguments if ".." in word.split("/"))
    return not all(Path(os.path.normpath(call.folder / each)).is_relative_to(top) for each in paths)


def _running(programs: Sequence[str]) -> tuple[Table, ...]:
    return tuple({"emulate": f'"$DRYWARP_BUILD"/{shlex.quote(each)}', "timeout": "10m"} for each in programs)


def _ctest(top: Path, folder: Path) -> str:
    below = f"/{folder.relative_to(top)}" if top in folder.parents else ""
    escaped = re.sub(r'[$`"\\]', r"\\\g<0>", below)
    return f'ctest --test-dir "$DRYWARP_BUILD{escaped}"'
