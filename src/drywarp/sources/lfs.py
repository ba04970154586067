"""Git LFS: files that git holds only as pointers, and a filter of the user's replaces."""

from drywarp.results.outcome import Outcome, incomplete
from drywarp.sources.inputs import read_file
from drywarp.sources.objects import nul_list
from drywarp.sources.tree import Tree
from drywarp.system.folders import remove_tree
from drywarp.system.text import some


def complete_lfs_files(name: str, tree: Tree) -> Outcome:
    """Incomplete, if pointers remain. Call it while the source is held."""
    if tree.lfs_pointers():
        _filter_again(tree)
    if not (pointers := tree.lfs_pointers()):
        return Outcome()
    return incomplete(
        f"{name}: Git LFS pointers stand in for {some(pointers, 20)}; "
        "install git-lfs, run `git lfs install`, and try again"
    )


def _filter_again(tree: Tree) -> None:
    """For a filter that was installed after the checkout. `git lfs pull` fails in a partial clone."""
    if (state := tree.state()) is None:
        return
    for path in state.submodules:
        _filter_again(Tree(tree.path / path))
    edited = {*tree.own_edits(state).changed, *tree.staged(), *state.content.overlay}
    names = [name for name in tree.still_pointers(state.lfs_pointers) if name not in edited]
    # They are written elsewhere first, since git removes a file before it knows that the filter works.
    drafts = tree.index.with_name("lfs")
    try:
        tree.write_files("checkout-index", "--force", f"--prefix={drafts}/", "-z", "--stdin", paths=names)
        filled = [name for name in names if read_file(drafts / name) != read_file(tree.path / name)]
        for name in filled:
            (drafts / name).replace(tree.path / name)
    finally:
        remove_tree(drafts)
    for git in (tree.own_git, tree.git) if filled else ():
        git.output("update-index", "-z", "--stdin", stdin=nul_list(filled))
