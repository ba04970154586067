"""Gets the tree of each source that a check needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from drywarp.manifest.records import Manifest
from drywarp.results.outcome import Outcome, merge
from drywarp.system import stored
from drywarp.system.errors import DrywarpError, did_you_mean

if TYPE_CHECKING:
    from drywarp.sources.sync import SyncedSource


class StandIns(msgspec.Struct, frozen=True, kw_only=True):
    """What to build in place of the pins."""

    refs: Mapping[str, str] = {}
    checkouts: Mapping[str, Path] = {}
    heads: bool = False

    def validate(self, manifest: Manifest) -> None:
        for name in (*self.refs, *self.checkouts):
            if name not in manifest.sources:
                raise DrywarpError(f'unknown source "{name}"', hint=did_you_mean(name, manifest.sources))
            if name in self.refs and name in self.checkouts:
                raise DrywarpError(f"{name} has both --ref and --source", hint="give one of them")


class _ByProducts(stored.Stored, frozen=True, kw_only=True):
    """A tree's identity as the steps left it, and as they found it."""

    left: str
    found: str


def sync(manifest: Manifest, name: str, stand_ins: StandIns) -> "SyncedSource":
    from drywarp.sources.sync import sync_ref, sync_source, use_checkout  # only for a project with sources

    if name in stand_ins.checkouts:
        return use_checkout(manifest, name, stand_ins.checkouts[name])
    if name in stand_ins.refs or stand_ins.heads:
        return sync_ref(manifest, name, stand_ins.refs.get(name) or manifest.sources[name].track or "HEAD")
    source = sync_source(manifest, name)
    note = stored.load_cached(_note(manifest, name), _ByProducts)
    return (
        msgspec.structs.replace(source, identity=note.found)
        if note and note.left == source.identity
        else source
    )


def excuse_by_products(manifest: Manifest, before: "SyncedSource") -> None:
    """After steps ran in a pinned tree: the untracked files that they left are no reason to build again."""
    from drywarp.sources.sync import sync_source

    after = sync_source(manifest, before.name)
    if after.commit == before.commit and not after.outcome.findings and after.stack == before.stack:
        stored.save(_note(manifest, before.name), _ByProducts(left=after.identity, found=before.identity))


def _note(manifest: Manifest, name: str) -> Path:
    return manifest.state / "cache" / "sources" / f"{name}.json"


def check_mirrors(manifest: Manifest) -> Outcome:
    if not (mirrored := [name for name, source in manifest.sources.items() if source.mirror]):
        return Outcome()
    from drywarp.sources.sync import check_mirror

    return merge(check_mirror(manifest, name) for name in mirrored)
