"""After a conflict: the work tree, `--continue` and `--abort`."""

import pytest

from tests.sources.world import commit, files_in, git, text, words, write

RESOLVED = {"a.c": text("a", l5="resolved")}


@pytest.fixture
def stopped(project, upstream, once):
    """A bump that waits at the second of three patches. Gives the patches' names."""

    def stop():
        names = project.start(
            ("Fix c", {"src/c.c": text("c", l5="fixed")}),
            ("[ROCm] Fix a\n\nThe reason.", {"a.c": text("a", l5="fixed")}),
            ("Fix b", {"src/b.c": text("b", l5="fixed")}),
        )
        upstream.commit("Break", {"a.c": text("a", l5="other")})
        project.bump(status="failed")
        return names, project.report

    names, project.report = once(stop)
    return names


@pytest.mark.parametrize("how", ["edit", "add", "commit"])
def test_continue(project, upstream, stopped, how):
    work, target = project.work_tree, upstream.git("rev-parse", "HEAD")
    assert git(work, "status", "--porcelain") == "UU a.c"
    upstream.noise()
    write(work, RESOLVED)
    if how != "edit":
        git(work, "add", "a.c")
    if how == "commit":
        git(work, "commit", "-m", "Whatever")
    assert project.bump("--continue") == [("kept", None), ("refreshed", None), ("kept", None)]
    assert project.pin() == target
    assert project.read("a.c") == RESOLVED["a.c"]
    assert b"[ROCm] Fix a\n\nThe reason." in (project.patches / stopped[1]).read_bytes()
    assert not work.exists()


def test_markers_and_stray_files_are_not_saved(project, upstream, stopped):
    work = project.work_tree
    assert "a.c" in words(project.run("bump", "--continue", status="failed"))
    git(work, "add", "a.c")
    assert "a.c" in words(project.run("bump", "--continue", status="failed"))
    write(work, RESOLVED | {"new.h": "x\n"})
    assert "new.h" in words(project.run("bump", "--continue", status="failed"))
    assert project.pin() == upstream.first
    git(work, "add", "new.h")
    project.bump("--continue")
    assert project.read("new.h") == "x\n"


def test_taking_upstreams_side_drops_the_patch(project, upstream, stopped):
    git(project.work_tree, "checkout", "--ours", "a.c")
    assert project.bump("--continue")[1] == ("dropped", upstream.git("rev-parse", "HEAD"))
    assert not (project.patches / stopped[1]).exists()


def test_one_conflict_after_another(project, upstream, stopped):
    upstream.commit("Remove b", {"src/b.c": None})
    project.bump(status="failed")
    write(project.work_tree, RESOLVED)
    assert [fate for fate, _ in project.bump("--continue", status="failed")] == [
        "kept",
        "refreshed",
        "conflict",
    ]
    work = project.work_tree
    assert (work / "a.c").read_text() == RESOLVED["a.c"]
    project.run("bump", status="failed")  # the first resolution is an edit too
    assert "src/b.c" in words(project.run("bump", "--continue", status="failed"))
    git(work, "rm", "src/b.c")
    assert [fate for fate, _ in project.bump("--continue")] == ["kept", "refreshed", "dropped"]


def test_verify_judges_the_resolution_which_can_then_be_mended(project, upstream, stopped):
    work = project.work_tree
    project.configure(verify=["grep -q resolved a.c"])
    write(work, {"a.c": text("a", l5="wrong")})
    project.bump("--continue", status="failed")
    assert project.pin() == upstream.first
    write(work, RESOLVED)
    project.bump("--continue")


def test_meanwhile_sync_works_and_a_new_bump_starts_over(project, upstream, stopped):
    work = project.work_tree
    project.run("sync", status="passed")
    assert project.read("a.c") == text("a", l5="fixed")
    assert project.run("status", status="passed")["sources"][0]["work_tree"] == str(work)
    tip = upstream.commit("Revert", {"a.c": text("a")})
    project.bump()
    assert project.pin() == tip
    assert not work.exists()


@pytest.mark.parametrize("way_out", ["--abort", "--force"])
def test_edits_in_the_work_tree_stop_a_new_bump_and_are_never_lost(project, upstream, stopped, way_out):
    work, before = project.work_tree, project.files()
    write(work, RESOLVED)
    upstream.commit("Revert", {"a.c": text("a")})
    assert str(work) in words(project.run("bump", status="failed"))
    assert files_in(work)["a.c"].decode() == RESOLVED["a.c"]
    code, said = project.say("bump", way_out)
    assert code == 0
    [ref] = (word for word in said.split() if word.startswith("refs/"))
    assert git(project.root / ".drywarp/git/up", "show", f"{ref}:a.c") == RESOLVED["a.c"].strip()
    assert (project.files() == before) is (way_out == "--abort")
    project.run("bump", "--abort", status="error")


def test_continue_refuses_if_the_patches_changed_meanwhile(project, stopped):
    commit(project.work_tree, "Resolved", RESOLVED)
    write(project.patches, {stopped[0]: None})
    assert "changed" in words(project.run("bump", "--continue", status="error"))


@pytest.mark.parametrize("arguments", [(), ("--continue",)])
def test_a_resolution_is_kept_when_somebody_else_moved_the_pin_there(project, upstream, stopped, arguments):
    write(project.work_tree, RESOLVED)
    lock = project.root / "drywarp.lock"
    lock.write_text(lock.read_text().replace(upstream.first, upstream.git("rev-parse", "HEAD")))
    write(project.patches, {stopped[1]: None})
    project.bump(*arguments)
    assert kept_files(project, "a.c") == [RESOLVED["a.c"].strip()]


@pytest.mark.parametrize("option", ["--continue", "--abort"])
@pytest.mark.parametrize("where", ["stash", "branch"])
def test_a_stash_or_a_branch_outlives_the_work_tree(project, stopped, where, option):
    work = project.work_tree
    write(work, RESOLVED)
    git(work, "add", "a.c")
    if where == "stash":
        git(work, "stash")
    else:
        git(work, "switch", "--create", "mine")
        git(work, "commit", "-m", "Mine")
        git(work, "switch", "--detach", "HEAD~")
    project.bump(status="failed")
    project.bump(option)
    assert not work.exists()
    assert RESOLVED["a.c"].strip() in kept_files(project, "a.c")


def kept_files(project, name):
    store = project.root / ".drywarp/git/up"
    refs = git(store, "for-each-ref", "--format=%(refname)", "refs/drywarp/rescued").split()
    return [git(store, "show", f"{ref}:{name}") for ref in refs]


def test_an_unfinished_resolution_still_reports_the_stack_and_the_work_tree(project, upstream, stopped):
    work, cause = project.work_tree, upstream.git("rev-parse", "HEAD")
    assert project.bump("--continue", status="failed") == [
        ("kept", None),
        ("conflict", cause),
        ("kept", None),
    ]
    assert project.work_tree == work


@pytest.mark.parametrize("marker", ["=======", "||||||| base"])
def test_a_marker_that_was_overlooked_is_not_saved(project, stopped, marker):
    write(project.work_tree, {"a.c": text("a", l5=f"other\n{marker}\nfixed")})
    assert "a.c" in words(project.run("bump", "--continue", status="failed"))


@pytest.mark.parametrize("attribute", ["text", "text eol=crlf", "merge=union", "conflict-marker-size=32"])
def test_upstreams_attributes_do_not_reach_a_resolution(project, upstream, attribute):
    def crlf(**changed):
        return text("w", **changed).replace("\n", "\r\n")

    upstream.commit("Scripts", {"w.bat": crlf(), "other.bat": crlf()})
    [name] = project.start(("Fix", {"w.bat": crlf(l5="fixed")}))
    upstream.commit("Break", {"w.bat": crlf(l5="other")})
    write(upstream.path, {".gitattributes": f"*.bat {attribute}\n"})
    upstream.git("add", ".gitattributes")
    upstream.git("commit", "-m", "Attributes")
    project.bump(status="failed")
    assert b"\n<<<<<<< " in (project.work_tree / "w.bat").read_bytes()
    write(project.work_tree, {"w.bat": crlf(l5="resolved"), "other.bat": crlf()})
    project.bump("--continue")
    patch = project.patches / name
    assert git(upstream.path, "apply", "--numstat", patch) == "1\t1\tw.bat"
