"""Which of a CMake project's libraries and programs are worth an audit, and where they will be."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import msgspec

from drywarp.adopt.init.cmake_syntax import UNKNOWN
from drywarp.adopt.init.cmake_trace import Call
from drywarp.adopt.init.draft import ALL_OUTPUTS, literal_glob
from drywarp.manifest.records import Backend

_BUILD: Final = "${DRYWARP_BUILD}"
_ANY_LIBRARY: Final = "**/lib*.[as]*"
_MOST_NAMED: Final = 8
_ADDS: Final = re.compile(r"(?:(cuda|hip)_)?add_(library|executable)|(?:pybind11|nanobind)_add_(module)")
_NOT_BUILT: Final = ("INTERFACE", "IMPORTED", "ALIAS")
_GPU_CODE: Final = {
    Backend.CUDA: re.compile(r".*\.cu"),
    Backend.HIP: re.compile(r".*\.(?:hip|cu)(?:\.cpp)?|hip::device"),
}


class Outputs(msgspec.Struct, frozen=True):
    artifacts: tuple[str, ...]
    installs: bool
    reason: str
    programs: tuple[str, ...] = ()  # in the build folder, if it builds only programs and each can be named


class _Target(msgspec.Struct):
    kind: str  # library, module or executable
    folder: Path
    certain: bool
    parts: list[str]  # its keywords, its sources and what it links
    properties: dict[str, str] = {}
    has_kernels: bool = False


def outputs_of(calls: Sequence[Call], top: Path, backend: Backend) -> Outputs:
    targets = _targets(calls, backend)
    installs = [call for call in calls if re.fullmatch(r"(rocm_)?install(_targets)?", call.name)]
    installs = [call for call in installs if "TARGETS" in call.arguments]
    installed = {name for call in installs if call.certain for name in call.arguments}
    files = {
        name: each
        for name, each in targets.items()
        if (each.has_kernels or backend not in _GPU_CODE)
        and {"OBJECT", "EXCLUDE_FROM_ALL"}.isdisjoint(each.parts)
    }
    libraries = {name: each for name, each in files.items() if each.kind != "executable"}
    wanted = {**libraries, **{name: files[name] for name in files if name in installed}} or files
    moves = any(re.search("OUTPUT_(DIRECTORY|PATH)", word) for call in calls for word in call.arguments)
    patterns = [
        _pattern(name, each, top, name in installed, moves) for name, each in wanted.items() if each.certain
    ]
    named = tuple(pattern for pattern in patterns if UNKNOWN not in pattern)
    if named and (len(named) == len(wanted) <= _MOST_NAMED or not libraries):
        reason = "they are built from GPU code" if backend in _GPU_CODE else "they are what it builds"
        places = [_pattern(name, each, top, False, moves) for name, each in wanted.items() if each.certain]
        programs = [place.removeprefix(f"{_BUILD}/") for place in places]
        can_run = not libraries and all(re.fullmatch(r"[\w./ +-]+", each) for each in programs)
        return Outputs(named, not installed.isdisjoint(wanted), reason, tuple(programs) if can_run else ())
    reason = (
        "there are many" if len(wanted) > _MOST_NAMED else "their names are known only once CMake has run"
    )
    if wanted and not libraries and not any(name in call.arguments for call in installs for name in wanted):
        # A program with no name can only be found by its objects. CMake's own probes lie elsewhere.
        return Outputs((f"{_BUILD}/**/*.dir/**/*.o",), False, reason)
    if installs:  # on a cpu target, headers alone would pass
        return Outputs((_ANY_LIBRARY if backend is Backend.CPU else ALL_OUTPUTS,), True, reason)
    return Outputs((f"{_BUILD}/{_ANY_LIBRARY}",), False, reason)


def _targets(calls: Sequence[Call], backend: Backend) -> dict[str, _Target]:
    targets: dict[str, _Target] = {}
    own_language = set()  # files that are compiled for the GPU whatever their suffix
    for call in (call for call in calls if call.arguments):
        name, *rest = call.arguments
        if (adds := _ADDS.fullmatch(call.name)) and not any(word in _NOT_BUILT for word in rest[:2]):
            kind = "module" if adds[3] or "MODULE" in rest else adds[2]
            targets[name] = _Target(kind, call.folder, call.certain, rest, has_kernels=bool(adds[1]))
        elif call.name in ("target_sources", "target_link_libraries") and name in targets:
            targets[name].parts += rest
        elif call.name == "set_target_properties" and "PROPERTIES" in rest:
            at = call.arguments.index("PROPERTIES")
            for each in targets.keys() & call.arguments[:at]:
                pairs = zip(rest[at::2], rest[at + 1 :: 2], strict=False)
                targets[each].properties |= {key: value if call.certain else UNKNOWN for key, value in pairs}
        elif call.name == "set_source_files_properties" and backend.upper() in rest:
            own_language |= set(call.arguments) - {backend.upper()}
    for target in targets.values() if backend in _GPU_CODE else ():
        target.has_kernels |= any(
            part in own_language or _GPU_CODE[backend].fullmatch(part) for part in target.parts
        )
    objects = {name for name, each in targets.items() if each.has_kernels and "OBJECT" in each.parts}
    objects |= {f"$<TARGET_OBJECTS:{name}>" for name in objects}
    for target in targets.values():
        target.has_kernels |= not objects.isdisjoint(target.parts)
    return targets


def _pattern(name: str, target: _Target, top: Path, installed: bool, moves: bool) -> str:
    stem = literal_glob(target.properties.get("OUTPUT_NAME", name))
    if "$<" in stem:
        return UNKNOWN
    suffix = ".so" if "SHARED" in target.parts else ".a" if "STATIC" in target.parts else ".*"
    file = stem if target.kind == "executable" else f"lib{stem}{suffix}"
    if target.kind == "module" or any(
        re.fullmatch(r"PREFIX|SUFFIX|\w*POSTFIX", key) for key in target.properties
    ):
        file = f"*{stem}*"
    if installed:
        return f"**/{file}"
    folder = "**" if moves or not target.folder.is_relative_to(top) else os.path.relpath(target.folder, top)
    return os.path.normpath(f"{_BUILD}/{folder if folder == '**' else literal_glob(folder)}/{file}")
