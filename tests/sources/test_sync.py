"""`source sync`: the pin, the stack and the overlay."""

import os
import shutil
import tomllib
from datetime import datetime

import pytest

from tests.sources.world import Project, applied_by_git, commit, files_in, git, text, words, write

FIX_A = ("Fix a", {"a.c": text("a", l5="fixed")})
FIX_B = ("Fix b", {"src/b.c": text("b", l5="fixed")})


def test_the_tree_is_what_git_apply_gives(project, upstream, tmp_path):
    def reshape(folder):
        (folder / "a.c").chmod(0o755)
        (folder / "src/c.c").rename(folder / "src/moved c.c")
        (folder / "link").symlink_to("a.c")
        return {"src/b.c": None, "src/b.c.d/é.bin": bytes(range(256)), "empty": ""}

    names = project.start(FIX_A, ("Reshape", reshape))
    expected = applied_by_git(upstream, "main", [project.patches / n for n in names], tmp_path / "oracle")
    assert files_in(project.tree) == expected
    assert os.access(project.tree / "a.c", os.X_OK)
    assert (project.tree / "link").is_symlink()
    assert git(project.tree, "status", "--porcelain") == ""


@pytest.mark.parametrize("ref", ["side", "v1", "annotated", "pull/7/head", "refs/pull/7/head", "#7", 40, 9])
def test_to_takes_any_kind_of_ref(project, upstream, ref):
    wanted = upstream.noise()
    upstream.git("update-ref", "refs/heads/side", wanted)
    upstream.git("tag", "v1")
    upstream.git("tag", "-m", "Release", "annotated")
    upstream.git("update-ref", "refs/pull/7/head", wanted)
    upstream.noise()
    project.run("sync", "--to", wanted[:ref] if isinstance(ref, int) else ref, status="passed")
    pin = tomllib.loads((project.root / "drywarp.lock").read_text())["source"]["up"]
    assert pin["commit"] == wanted
    assert datetime.fromisoformat(pin["date"]).timestamp() == int(
        upstream.git("log", "-1", "--format=%ct", wanted)
    )


def test_sync_never_moves_a_pin(project, upstream):
    upstream.git("tag", "moving")
    project.configure(track="moving")
    project.start()
    upstream.noise()
    upstream.git("tag", "--force", "moving")
    shutil.rmtree(project.tree)
    project.run("sync", status="passed")
    assert "never moves" in words(project.run("sync", "--to", "moving", status="error"))
    project.run("sync", "--to", upstream.first, status="passed")
    assert project.pin() == git(project.tree, "rev-parse", "HEAD") == upstream.first
    project.bump()
    assert project.pin() == upstream.git("rev-parse", "moving")


def test_an_unknown_ref_is_bad_input(project):
    for ref in ("nope", "abcdef", "1" * 40):
        assert ref in words(project.run("sync", "--to", ref, status="error"))
    assert not (project.root / "drywarp.lock").exists()


@pytest.mark.parametrize("relative", [False, True])
def test_a_path_as_remote_with_no_track_and_no_patches(project, upstream, relative):
    project.configure(git="../upstream" if relative else str(upstream.path), track=None, patches=None)
    project.start()
    assert files_in(project.tree) == files_in(upstream.path)


def test_the_clone_is_partial_and_shared_and_works_offline(project, upstream, home, tmp_path):
    old_blob = upstream.git("rev-parse", "HEAD:a.c")
    upstream.commit("Rewrite", {"a.c": "new\n"})
    project.start(FIX_B)
    [cache] = (home / "cache/drywarp/git").glob("*/objects")
    assert old_blob not in git(cache.parent, "cat-file", "--batch-all-objects", "--batch-check")
    other = Project(tmp_path / "other", upstream)
    write(other.root, project.files())
    shutil.rmtree(upstream.path)
    other.run("sync", status="passed")
    other.run("sync", "--to", other.pin(), status="passed")
    assert files_in(other.tree) == files_in(project.tree)
    assert git(other.tree, "rev-parse", "HEAD") == git(project.tree, "rev-parse", "HEAD")


def test_nothing_to_do_touches_no_file_and_a_new_patch_only_its_own(project):
    def times():
        return {name: (project.tree / name).stat().st_ctime_ns for name in files_in(project.tree)}

    write(project.root, {"overlay/.bazelrc": "x\n"})
    project.configure(overlay="overlay")
    project.start(FIX_A)
    before, lock = times(), (project.root / "drywarp.lock").stat().st_ctime_ns
    project.run("sync", status="passed")
    assert times() == before
    assert (project.root / "drywarp.lock").stat().st_ctime_ns == lock
    project.start(FIX_B)
    assert [name for name, time in times().items() if time != before[name]] == ["src/b.c"]


def test_the_whole_stack_or_none_and_on_every_run(project, upstream):
    project.start()
    before = files_in(project.tree)
    _, bad = project.add_patches(FIX_A, FIX_B)
    write(project.patches, {bad: (project.patches / bad).read_bytes().replace(b"\n b 4", b"\n other")})
    for _ in range(2):
        [finding] = project.run("sync", status="failed")["findings"]
        assert finding["kind"] == "patch-conflict"
        assert bad in finding["message"]
        assert files_in(project.tree) == before


def test_the_tree_is_its_own_repository_inside_another(project):
    git(project.root, "init", "--quiet")
    project.start(FIX_A)
    assert "fixed" in project.read("a.c")
    assert ".drywarp" not in git(project.root, "status", "--porcelain")


def test_git_dir_in_the_environment_is_ignored(project, upstream, monkeypatch):
    project.add_patches(FIX_A)
    project.configure(verify=["git log -1 --format=%s | grep 'Fix a'"])
    tip = upstream.noise()
    before = files_in(upstream.path, leave_out=())
    monkeypatch.setenv("GIT_DIR", str(upstream.path / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(upstream.path))
    monkeypatch.setenv("GIT_INDEX_FILE", str(upstream.path / ".git/index"))
    project.run("sync", "--to", upstream.first, status="passed")
    project.bump()
    assert project.pin() == tip
    assert "fixed" in project.read("a.c")
    assert files_in(upstream.path, leave_out=()) == before


def test_a_pin_that_a_force_push_removed(project, upstream, home):
    lost = upstream.noise()
    project.start()
    upstream.git("reset", "--hard", upstream.first)
    upstream.git("reflog", "expire", "--expire=now", "--all")
    upstream.git("gc", "--prune=now")
    shutil.rmtree(home / "cache")
    shutil.rmtree(project.root / ".drywarp")
    said = words(project.run("sync", status="failed"))
    assert lost in said
    assert upstream.url in said
    assert project.pin() == lost
    assert not project.tree.exists()


def test_a_server_that_gives_out_only_whole_refs(project, upstream, home):
    wanted = upstream.noise()
    upstream.noise()
    (home / ".gitconfig").write_text("[protocol]\nversion = 0\n")
    project.run("sync", "--to", wanted, status="passed")
    assert project.read("noise.txt") == upstream.git("show", f"{wanted}:noise.txt")


def test_the_overlay_is_on_disk_but_in_no_commit(project, upstream):
    upstream.commit("Attributes", {".gitattributes": "*.sh text eol=crlf\n"})
    write(project.root, {"overlay/a.c": "replaced\n", "overlay/new dir/[x].sh": "#!/bin/sh\n"})
    (project.root / "overlay/new dir/[x].sh").chmod(0o755)
    project.configure(overlay="overlay")
    project.start(FIX_A)
    assert project.read("a.c") == "replaced\n"
    assert project.read("new dir/[x].sh") == "#!/bin/sh\n"
    assert os.access(project.tree / "new dir/[x].sh", os.X_OK)
    git(project.tree, "add", "--all")
    assert git(project.tree, "status", "--porcelain") == ""
    write(project.root, {"overlay/a.c": None, "overlay/new dir/[x].sh": None, "overlay/other": "x"})
    project.run("sync", status="passed")
    assert "fixed" in project.read("a.c")
    assert not (project.tree / "new dir").exists()


def test_a_missing_folder_is_not_an_empty_stack(project):
    project.configure(patches="pathces")
    assert "pathces" in words(project.run("sync", status="error"))
    project.configure(overlay="nowhere")
    assert "nowhere" in words(project.run("sync", status="error"))


def test_a_cleared_cache_or_a_moved_project_is_no_trouble(project, upstream, home, tmp_path, fixed_a):
    mine = commit(project.tree, "Mine", {"mine.c": "x\n"})
    shutil.rmtree(home / "cache")
    project.run("status", status="passed")
    project.run("save", status="passed")
    shutil.rmtree(home / "cache")
    project.run("sync", status="passed")
    project.root = project.root.rename(tmp_path / "elsewhere")
    upstream.noise()
    assert project.bump() == [("kept", None)] * 2
    assert git(project.root / ".drywarp/sources/up", "show", f"{mine}:a.c") == text("a", l5="fixed").strip()


def test_a_cache_that_cannot_be_written(project, home):
    (home / "cache").write_text("a file, where the folder should be")
    project.start(FIX_A)
    assert "fixed" in project.read("a.c")


def test_a_file_committed_against_its_attributes_is_no_edit(project, upstream):
    upstream.commit("CRLF", {"dos.txt": "one\r\n"})
    write(upstream.path, {".gitattributes": "*.txt text\n"})
    upstream.git("add", ".gitattributes")
    upstream.git("commit", "-m", "Attributes")
    project.start()
    os.utime(project.tree / "dos.txt", (1, 1))
    assert project.run("sync", status="passed")["findings"] == []


def test_status_counts_commits_and_sees_edits(project, upstream):
    project.run("status", status="incomplete")
    project.start(FIX_A)
    tip = upstream.noise(3)
    before = project.files()
    [source] = project.run("status", status="passed")["sources"]
    assert (source["behind"], source["upstream_commit"], source["unsaved_edits"]) == (3, tip, False)
    write(project.tree, {"a.c": "edited"})
    code, said = project.say("status")
    assert code == 0
    assert "3 commits behind main" in said
    assert "unsaved edits: a.c" in said
    shutil.rmtree(upstream.path)
    [source] = project.run("status", status="failed")["sources"]
    assert (source["behind"], source["unsaved_edits"]) == (None, True)
    assert project.files() == before


def test_a_stack_that_leaned_on_a_cleared_cache_is_built_again(project, upstream, home):
    project.start()
    upstream.commit("The same change", FIX_A[1])
    project.bump("--dry-run")  # now the cache has the patched file, and the project need not store it
    upstream.git("reset", "--hard", upstream.first)
    project.start(FIX_A)
    shutil.rmtree(home / "cache")
    shutil.rmtree(project.tree)
    project.run("sync", status="passed")
    assert "fixed" in project.read("a.c")


def test_a_first_pin_that_the_stack_does_not_fit_is_announced_and_can_be_undone(project, upstream):
    project.add_patches(FIX_A)
    head = upstream.commit("Break", {"a.c": text("a", l5="other")})
    report = project.run("sync", status="failed")
    assert report["sources"][0]["notes"] == [f"pinned up to {head} in drywarp.lock"]
    assert "delete the pin" in words(report)
    (project.root / "drywarp.lock").unlink()
    project.run("sync", "--to", upstream.first, status="passed")


def test_a_tree_whose_store_was_deleted_is_synced_again(project):
    project.start(FIX_A)
    shutil.rmtree(project.root / ".drywarp/git")
    project.run("sync", status="passed")
    assert git(project.tree, "log", "-1", "--format=%s") == "Fix a"


def test_a_new_file_is_seen_after_git_has_remembered_its_folder(project):
    def identity():
        return project.run("sync", status="passed")["sources"][0]["identity"]

    project.start()
    os.utime(project.tree / "src", (1, 1))  # git does not trust a folder that is as new as its index
    clean = identity()
    assert identity() == clean
    write(project.tree, {"src/new.c": "x\n"})
    assert identity() != clean
