"""One source of a project: its checked settings, its files, and its places under .drywarp."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from drywarp.manifest.lock import LOCK_NAME, Pin, lock_bytes, read_lock
from drywarp.manifest.records import Manifest
from drywarp.sources.address import checked_ref, checked_url, path_inside
from drywarp.sources.exclusive import exclusive
from drywarp.sources.folder import PatchFolder, Writes
from drywarp.sources.inputs import Inputs, read_overlay
from drywarp.sources.journal import consistent_files, content
from drywarp.sources.mirror import MirrorLine
from drywarp.sources.tree import Tree
from drywarp.sources.upstream import Upstream
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.system.files import write_atomically
from drywarp.system.folders import remove_tree
from drywarp.system.git import Git, clear_stale_locks, create_repository


class PinnedSource:
    def __init__(self, manifest: Manifest, name: str) -> None:
        if name not in manifest.sources:
            raise DrywarpError(f'unknown source "{name}"', hint=did_you_mean(name, manifest.sources))
        self.manifest, self.name = manifest, name
        self.settings = settings = manifest.sources[name]
        self.url = checked_url(settings.git, manifest.root)
        self.track = checked_ref(settings.track or "HEAD")
        self.patch_path = self._inside(settings.patches, "patches") if settings.patches else None
        self.overlay_path = self._inside(settings.overlay, "overlay") if settings.overlay else None
        mirror = settings.mirror
        self.mirror = MirrorLine(self._inside(mirror.file, "mirror file"), mirror.key) if mirror else None
        self.tree = Tree(self.place("sources"))

    def place(self, kind: str) -> Path:
        return self.manifest.state / kind / self.name

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other runs away from this source's trees."""
        with exclusive(self.manifest.state / "locks" / f"source-{self.name}"):
            yield

    @cached_property
    def upstream(self) -> Upstream:
        return Upstream(self.url, self.manifest.state / "cache" / "git")

    @cached_property
    def store(self) -> Git:
        """The project's own commits (patches and merges), over the shared cache. Use it while `held`."""
        folder = self.place("git")
        alternates = folder / "objects" / "info" / "alternates"
        if not alternates.exists():
            remove_tree(folder)
            create_repository(folder, bare=True)
        clear_stale_locks(folder)
        # A tree that was synced from another URL or cache still needs that one.
        known = (content(alternates) or b"").splitlines()
        wanted = [os.fsencode(self.upstream.folder / "objects")]
        wanted += [line for line in known if line not in wanted and Path(os.fsdecode(line)).exists()]
        if wanted != known:
            write_atomically(alternates, b"".join(line + b"\n" for line in wanted))
        # Git does not store what the cache already has, so a remembered stack may have gone with it.
        if content(folder / "cache") != (incarnation := os.fsencode(self.upstream.incarnation())):
            remove_tree(folder / "refs" / "drywarp" / "stacks")
            write_atomically(folder / "cache", incarnation)
        return Git.bare(folder)

    def pin(self) -> Pin | None:
        with consistent_files(self.manifest):
            return read_lock(self.manifest.root).get(self.name)

    def required_pin(self) -> Pin:
        if pin := self.pin():
            return pin
        message = f"{self.name} has no pin in {LOCK_NAME} yet"
        raise DrywarpError(message, hint=f"run `drywarp source sync {self.name} [--to REF]`")

    def target(self, to: str | None) -> str:
        """The commit that `--to` names, or else the head of the tracked branch."""
        return self.upstream.resolve(self.track if to is None else to, prefer_branch=to is None)

    def folder(self) -> PatchFolder | None:
        return PatchFolder.read(self.patch_path, self.manifest.root) if self.patch_path else None

    def inputs(self, pin: Pin | None, commit: str) -> Inputs:
        if self.patch_path and not self.patch_path.is_dir() and not (pin and pin.no_patches):
            message = f"there is no patch folder {self.patch_path}"
            raise DrywarpError(message, hint=f"create it, or mend `patches` in [source.{self.name}]")
        with consistent_files(self.manifest):
            folder = self.folder()
        return Inputs(
            commit=commit,
            patches=folder.patches if folder else (),
            overlay=read_overlay(self.overlay_path) if self.overlay_path else {},
            submodules=self.settings.submodules,
        )

    def pin_for(self, inputs: Inputs) -> Pin:
        emptied = self.patch_path is not None and not inputs.patches
        return Pin(commit=inputs.commit, date=self.upstream.date(inputs.commit), no_patches=emptied)

    def sharers(self) -> list["PinnedSource"]:
        """The other sources that use the same patch folder."""
        others = (PinnedSource(self.manifest, name) for name in self.manifest.sources if name != self.name)
        mine = self.patch_path and self.patch_path.resolve()
        return [other for other in others if other.patch_path and other.patch_path.resolve() == mine]

    def _inside(self, name: str, what: str) -> Path:
        return path_inside(self.manifest.root, name, f"[source.{self.name}] {what}")


def writes_for_pins(manifest: Manifest, pins: Mapping[PinnedSource, Pin]) -> Writes:
    """The lock and the mirrors with these pins in them. Call it inside `consistent_files`."""
    old = read_lock(manifest.root)
    new = old | {source.name: pin for source, pin in pins.items()}
    writes: Writes = {} if new == old else {manifest.root / LOCK_NAME: lock_bytes(new)}
    for source, pin in pins.items():
        if mirror := source.mirror:
            before = writes.get(mirror.path) or content(mirror.path) or b""
            writes[mirror.path] = mirror.updated(before, pin.commit)
    return writes
