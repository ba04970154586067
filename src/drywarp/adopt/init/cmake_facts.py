"""What the commands that a CMake project reaches say of its backends, its options and its tests."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Final

from drywarp.adopt.init.archs import archs_among, archs_in_flags
from drywarp.adopt.init.cmake_trace import Call
from drywarp.adopt.init.draft import is_negative
from drywarp.adopt.init.survey import words_of
from drywarp.manifest.records import Backend

ARCH_VARIABLES: Final = (
    "CMAKE_CUDA_ARCHITECTURES",
    "CMAKE_HIP_ARCHITECTURES",
    "GPU_TARGETS",
    "AMDGPU_TARGETS",
)
_NAME: Final = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_UNDECLARED_SWITCH: Final = re.compile(r"(?:\w+_)?(?:USE|WITH|ENABLE|BUILD)_\w+", re.ASCII)
_ADDS_TESTS: Final = re.compile(r"add_test|gtest_add_tests|\w+_discover_tests")
_SETS_FLAGS: Final = ("set", "string", "list", "add_compile_options", "target_compile_options")


def has_language(calls: Sequence[Call], backend: Backend) -> bool:
    return any(backend.upper() in _languages_of(call) for call in calls)


def _languages_of(call: Call) -> Sequence[str]:
    if call.name == "project":
        return call.arguments[1:]
    return call.arguments if call.name == "enable_language" else ()


def enabling_call(calls: Sequence[Call], backend: Backend, *, sure: bool) -> Call | None:
    return next((call for call in calls if (call.certain or not sure) and _enables(call, backend)), None)


def _enables(call: Call, backend: Backend) -> bool:
    package = call.arguments[0] if call.name == "find_package" and call.arguments else ""
    if backend is Backend.SYCL:
        return package == "IntelSYCL" or (
            call.name in _SETS_FLAGS and "-fsycl" in " ".join(call.arguments).split()
        )
    legacy = call.name in (f"{backend}_add_library", f"{backend}_add_executable")
    return (
        legacy
        or backend.upper() in _languages_of(call)
        or (backend is Backend.HIP and package.lower() == "hip")
    )


def options_about(calls: Sequence[Call], words: Set[str]) -> list[str]:
    """The switches with one of these words in their name. The shortest is likeliest to be the main one."""
    assigned = {call.arguments[0] for call in calls if call.name == "set" and call.arguments}
    names: list[str] = []
    for call in calls:
        if call.name in ("option", "cmake_dependent_option") or (
            call.name == "set" and "BOOL" in call.arguments
        ):
            names += filter(_NAME.fullmatch, call.arguments[:1])
        elif call.name == "if":
            names += (
                each for each in call.arguments if _UNDECLARED_SWITCH.fullmatch(each) and each not in assigned
            )
    return sorted((name for name in dict.fromkeys(names) if not words.isdisjoint(words_of(name))), key=len)


def switches_for(calls: Sequence[Call], words: Set[str]) -> Iterator[dict[str, str]]:
    """Settings that may switch on what these words name: BACKEND=HIP, or USE_HIP=ON."""
    cached = [call.arguments[0] for call in calls if call.name == "set" and "STRING" in call.arguments]
    choices: dict[tuple[str, str], None] = {}
    for call in (call for call in calls if call.name in ("if", "set_property")):
        named = [word.strip("${}") for word in call.arguments if word.strip("${}") in cached]
        values = [word for word in call.arguments if word.lower() in words]
        choices |= dict.fromkeys(
            (name, value) for name in filter(_NAME.fullmatch, named[:1]) for value in values[:1]
        )
    yield from ({name: value} for name, value in choices)
    yield from (switched(name, on=True) for name in options_about(calls, words))


def switched(name: str, *, on: bool) -> dict[str, str]:
    """The setting that turns what the option is about on or off."""
    return {name: "ON" if on != is_negative(name) else "OFF"}


def flagged_archs(call: Call, backend: Backend) -> list[str]:
    """Those that the command adds with a compiler flag, beside any that -D asks for."""
    names = " ".join(call.arguments[:2])
    is_flags = call.name.endswith("compile_options") or re.search(r"\b(CMAKE_\w+|\w+_NVCC)_FLAGS\b", names)
    return archs_in_flags(backend, " ".join(call.arguments)) if call.name in _SETS_FLAGS and is_flags else []


def fixed_archs(call: Call, backend: Backend) -> list[str]:
    return archs_among(backend, arch_values(call, backend))


def arch_values(call: Call, backend: Backend) -> list[str]:
    """What the command builds for, whatever -D says."""
    name, *values = call.arguments or ("",)
    if call.name == "set" and name in ARCH_VARIABLES and ("CACHE" not in values or "FORCE" in values):
        values = list(takewhile(lambda word: word != "CACHE", values))
    elif call.name in ("set_target_properties", "set_property"):
        starts = (
            n for n, (key, _) in enumerate(pairwise(values)) if key == f"{backend.upper()}_ARCHITECTURES"
        )
        values = values[next(starts, len(values)) + 1 :][
            : 1 if call.name == "set_target_properties" else None
        ]
    else:
        return []
    return values


def ctest_folder(calls: Sequence[Call]) -> Path | None:
    """ctest finds tests only at or below the folder that enabled them."""
    enabling = (
        call.folder for call in calls if call.name == "enable_testing" or call[:2] == ("include", ("CTest",))
    )
    has_tests = any(_ADDS_TESTS.fullmatch(call.name) for call in calls)
    return min(enabling, key=lambda folder: len(folder.parts), default=None) if has_tests else None
