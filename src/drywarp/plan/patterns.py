"""The manifest's patterns: git-ignore rules for paths, and GitHub's filters for branches and tags."""

import bisect
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import Final

from drywarp.manifest.records import MANIFEST_NAME
from drywarp.system.errors import DrywarpError

_WILD: Final = re.compile(r"[*?]|[\[\\].*", re.DOTALL)  # nothing after a class or an escape is relied on
# The usual patterns, which need no regular expression.
_WHOLE_FOLDER: Final = re.compile(r"(?:\.?/)?([\w.+-]+(?:/[\w.+-]+)*)/\*\*")
_NAME: Final = re.compile(r"(?:\*\*/)?(\*?)([\w.+-]+)")


@functools.cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    import pathspec  # here, since most manifests have no patterns and it is slow to import
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    lines = list(map(_rooted, patterns))
    try:
        rules = [GitIgnoreSpecPattern.pattern_to_regex(line) for line in lines]
        # Most paths match no pattern at all, and one regular expression says so several times sooner.
        included, excluded = (
            _any_of(regex for regex, sign in rules if sign is each) for each in (True, False)
        )
    except (ValueError, re.error) as error:
        raise DrywarpError(f"{MANIFEST_NAME}: {error}", hint="write it as in a .gitignore") from error
    spec = functools.cache(lambda: pathspec.GitIgnoreSpec.from_lines(lines))

    def matches(path: str) -> bool:
        path = path.replace("\n", "\r")  # to git a newline is a character like any other
        return included(path) is not None and (excluded(path) is None or spec().match_file(path))

    return matches


def reaches_into(patterns: Iterable[str], folder: str) -> bool:
    """Whether one of them can match below a folder whose files are not known, such as a submodule."""

    def reaches(pattern: str) -> bool:
        text = _rooted(pattern).strip().rstrip("/")
        parts = text.lstrip("/").split("/") if "/" in text else ["**"]
        for part, name in zip(parts, folder.split("/"), strict=False):
            if name == ".." and part != "..":
                return False
            if part == "**" or "\\" in part or "[" in part:
                return True
            if not fnmatchcase(name, part):
                return False
        return True

    return any(reaches(pattern) for pattern in patterns if not pattern.startswith("!"))


def _rooted(pattern: str) -> str:
    pattern = re.sub(r"^(!?)\./", r"\1/", pattern)
    return pattern + "*/" if pattern.endswith("/**/") else pattern  # pathspec would take files for folders


def _any_of(regexes: Iterable[str | None]) -> Callable[[str], object | None]:
    parts = [re.sub(r"\(\?P<\w+>", "(?:", regex) for regex in regexes if regex]
    return re.compile("|".join(parts)).search if parts else lambda _: None


class PathIndex:
    """Tries each pattern only on the paths that hold its literal part, so hundreds cost little more than one."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(paths)

    def matching(self, patterns: tuple[str, ...]) -> list[str]:
        found = self._matching_any(pattern for pattern in patterns if not pattern.startswith("!"))
        disputed = found & self._matching_any(pattern[1:] for pattern in patterns if pattern.startswith("!"))
        return sorted(found - {path for path in disputed if not matcher(patterns)(path)})

    def has_match(self, pattern: str) -> bool:
        return any(self._matching(pattern))

    def _matching_any(self, patterns: Iterable[str]) -> set[str]:
        return set[str]().union(*map(self._matching, patterns))

    def _matching(self, pattern: str) -> Iterable[str]:
        if folder := _WHOLE_FOLDER.fullmatch(pattern):
            start, end = (bisect.bisect_left(self.paths, folder[1] + mark) for mark in "/0")  # 0 follows /
            return self.paths[start:end]
        if found := _NAME.fullmatch(pattern):
            star, name = found.groups()
            whole = f"{name}/" if star else f"/{name}/"
            holding = self._holding(name) if star or name in self._names else ()
            return (path for path in holding if whole in f"/{path}/")
        return filter(matcher((pattern,)), self._candidates(pattern))

    def _candidates(self, pattern: str) -> Iterable[str]:
        text = _rooted(pattern).strip().rstrip("/")
        first, *rest = _WILD.split(text)
        inner = max((part.strip("/") for part in rest), key=len, default="")
        if "/" in text and (prefix := first.strip("/")):
            start, end = (bisect.bisect_left(self.paths, prefix + mark) for mark in ("", "\U0010ffff"))
            return (path for path in self.paths[start:end] if inner in path)
        literal = max(first.strip("/"), inner, key=len)
        return self._holding(literal) if literal else self.paths

    def _holding(self, literal: str) -> Iterator[str]:
        text, ends = self._joined
        start = 0
        while (found := text.find(literal, start)) >= 0:
            number = bisect.bisect_right(ends, found)
            yield self.paths[number]
            start = ends[number]

    @functools.cached_property
    def _names(self) -> set[str]:
        ends = [path.rpartition("/") for path in self.paths]
        folders = {folder for folder, _, _ in ends}
        return {name for _, _, name in ends}.union("/".join(folders).split("/"))

    @functools.cached_property
    def _joined(self) -> tuple[str, list[int]]:
        return "\0".join(self.paths), list(accumulate(len(path) + 1 for path in self.paths))


def ref_pattern(name: str, patterns: Sequence[str]) -> str | None:
    """The pattern that picks a branch or a tag. `*` stops at a slash, `**` does not, and a later `!` undoes."""
    picked = None
    for pattern in patterns:
        parts = re.split(r"(\*\*?|\[[\w-]+\]\+?)", pattern.removeprefix("!"))
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = ({"*": "[^/]*", "**": ".*"}.get(part, part) for part in parts[1::2])
        try:
            if re.fullmatch("".join(parts), name, re.DOTALL):
                picked = None if pattern.startswith("!") else pattern
        except re.error as error:
            message = f'{MANIFEST_NAME}: "{pattern}" is no branch pattern: {error}'
            raise DrywarpError(message, hint="use *, ** and [a-z]") from error
    return picked
