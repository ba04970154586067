"""Which of the project's files are a unit's sources."""

import functools
import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from drywarp.build.cache.files import Files
from drywarp.manifest.records import MANIFEST_NAME, Manifest
from drywarp.pipeline.recipes import Cookbook
from drywarp.plan.jobs import Role, Unit
from drywarp.system.errors import DrywarpError


class Ownership:
    """A component's sources are its `paths`, and every file that no component claims and nothing ignores."""

    def __init__(self, cookbook: Cookbook, files: Files) -> None:
        self._cookbook, self._all = cookbook, files
        ignored = _matcher(cookbook.manifest.plan.ignore)
        self._kept = {path: digest for path, digest in files.items() if not ignored(path)}

    def sources(self, unit: Unit) -> Files:
        if unit.role is Role.CHECK:  # a linter reads the documents that builds ignore
            return self._kept if self._cookbook.members(unit) else self._all
        members = self._cookbook.members(unit)
        if any(member.name not in self._owned for member in members):
            return self._kept
        paths = self._unclaimed.union(*(self._owned[member.name] for member in members))
        return {path: self._kept[path] for path in paths}

    @functools.cached_property
    def _owned(self) -> dict[str, set[str]]:
        components = self._cookbook.manifest.components.items()
        return {name: self._matching(each.paths) for name, each in components if each.paths is not None}

    @functools.cached_property
    def _unclaimed(self) -> set[str]:
        patches = self._matching(tuple(_patch_patterns(self._cookbook.manifest)))
        return set(self._kept).difference(patches, *self._owned.values())

    def _matching(self, patterns: tuple[str, ...]) -> set[str]:
        return set(filter(_matcher(patterns), self._kept))


def _patch_patterns(manifest: Manifest) -> Iterable[str]:
    """These reach a build through their source, and through nothing else."""
    for source in manifest.sources.values():
        if source.patches:
            yield from (str(PurePosixPath("/", source.patches, name)) for name in ("*.patch", "series"))
        if source.overlay:
            yield str(PurePosixPath("/", source.overlay, "**"))


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    if not patterns:
        return lambda _: False
    import pathspec  # here, since most manifests have no patterns and it is slow to import

    try:
        spec = pathspec.GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns)
    except (ValueError, re.error) as error:
        raise DrywarpError(f"{MANIFEST_NAME}: {error}", hint="write it as in a .gitignore") from error
    # Most paths match no pattern at all, and one regular expression says so several times sooner.
    regexes = (getattr(pattern, "regex", None) for pattern in spec.patterns if pattern.include)
    any_match = re.compile("|".join(re.sub(r"\(\?P<\w+>", "(?:", each.pattern) for each in regexes if each))
    return lambda path: any_match.search(path) and spec.match_file(path)
