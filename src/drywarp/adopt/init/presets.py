"""The configure presets of CMakePresets.json that can be used on Linux."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

import msgspec

from drywarp.adopt.init.survey import Survey, folder_of, inside, words_of

PRESETS_NAME: Final = "CMakePresets.json"
_ELSEWHERE: Final = re.compile(
    r"windows|\bwin(32|64)?\b|msvc|\bcl\b|visual studio|darwin|macos|apple|xcode|android|aarch64|arm64|wasm"
    r"|sanitiz|\b(a|t|m|ub)san\b|coverage"  # nor is an instrumented build a first one
)
_PREFERRED: Final = ("default", "release", "relwithdebinfo", "ci", "linux")


class Preset(msgspec.Struct, frozen=True):
    name: str
    variables: Mapping[str, str]


class _Written(msgspec.Struct, rename="camel"):
    name: str
    hidden: bool = False
    inherits: str | list[str] = []
    generator: str = ""
    condition: Any = None
    cache_variables: dict[str, Any] = {}


class _File(msgspec.Struct, rename="camel"):
    include: list[str] = []
    configure_presets: list[_Written] = []


def presets_in(survey: Survey, folder: str) -> list[Preset]:
    """The most ordinary first."""
    written = {each.name: each for each in _read(survey, inside(folder, PRESETS_NAME))}
    presets = []
    for name in (name for name, each in written.items() if not each.hidden):
        family = _lineage(written, name)
        where = [
            name,
            *(each.generator for each in family),
            *(_wanted_system(each.condition) for each in family),
        ]
        variables = {key: value for each in reversed(family) for key, value in each.cache_variables.items()}
        if not _ELSEWHERE.search(" ".join(words_of(" ".join(where)))):
            presets.append(
                Preset(name, {key: _text(each) for key, each in variables.items() if each is not None})
            )
    return sorted(presets, key=_rank)


def _read(survey: Survey, first: str) -> Iterator[_Written]:
    paths = [first]
    for path in paths:
        try:
            file = msgspec.convert(json.loads(survey.text(path)), _File)
        except (ValueError, RecursionError, msgspec.ValidationError):
            continue
        yield from file.configure_presets
        paths += {inside(folder_of(path), each) for each in file.include}.difference(paths)


def _lineage(written: Mapping[str, _Written], name: str) -> list[_Written]:
    """Each before those that it outranks."""
    names, waiting = [], [name]
    while waiting:
        if (each := waiting.pop()) in written and each not in names:
            names.append(each)
            parents = written[each].inherits
            waiting += [parents] if isinstance(parents, str) else reversed(parents)
    return [written[each] for each in names]


def _wanted_system(condition: object) -> str:
    kind = condition.get("type") if isinstance(condition, dict) else None
    if kind == "notEquals" and "Linux" in str(condition):
        return "windows"
    return str(condition) if kind == "equals" else ""


def _text(value: object) -> str:
    value = value.get("value", "") if isinstance(value, dict) else value
    return ("ON" if value else "OFF") if isinstance(value, bool) else str(value)


def _rank(preset: Preset) -> tuple[int, int]:
    words = words_of(preset.name)
    return min((n for n, word in enumerate(_PREFERRED) if word in words), default=len(_PREFERRED)), len(words)
