"""Nothing that a person does in a patched tree is lost."""

import shutil

import pytest

from tests.sources.world import commit, files_in, git, text, words, write

MINE = "mine\n"


def staged_only(tree):
    write(tree, {"src/c.c": MINE})
    git(tree, "add", "src/c.c")
    write(tree, {"src/c.c": text("c")})


# What a person does, and where a rescued ref then holds it.
EDITS = {
    "edit": (lambda tree: write(tree, {"src/c.c": MINE}), ":src/c.c"),
    "commit": (lambda tree: commit(tree, "Mine", {"src/c.c": MINE}), "^:src/c.c"),
    "staged only": (staged_only, "^2:src/c.c"),
    "overlay file": (lambda tree: write(tree, {"extra": MINE}), ":extra"),
    "untracked in the way": (lambda tree: write(tree, {"new.c": MINE}), ":new.c"),
    "ignored in the way": (lambda tree: write(tree, {"new.o": MINE}), ":new.o"),
    "file where a folder comes": (lambda tree: write(tree, {"folder": MINE}), ":folder"),
    "folder where a file comes": (lambda tree: write(tree, {"new.o/x.o": MINE}), ":new.o/x.o"),
}
NEW_FILES = {"new.c": "theirs\n", "new.o": "theirs\n", "folder/x": "theirs\n"}


@pytest.fixture(autouse=True)
def started(project, upstream, once):
    def start():
        upstream.commit("Ignore", {".gitignore": "*.o\n"})
        write(project.root, {"overlay/extra": "x\n"})
        project.configure(overlay="overlay")
        project.start(("Fix a", {"a.c": text("a", l5="fixed")}))

    once(start)


@pytest.mark.parametrize("command", ["sync", "bump"])
@pytest.mark.parametrize(("edit", "place"), EDITS.values(), ids=EDITS)
def test_edits_stop_a_change_and_force_keeps_them_under_a_ref(project, upstream, command, edit, place):
    edit(project.tree)
    if command == "sync":
        write(project.patches, {"0002-new.patch": upstream.patches(("New", NEW_FILES)).popitem()[1]})
    else:
        upstream.commit("New", NEW_FILES)
    before, tree = project.files(), files_in(project.tree)
    assert "unsaved edits" in words(project.run(command, status="failed"))
    assert (project.files(), files_in(project.tree)) == (before, tree)
    code, said = project.say(command, "--force")
    assert code == 0
    [ref] = (word for word in said.split() if word.startswith("refs/"))
    assert git(project.tree, "show", ref + place) == MINE.strip()
    assert MINE.encode() not in files_in(project.tree).values()
    assert git(project.tree, "status", "--porcelain") == ""


def test_with_nothing_to_do_edits_stay_and_are_pointed_out(project):
    write(project.tree, {"a.c": MINE, "notes": MINE})
    [finding] = project.run("sync", status="passed")["findings"]
    assert finding["severity"] == "warning"
    assert project.read("a.c") == MINE
    project.run("sync", "--force", status="passed")
    assert MINE.encode() not in files_in(project.tree).values()
    [ref] = git(project.tree, "for-each-ref", "--format=%(refname)", "refs/drywarp/rescued").split()
    assert git(project.tree, "show", f"{ref}:a.c", f"{ref}:notes").split() == ["mine", "mine"]


def test_build_products_and_branches_are_carried_over(project, upstream):
    git(project.tree, "checkout", "-b", "mine")
    write(project.tree, {"src/c.c": MINE})
    git(project.tree, "commit", "-am", "Mine")
    git(project.tree, "checkout", "-b", "current", "HEAD~")
    branches = git(project.tree, "rev-parse", "mine", "current")
    write(project.tree, {"build/a.o": "x", "notes": MINE})
    upstream.noise()
    project.bump()
    assert (project.read("build/a.o"), project.read("notes")) == ("x", MINE)
    assert git(project.tree, "rev-parse", "mine", "current") == branches


def test_a_folder_that_drywarp_did_not_make_is_kept(project):
    shutil.rmtree(project.tree / ".git")
    write(project.tree, {"a.c": MINE})
    project.run("sync", status="failed")
    project.run("sync", "--force", status="passed")
    [kept] = (project.root / ".drywarp/rescued").glob("*/a.c")
    assert kept.read_text() == MINE


def test_a_stale_index_lock_is_cleared(project, upstream):
    write(project.tree, {".git/index.lock": "", ".git/HEAD.lock": "", ".git/drywarp/index.lock": ""})
    upstream.commit("New", NEW_FILES)
    project.bump()
    assert project.read("new.c") == "theirs\n"
    commit(project.tree, "Git works here again")
