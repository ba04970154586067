"""Watches a configure run, to learn which options were read and what they held.

The probe puts a `variable_watch` on each option, with a callback that does nothing. Its calls appear in
CMake's trace right after the statement that caused them, which gives each read and write a file and line.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Final

import msgspec

from drywarp.build.cmake.values import is_false
from drywarp.system.space import cut_short

CALLBACK: Final = "_drywarp_access"
HOOK: Final = "CMAKE_PROJECT_INCLUDE_BEFORE"  # the one hook that comes before the toolchain file
_FOLDER: Final = "CMakeFiles/drywarp"
_SCRIPT: Final = """\
# Written by drywarp, to see what became of each option. It changes nothing in the build.
get_property(_drywarp_probed GLOBAL PROPERTY _drywarp_probed)
if(NOT _drywarp_probed)
  set_property(GLOBAL PROPERTY _drywarp_probed TRUE)
  function({callback})
  endfunction()
  function(_drywarp_report)
    get_property(_drywarp_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    set(_drywarp_names _drywarp_languages CMAKE_ROOT {reported})
    string(TOUPPER "${{CMAKE_BUILD_TYPE}}" _drywarp_type)
    foreach(_drywarp_language ${{_drywarp_languages}})
      list(APPEND _drywarp_names CMAKE_${{_drywarp_language}}_FLAGS_${{_drywarp_type}})
      list(APPEND _drywarp_names CMAKE_${{_drywarp_language}}_COMPILER)
    endforeach()
    string(ASCII 30 _drywarp_end)
    foreach(_drywarp_name ${{_drywarp_names}})
      if(DEFINED ${{_drywarp_name}})
        file(APPEND "${{CMAKE_BINARY_DIR}}/{folder}/final"
             "${{_drywarp_name}}=${{${{_drywarp_name}}}}${{_drywarp_end}}")
      endif()
    endforeach()
  endfunction()
  # Tracing switches on the optional policy warnings, which -Werror=dev would make fatal.
  foreach(_drywarp_policy RANGE 10000 10299)
    string(SUBSTRING ${{_drywarp_policy}} 1 4 _drywarp_policy)
    set(_drywarp_name CMAKE_POLICY_WARNING_CMP${{_drywarp_policy}})
    if(NOT DEFINED ${{_drywarp_name}})
      set(${{_drywarp_name}} OFF)
    endif()
  endforeach()
  foreach(_drywarp_name {watched})
    variable_watch(${{_drywarp_name}} {callback})
  endforeach()
  cmake_language(DEFER DIRECTORY "${{CMAKE_SOURCE_DIR}}" CALL _drywarp_report)
endif()
"""
_SEARCHES: Final = frozenset(
    {"find_package", "find_library", "find_path", "find_program", "pkg_check_modules"}
)


class Statement(msgspec.Struct, frozen=True):
    """A line of the trace. Its arguments are as written, not expanded."""

    cmd: str = ""
    args: tuple[str, ...] = ()
    file: str = ""
    line: int = 0

    def expands(self, name: str) -> bool:
        return any(f"{{{name}}}" in argument or f"@{name}@" in argument for argument in self.args)


class Access(msgspec.Struct, frozen=True):
    written: bool
    value: str
    statement: Statement  # blank while CMake generates


class Observed(msgspec.Struct, kw_only=True):
    watched: frozenset[str] = frozenset()
    accesses: dict[str, list[Access]] = msgspec.field(default_factory=lambda: defaultdict(list))
    mentions: dict[str, list[Statement]] = msgspec.field(default_factory=lambda: defaultdict(list))
    unwatched: set[Statement] = set()  # the mentions before project(), where the watch begins
    searches: list[Statement] = []
    final: dict[str, str] = {}  # the top folder's values at the end; empty if the probe never ran

    @property
    def languages(self) -> list[str]:
        return [
            name
            for name in self.final.get("_drywarp_languages", "").split(";")
            if not is_false(name) and name != "NONE"
        ]

    def in_project(self, statement: Statement) -> bool:
        return bool(statement.file) and not statement.file.startswith(self.final.get("CMAKE_ROOT", "\0"))


def can_watch(name: str, value: str) -> bool:
    """CMake expands a value again as it passes it to the callback, and a backslash in flags would fail."""
    return "_FLAGS" not in name and not re.search(r"\\|\$\w*\{", value)


class Probe:
    def __init__(self, tree: Path, names: Collection[str], watched: Collection[str]) -> None:
        self._folder = tree / _FOLDER
        self._script, self._trace = self._folder / "probe.cmake", self._folder / "trace.json"
        self._names, self._watched = names, frozenset(watched)

    def install(self, options: Mapping[str, str]) -> list[str]:
        """Writes the probe, and returns the arguments that make CMake use it."""
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "final").unlink(missing_ok=True)
        reported, watched = (" ".join(map(_bracketed, sorted(each))) for each in (self._names, self._watched))
        script = _SCRIPT.format(callback=CALLBACK, folder=_FOLDER, reported=reported, watched=watched)
        chained = f"include({_bracketed(options[HOOK])})\n" if options.get(HOOK) else ""
        self._script.write_bytes(os.fsencode(script + chained))
        return [f"-D{HOOK}={self._script}", "--trace-format=json-v1", f"--trace-redirect={self._trace}"]

    def read(self, *, also: str) -> Observed:
        """Keeps the statements that name an option, or that match the regular expression `also`."""
        observed = Observed(watched=self._watched)
        if (self._folder / "final").exists():
            pairs = os.fsdecode((self._folder / "final").read_bytes()).split("\x1e")[:-1]
            observed.final = {name: value for name, _, value in (pair.partition("=") for pair in pairs)}
        names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        wanted = re.compile(rf"(?<![\w-])(?:{names}|{also})(?!\w)")
        decode, current, watching = msgspec.json.Decoder(Statement).decode, Statement(), False
        with self._trace.open(encoding="utf-8", errors="replace") as trace:
            for line in trace:
                if not line.endswith("}\n"):
                    raise cut_short(self._trace)
                statement = decode(line)
                if statement.file == str(self._script):
                    current, watching = Statement(), True
                elif statement.cmd == CALLBACK:
                    _add_access(observed, statement, current)
                else:
                    current = msgspec.structs.replace(statement, cmd=statement.cmd.lower())
                    if current.cmd in _SEARCHES and observed.in_project(current):
                        observed.searches.append(current)
                    for name in set(wanted.findall("\n".join(current.args))):
                        observed.mentions[name].append(current)
                        if not watching:
                            observed.unwatched.add(current)
        self._trace.unlink()  # it can reach hundreds of megabytes
        return observed


def _add_access(observed: Observed, call: Statement, cause: Statement) -> None:
    name, kind, value, list_file, *_ = call.args
    if kind in ("READ_ACCESS", "MODIFIED_ACCESS", "UNKNOWN_MODIFIED_ACCESS"):
        observed.accesses[name].append(
            Access(kind != "READ_ACCESS", value, cause if list_file else Statement())
        )


def _bracketed(text: str) -> str:
    return f"[==[{text}]==]"
