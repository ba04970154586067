"""`source edit` and `source save`."""

import shutil

import pytest

from tests.sources.world import commit, files_in, git, text, words, write

FIX_A = ("[ROCm] Fix a\n\nThe reason.", {"a.c": text("a", l5="fixed")})
FIX_B = ("Fix b", {"src/b.c": text("b", l5="fixed")})
LOG = "--format=%an <%ae> %aI%n%B"


def test_edit_gives_a_commit_for_each_patch_and_save_changes_nothing(project, upstream):
    upstream.git("checkout", "--detach")
    subject = "[ROCm][gfx942] " + "Répare a very long subject " * 5 + "end"
    commit(upstream.path, f"{subject}\n\nThe reason.", FIX_A[1], "--author=Doe, Zoë <zoe@example.com>")
    commit(upstream.path, *FIX_B)
    upstream.git("format-patch", "-2", "-o", project.patches)
    original = upstream.git("log", "-2", LOG)
    upstream.git("checkout", "main")
    assert project.run("edit", status="passed")["path"] == str(project.tree)
    assert git(project.tree, "log", LOG, "drywarp/pin..") == original
    before = project.files()
    git(project.tree, "rebase", "--force-rebase", "drywarp/pin")
    project.run("save", status="passed")
    assert project.files() == before


def test_new_commits_become_files_that_git_am_reads_back_whole(project, upstream):
    old = project.start(FIX_A)
    before = files_in(project.patches)
    (project.tree / "src/b.c").chmod(0o755)
    git(project.tree, "mv", "src/c.c", "src/ç d.c")
    subject = "[CUDA] Añadir " + "many words " * 9 + "here"
    files = {"blob.bin": bytes(range(256)), "dos.txt": "x\r\n", "bare": "no newline"}
    commit(project.tree, f"{subject}\n\nWhy.", files, "--author=O'Neil, Zoë <zoe@example.com>")
    log, tree = git(project.tree, "log", "-1", LOG), git(project.tree, "rev-parse", "HEAD^{tree}")
    project.run("save", status="passed")
    saved = files_in(project.patches)
    assert saved.items() > before.items()
    assert sorted(saved)[0] == old[0]
    assert sorted(saved)[1].startswith("0002-CUDA-A")
    upstream.git("am", "--keep-cr", "--keep-non-patch", *sorted(project.patches.iterdir()))
    assert (upstream.git("log", "-1", LOG), upstream.git("rev-parse", "HEAD^{tree}")) == (log, tree)
    assert project.run("sync", status="passed")["findings"] == []
    shutil.rmtree(project.root / ".drywarp")
    project.run("edit", status="passed")
    assert git(project.tree, "log", "-1", LOG) == log
    project.run("save", status="passed")
    assert files_in(project.patches) == saved


def test_a_message_may_quote_a_diff(project):
    project.start()
    quote = "--- a/src/b.c\n+++ b/src/b.c\n@@ -1,2 +1,2 @@\n-b 1\n+oops\n b 2"
    commit(project.tree, f"Fix\n\nNot this:\n---\n{quote}\n\nThe end.", FIX_A[1])
    project.run("save", status="passed")
    assert project.read("src/b.c") == text("b")
    assert git(project.tree, "log", "-1", "--format=%B").endswith("The end.")


def test_amending_one_patch_leaves_the_bytes_of_a_later_one_that_only_moved(project):
    first, second = project.start(FIX_A, ("Later", {"a.c": text("a", l5="fixed", l25="later")}))
    before = files_in(project.patches)
    commit(project.tree, "fixup! [ROCm] Fix a", {"a.c": text("a", l5="fixed\nmore", l25="later")})
    git(project.tree, "rebase", "-i", "--autosquash", "drywarp/pin")
    project.run("save", status="passed")
    after = files_in(project.patches)
    assert after[second] == before[second]
    assert b"+more" in after[first]
    assert after[first].partition(b"---")[0] == before[first].partition(b"---")[0]


def test_rewording_keeps_the_name(project, fixed_a):
    name = fixed_a
    git(project.tree, "commit", "--amend", "-m", "Better words")
    project.run("save", status="passed")
    assert b"Subject: [PATCH] Better words\n" in files_in(project.patches)[name]


@pytest.mark.parametrize("series", [False, True])
def test_reordering_and_dropping(project, series):
    names = project.start(FIX_A, FIX_B, ("Fix c", {"src/c.c": "c\n"}))
    before = files_in(project.patches)
    if series:
        write(project.patches, {"series": "# Ours\n" + "\n".join(names)})
    a, _, c = git(project.tree, "rev-list", "--reverse", "drywarp/pin..").split()
    git(project.tree, "reset", "--hard", "drywarp/pin")
    git(project.tree, "cherry-pick", c, a)
    project.run("save", status="passed")
    if series:
        order = f"# Ours\n{names[2]}\n{names[0]}\n".encode()
        expected = {names[2]: before[names[2]], names[0]: before[names[0]], "series": order}
    else:
        expected = {"0001-Fix-c.patch": before[names[2]], "0002-ROCm-Fix-a.patch": before[names[0]]}
    assert files_in(project.patches) == expected


def test_short_numbers_are_widened_so_that_the_order_holds(project):
    [name] = project.add_patches(FIX_A)
    (project.patches / name).rename(project.patches / "9-fix.patch")
    project.start()
    commit(project.tree, "Next", {"a.c": text("a", l5="next")})
    project.run("save", status="passed")
    assert sorted(files_in(project.patches)) == ["0001-fix.patch", "0002-Next.patch"]


def test_the_overlay_stays_out_of_patches(project):
    write(project.root, {"overlay/.bazelrc": "x\n", "overlay/src/b.c": "replaced\n"})
    project.configure(overlay="overlay")
    project.start()
    write(project.tree, FIX_A[1])
    git(project.tree, "add", "--all")
    git(project.tree, "commit", "-am", "Fix")
    project.run("save", status="passed")
    [patch] = files_in(project.patches).values()
    assert patch.count(b"diff --git") == 1


def test_what_save_refuses(project, fixed_a):
    name = fixed_a
    before = project.files()
    write(project.tree, FIX_B[1])
    assert "src/b.c" in words(project.run("save", status="error"))
    commit(project.tree, "Fix b")
    git(project.tree, "checkout", "-b", "side", "HEAD~")
    commit(project.tree, "Side", {"side": "x"})
    git(project.tree, "merge", "--no-ff", "@{-1}")
    assert "straight line" in words(project.run("save", status="error"))
    assert project.files() == before
    git(project.tree, "reset", "--hard", "HEAD~")
    write(project.patches, {name: before[f"patches/{name}"].replace(b"+fixed", b"+pulled")})
    assert "changed since" in words(project.run("save", status="failed"))
    assert b"+pulled" in (project.patches / name).read_bytes()


def test_the_first_patch_of_a_source(project):
    project.configure(patches="patches/new")
    project.run("edit", status="passed")
    commit(project.tree, *FIX_B)
    project.run("save", status="passed")
    assert list(files_in(project.patches)) == ["new/0001-Fix-b.patch"]


def test_a_file_that_series_leaves_out_is_not_overwritten(project):
    write(project.patches, {"series": "#0001-Fix-b.patch\n", "0001-Fix-b.patch": "Not yet.\n"})
    project.start()
    before = project.files()
    commit(project.tree, *FIX_B)
    assert "0001-Fix-b.patch" in words(project.run("save", status="error"))
    assert project.files() == before


def test_an_edited_overlay_file_stops_save_before_it_writes(project):
    write(project.root, {"overlay/.bazelrc": "x\n"})
    project.configure(overlay="overlay")
    project.start()
    write(project.tree, FIX_B[1] | {".bazelrc": "edited\n"})
    git(project.tree, "commit", "-am", "Fix b")
    assert "overlay" in words(project.run("save", status="failed"))
    assert files_in(project.patches) == {}
    write(project.root, {"overlay/.bazelrc": "edited\n"})
    project.run("save", status="passed")
    assert list(files_in(project.patches)) == ["0001-Fix-b.patch"]
