"""What a set of changed paths touches directly."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

import msgspec

from drywarp.manifest.records import MANIFEST_NAME, TIMINGS_NAME, Check, Component, Manifest
from drywarp.plan.changes import Changes, Unknown
from drywarp.plan.patterns import PathIndex, matcher, reaches_into
from drywarp.plan.pins import source_files
from drywarp.results.baseline import BASELINE_NAME
from drywarp.system.text import counted, some

_BEHIND_EVERY_VERDICT: Final = (MANIFEST_NAME, BASELINE_NAME)  # no pattern can own or ignore these


class Impact(msgspec.Struct, frozen=True, kw_only=True):
    """Each value is a reason."""

    everything: str | None = None
    components: Mapping[str, str] = {}
    checks: Mapping[str, str] = {}
    sources: Mapping[str, str] = {}
    ordinary: str | None = None  # a file changed that is neither ignored nor a source's
    anything: str | None = None  # or one that is a source's
    nothing: str = "nothing changed"  # why not, for what has no paths of its own
    notes: tuple[str, ...] = ()


def impact_of(manifest: Manifest, changes: Changes | Unknown) -> Impact:
    if isinstance(changes, Unknown):
        return Impact(everything=f"the changes cannot be known, since {changes.reason}")
    if decisive := [path for path in _BEHIND_EVERY_VERDICT if path in changes.paths]:
        return Impact(everything=_changed(decisive))
    of_sources = list(source_files(manifest, changes))
    ignored = {TIMINGS_NAME, *PathIndex(changes.paths).matching(manifest.plan.ignore)}
    ignored.update(filter(_playbook(manifest).fullmatch, changes.paths))
    kept = PathIndex(path for path in changes.paths if path not in ignored)
    folders = [folder for folder in changes.folders if folder not in ignored]
    owned = {name: _owned(kept, each.paths) for name, each in manifest.components.items() if each.paths}
    through_sources = {file.path for file in of_sources}.difference(folders)  # those may hold more
    ordinary = [path for path in kept.paths if path not in through_sources]
    claimed = set().union(*owned.values(), (each for each in folders if _owns_all(manifest, each)))
    # Only a component can own a file. A linter's `**/*.cpp` must not keep a new folder from being built.
    unowned = [path for path in ordinary if path not in claimed]
    pathless = [name for name, each in manifest.components.items() if each.paths is None]
    if unowned and not pathless:
        return Impact(everything=f"{_changed(unowned)}, which no component claims")
    checked = {name: kept.matching(each.paths) for name, each in manifest.checks.items() if each.paths}
    sources = {name: file.reason for file in reversed(of_sources) for name in file.sources}
    claim = unowned and f"{_changed(unowned)}, which only {some(pathless)} claims, by having no `paths`"
    return Impact(
        components=_reasons(manifest.components, owned, folders),
        checks=_reasons(manifest.checks, checked, folders),
        sources=sources,
        ordinary=_changed(ordinary) if ordinary else None,
        anything=_changed(ordinary) if ordinary else next(iter(sources.values()), None),
        nothing="only ignored files changed" if changes.paths else "nothing changed",
        notes=(*([claim] if claim and owned else []), *_unbuilt(manifest, sources)),
    )


def _playbook(manifest: Manifest) -> re.Pattern[str]:
    skills = re.escape(posixpath.normpath(manifest.ci.skills))
    return re.compile(rf"{skills}/(?:build|check)-[^/]*/(?:SKILL\.md|flow\.mmd)")


def _owns_all(manifest: Manifest, folder: str) -> bool:
    any_file = PathIndex([f"{folder}/\0"])
    return any(_owned(any_file, each.paths) for each in manifest.components.values() if each.paths)


def _reasons(
    owners: Mapping[str, Component | Check], matched: Mapping[str, list[str]], folders: Sequence[str]
) -> dict[str, str]:
    reasons = {}
    for name, paths in matched.items():
        if touched := paths or [each for each in folders if reaches_into(owners[name].paths or (), each)]:
            reasons[name] = _changed(touched)
    return reasons


def _unbuilt(manifest: Manifest, moved: Mapping[str, str]) -> Iterator[str]:
    used = {name for each in manifest.components.values() for name in each.needed_sources}
    for source in (each.source for table in (manifest.components, manifest.rows) for each in table.values()):
        used |= {source} if isinstance(source, str) else set(source.values() if source else ())
    return (f"{reason}, and nothing builds from {name}" for name, reason in moved.items() if name not in used)


def _owned(index: PathIndex, patterns: tuple[str, ...]) -> list[str]:
    """A file beyond the manifest's folder takes a pattern that says `../`."""
    beyond = matcher(tuple(each for each in patterns if each.startswith("../")))
    return [path for path in index.matching(patterns) if not path.startswith("../") or beyond(path)]


def _changed(paths: Sequence[str]) -> str:
    return paths[0] + (f" and {counted(len(paths) - 1, 'other file')}" if paths[1:] else "") + " changed"
