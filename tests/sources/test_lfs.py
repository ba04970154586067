"""Git LFS, with a filter that stands in for it."""

import pytest

from tests.sources.world import commit, files_in, git, words

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"


@pytest.fixture(autouse=True)
def weights(upstream):
    return upstream.commit("Weights", {".gitattributes": "*.bin filter=lfs -text\n", "model/w.bin": POINTER})


def install(home, smudge="echo real"):
    settings = {"smudge": smudge, "clean": f"printf '{POINTER}'"}
    for name, command in settings.items():
        git(home, "config", "--file", ".gitconfig", f"filter.lfs.{name}", f"cat >/dev/null; {command}")
    git(home, "config", "--file", ".gitconfig", "filter.lfs.required", "true")


def test_the_users_filter_is_used(project, home):
    install(home)
    project.start()
    assert project.read("model/w.bin") == "real\n"


def test_pointers_are_incomplete_until_a_filter_is_installed(project, upstream, home):
    project.configure(verify=["grep real model/w.bin"])
    for _ in range(2):
        assert "model/w.bin" in words(project.run("sync", status="incomplete"))
    head = upstream.noise()
    project.bump(status="incomplete")
    install(home)
    assert project.run("sync", status="passed")["findings"] == []
    assert project.read("model/w.bin") == "real\n"
    assert not project.run("status", status="passed")["sources"][0]["unsaved_edits"]
    project.bump()
    assert project.pin() == head


def test_a_download_that_fails_is_an_infrastructure_failure(project, home):
    install(home, smudge="false")
    assert "cause: infrastructure" in words(project.run("sync", status="failed"))
    install(home)
    project.run("sync", status="passed")
    assert project.read("model/w.bin") == "real\n"


def test_save_writes_no_pointer_in_place_of_a_new_file(project, home):
    install(home)
    project.start()
    git(project.tree, "update-index", "--skip-worktree", "model/w.bin")  # the git below has no filter
    commit(project.tree, "Add weights", {"new.bin": POINTER})
    assert "new.bin is stored by Git LFS" in words(project.run("save", status="error"))
    assert files_in(project.patches) == {}
