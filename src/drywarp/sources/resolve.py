"""The work tree in which a person resolves a bump's conflicts, one patch at a time."""

import re
import shutil
from collections.abc import Mapping
from typing import Final

import msgspec

from drywarp.results.findings import Kind
from drywarp.sources.carry import Result
from drywarp.sources.failure import SourceFailure
from drywarp.sources.move import Move, create, keep
from drywarp.sources.objects import copy_commits
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.proposal import Proposal
from drywarp.sources.stack import build_stack
from drywarp.sources.tree import Content, OnEdits, Tree
from drywarp.system import stored
from drywarp.system.folders import remove_tree
from drywarp.system.git import Settings
from drywarp.system.text import some

_MARKER: Final = re.compile(rb"^\+(?:<{7}|\|{7}|>{7}) ", re.M)
_DIVIDER: Final = re.compile(rb"^\+={7}\r?$", re.M)  # it may underline a heading, so `git add` accepts it


class Conflict(msgspec.Struct, frozen=True, kw_only=True):
    patch: str
    files: tuple[str, ...]
    head: str  # the patches before it, on the target
    as_left: str  # the tree, markers and all, as drywarp left it


class StoppedBump(stored.Stored, frozen=True, kw_only=True):
    stack_digest: str  # of the pin and the patches that it started from
    targets: dict[str, str]  # this source's, and those of others that share its patch folder and move too
    resolved: Mapping[str, str] = {}  # trees, by patch
    conflict: Conflict | None = None


class ResolutionTree:
    def __init__(self, source: PinnedSource) -> None:
        self._source = source
        self._tree = Tree(source.place("bump"))
        self.path = self._tree.path
        self._record = source.place("bump-state")

    def stopped(self) -> StoppedBump | None:
        return stored.load(self._record, StoppedBump)

    def open(self, bump: StoppedBump, proposal: Proposal) -> None:
        """Checks out the patches up to the first conflict, and that one with git's markers."""
        source, tree, step = self._source, self._tree, proposal.conflict
        assert step
        stored.save(self._record, msgspec.structs.replace(bump, conflict=None))
        carried = sum(each.result is Result.CARRIED for each in proposal.steps[: proposal.steps.index(step)])
        target = proposal.inputs.commit
        head = build_stack(source.store, target, proposal.inputs.patches[:carried]).head
        # Whatever git converted on the way out and back in would become a part of the patch.
        content = Content(base=target, head=head, full=head, as_stored=True)
        if state := tree.state():  # the person's shell may still be in it
            Move(tree, state, content, OnEdits.RESCUE).run()
        else:
            remove_tree(tree.path)
            create(tree, content, source.store.folder / "objects", source.upstream.shown_url)
        picked = tree.git.attempt("cherry-pick", "--no-commit", step.layer.commit)
        if picked.returncode not in (0, 1):
            raise tree.git.failure(picked)
        name, files = step.layer.patch.name, step.merged.files
        conflict = Conflict(patch=name, files=files, head=head, as_left=self._snapshot())
        stored.save(self._record, msgspec.structs.replace(bump, conflict=conflict))

    def resolutions(self, bump: StoppedBump) -> Mapping[str, str]:
        """The earlier ones, and the one that the work tree holds now, committed or not."""
        if not (conflict := bump.conflict) or not self._tree.state():
            return bump.resolved
        git, resolved = self._tree.git, self._snapshot()
        touched = git.fields("diff-tree", "-r", "--name-only", "-z", conflict.as_left, resolved)
        unmerged = self._unmerged()
        unresolved = unmerged - set(touched)
        for path in conflict.files:
            added = git.using(Settings.NONE, GIT_LITERAL_PATHSPECS="1").output(
                "diff-tree", "--patch", conflict.head, resolved, "--", path
            )
            if _MARKER.search(added) or (path in unmerged and _DIVIDER.search(added)):
                unresolved.add(path)
        if unresolved:
            problem = f"is still in conflict in {some(sorted(unresolved))}"
            raise self._unfinished(
                conflict, problem, "remove the markers, or choose with `git add` or `git rm`"
            )
        if untracked := git.fields("ls-files", "--others", "--exclude-standard", "-z"):
            problem = f"may or may not be meant to add {some(untracked)}"
            raise self._unfinished(conflict, problem, "`git add` those files, or delete them")
        self._copy_to_store(resolved)
        return {**bump.resolved, conflict.patch: resolved}

    def holds_edits(self) -> bool:
        if not (bump := self.stopped()):
            return False
        if bump.resolved or not bump.conflict or not self._tree.state():
            return bool(bump.resolved)
        return bool(self._put_aside()) or (
            self._snapshot() != bump.conflict.as_left
            or self._tree.git.commit_id("HEAD") != bump.conflict.head
        )

    def abandon(self) -> list[str]:
        """Removes it, and says where any edits in it were kept."""
        notes = []
        if self.holds_edits() and self._tree.state():
            store = self._source.store
            ref = keep(store, self._copy_to_store(self._snapshot()))
            notes.append(f"the edits in {self.path} are kept as {ref} in {store.folder}")
        return notes + self.remove()

    def remove(self) -> list[str]:
        """For when its files are safe elsewhere. Says where its stashes and branches were kept."""
        notes = []
        for what, commit in self._put_aside().items() if self._tree.state() else ():
            store = self._source.store
            copy_commits(self._tree.git.using(Settings.NONE), commit, store)
            notes.append(f"{what} of {self.path} is kept as {keep(store, commit)} in {store.folder}")
        self._record.unlink(missing_ok=True)
        self._tree.index.unlink(missing_ok=True)  # so that a half-removed tree is not taken for a whole one
        remove_tree(self.path)
        return notes

    def _put_aside(self) -> dict[str, str]:
        """The commits of its stashes and branches, by name."""
        git = self._tree.git.using(Settings.NONE)
        stashes = git.text("stash", "list", "--format=%gd %H")
        branches = git.text("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
        return dict(line.partition(" ")[::2] for line in f"{stashes}\n{branches}".split("\n") if line)

    def _snapshot(self) -> str:
        draft = self._tree.index.with_name("snapshot-index")
        draft.with_suffix(".lock").unlink(missing_ok=True)
        shutil.copy2(self._tree.git_dir / "index", draft)
        git = self._tree.git.with_index(draft)
        git.output("add", "--all")
        return git.text("write-tree")

    def _unmerged(self) -> set[str]:
        return {row.partition("\t")[2] for row in self._tree.git.fields("ls-files", "--unmerged", "-z")}

    def _copy_to_store(self, tree: str) -> str:
        git = self._tree.git.using(Settings.NONE)
        commit = git.text("commit-tree", tree, "-p", "HEAD", "-m", "Resolution")
        copy_commits(git, commit, self._source.store)
        return commit

    def _unfinished(self, conflict: Conflict, problem: str, advice: str) -> SourceFailure:
        fix = f"in {self.path}, {advice}; then run `drywarp source bump {self._source.name} --continue`"
        return SourceFailure(
            Kind.PATCH_CONFLICT, f"{conflict.patch} {problem}", fix=fix, about=conflict.patch
        )
