"""Follows a CMake project without running it, since configuring needs compilers and may download or build.

A branch whose condition is unknown is followed too, and what happens in it is marked as not certain.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from drywarp.adopt.init.cmake_syntax import UNKNOWN, Command, Word, branches, holds

_MOST_COMMANDS: Final = 100_000
_DEEPEST: Final = 50
_MOST_ROUNDS: Final = 50
_LONGEST_VALUE: Final = 1 << 16
_REFERENCE: Final = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_ON_LINUX: Final = {
    **dict.fromkeys(
        ("WIN32", "MSVC", "MINGW", "CYGWIN", "APPLE", "IOS", "ANDROID", "EMSCRIPTEN", "SKBUILD"), ""
    ),
    "UNIX": "1",
    "CMAKE_SYSTEM_NAME": "Linux",
    "PROJECT_IS_TOP_LEVEL": "1",
}
_WRITES_VARIABLES: Final = re.compile(
    r"string|list|math|file|execute_process|(?:get|find|check|try|cmake)_\w+"
)


class Call(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    file: Path
    folder: Path  # of the CMakeLists.txt that is being read
    certain: bool


class _Place(NamedTuple):
    file: Path
    folder: Path
    certain: bool = True
    depth: int = 0
    within: tuple[
        Path | str, ...
    ] = ()  # the files and functions that led here, none of which is entered again


class _ReturnError(Exception):
    pass


def trace(top: Path, given: Mapping[str, str], read: Callable[[Path], list[Command]]) -> list[Call]:
    """The commands that a configure run with these -D options would or might reach."""
    tracer = _Tracer(top, given, read)
    tracer.add_folder(top, _Place(top, top))
    return tracer.calls


class _Tracer:
    def __init__(self, top: Path, given: Mapping[str, str], read: Callable[[Path], list[Command]]) -> None:
        self.calls: list[Call] = []
        self._read, self._left = read, _MOST_COMMANDS
        self._cache = {**_ON_LINUX, "CMAKE_SOURCE_DIR": str(top), **given}
        self._variables: dict[str, str] = {}
        self._functions: dict[str, Command] = {}

    def add_folder(self, folder: Path, place: _Place) -> None:
        outer, self._variables = self._variables, {**self._variables, "CMAKE_CURRENT_SOURCE_DIR": str(folder)}
        self._include(folder / "CMakeLists.txt", place._replace(folder=folder))
        self._variables = outer

    def _include(self, file: Path, place: _Place) -> None:
        if file in place.within:
            return
        self._variables["CMAKE_CURRENT_LIST_DIR"] = str(file.parent)
        with suppress(_ReturnError):
            self._run(self._read(file), place._replace(file=file, within=(*place.within, file)))
        self._variables["CMAKE_CURRENT_LIST_DIR"] = str(place.file.parent)

    def _run(self, commands: Sequence[Command], place: _Place) -> None:
        place = place._replace(depth=place.depth + 1)
        for command in commands if place.depth < _DEEPEST else ():
            self._left -= 1
            if self._left < 0:
                return
            if command.name == "if":
                self._choose(command, place)
            else:
                self._call(command, [word.text for word in self._expanded(command.words)], place)

    def _choose(self, command: Command, place: _Place) -> None:
        undecided = False
        for condition, body in branches(command):
            self.calls.append(Call("if", tuple(word.text for word in condition), *place[:3]))
            taken = holds(list(self._expanded(condition)), self._look_up)
            if taken and not undecided:
                self._run(body, place)
            elif taken is not False:
                undecided = True
                self._perhaps(body, place)
            if taken:
                return

    def _perhaps(self, body: Sequence[Command], place: _Place) -> None:
        before = dict(self._variables)
        with suppress(_ReturnError):
            self._run(body, place._replace(certain=False))
        for name, value in self._variables.items() - before.items():
            self._variables[name] = f"{UNKNOWN};{value}"

    def _call(self, command: Command, arguments: list[str], place: _Place) -> None:
        self.calls.append(Call(command.name, tuple(arguments), *place[:3]))
        match command.name, *arguments:
            case (("function" | "macro"), name, *_):
                self._functions[name.lower()] = command
            case "foreach", name, *items:
                for item in self._items(items)[:_MOST_ROUNDS]:
                    self._variables[name] = item
                    self._run(command.body, place)
            case "return", *_:
                raise _ReturnError
            case "add_subdirectory", folder, *_ if UNKNOWN not in folder:
                self.add_folder(Path(os.path.normpath(place.folder / folder)), place)
            case "include", "CTest", *_:
                self._cache.setdefault("BUILD_TESTING", "ON")
            case "include", name, *_ if UNKNOWN not in name:
                modules = self._variables.get("CMAKE_MODULE_PATH", "").split(";")
                files = (place.folder / name, *(place.folder / each / f"{name}.cmake" for each in modules))
                if file := next(filter(self._read, files), None):
                    self._include(file, place)
            case name, *_ if name in self._functions and name not in place.within:
                self._apply(self._functions[name], arguments, place._replace(within=(*place.within, name)))
            case _:
                self._assign(command.name, arguments, place)

    def _apply(self, function: Command, arguments: Sequence[str], place: _Place) -> None:
        names = [word.text for word in function.words[1:]]
        bound = dict(zip(names, arguments, strict=False))
        bound |= {"ARGN": ";".join(arguments[len(names) :]), "ARGV": ";".join(arguments)}
        hidden = {name: self._variables[name] for name in bound if name in self._variables}
        self._variables |= bound
        with suppress(_ReturnError):
            self._run(function.body, place)
        self._variables |= hidden

    def _assign(self, name: str, arguments: list[str], place: _Place) -> None:
        variables = self._variables
        match name, *arguments:
            case "project", project, *_:
                variables |= {"PROJECT_NAME": project, "PROJECT_SOURCE_DIR": str(place.folder)}
                self._cache.setdefault("CMAKE_PROJECT_NAME", project)
            case (("option" | "cmake_dependent_option"), variable, *rest):
                self._cache.setdefault(variable, rest[1] if rest[1:] else "OFF")
            case "set", variable, *values if "CACHE" in values:
                value = ";".join(values[: values.index("CACHE")])
                if "FORCE" in values or variable not in self._cache:
                    self._cache[variable] = value if place.certain else f"{UNKNOWN};{value}"
            case "set", variable, *values:
                variables[variable] = ";".join(each for each in values if each != "PARENT_SCOPE")
            case "list", ("APPEND" | "PREPEND"), variable, *values:
                variables[variable] = ";".join(filter(None, (self._look_up(variable), *values)))
            case "file", ("GLOB" | "GLOB_RECURSE"), variable, *patterns:  # their suffixes are what matters
                variables[variable] = ";".join(UNKNOWN + pattern for pattern in patterns)
            case "string", ("TOUPPER" | "TOLOWER") as how, text, variable:
                variables[variable] = text.upper() if how == "TOUPPER" else text.lower()
            case _ if _WRITES_VARIABLES.fullmatch(name):
                variables |= {each: f"{UNKNOWN};{variables[each]}" for each in arguments if each in variables}

    def _items(self, words: Sequence[str]) -> list[str]:
        match words:
            case "IN", "LISTS", *names:
                return [item for name in names for item in (self._look_up(name) or UNKNOWN).split(";")]
            case "IN", "ITEMS", *items:
                return items
            case (("IN" | "RANGE"), *_):
                return [UNKNOWN]
        return list(words)

    def _look_up(self, name: str) -> str | None:
        return self._variables.get(name, self._cache.get(name))

    def _expanded(self, words: Sequence[Word]) -> Iterator[Word]:
        def value(reference: re.Match[str]) -> str:
            found = None if reference[1] else self._look_up(reference[2])
            return UNKNOWN if found is None else found.replace("${", "")[:_LONGEST_VALUE]

        for text, quoted in words:
            expanded, count = text, text.count("{")
            while count:
                expanded, count = _REFERENCE.subn(value, expanded[:_LONGEST_VALUE])
            yield from [Word(expanded, quoted)] if quoted else map(Word, filter(None, expanded.split(";")))
