"""Which of the project's files are a unit's sources."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from drywarp.build.cache.files import FileIndex, Files
from drywarp.manifest.records import Manifest
from drywarp.pipeline.recipes import Cookbook
from drywarp.plan.jobs import Role, Unit
from drywarp.plan.patterns import matcher


class Ownership:
    """A component's sources are its `paths`, and every file that no component claims and nothing ignores."""

    def __init__(self, cookbook: Cookbook, files: Files) -> None:
        self._cookbook, self._all = cookbook, files
        ignored = matcher(cookbook.manifest.plan.ignore)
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
        return set(filter(matcher(patterns), self._kept))


def project_files(manifest: Manifest, index: FileIndex) -> Files:
    """Those in the manifest's folder, and those beyond it that some `paths` name with `../`."""
    files = dict(index.inputs(manifest.root))
    owners = (each for table in (manifest.components, manifest.checks) for each in table.values())
    for pattern in {each for owner in owners for each in owner.paths or () if each.startswith("../")}:
        plain = re.sub(r"[^/]*[*?\[\\].*", "", pattern)  # up to the first name with a wildcard
        place = Path(os.path.normpath(manifest.root / plain))
        found = index.inputs(place) if place.is_dir() else index.input(plain)
        matches = matcher((pattern,))
        files |= {path: each for path, each in found.items() if matches(path) and _is_beyond(manifest, path)}
    return files


def _is_beyond(manifest: Manifest, path: str) -> bool:
    return not os.path.normpath(f"{manifest.root}/{path}").startswith(f"{manifest.root}/")


def _patch_patterns(manifest: Manifest) -> Iterable[str]:
    """These reach a build through their source, and through nothing else."""
    for source in manifest.sources.values():
        if source.patches:
            yield from (str(PurePosixPath("/", source.patches, name)) for name in ("*.patch", "series"))
        if source.overlay:
            yield str(PurePosixPath("/", source.overlay, "**"))
