"""Turns the commits of a patched tree back into patch files."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Final

import msgspec

from drywarp.manifest.records import Manifest
from drywarp.results.findings import Kind
from drywarp.results.outcome import Outcome
from drywarp.sources.apply import spare_index
from drywarp.sources.checkout import refuse_to_lose_edits
from drywarp.sources.export import require_faithful, with_new_diff, with_new_header
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.inputs import stack_digest
from drywarp.sources.journal import consistent_files, write_together
from drywarp.sources.mail import read_authorship
from drywarp.sources.objects import Changes, changes_between, copy_commits
from drywarp.sources.patch import Authorship, Patch
from drywarp.sources.pinned import PinnedSource, writes_for_pins
from drywarp.sources.proposal import stack_at
from drywarp.sources.stack import Layer
from drywarp.sources.sync import sync_tree
from drywarp.sources.tree import LFS_POINTER, OnEdits, TreeState
from drywarp.system.errors import DrywarpError
from drywarp.system.files import decode_text
from drywarp.system.git import Git, Settings
from drywarp.system.text import counted, some

_NUMBER: Final = re.compile(r"\d+(?=[-_. ])")
_ADDED_LFS_ID: Final = re.compile(rb"^\+oid (sha256:[0-9a-f]{64})$", re.M)
_LONGEST_SLUG: Final = 52


class Saved(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    written: tuple[Path, ...] = ()
    removed: tuple[Path, ...] = ()
    summary: str
    notes: tuple[str, ...] = ()
    outcome: Outcome = Outcome()


class _Commit(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    authorship: Authorship
    before: str  # trees
    after: str
    changes: Changes


def save(manifest: Manifest, name: str) -> Saved:
    source = PinnedSource(manifest, name)
    with source.held():
        try:
            return _save(source)
        except SourceFailure as failure:
            return Saved(name=name, summary=f"{name}: not saved", outcome=failure.outcome(name))


def _save(source: PinnedSource) -> Saved:
    name, manifest, pin = source.name, source.manifest, source.required_pin()
    old = source.inputs(pin, pin.commit)
    if not (state := source.tree.state()):
        raise DrywarpError(f"{name} has no tree to save", hint=f"run `drywarp source edit {name}` first")
    layers, git = stack_at(source, old).layers, source.store
    head = _committed_head(source, state)
    everything = _read_commits(source, state.content.base, head)
    commits = [commit for commit in everything if commit.changes]
    notes = [f'left out the empty commit "{c.authorship.subject}"' for c in everything if not c.changes]
    folder = source.folder()
    if commits and not folder:
        raise DrywarpError(f"{name} has no patch folder", hint=f'set `patches = "FOLDER"` in [source.{name}]')
    patches = _named(_export(git, commits, layers), commits, by_name=not folder or folder.series is None)
    new = old.at(pin.commit, patches)
    stale = state.content.stack_digest != stack_digest(pin.commit, old.patches)
    if stale and (new != old or state.content.base != pin.commit):
        raise SourceFailure(
            Kind.STALE_FILE,
            "the pin or the patch files have changed since the tree was synced, and saving would undo that",
            fix="`drywarp source sync --force` keeps your commits under a ref; cherry-pick them, and save",
            about="stale tree",
        )
    _refuse_lfs_pointers(source, patches, commits, old.patches)
    refuse_to_lose_edits(source, new, saved=head)
    with consistent_files(manifest):
        writes = folder.writes_for(patches) if folder else {}
        changed = write_together(manifest, writes | writes_for_pins(manifest, {source: source.pin_for(new)}))
    if writes and (others := source.sharers()):
        notes.append(f"these patches are also those of {', '.join(other.name for other in others)}")
    synced = sync_tree(source, source.tree, new, OnEdits.REFUSE, notes, saved=head)
    return Saved(
        name=name,
        written=tuple(path for path in changed if path.exists()),
        removed=tuple(path for path in changed if not path.exists()),
        summary=f"{name}: {counted(len(patches), 'patch', 'patches')} saved",
        notes=synced.notes + _untracked_note(source),
        outcome=synced.outcome,
    )


def _committed_head(source: PinnedSource, state: TreeState) -> str:
    tree = source.tree
    if operations := tree.unfinished_operations():
        raise DrywarpError(f"`git {operations[0]}` is unfinished in {tree.path}", hint="finish or abort it")
    rows = tree.git.fields("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "-uno")
    edited = tree.own_edits(state).changed
    if uncommitted := [row[3:] for row in rows if row[0] != " " or row[3:] in edited]:
        message = f"{tree.path} has changes that are in no commit: {some(uncommitted)}"
        raise DrywarpError(message, hint="commit them there, or amend the patch that they belong to")
    return tree.git.text("rev-parse", "HEAD")


def _refuse_lfs_pointers(
    source: PinnedSource, patches: Sequence[Patch], commits: Sequence[_Commit], old: Sequence[Patch]
) -> None:
    """What a new pointer stands for is only in this tree, so the patch would work nowhere else."""
    known = b"".join(patch.diff for patch in old)
    for patch, commit in zip(patches, commits, strict=True):
        new = [oid for oid in _ADDED_LFS_ID.findall(patch.diff) if oid not in known]
        for path, (_, after) in commit.changes.items() if new else ():
            data = source.store.attempt("cat-file", "blob", after.id).stdout if after else b""
            if data.startswith(LFS_POINTER) and any(oid in data for oid in new):
                raise DrywarpError(
                    f"{path} is stored by Git LFS, so {patch.name} would hold only a pointer to it",
                    hint="take it out of that commit, and put it into the source's `overlay`",
                )


def _untracked_note(source: PinnedSource) -> tuple[str, ...]:
    untracked = list(source.tree.edits().untracked)
    return (f"not saved, since no commit holds them: {some(untracked)}",) if untracked else ()


def _read_commits(source: PinnedSource, base: str, head: str) -> list[_Commit]:
    git = source.store
    copy_commits(source.tree.git.using(Settings.NONE), head, git)
    layout = "--format=%H%x00%P%x00%T%x00%an%x00%ae%x00%ad%x00%B%x00"
    log = git.output("rev-list", "--reverse", "--no-commit-header", "--date=raw", layout, f"{base}..{head}")
    rows = [[decode_text(field) for field in row.split(b"\0")] for row in log.split(b"\0\n")[:-1]]
    line = [base, *(row[0] for row in rows)]
    if line[-1] != head or [row[1] for row in rows] != line[:-1]:
        raise DrywarpError(
            f"the commits in {source.tree.path} are not one straight line on the pin, {short(base)}",
            hint="run `git rebase drywarp/pin` there; only `drywarp source bump` moves a pin",
        )
    trees = [git.text("rev-parse", f"{base}^{{tree}}"), *(row[2] for row in rows)]
    return [
        _Commit(
            id=commit,
            authorship=Authorship(name=name, address=address, date=date, message=message),
            before=before,
            after=after,
            changes=changes,
        )
        for (commit, _, after, name, address, date, message), before, changes in zip(
            rows, trees, changes_between(git, trees), strict=False
        )
    ]


def _match(commits: Sequence[_Commit], layers: Sequence[Layer]) -> dict[str, Layer]:
    """The patch that each commit came from, through any amending, rewording or reordering."""
    authors = {layer.commit: read_authorship(layer.patch) for layer in layers}
    tests: tuple[Callable[[_Commit, Layer], bool], ...] = (
        lambda commit, layer: commit.id == layer.commit,
        lambda commit, layer: commit.changes == layer.changes,
        lambda commit, layer: commit.authorship == authors[layer.commit],
        lambda commit, layer: commit.authorship.subject == authors[layer.commit].subject,
    )
    matched: dict[str, Layer] = {}
    free = list(layers)
    for test in tests:
        for commit in (commit for commit in commits if commit.id not in matched):
            if layer := next((layer for layer in free if test(commit, layer)), None):
                matched[commit.id] = layer
                free.remove(layer)
    return matched


def _export(git: Git, commits: Sequence[_Commit], layers: Sequence[Layer]) -> list[Patch]:
    """A new patch has no name yet."""
    if not commits:
        return []
    matched = _match(commits, layers)
    patches = []
    old = [layer.patch for layer in layers]
    with spare_index(git, commits[0].before, old, also=[commit.changes for commit in commits]) as index:
        for commit in commits:
            layer = matched.get(commit.id)
            patch = layer.patch if layer else Patch(name="", data=b"")
            if not layer or not commit.authorship.says_the_same_as(read_authorship(patch)):
                patch = with_new_header(git, patch, commit.authorship, commit.before, commit.after)
            elif not index.gives(patch, commit.changes, known=layer.changes):
                patch = with_new_diff(git, patch, commit.before, commit.after)
            if not layer or patch != layer.patch:
                require_faithful(index, patch, commit.changes)
            index.advance(commit.changes)
            patches.append(patch)
    return patches


def _named(patches: Sequence[Patch], commits: Sequence[_Commit], *, by_name: bool) -> list[Patch]:
    """Old patches keep their names, unless the names give the order and would now give the wrong one."""
    numbers = (_NUMBER.match(PurePosixPath(patch.name).name) for patch in patches)
    last = max([sum(bool(patch.name) for patch in patches), *(int(match[0]) for match in numbers if match)])
    names = []
    for patch, commit in zip(patches, commits, strict=True):
        last += not patch.name
        names.append(patch.name or f"{last:04}-{_slug(commit.authorship.subject)}.patch")
    if by_name and names != sorted(names):
        names = [f"{number:04}-{re.sub(r'^[0-9]+[-_ ]', '', name)}" for number, name in enumerate(names, 1)]
    return [msgspec.structs.replace(patch, name=name) for patch, name in zip(patches, names, strict=True)]


def _slug(subject: str) -> str:
    return "-".join(re.findall("[A-Za-z0-9_]+", subject))[:_LONGEST_SLUG].rstrip("-") or "patch"
