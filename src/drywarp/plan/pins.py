"""Which sources a change moves: by their pins, their patches or their overlays."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from drywarp.manifest.document import Document
from drywarp.manifest.lock import FORMAT_VERSION, LOCK_NAME
from drywarp.manifest.records import Manifest
from drywarp.plan.changes import Changes
from drywarp.sources.mirror import MirrorLine
from drywarp.system.errors import DrywarpError
from drywarp.system.files import decode_text


class SourceFile(NamedTuple):
    """A changed file that reaches builds through sources, and in no other way."""

    path: str
    sources: Sequence[str]
    reason: str


def source_files(manifest: Manifest, changes: Changes) -> Iterator[SourceFile]:
    changed = set(changes.paths)
    if LOCK_NAME in changed:
        yield from _lock(manifest, changes)
    mirrors: dict[str, dict[str, MirrorLine]] = {}
    for name, source in manifest.sources.items():
        if source.patches:
            for path in sorted(changed.intersection(_patches(changes, posixpath.normpath(source.patches)))):
                yield SourceFile(path, [name], f"{path}, a patch of {name}, changed")
        if source.overlay:
            for path in _below(changes.paths, posixpath.normpath(source.overlay)):
                yield SourceFile(path, [name], f"{path}, in the overlay of {name}, changed")
        for folder in changes.folders:
            if any(_holds(folder, each) for each in (source.patches, source.overlay) if each):
                yield SourceFile(folder, [name], f"{folder}, which holds files of {name}, changed")
        if source.mirror and (path := posixpath.normpath(source.mirror.file)) in changed:
            mirrors.setdefault(path, {})[name] = MirrorLine(Path(path), source.mirror.key)
    for path, lines in mirrors.items():
        yield from _mirror(changes, path, lines)


def _lock(manifest: Manifest, changes: Changes) -> Iterator[SourceFile]:
    new, *old = map(_pins, (changes.after(LOCK_NAME), *changes.before(LOCK_NAME)))
    if new is None or None in old:
        yield SourceFile(LOCK_NAME, list(manifest.sources), f"{LOCK_NAME} changed, and cannot be read")
        return
    moved = [
        name for name in manifest.sources if any((pins or {}).get(name) != new.get(name) for pins in old)
    ]
    yield SourceFile(LOCK_NAME, [], "")
    yield from (SourceFile(LOCK_NAME, [name], f"the pin of {name} moved in {LOCK_NAME}") for name in moved)


def _pins(data: bytes | None) -> dict[str, object] | None:
    try:
        tables = Document.of(LOCK_NAME, decode_text(data or b"")).parse()
    except DrywarpError:
        return None
    pins = tables.pop("source", {})
    return pins if isinstance(pins, dict) and tables in ({}, {"version": FORMAT_VERSION}) else None


def _below(paths: Sequence[str], folder: str) -> list[str]:
    return [path for path in paths if folder == "." or path.startswith(f"{folder}/")]


def _holds(folder: str, path: str) -> bool:
    return f"{posixpath.normpath(path)}/".startswith(f"{folder}/")


def _patches(changes: Changes, folder: str) -> Iterator[str]:
    """A `series` may list a file of any name. Whatever else is in the folder is an ordinary file."""
    if not (inside := _below(changes.paths, folder)):
        return
    series = posixpath.normpath(f"{folder}/series")
    listed = decode_text(changes.after(series) or b"")
    for path in inside:
        name = posixpath.relpath(f"/{path}", f"/{folder}")
        in_series = re.search(rf"^\s*(\./)?{re.escape(name)}(\s|$)", listed, re.MULTILINE)
        if path == series or in_series or (name.lower().endswith(".patch") and "/" not in name):
            yield path


def _mirror(changes: Changes, path: str, lines: dict[str, MirrorLine]) -> Iterator[SourceFile]:
    """Nothing if more than the mirrored lines changed, since then it is an ordinary file."""

    def differs_beyond(names: Sequence[str]) -> bool:
        blanked = versions
        for name in names:
            blanked = {lines[name].updated(data, "0") for data in blanked}
        return len(blanked) > 1

    versions = {data or b"" for data in (changes.after(path), *changes.before(path))}
    if not differs_beyond(list(lines)):
        moved = [name for name in lines if differs_beyond([other for other in lines if other != name])]
        yield SourceFile(path, moved or list(lines), f"a pin changed in {path}")
