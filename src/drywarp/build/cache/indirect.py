"""The variables and programs that a recipe's files refer to, however deep in the build they are run.

The files are read only when the recipe runs. To name something new, one must change, which is a run anyway.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

import msgspec

from drywarp.build.cache.files import SOURCE_NAME, walk
from drywarp.build.cache.inputs import Aspect, Inputs, programs_on_path, variable_digests
from drywarp.build.environment import settings
from drywarp.build.recipe import Recipe

_CMAKE_FILE: Final = re.compile(r".*(?:CMakeLists\.txt|\.cmake(?:\.in)?)")
_SHELL_FILE: Final = re.compile(r".*(?:\.(?:sh|bash|mk)(?:\.in)?|[Mm]akefile(?:\.\w+)?)")
_IN_CMAKE: Final = re.compile(rb"ENV[{ ]([A-Za-z_]\w*)")
_PACKAGE: Final = re.compile(rb"find_(?:package|dependency)\s*\(\s*(\w+)", re.IGNORECASE)
_IN_SHELL: Final = re.compile(rb"(?:\$[{(]?|ifn?def +|printenv +|\[ -v )([A-Za-z_]\w*)")
# Any quoted name, since a project often reads its variables through a function of its own.
_IN_CODE: Final = re.compile(rb"""["']([A-Z_][A-Z\d_]*)["']|(?:environ(?:\.get)?|getenv)[(\[]["'](\w+)""")
_READS_VARIABLES: Final = (b"environ", b"etenv", b"env::var")
_WORD: Final = re.compile(rb"[\w.+-]{2,}")
_OF_THE_SESSION: Final = frozenset({"PATH", "TERM", "COLUMNS", "LINES", "MAKEFLAGS", "MAKELEVEL"})
_LONGEST_FILE: Final = 1 << 20


class References(msgspec.Struct, frozen=True):
    variables: frozenset[str] = frozenset()
    programs: frozenset[str] = frozenset()

    def __or__(self, other: "References") -> "References":
        return References(self.variables | other.variables, self.programs | other.programs)

    def resolve(self, recipe: Recipe) -> Inputs:
        """What they stand for today."""
        env = settings(recipe)
        return {
            Aspect.ENVIRONMENT: variable_digests(recipe, env, self.variables & env.keys()),
            Aspect.TOOLCHAIN: programs_on_path(self.programs, env),
        }


def source_trees(recipe: Recipe) -> Iterator[str]:
    """The files of the upstreams that the recipe can see."""
    for name, tree in recipe.variables.items():
        if name.startswith("DRYWARP_SOURCE_"):
            yield from (f"{tree}/{path}" for path in walk(Path(tree)))


def references(recipe: Recipe, paths: Iterable[str]) -> References:
    """`paths` are absolute, or relative to the manifest's folder."""
    variables: set[bytes] = set()
    words: set[bytes] = set()
    for path in paths:
        text = _text_of(recipe.folders.root, path)
        is_cmake, is_shell = (
            _CMAKE_FILE.fullmatch(path),
            _SHELL_FILE.fullmatch(path) or text.startswith(b"#!"),
        )
        if is_cmake:
            variables.update(_IN_CMAKE.findall(text))
            for package in _PACKAGE.findall(text):
                variables.update(
                    name + end for name in (package, package.upper()) for end in (b"_ROOT", b"_DIR")
                )
        elif is_shell:
            variables.update(_IN_SHELL.findall(text))
        if is_cmake or is_shell:
            words.update(_WORD.findall(text))
        if any(clue in text for clue in _READS_VARIABLES):
            variables.update(map(b"".join, _IN_CODE.findall(text)))
    installed = _installed(settings(recipe).get("PATH", ""))
    return References(
        frozenset(map(bytes.decode, variables)) - _OF_THE_SESSION,
        installed.intersection(map(bytes.decode, words)),
    )


def _text_of(root: Path, path: str) -> bytes:
    """Empty, unless it is a source file or a script."""
    is_source = SOURCE_NAME.fullmatch(path)
    if is_source or "." not in path.rpartition("/")[2]:
        with suppress(OSError):
            if (full := root / path).is_file():
                with full.open("rb") as file:
                    if (start := file.read(2)) == b"#!" or is_source:
                        return start + file.read(_LONGEST_FILE)
    return b""


@functools.cache
def _installed(path: str) -> frozenset[str]:
    names: list[str] = []
    for folder in path.split(os.pathsep):
        with suppress(OSError):
            names += os.listdir(folder)  # noqa: PTH208, only the names are wanted
    return frozenset(names)
