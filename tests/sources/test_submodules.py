import shutil

import pytest

from tests.sources.world import Upstream, git, words, write


@pytest.fixture
def library(tmp_path, upstream, once):
    return once(lambda: add_library(tmp_path, upstream))


def add_library(tmp_path, upstream):
    leaf = Upstream(tmp_path / "leaf", {"leaf.c": "leaf\n"})
    library = Upstream(tmp_path / "library", {"lib.c": "one\n"})
    library.git("submodule", "add", leaf.url, "leaf")
    library.commit("Add leaf")
    upstream.git("submodule", "add", "../library", "third party/lib")
    upstream.commit("Add library")
    library.commit("Past the pin", {"lib.c": "two\n"})
    return library


def move_library(upstream):
    upstream.git("submodule", "update", "--remote")
    return upstream.commit("Update library")


def test_submodules_only_if_asked_and_at_their_pins(project, upstream, library):
    project.start()
    assert not any((project.tree / "third party/lib").iterdir())
    project.configure(submodules=True)
    project.run("sync", status="passed")
    assert project.read("third party/lib/lib.c") == "one\n"
    assert project.read("third party/lib/leaf/leaf.c") == "leaf\n"
    assert git(project.tree, "status", "--porcelain") == ""
    move_library(upstream)
    project.configure(submodules=True, verify=["grep two 'third party/lib/lib.c'"])
    project.bump()
    assert project.read("third party/lib/lib.c") == "two\n"
    for gone in (upstream.path, library.path, project.tree):
        shutil.rmtree(gone)
    project.run("sync", status="passed")
    assert project.read("third party/lib/leaf/leaf.c") == "leaf\n"


@pytest.mark.parametrize("change", ["update", "remove"])
def test_edits_in_a_submodule_are_safe(project, upstream, library, change):
    project.configure(submodules=True)
    project.start()
    pin = project.pin()
    write(project.tree, {"third party/lib/lib.c": "mine\n"})
    if change == "update":
        move_library(upstream)
    else:
        upstream.git("rm", "third party/lib")
        upstream.commit("Remove library")
    project.bump(status="failed")
    assert "lib.c" in words(project.report)
    assert (project.pin(), project.read("third party/lib/lib.c")) == (pin, "mine\n")
    project.bump("--force")
    [note] = project.report["sources"][0]["notes"]
    if change == "update":
        assert git(project.tree / "third party/lib", "show", f"{note.split()[5]}:lib.c") == "mine"
    else:
        [kept] = (project.root / ".drywarp/rescued").glob("*/lib.c")
        assert kept.read_text() == "mine\n"
        assert not (project.tree / "third party").exists()


@pytest.mark.parametrize(
    "diff",
    [
        "--- a/third party/lib/lib.c\t\n+++ b/third party/lib/lib.c\t\n@@ -1 +1 @@\n-one\n+patched\n",
        "--- /dev/null\n+++ b/third party/lib/new.c\t\n@@ -0,0 +1 @@\n+new\n",
    ],
    ids=["edit", "new file"],
)
def test_a_patch_that_reaches_into_a_submodule_is_named(project, library, diff):
    project.configure(submodules=True)
    write(project.patches, {"inside.patch": diff})
    said = words(project.run("sync", status="failed"))
    assert "inside.patch" in said
    assert "submodule third party/lib" in said
