"""Sources as `drywarp check` uses them."""

import pytest

from tests.sources.world import files_in, git, text, words, write
from tests.support.command import drywarp_json
from tests.support.inside import main_here

BUILD = """mirror = { file = "commits.env", key = "UP" }
[target.cpu]
backend = "cpu"
[component.lib]
source = "up"
steps = [{ run = 'cat a.c > "$DRYWARP_OUT/built"' }]
"""


@pytest.fixture(autouse=True)
def configured(project):
    project.configure(BUILD)
    project.add_patches(("Fix a", {"a.c": text("a", l5="fixed")}))


def built(project, *arguments):
    assert main_here(project.root, "check", *arguments)[0] == 0
    [output] = (path for path in (project.root / ".drywarp/out").rglob("built"))
    return output.read_text()


def test_check_syncs_and_never_takes_a_changed_tree_from_its_cache(project, upstream):
    assert built(project) == text("a", l5="fixed")
    upstream.commit("Context", {"a.c": text("a", l3="x")})
    project.bump()
    assert built(project) == text("a", l3="x", l5="fixed")
    for edit in ("mine\n", "other\n"):
        write(project.tree, {"a.c": edit})
        assert built(project) == edit


def test_another_ref_carries_the_patches_and_leaves_the_lock(project, upstream):
    project.start()
    before, tree = project.files(), files_in(project.tree)
    upstream.commit("Context", {"a.c": text("a", l3="x")})
    assert built(project, "--ref", "up=main") == text("a", l3="x", l5="fixed")
    assert "drywarp.lock is unchanged" in main_here(project.root, "check", "--ref", "up=main")[1]
    broke = upstream.commit("Break", {"a.c": text("a", l5="other")})
    report = drywarp_json("check", "--ref", "up=main", cwd=project.root)
    assert report["status"] == "failed"
    assert broke in words(report)
    assert (project.files(), files_in(project.tree)) == (before, tree)
    assert built(project) == text("a", l5="fixed")


def test_a_checkout_of_the_users_is_built_as_it_is(project, upstream):
    option = ("--source", f"up={upstream.path}")
    assert built(project, *option) == text("a")
    write(upstream.path, {"a.c": "mine\n"})
    assert built(project, *option) == "mine\n"
    assert "drywarp.lock is unchanged" in main_here(project.root, "check", *option)[1]
    assert git(upstream.path, "status", "--porcelain") == "M a.c"
    assert not (project.root / "drywarp.lock").exists()


def test_check_fails_if_the_mirror_and_the_lock_disagree(project, upstream):
    project.start()
    other = f"UP={upstream.noise()}\n"
    write(project.root, {"commits.env": other})
    [finding] = drywarp_json("check", cwd=project.root)["findings"]
    assert (finding["kind"], finding["severity"]) == ("stale-file", "error")
    assert (project.root / "commits.env").read_text() == other


def test_nothing_is_built_from_a_stack_that_does_not_apply(project):
    project.start()
    write(project.patches, {"0002-bad.patch": "--- a/gone.c\n+++ b/gone.c\n@@ -1 +1 @@\n-x\n+y\n"})
    report = drywarp_json("check", cwd=project.root)
    assert report["status"] == "failed"
    assert "0002-bad.patch" in words(report)
    assert not list((project.root / ".drywarp").rglob("built"))
