"""Fills a tree from its inputs: the pin, the whole stack, the overlay, and then the submodules."""

import contextlib
import os
from pathlib import Path
from typing import Final

import msgspec

from drywarp.results.findings import Kind
from drywarp.sources.address import checked_url, is_local, submodule_url, submodules_in
from drywarp.sources.failure import SourceFailure
from drywarp.sources.inputs import Inputs, stack_digest
from drywarp.sources.move import RESCUED, Move, borrow_objects, create, set_aside
from drywarp.sources.objects import (
    SUBMODULE_MODE,
    Change,
    Entry,
    folders_above,
    list_files,
    write_commits,
)
from drywarp.sources.patch import Authorship
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.stack import build_stack
from drywarp.sources.tree import Content, OnEdits, Tree, TreeState, unsaved_edits
from drywarp.sources.upstream import Upstream
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import remove_tree
from drywarp.system.git import IDENTITY, Git

_OVERLAY: Final = Authorship(name=IDENTITY[0], address=IDENTITY[1], date="0 +0000", message="Overlay\n")


def check_out(
    source: PinnedSource, tree: Tree, inputs: Inputs, on_edits: OnEdits, *, saved: str | None = None
) -> list[str]:
    """Returns a sentence for each place where edits were put for safety."""
    content = _content(source, inputs)
    checkout = _Checkout(on_edits, source.manifest.state / "rescued", inputs.submodules)
    if on_edits is OnEdits.REFUSE and (state := tree.state()) and state.submodules:
        # The tree must not move if a submodule then cannot.
        checkout.refuse_to_lose_edits(tree, source.upstream, source.store, content, saved)
    checkout.fill(tree, source.upstream, source.store, content, inputs.digest, saved)
    return checkout.notes


def refuse_to_lose_edits(source: PinnedSource, inputs: Inputs, *, saved: str | None = None) -> None:
    """Raises what `check_out` of the patched tree would raise, and changes nothing."""
    checkout = _Checkout(OnEdits.REFUSE, source.manifest.state / "rescued", inputs.submodules)
    checkout.refuse_to_lose_edits(source.tree, source.upstream, source.store, _content(source, inputs), saved)


def _content(source: PinnedSource, inputs: Inputs) -> Content:
    source.upstream.fetch(inputs.commit)
    git = source.store
    head = build_stack(git, inputs.commit, inputs.patches).head
    digest = stack_digest(inputs.commit, inputs.patches)
    if not inputs.overlay:
        return Content(base=inputs.commit, head=head, full=head, stack_digest=digest)
    files = list_files(git, head)
    folders = {folder for path in files for folder in folders_above(path)}
    for path in inputs.overlay:
        if clash := path if path in folders else next(filter(files.get, folders_above(path)), None):
            raise DrywarpError(
                f"{source.name}: the overlay's {path} cannot be copied over {clash}",
                hint="an overlay cannot swap a file and a folder, or reach into a link or a submodule",
            )
    blobs = b"".join(
        b"blob\nmark :%d\ndata %d\n%b\nget-mark :%d\n" % (mark, len(file.data), file.data, mark)
        for mark, file in enumerate(inputs.overlay.values(), 1)
    )
    ids = git.text("fast-import", "--quiet", stdin=blobs).split()
    changes = {
        path: Change(files.get(path), Entry(file.mode, blob))
        for (path, file), blob in zip(inputs.overlay.items(), ids, strict=True)
    }
    [full] = write_commits(git, head, [(_OVERLAY, changes)], f"refs/drywarp/overlays/{inputs.digest}")
    replaced = tuple(path for path in changes if path in files)
    return Content(
        base=inputs.commit,
        head=head,
        full=full,
        stack_digest=digest,
        overlay=tuple(changes),
        replaced=replaced,
    )


class _Checkout:
    """A submodule is a tree like any other, so it shares the cache and its edits are as safe."""

    def __init__(self, on_edits: OnEdits, shelf: Path, submodules: bool) -> None:
        self._on_edits, self._shelf, self._submodules = on_edits, shelf, submodules
        self.notes: list[str] = []

    def fill(
        self,
        tree: Tree,
        upstream: Upstream,
        git: Git,
        content: Content,
        digest: str,
        saved: str | None = None,
    ) -> None:
        wanted = self._fetch_submodules(upstream, git, content.full)
        objects = git.folder / "objects"
        if state := self._readable_state(tree, upstream, objects):
            self._remove_submodules(tree, state, keep=wanted.keys() & state.submodules)
            if ref := Move(tree, state, content, self._on_edits, saved).run():
                self.notes.append(f"your edits are kept as {ref} in {tree.path}")
        else:
            self._clear(tree)
            create(tree, content, objects, upstream.shown_url)
        state = TreeState(content=content, submodules=tuple(wanted))
        tree.record(state)
        for path, (inner, commit) in wanted.items():
            subtree = Tree(tree.path / path)
            if self._on_edits is not OnEdits.REFUSE or not subtree.holds(commit):
                self.fill(subtree, inner, inner.git, Content.of(commit), commit)
        receipt, pointers = str(upstream.receipt(content.base)), tree.find_lfs_pointers()
        tree.record(msgspec.structs.replace(state, digest=digest, receipt=receipt, lfs_pointers=pointers))

    def refuse_to_lose_edits(
        self, tree: Tree, upstream: Upstream, git: Git, content: Content, saved: str | None = None
    ) -> None:
        if (state := self._readable_state(tree, upstream, git.folder / "objects")) is None:
            self._clear(tree)
            return
        Move(tree, state, content, OnEdits.REFUSE, saved).refuse_to_lose_edits()
        wanted = self._fetch_submodules(upstream, git, content.full)
        for path in state.submodules:
            subtree = Tree(tree.path / path)
            if path not in wanted and (edits := subtree.edits()):
                raise unsaved_edits(subtree, str(edits))
            if path in wanted and not subtree.holds(wanted[path][1]):
                inner, commit = wanted[path]
                self.refuse_to_lose_edits(subtree, inner, inner.git, Content.of(commit))

    def _readable_state(self, tree: Tree, upstream: Upstream, objects: Path) -> TreeState | None:
        if (state := tree.state()) is None:
            return None
        borrow_objects(tree, objects)
        if not upstream.receipt(state.content.base).exists():  # the cache was cleared
            with contextlib.suppress(SourceFailure):
                upstream.fetch(state.content.base)
        return state if tree.git.commit_id("HEAD") else None

    def _clear(self, tree: Tree) -> None:
        """Makes room where there is something that drywarp did not put there, or can no longer read."""
        if not os.path.lexists(tree.path) or (tree.path.is_dir() and not any(tree.path.iterdir())):
            return
        if self._on_edits is OnEdits.REFUSE:
            raise SourceFailure(
                Kind.STALE_FILE,
                f"{tree.path} is not a tree that drywarp can read, so it may hold edits",
                fix=f"delete it; or run `drywarp source sync --force`, which moves it to {self._shelf}",
                about="unsaved edits",
            )
        if self._on_edits is OnEdits.DISCARD:
            remove_tree(tree.path)
        else:
            self.notes.append(f"{tree.path} is kept as {set_aside(tree.path, self._shelf)}")

    def _remove_submodules(self, tree: Tree, state: TreeState, keep: set[str]) -> None:
        for path in state.submodules:
            subtree = Tree(tree.path / path)
            if path in keep or subtree.state() is None:
                continue
            edits = subtree.edits()
            kept = set_aside(subtree.path, self._shelf)
            subtree.path.mkdir()
            if self._on_edits is not OnEdits.DISCARD and (edits or (kept / ".git" / RESCUED).exists()):
                self.notes.append(f"{subtree.path} is kept as {kept}")
            else:
                remove_tree(kept)

    def _fetch_submodules(self, upstream: Upstream, git: Git, commit: str) -> dict[str, tuple[Upstream, str]]:
        if not self._submodules:
            return {}
        listing = git.attempt("config", "-z", "--blob", f"{commit}:.gitmodules", "--list").stdout
        files = list_files(git, commit) if listing else {}
        wanted = {}
        for keys in submodules_in(listing):
            entry = files.get(keys["path"])
            if entry and entry.mode == SUBMODULE_MODE and keys.get("update") != "none":
                url = submodule_url(upstream.url, keys.get("url", ""))
                # A remote must not make us read a repository on this machine.
                trusted = is_local(upstream.url)
                inner = Upstream(checked_url(url, upstream.folder), upstream.spare_cache, trusted=trusted)
                inner.fetch(entry.id)
                wanted[keys["path"]] = inner, entry.id
        return wanted
