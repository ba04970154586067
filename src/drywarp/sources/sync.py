"""Gives `check` and `source sync` a source's tree.

`sync_source` is the pinned tree. `sync_ref` and `use_checkout` stand in for it and leave the lock alone.
A fault in the source comes back in the outcome; bad input raises `DrywarpError`.
"""

import os
from pathlib import Path

import msgspec

from drywarp.manifest.lock import FULL_COMMIT, LOCK_NAME, Pin
from drywarp.manifest.records import Manifest
from drywarp.results.findings import Kind, Severity
from drywarp.results.outcome import Outcome, Status, merge
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.folder import SERIES
from drywarp.sources.inputs import Inputs, digest_of, walk
from drywarp.sources.journal import consistent_files, write_together
from drywarp.sources.lfs import complete_lfs_files
from drywarp.sources.pinned import PinnedSource, writes_for_pins
from drywarp.sources.tree import OnEdits, Tree, unsaved_edits
from drywarp.system.errors import DrywarpError
from drywarp.system.git import Git, Settings
from drywarp.system.text import counted, some


class SyncedSource(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    path: Path
    commit: str | None
    identity: str = ""  # for a build cache: it changes with the commit, the patches, the overlay and edits
    stack: str = ""  # the same, less the edits
    locked: bool = True  # False if this is not what the lock says
    summary: str  # one line for the report
    notes: tuple[str, ...] = ()  # what else the user must hear, such as where edits were kept
    outcome: Outcome = Outcome()

    @property
    def has_edits(self) -> bool:
        return self.identity != self.stack

    @property
    def usable(self) -> bool:
        """Whether to build from the tree."""
        return self.outcome.status is Status.PASSED


def sync_source(manifest: Manifest, name: str, *, to: str | None = None, force: bool = False) -> SyncedSource:
    """Makes .drywarp/sources/NAME hold the pin. Creates a missing pin, at `to` if given; never moves one."""
    source = PinnedSource(manifest, name)
    pin = None
    notes: list[str] = []
    with source.held():
        try:
            pin = source.pin()
            if pin is None:
                pin = _create_pin(source, to)
                notes.append(f"pinned {name} to {pin.commit} in {LOCK_NAME}")
            elif to is not None and (other := source.upstream.resolve(to)) != pin.commit:
                raise DrywarpError(
                    f"{name} is pinned to {pin.commit}, and sync never moves a pin",
                    hint=f"run `drywarp source bump {name} --to {other}`",
                )
            on_edits = OnEdits.RESCUE if force else OnEdits.REFUSE
            return sync_tree(source, source.tree, source.inputs(pin, pin.commit), on_edits, notes)
        except SourceFailure as failure:
            failed = _failed(source, pin.commit if pin else None, failure.outcome(name))
            return msgspec.structs.replace(failed, notes=tuple(notes))


def start_editing(manifest: Manifest, name: str, *, to: str | None, force: bool) -> SyncedSource:
    """A synced tree already has a commit for each patch. The first patch also needs its folder."""
    folder = PinnedSource(manifest, name).patch_path
    notes: tuple[str, ...] = ()
    if folder and not folder.exists():
        folder.mkdir(parents=True)
        notes = (f"created the patch folder {folder}",)
    synced = sync_source(manifest, name, to=to, force=force)
    return msgspec.structs.replace(synced, notes=(*notes, *synced.notes))


def sync_ref(manifest: Manifest, name: str, ref: str) -> SyncedSource:
    """Another ref, in a tree of its own, with the patches carried there as a bump would carry them."""
    from drywarp.sources.proposal import propose

    source = PinnedSource(manifest, name)
    commit = None
    with source.held():
        try:
            pin, commit = source.pin(), source.upstream.resolve(ref)
            proposal = propose(source, source.inputs(pin, pin.commit if pin else commit), commit)
            if proposal.outcome.status is Status.PASSED:
                synced = sync_tree(source, Tree(source.place("refs")), proposal.inputs, OnEdits.RESCUE, [])
            else:
                synced = _failed(source, commit, proposal.outcome)
        except SourceFailure as failure:
            synced = _failed(source, commit, failure.outcome(name))
    summary = f"{synced.summary}; this is --ref {ref}, not the pin, and {LOCK_NAME} is unchanged"
    return msgspec.structs.replace(synced, locked=False, summary=summary)


def use_checkout(manifest: Manifest, name: str, folder: Path) -> SyncedSource:
    """A folder of the user's, exactly as it is. Nothing is written to it."""
    PinnedSource(manifest, name)
    if not folder.is_dir():
        raise DrywarpError(f"--source {name}={folder}: there is no such folder", hint="check the path")
    folder = folder.resolve()
    # Ignored files count too: a build that reads one must not be taken from the cache.
    stamps = ((path, path.lstat()) for path in walk(folder))
    identity = digest_of(f"{path} {s.st_size} {s.st_mode} {s.st_ctime_ns}" for path, s in stamps)
    is_repository = (folder / ".git").exists()
    commit = Git(folder=folder, settings=Settings.SAFE).commit_id("HEAD") if is_repository else None
    summary = (
        f"{name}: --source {folder}{f' at {short(commit)}' if commit else ''}, as it is, with no patches or "
        f"overlay added; this is not the pin, and {LOCK_NAME} is unchanged"
    )
    return SyncedSource(
        name=name,
        path=folder,
        commit=commit,
        identity=identity,
        stack=identity,
        locked=False,
        summary=summary,
    )


def check_mirror(manifest: Manifest, name: str) -> Outcome:
    """Fails if the source's `KEY=commit` line and the lock disagree."""
    source = PinnedSource(manifest, name)
    if not (mirror := source.mirror) or not (pin := source.pin()):
        return Outcome()
    if ((value := mirror.value()) or "").lower() == pin.commit:
        return Outcome()
    file = os.path.relpath(mirror.path, manifest.root)
    says = f"has no {mirror.key}" if value is None else f"has {mirror.key}={value}"
    failure = SourceFailure(
        Kind.STALE_FILE,
        f"{file} {says}, but {LOCK_NAME} pins {pin.commit}",
        fix=f"`drywarp source sync {name}` rewrites that line; `source bump {name} --to REF` moves both",
        about="mirror",
    )
    return failure.outcome(name)


def restore_mirror(manifest: Manifest, name: str) -> list[str]:
    """Puts the pin back into the mirror, and says what stood there."""
    source = PinnedSource(manifest, name)
    with source.held():
        if not source.mirror or not (pin := source.pin()) or (value := source.mirror.value()) == pin.commit:
            return []
        with consistent_files(manifest):
            write_together(manifest, writes_for_pins(manifest, {source: pin}))
    return [f"set {source.mirror.key} in {source.mirror.path} to the pin; it was {value or 'not set'}"]


def sync_tree(
    source: PinnedSource,
    tree: Tree,
    inputs: Inputs,
    on_edits: OnEdits,
    notes: list[str],
    *,
    saved: str | None = None,
) -> SyncedSource:
    """Call it while the source is `held`. With nothing to do it touches no file, and edits stay."""
    identity = inputs.digest
    current = tree.holds(identity)
    edits = tree.edits() if current else None
    if not current or (edits and (saved or on_edits is not OnEdits.REFUSE)):
        from drywarp.sources.checkout import check_out  # slow to import, and an idle sync needs none of it

        notes, current = [*notes, *check_out(source, tree, inputs, on_edits, saved=saved)], False
        edits = tree.edits()
    outcome = merge([complete_lfs_files(source.name, tree), _patches_left_out(source)])
    if edits:
        identity = f"{identity}+{tree.digest_of_edits(edits)}"
    if edits and (edits.head or edits.changed):
        outcome = merge([outcome, unsaved_edits(tree, str(edits)).outcome(source.name, Severity.WARNING)])
    held = f"{short(inputs.commit)} with {counted(len(inputs.patches), 'patch', 'patches')}"
    return SyncedSource(
        name=source.name,
        path=tree.path,
        commit=inputs.commit,
        identity=identity,
        stack=inputs.digest,
        summary=f"{source.name}: {'already at' if current else 'synced to'} {held}, in {tree.path}",
        notes=tuple(notes),
        outcome=outcome,
    )


def _patches_left_out(source: PinnedSource) -> Outcome:
    if not ((folder := source.folder()) and (names := folder.left_out())):
        return Outcome()
    if folder.series is None:
        cause, fix = f"only *.patch counts in {folder.path}", f"rename them, or list the stack in {SERIES}"
    else:
        cause, fix = f"{folder.path / SERIES} leaves them out", "list them, if only in a comment"
    warning = SourceFailure(
        Kind.STALE_FILE, f"not applied, since {cause}: {some(names)}", fix=fix, about=SERIES
    )
    return warning.outcome(source.name, Severity.WARNING)


def _create_pin(source: PinnedSource, to: str | None) -> Pin:
    mirrored = _mirrored_commit(source) if to is None else None
    inputs = source.inputs(None, mirrored or source.target(to))
    pin = source.pin_for(inputs)
    with consistent_files(source.manifest):
        write_together(source.manifest, writes_for_pins(source.manifest, {source: pin}))
    return pin


def _mirrored_commit(source: PinnedSource) -> str | None:
    """A project that already keeps its commit in a mirror file, even as a tag or cut short, starts there."""
    value = (source.mirror.value() if source.mirror else None) or ""
    try:
        return source.upstream.resolve(value) if value.strip("0") else None
    except DrywarpError:
        if FULL_COMMIT.fullmatch(value):
            raise
        return None  # a placeholder


def _failed(source: PinnedSource, commit: str | None, outcome: Outcome) -> SyncedSource:
    return SyncedSource(
        name=source.name,
        path=source.tree.path,
        commit=commit,
        summary=f"{source.name}: not synced",
        outcome=outcome,
    )
