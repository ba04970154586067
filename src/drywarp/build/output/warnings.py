"""Compiler warnings, each counted once however many times its header is compiled."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final

import msgspec

from drywarp.results.findings import Detail, Finding, Kind, Severity, Site, stable_id
from drywarp.system.text import counted

NO_FLAG: Final = "unflagged"
_MOST_WARNINGS: Final = 100_000
_LONGEST_LINE: Final = 4000
_SITES_SHOWN: Final = 3
_PLACE: Final = r"(?P<file>[^\s:][^:]*):(?P<line>\d+):(?:(?P<column>\d+):)?"
_NVCC_PLACE: Final = r"(?P<file>\S.*?)\((?P<line>\d+)\):"
_COMPILER: Final = r"[\w.+-]*(?:clang|cc|cc1|cc1plus|\+\+|icpx|icx)(?:-\d+)?"
_SHAPES: Final = (
    # gcc and clang; with -Werror, a warning is an error that names its flag
    re.compile(rf"\s*{_PLACE} (?:warning|error(?=.*\[-Werror[=,]?[^]]*\]$)): (?P<text>.*)"),
    # clang's back end: warning: gemm.hip:9:3: loop not unrolled [-Wpass-failed=transform-warning]
    re.compile(rf"\s*(?:warning|error(?=.*\[-Werror,)): {_PLACE} (?P<text>.*\[-W[^]]+\])$"),
    # nvcc: gemm.cu(9): warning #177-D: variable "x" was declared but never referenced
    re.compile(rf"\s*{_NVCC_PLACE} (?:warning|error(?= #))(?: (?P<flag>#\d+)(?:-D)?)?: (?P<text>.*)"),
    # about no file
    re.compile(r"\s*(?P<flag>ptxas|nvcc|nvlink) warning *: (?P<text>.*)"),
    re.compile(rf"\s*(?:{_COMPILER}|<command.line>): warning: (?P<text>.*)"),
    re.compile(r"\s*warning: (?P<text>.*\[-W[^]]+\])$"),
)
_FLAG: Final = re.compile(r" \[(?:-Werror,)?-W(?:error=)?([^],=]+)[^]]*\]$")
_NINJA_EDGE: Final = re.compile(r"\[\d+/\d+\] (.*)")


class CompilerWarning(msgspec.Struct, frozen=True, order=True):
    file: str
    line: int
    column: int
    flag: str
    text: str


class WarningReader:
    """Files each warning under the Ninja edge that printed it, since an edge that is up to date is silent."""

    def __init__(self, trees: Iterable[Path]) -> None:
        self.by_edge: dict[str, set[CompilerWarning]] = {}
        self._trees = [f"{tree}/" for tree in trees]
        self._edge = ""
        self._count = 0

    @property
    def warnings(self) -> tuple[CompilerWarning, ...]:
        return distinct(warning for group in self.by_edge.values() for warning in group)

    def read(self, lines: str) -> None:
        if "warning" not in lines and "error" not in lines and "] " not in lines:
            return
        for line in lines.split("\n"):
            if line.startswith("[") and (edge := _NINJA_EDGE.match(line)):
                self._edge = edge[1]
                if self._count < _MOST_WARNINGS:
                    self.by_edge.setdefault(self._edge, set())
            elif ("warning" in line or "error" in line) and (warning := self._parse(line)):
                known = self.by_edge.setdefault(self._edge, set())
                if warning not in known and self._count < _MOST_WARNINGS:
                    self._count += 1
                    known.add(warning)

    def _parse(self, line: str) -> CompilerWarning | None:
        if len(line) > _LONGEST_LINE:  # a template's name can fill pages, and the flag comes after it
            line = f"{line[: _LONGEST_LINE // 2]} ... {line[-200:]}"
        match = next(filter(None, (shape.match(line.rstrip()) for shape in _SHAPES)), None)
        if match is None:
            return None
        parts = match.groupdict()
        file, text = parts.get("file") or "", parts["text"]
        flag = _FLAG.search(text)
        if not flag and re.search(r"(?:^|/)(?:GNUm|[Mm])akefile[^/]*$|\.(?:mk|make|am|ac|rst|md|py)$", file):
            return None  # make and Sphinx use the same shape
        return CompilerWarning(
            file=self._relative(file),
            line=int(parts.get("line") or 0),
            column=int(parts.get("column") or 0),
            flag=f"-W{flag[1]}" if flag else parts.get("flag") or NO_FLAG,
            text=text[: flag.start()] if flag else text,
        )

    def _relative(self, file: str) -> str:
        """A name that is the same on every machine, for the baseline."""
        path = file and os.path.normpath(file)
        return next((path.removeprefix(tree) for tree in self._trees if path.startswith(tree)), path)


def distinct(warnings: Iterable[CompilerWarning]) -> tuple[CompilerWarning, ...]:
    """One for each place and flag. The text tells two apart only where there is no column to do so."""
    by_place = {
        (each.file, each.line, each.column, each.flag, "" if each.column else each.text): each
        for each in sorted(warnings)
    }
    return tuple(by_place.values())


def warning_findings(
    warnings: Iterable[CompilerWarning], *, label: str, artifact: str, deny: bool, allowed: Mapping[str, str]
) -> Iterator[Finding]:
    """One for each flag and file. Its count lets a baseline hold the number down."""
    groups: dict[tuple[str, str], list[CompilerWarning]] = defaultdict(list)
    for warning in distinct(warnings):
        groups[warning.flag, warning.file].append(warning)
    for (flag, file), group in sorted(groups.items()):
        reason = next((reason for name, reason in allowed.items() if _names(name, flag)), None)
        severity = Severity.ERROR if deny else Severity.WARNING
        yield Finding(
            kind=Kind.COMPILER_WARNING,
            severity=severity if reason is None else Severity.NOTE,
            message=f"{counted(len(group), 'warning')} [{flag}]{file and f' in {file}'}: {group[0].text}",
            fix=f'mend it, or give "{flag}" a reason in allow-warnings' if reason is None and deny else "",
            id=stable_id(Kind.COMPILER_WARNING, label, flag, file),
            artifact=artifact,
            count=len(group),
            rule=flag,
            sites=tuple(Site(file=file, line=each.line) for each in group[:_SITES_SHOWN] if file),
            details=() if reason is None else (Detail("allowed", reason),),
        )


def _names(pattern: str, flag: str) -> bool:
    """A flag may be given as the compiler prints it, or without its -W, # or -D."""
    bare = re.sub(r"^(?:-W(?:error=)?|#)|=.*$|(?<=\d)-D$", "", pattern)
    return fnmatchcase(re.sub(r"^(?:-W|#)", "", flag), bare)
