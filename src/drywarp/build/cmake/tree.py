"""What a configured build tree says about itself."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final, NamedTuple

import msgspec

CACHE_NAME: Final = "CMakeCache.txt"
_ENTRY: Final = re.compile(r'^(?:"([^"]*)"|([^#/:=\n][^:=\n]*)):([A-Z]+)=(.*)$', re.MULTILINE)
_NOT_A_PROJECT: Final = re.compile(r"CMakeFiles|step-\d+|.*-subbuild")  # the last only downloads


class Entry(NamedTuple):
    type: str  # UNINITIALIZED if it was given with -D and never declared
    value: str


Cache = Mapping[str, Entry]


class CompileCommand(msgspec.Struct, frozen=True):
    file: str
    command: str = ""
    arguments: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.command or shlex.join(self.arguments)


def read_cache(tree: Path) -> Cache:
    try:
        text = os.fsdecode((tree / CACHE_NAME).read_bytes())
    except FileNotFoundError:
        return {}
    return {
        quoted or name: Entry(kind, re.sub(r"^'(.*[ \t])'$", r"\1", value))  # quotes keep a trailing space
        for quoted, name, kind, value in _ENTRY.findall(text)
    }


def inner_trees(tree: Path) -> Iterator[Path]:
    """The build trees of a superbuild's external projects."""
    for folder, subfolders, files in os.walk(tree):
        subfolders[:] = sorted(name for name in subfolders if not _NOT_A_PROJECT.fullmatch(name))
        if CACHE_NAME in files and Path(folder) != tree:
            yield Path(folder)


def compile_commands(tree: Path) -> list[CompileCommand]:
    try:
        text = (tree / "compile_commands.json").read_text(errors="replace")
        return msgspec.json.decode(text, type=list[CompileCommand])
    except (FileNotFoundError, msgspec.DecodeError):  # a project may have no code, or write its own
        return []
