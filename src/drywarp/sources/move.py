"""Moves a tree to other content without losing anything that a person put there."""

import os
import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import Final

import msgspec

from drywarp.manifest.records import STATE_FOLDER
from drywarp.sources.inputs import read_file, walk
from drywarp.sources.objects import PIN_REF, folders_above, nul_list
from drywarp.sources.tree import Content, OnEdits, Tree, TreeState, unsaved_edits
from drywarp.system.files import write_atomically
from drywarp.system.folders import remove_tree
from drywarp.system.git import Git, Settings, clear_stale_locks, create_repository
from drywarp.system.text import some

RESCUED: Final = "refs/drywarp/rescued"
_AS_STORED: Final = "* -text -ident !working-tree-encoding !merge !conflict-marker-size"


def create(tree: Tree, content: Content, objects: Path, url: str) -> None:
    """The first checkout. It happens beside the tree's place, so that a crash leaves no half of it."""
    draft = Tree(tree.path.with_name(f".{tree.path.name}.drywarp-new"))
    remove_tree(draft.path)
    create_repository(draft.path, bare=False)
    borrow_objects(draft, objects)
    # With these, a person's own `git blame` there fetches what the partial clone lacks.
    address = msgspec.json.encode(os.fsencode(url).decode(errors="replace")).decode()
    with (draft.git_dir / "config").open("a", encoding="utf-8") as config:
        config.write("[core]\n\tautocrlf = false\n\teol = lf\n[gc]\n\tauto = 0\n")
        config.write(f'[remote "origin"]\n\turl = {address}\n\tpromisor = true\n')
        config.write("\tpartialCloneFilter = blob:none\n")
    draft.index.parent.mkdir()
    _check_out(draft, content)
    draft.record(TreeState(content=content))
    draft.path.rename(tree.path)


def borrow_objects(tree: Tree, objects: Path) -> None:
    """The path is relative where it stays in the project, so that the project can be moved."""
    own = tree.git_dir / "objects"
    in_project = STATE_FOLDER in Path(os.path.commonpath([own, objects])).parts
    line = os.fsencode(os.path.relpath(objects.resolve(), own.resolve()) if in_project else objects)
    alternates = own / "info" / "alternates"
    known = alternates.read_bytes().splitlines() if alternates.exists() else []
    if line not in known:
        known = [other for other in known if (own / os.fsdecode(other)).exists()]
        write_atomically(alternates, b"".join(each + b"\n" for each in (line, *known)))


class Move:
    """Works out what a move would overwrite. `saved` is a commit of the user's that is now in patch files."""

    def __init__(
        self, tree: Tree, state: TreeState, target: Content, on_edits: OnEdits, saved: str | None = None
    ) -> None:
        self._tree, self._state, self._target, self._on_edits = tree, state, target, on_edits
        self._draft = tree.index.with_name("draft-index")
        self._draft.with_suffix(".lock").unlink(missing_ok=True)
        edits = tree.own_edits(state)
        paths = set(edits.changed).union(*(self._in_the_way(c) for c in (target, *state.pending)))
        if on_edits is OnEdits.RESCUE:
            paths.update(path for path in edits.untracked if not path.endswith("/"))
        # The draft index holds the files as they are, so git then rewrites only those that must change.
        shutil.copy2(tree.index, self._draft)
        self._git = tree.git.with_index(self._draft)
        if paths:
            listing = nul_list(sorted(paths, key=lambda path: os.path.lexists(tree.path / path)))
            self._git.output("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing)
        self._at_risk = [
            *(["new commits"] if edits.head not in (None, saved, target.head) else []),
            *(f"an unfinished `git {command}`" for command in tree.unfinished_operations()),
            *sorted({*self._only_here(paths), *([] if state.pending else tree.staged())}),
        ]

    def refuse_to_lose_edits(self) -> None:
        if self._at_risk and self._on_edits is OnEdits.REFUSE:
            raise unsaved_edits(self._tree, some(self._at_risk))

    def run(self) -> str | None:
        """Returns the ref that keeps the user's edits, if any had to go."""
        self.refuse_to_lose_edits()
        tree, state = self._tree, self._state
        clear_stale_locks(tree.git_dir)
        ref = self._rescue() if self._at_risk and self._on_edits is OnEdits.RESCUE else None
        for command in tree.unfinished_operations():
            tree.git.using(Settings.NONE).attempt(command, "--quit")
        tree.record(msgspec.structs.replace(state, digest="", pending=(*state.pending, self._target)))
        self._draft.replace(tree.index)
        _check_out(tree, self._target)
        if self._on_edits is OnEdits.DISCARD:
            tree.own_git.output("clean", "-ffdxq")
        tree.record(TreeState(content=self._target, submodules=state.submodules))
        return ref

    def _in_the_way(self, content: Content) -> set[str]:
        """Files that git does not track, ignored ones too, where `content` has a file or a folder."""
        rows = self._tree.own_git.fields("diff-index", "--cached", "--raw", "-z", content.full, "--")
        facts = dict(zip(rows[1::2], rows[::2], strict=True))
        found: set[str] = set()
        for name in (name for name, row in facts.items() if row.endswith("D")):
            for place in (*folders_above(name), name):
                path = self._tree.path / place
                if path.is_symlink() or path.is_file():
                    found.add(place)
                    break
                if place == name and path.is_dir() and not facts[name].startswith(":160000"):
                    found.update(str(file.relative_to(self._tree.path)) for file in walk(path))
        leaving = {name for name, row in facts.items() if row.endswith("A")}
        return found - leaving

    def _only_here(self, paths: set[str]) -> set[str]:
        """Those whose content is neither the target's, nor what a stopped checkout was writing."""
        if paths:
            paths = paths & _differing(self._git, self._target)
        for content in self._state.pending:
            being_written = _differing(self._tree.own_git, content)
            unlike = paths & _differing(self._git, content)
            paths = {
                path for path in unlike if not (path in being_written and self._cut_short(path, content))
            }
        return paths

    def _cut_short(self, path: str, content: Content) -> bool:
        file = read_file(self._tree.path / path)
        whole = file and self._git.attempt("cat-file", "blob", f"{content.full}:{path}").stdout
        return file is None or (whole or b"").startswith(file.data)

    def _rescue(self) -> str:
        git = self._git.using(Settings.NONE)
        parents = ["-p", "HEAD"]
        staged = self._tree.git.attempt("write-tree").stdout.decode().strip()
        if staged and self._tree.staged():
            parents += ["-p", git.text("commit-tree", staged, *parents, "-m", "Staged changes")]
        commit = git.text("commit-tree", git.text("write-tree"), *parents, "-m", "Edits that a sync replaced")
        return keep(git, commit)


def keep(git: Git, commit: str) -> str:
    ref = f"{RESCUED}/{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{commit[:7]}"
    git.output("update-ref", ref, commit)
    return ref


def set_aside(path: Path, shelf: Path) -> Path:
    """Keeps a whole folder, for when its edits cannot be put under a ref."""
    shelf.mkdir(parents=True, exist_ok=True)
    return path.rename(tempfile.mkdtemp(prefix=f"{path.name}-", dir=shelf))


def _check_out(tree: Tree, content: Content) -> None:
    # Git is told to overlook the overlay, so that `git commit -a` cannot put it into a patch.
    patterns = ["/" + re.sub(r"[][*?\\!#\"]", r"\\\g<0>", path) for path in content.overlay]
    patterns = [re.sub(r"\s", "[[:space:]]", pattern) for pattern in patterns]
    _set_own_lines(tree.git_dir / "info" / "exclude", ["/bazel-*", "!/bazel-*/", *patterns])
    verbatim = [f"{pattern} -text -ident -filter -working-tree-encoding" for pattern in patterns]
    _set_own_lines(tree.git_dir / "info" / "attributes", [_AS_STORED] if content.as_stored else verbatim)
    tree.write_files("read-tree", "--reset", "-u", content.full)

    public = tree.index.with_name("public-index")
    shutil.copy2(tree.index, public)
    if content.overlay:
        git = tree.git.with_index(public)
        git.output("read-tree", "--reset", content.head)
        git.output("update-index", "--skip-worktree", "-z", "--stdin", stdin=nul_list(content.replaced))
    public.replace(tree.git_dir / "index")
    updates = f"option no-deref\nupdate HEAD {content.head}\nupdate refs/{PIN_REF} {content.base}\n"
    tree.git.using(Settings.NONE).output(
        "update-ref", "-m", "drywarp sync", "--stdin", stdin=updates.encode()
    )


def _set_own_lines(path: Path, lines: list[str]) -> None:
    """Rewrites drywarp's part of one of git's files, and leaves the user's lines."""
    start, end = "# drywarp: begin\n", "# drywarp: end\n"
    old = os.fsdecode(path.read_bytes()) if path.exists() else ""
    new = start + "".join(f"{line}\n" for line in lines) + end + old.rpartition(end)[2]
    if new != old:
        write_atomically(path, os.fsencode(new))


def _differing(git: Git, content: Content) -> set[str]:
    return set(git.fields("diff-index", "--cached", "--name-only", "-z", content.full, "--"))
