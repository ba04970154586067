"""The verdict that `source bump` gives each patch."""

import shutil

import pytest

from tests.sources.world import applied_by_git, files_in, git, text, words, write

FIX_A = ("[ROCm] Fix a\n\nThe reason.", {"a.c": text("a", l5="fixed")})
FIX_B = ("Fix b", {"src/b.c": text("b", l5="fixed")})
FIX_C = ("Fix c", {"src/c.c": text("c", l5="fixed")})


@pytest.fixture
def agrees_with_git(project, upstream, tmp_path):
    """The new patch files apply with plain git at the new pin, and give the patched tree."""

    def check():
        patches = sorted(project.patches.glob("*.patch"))
        assert applied_by_git(upstream, project.pin(), patches, tmp_path / "oracle") == files_in(project.tree)

    return check


def test_a_patch_that_only_moved_keeps_its_bytes(project, upstream, agrees_with_git, fixed_a):
    before = files_in(project.patches)
    tip = upstream.commit("Grow", {"a.c": "new\n" * 9 + text("a")})
    assert project.bump() == [("kept", None)]
    assert (project.pin(), files_in(project.patches)) == (tip, before)
    agrees_with_git()
    assert project.bump() == [("kept", None)]
    assert not project.report["sources"][0]["moved"]


def test_changed_context_refreshes_the_diff_and_keeps_the_header(project, upstream, agrees_with_git, fixed_a):
    name = fixed_a
    before = (project.patches / name).read_bytes()
    upstream.commit("Context", {"a.c": text("a", l3="upstream")})
    assert project.bump() == [("refreshed", None)]
    after = (project.patches / name).read_bytes()
    assert b"[ROCm] Fix a" in after
    assert after.partition(b"diff --git")[0] == before.partition(b"diff --git")[0]
    assert project.read("a.c") == text("a", l3="upstream", l5="fixed")
    agrees_with_git()


def function(name, value="1", third="three", last="six"):
    body = ["one", "two", third, f"x = {value}", "four", "five", last]
    return f"void {name}() {{\n" + "".join(f"  {line};\n" for line in body) + "}\n"


def test_the_merge_is_trusted_where_git_apply_patches_the_wrong_function(project, upstream, agrees_with_git):
    upstream.commit("Twins", {"f.c": function("f") + function("g")})
    project.start(("Fix g", {"f.c": function("f") + function("g", "2")}))
    upstream.commit("Edit g", {"f.c": function("f") + function("g", last="6")})
    upstream.git("apply", "--check", *project.patches.iterdir())
    assert project.bump() == [("refreshed", None)]
    assert project.read("f.c") == function("f") + function("g", "2", last="6")
    agrees_with_git()


def test_no_fuzz_when_the_patched_function_is_gone(project, upstream):
    upstream.commit("Twins", {"f.c": function("f", third="3") + text() + function("g")})
    project.start(("Fix g", {"f.c": function("f", third="3") + text() + function("g", "2")}))
    removed = upstream.commit("Remove g", {"f.c": function("f", third="3") + text()})
    assert project.bump(status="failed") == [("conflict", removed)]


def test_a_rename_is_followed_also_when_naming_a_conflict(project, upstream, agrees_with_git, fixed_a):
    renamed = upstream.commit("Rename", {"a.c": None, "lib/z.c": text("a", l20="upstream")})
    upstream.noise(3)
    broke = upstream.commit("Break", {"lib/z.c": text("a", l5="other", l20="upstream")})
    upstream.noise(3)
    assert project.bump(status="failed") == [("conflict", broke)]
    assert project.bump("--to", renamed) == [("refreshed", None)]
    assert "fixed" in project.read("lib/z.c")
    agrees_with_git()


def test_landed_inside_a_larger_commit(project, upstream):
    first, second = project.start(FIX_A, FIX_B)
    write(project.patches, {"series": f"{first}\n# b\n{second}\n"})
    upstream.commit("Nearby", {"a.c": text("a", l20="x")})
    landed = upstream.commit("Many things", {"a.c": text("a", l5="fixed", l20="x"), "other": "x"})
    upstream.commit("Nearby again", {"a.c": text("a", l5="fixed", l20="y")})
    assert project.bump() == [("dropped", landed), ("kept", None)]
    assert sorted(files_in(project.patches)) == [second, "series"]
    assert (project.patches / "series").read_text() == f"# b\n{second}\n"


def test_landed_then_reverted_then_landed_again(project, upstream, fixed_a):
    upstream.commit("Land", FIX_A[1])
    upstream.commit("Revert", {"a.c": text("a")})
    assert project.bump("--dry-run") == [("kept", None)]
    again = upstream.commit("Reland", FIX_A[1])
    upstream.noise()
    assert project.bump() == [("dropped", again)]


def test_a_fresh_clone_after_the_last_patch_landed(project, upstream, fixed_a):
    upstream.commit("Land", FIX_A[1])
    project.bump()
    project.patches.rmdir()
    shutil.rmtree(project.root / ".drywarp")
    project.run("sync", status="passed")


def test_half_of_it_landed(project, upstream, agrees_with_git):
    [name] = project.start(("Both", FIX_A[1] | FIX_B[1]))
    upstream.commit("Half", FIX_A[1])
    assert project.bump() == [("refreshed", None)]
    assert b"a.c" not in (project.patches / name).read_bytes()
    agrees_with_git()


def test_binary_files_and_modes_survive_a_refresh(project, upstream, agrees_with_git):
    def change(folder):
        (folder / "src/b.c").chmod(0o755)
        return {"logo.bin": b"\0new", **FIX_A[1]}

    upstream.commit("Logo", {"logo.bin": b"\0old"})
    project.start(("Several", change))
    upstream.commit("Context", {"a.c": text("a", l3="upstream")})
    assert project.bump() == [("refreshed", None)]
    assert (project.tree / "src/b.c").stat().st_mode & 0o100
    agrees_with_git()
    replaced = upstream.commit("Their logo", {"logo.bin": b"\0theirs"})
    assert project.bump(status="failed") == [("conflict", replaced)]
    assert "logo.bin" in words(project.report)


def test_the_whole_stack_is_reported_and_nothing_changes(project, upstream):
    names = project.start(
        FIX_A,
        ("Builds on the first", {"a.c": text("a", l5="fixed twice")}),
        ("Same file, elsewhere", {"a.c": text("a", l5="fixed twice", l15="fine")}),
        ("Same file, own conflict", {"a.c": text("a", l5="fixed twice", l15="fine", l25="ours")}),
        FIX_B,
        FIX_C,
    )
    before, tree = project.files(), files_in(project.tree)
    upstream.commit("Harmless", {"a.c": text("a", l10="x")})
    reworded = upstream.commit("Other wording", {"a.c": text("a", l5="mended", l10="x")})
    second = upstream.commit("Second", {"a.c": text("a", l5="mended", l10="x", l25="theirs")})
    landed = upstream.commit("Land b", FIX_B[1] | {"src/c.c": text("c", l3="x")})
    upstream.commit("Harmless", {"a.c": text("a", l5="mended", l10="y", l25="theirs")})
    assert project.bump(status="failed") == [
        ("conflict", reworded),
        ("blocked", None),
        ("kept", None),
        ("conflict", second),
        ("dropped", landed),
        ("refreshed", None),
    ]
    assert [patch["name"] for patch in project.report["patches"]] == names
    assert [finding["kind"] for finding in project.report["findings"]] == ["patch-conflict"] * 2
    assert (project.files(), files_in(project.tree)) == (before, tree)
    code, said = project.say("bump")
    assert code == 1
    for shown in (reworded, "Other wording", "<<<<<<< upstream", "mended", "fixed", str(project.work_tree)):
        assert shown in said


def test_a_patch_that_undoes_a_failed_one_has_not_landed(project, upstream):
    project.start(("Both", FIX_A[1] | FIX_B[1]), ("Undo b", {"src/b.c": text("b")}))
    broke = upstream.commit("Break", {"a.c": text("a", l5="other")})
    assert project.bump(status="failed") == [("conflict", broke), ("blocked", None)]


def test_a_dependent_patch_with_a_conflict_of_its_own(project, upstream):
    project.start(FIX_A, ("Both", {"a.c": text("a", l5="again"), **FIX_B[1]}))
    first = upstream.commit("Break a", {"a.c": text("a", l5="other")})
    second = upstream.commit("Break b", {"src/b.c": text("b", l5="other")})
    assert project.bump(status="failed") == [("conflict", first), ("conflict", second)]


def test_each_patch_on_a_deleted_file_is_a_conflict(project, upstream):
    project.start(FIX_A, ("Elsewhere", {"a.c": text("a", l5="fixed", l25="x")}))
    removed = upstream.commit("Remove", {"a.c": None})
    assert project.bump(status="failed") == [("conflict", removed)] * 2


def test_a_conflict_that_came_and_went_and_came_back(project, upstream, fixed_a):
    first = upstream.commit("Break", {"a.c": text("a", l5="other")})
    upstream.commit("Revert", {"a.c": text("a")})
    again = upstream.commit("Break again", {"a.c": text("a", l5="another")})
    assert project.bump(status="failed") == [("conflict", first)]
    assert again in words(project.report)


def test_the_commit_on_a_merged_branch_is_named(project, upstream):
    upstream.git("branch", "topic")
    upstream.commit("After the fork", {"a.c": text("a", l20="x")})
    project.start(("Fix a", {"a.c": text("a", l5="fixed", l20="x")}))
    upstream.git("checkout", "topic")
    upstream.commit("Before", {"topic.c": "1"})
    broke = upstream.commit("Break", {"a.c": text("a", l5="other")})
    upstream.commit("After", {"topic.c": "2"})
    upstream.git("checkout", "main")
    upstream.git("merge", "--no-ff", "topic")
    upstream.noise()
    assert project.bump(status="failed") == [("conflict", broke)]


def test_backwards(project, upstream, agrees_with_git):
    needed = upstream.commit("Needed", {"a.c": text("a", l5="new")})
    middle = upstream.noise()
    upstream.commit("Context", {"a.c": text("a", l3="x", l5="new")})
    project.start(("Fix", {"a.c": text("a", l3="x", l5="fixed")}))
    assert project.bump("--to", upstream.first, status="failed") == [("conflict", needed)]
    assert project.bump("--to", middle) == [("refreshed", None)]
    assert project.read("a.c") == text("a", l5="fixed")
    agrees_with_git()


def test_diverged_history(project, upstream, agrees_with_git):
    upstream.commit("Needed", {"a.c": text("a", l5="new"), "only-on-main": "x"})
    project.start(FIX_A, FIX_B)
    upstream.git("checkout", "-b", "release", upstream.first)
    upstream.commit("Needed, picked", {"a.c": text("a", l5="new")})
    landed = upstream.commit("Land b", FIX_B[1])
    broke = upstream.commit("Break", {"a.c": text("a", l5="other")})
    upstream.noise()
    assert project.bump("--to", "release", status="failed") == [("conflict", broke), ("dropped", landed)]
    assert project.bump("--to", landed) == [("kept", None), ("dropped", landed)]
    assert not (project.tree / "only-on-main").exists()
    agrees_with_git()


def test_unrelated_history(project, upstream):
    project.start(FIX_A, FIX_B)
    upstream.git("checkout", "--orphan", "rewritten")
    root = upstream.commit("Squashed", FIX_B[1])
    assert project.bump("--to", "rewritten") == [("kept", None), ("dropped", root)]


def test_a_bump_on_a_fresh_runner(project, upstream, home, fixed_a):
    upstream.commit("Context", {"a.c": text("a", l3="x")})
    shutil.rmtree(home / "cache")
    shutil.rmtree(project.root / ".drywarp")
    assert project.bump() == [("refreshed", None)]
    assert project.read("a.c") == text("a", l3="x", l5="fixed")


@pytest.mark.parametrize(("line", "status"), [("l3", "passed"), ("l5", "failed")])
def test_a_dry_run_changes_nothing(project, upstream, line, status):
    project.configure(verify=["echo x >> a.c"])
    project.start(FIX_A)
    upstream.commit("Change", {"a.c": text("a", **{line: "x"})})
    before, tree = project.files(), files_in(project.tree, leave_out=())
    project.bump("--dry-run", status=status)
    assert (project.files(), files_in(project.tree, leave_out=())) == (before, tree)
    project.run("bump", "--continue", status="error")


def test_verify_sees_the_new_pin_the_patches_and_the_overlay(project, upstream):
    write(project.root, {"overlay/extra": "x"})
    checks = ["test ! -e junk; grep -q fixed a.c; test -e extra; touch junk", "grep -q good state | cat"]
    project.configure(overlay="overlay", verify=[*checks, 'touch "$DRYWARP_ROOT/last"'])
    project.start(FIX_A)
    upstream.commit("Bad", {"state": "bad", "a.c": text("a", l3="x")})
    before, tree = project.files(), files_in(project.tree)
    assert project.bump(status="failed") == [("refreshed", None)]
    assert [finding["kind"] for finding in project.report["findings"]] == ["step-failed"]
    assert (project.files(), files_in(project.tree)) == (before, tree)
    tip = upstream.commit("Good", {"state": "good"})
    project.bump()
    assert project.pin() == tip
    assert (project.root / "last").exists()
    assert not (project.tree / "junk").exists()


def test_patches_edited_while_verify_runs_are_not_overwritten(project, upstream, fixed_a):
    name = fixed_a
    project.configure(verify=[f'echo note >> "$DRYWARP_ROOT/patches/{name}"'])
    upstream.commit("Context", {"a.c": text("a", l3="x")})
    project.bump(status="failed")
    assert project.pin() == upstream.first
    assert (project.patches / name).read_text().endswith("note\n")


class TestSharedFolder:
    @pytest.fixture(autouse=True)
    def two_sources(self, project, upstream, once):
        project.configure(f'[source.twin]\ngit = "{upstream.url}"\npatches = "patches"\n')
        once(lambda: project.start(FIX_A, FIX_B))

    def test_one_moves_alone_if_the_patches_stay(self, project, upstream):
        tip = upstream.noise()
        project.bump("up")
        assert (project.pin(), project.pin("twin")) == (tip, upstream.first)

    @pytest.mark.parametrize("files", [FIX_A[1], {"a.c": text("a", l3="x")}], ids=["dropped", "refreshed"])
    def test_one_may_not_break_the_other_but_both_may_move(self, project, upstream, files):
        tip = upstream.commit("Change", files)
        before = project.files()
        project.bump("up", status="failed")
        assert "twin" in words(project.report)
        assert project.files() == before
        project.bump()
        assert project.pin() == project.pin("twin") == tip
        assert files_in(project.tree.with_name("twin")) == files_in(project.tree)

    def test_one_resolution_serves_both(self, project, upstream):
        tip = upstream.commit("Break", {"a.c": text("a", l5="other")})
        project.bump(status="failed")
        write(project.work_tree, {"a.c": text("a", l5="resolved")})
        project.bump("--continue")
        assert project.pin() == project.pin("twin") == tip
        assert "resolved" in git(project.tree.with_name("twin"), "show", "HEAD:a.c")


def test_a_source_with_no_patches_can_leave_a_pin_that_is_gone(project, upstream):
    write(project.root, {"drywarp.lock": f'version = 1\n[source.up]\ncommit = "{"1" * 40}"\ndate = "x"\n'})
    project.bump("--pr-body", "body.md")
    assert project.pin() == upstream.first


def test_a_deleted_branch_fails_its_source_and_the_others_move(project, upstream):
    upstream.git("branch", "short-lived")
    project.configure(f'[source.twin]\ngit = "{upstream.url}"\ntrack = "short-lived"\n')
    project.start()
    upstream.git("branch", "--delete", "short-lived")
    tip = upstream.noise()
    project.bump(status="failed")
    assert "short-lived" in words(project.report)
    assert (project.pin(), project.pin("twin")) == (tip, upstream.first)


def test_track_means_the_branch_and_not_a_tag_of_its_name(project, upstream):
    upstream.git("tag", "main")
    project.start()
    head = upstream.noise()
    assert project.run("status", status="passed")["sources"][0]["behind"] == 2
    project.bump()
    assert project.pin() == head
