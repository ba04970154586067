"""Killed runs, and runs at the same time."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sources.world import Project, commit, files_in, git, text, words, write
from tests.support import faults, sweeps
from tests.support.command import drywarp_json

STRIDE = 1 if sweeps.FULL else 11


def killed(project, arguments, nth, matching=""):
    """Runs the command in a child, which gets SIGKILL just before its nth write. False if it got through."""

    def command():
        tempfile.tempdir = str(project.root.parent)
        (tally := project.root.parent / "tally").unlink(missing_ok=True)
        faults.strike_at(nth, faults.kill, tally, matching)
        return project.say(*arguments)[0]

    code = faults.in_a_child(command)
    assert code in (0, -signal.SIGKILL)
    return code != 0


def each_kill(project, home, *arguments):
    """Runs the command from the same start each time, killed at a later write, until it gets through."""
    copies = {folder: shutil.copytree(folder, f"{folder}-start") for folder in (project.root, home)}
    for nth in itertools.count(STRIDE, STRIDE):
        for folder, copy in copies.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
        if not killed(project, arguments, nth):
            return
        yield nth


def test_a_bump_killed_at_any_write_leaves_the_old_state_or_the_new(project, upstream, home, tmp_path):
    project.configure('mirror = { file = "commits.env", key = "UP" }\n')
    names = project.add_patches(("Lands", {"src/b.c": "b\n"}), ("Fix a", {"a.c": text("a", l5="fixed")}))
    write(project.patches, {"series": "\n".join(names)})
    project.start()
    upstream.commit("Move on", {"a.c": text("a", l3="x"), "src/b.c": "b\n", "src/c.c": None, "new": "x"})
    undisturbed = Project(tmp_path / "undisturbed", upstream)
    write(undisturbed.root, project.files())
    old = project.files(), files_in(project.tree)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path / "other cache"))
        undisturbed.bump()
    new = undisturbed.files(), files_in(undisturbed.tree)

    found = []
    for nth in each_kill(project, home, "bump"):
        assert project.run("sync", status="passed")["findings"] == [], nth
        found.append([old, new].index((project.files(), files_in(project.tree))))
        assert git(project.tree, "status", "--porcelain") == ""
        if found[-1] == 0:
            project.bump()
            assert (project.files(), files_in(project.tree)) == new, nth
    assert found == sorted(found)
    assert min(found.count(0), found.count(1)) > 10 // STRIDE
    print(f"killed at {len(found)} writes: {found.count(0)} left the old state, {found.count(1)} the new")


@pytest.mark.parametrize("then_edit", [False, True])
def test_killed_while_git_writes_the_tree(project, upstream, home, then_edit):
    upstream.commit("Filter", {".gitattributes": "m.c filter=die\n"})
    project.start()
    upstream.commit("Move on", {"a.c": "new\n", "b-new.c": "new\n", "m.c": "new\n", "src/b.c": "new\n"})
    git(
        home,
        "config",
        "--file",
        ".gitconfig",
        "filter.die.smudge",
        "kill -9 $PPID $(cut -d' ' -f4 /proc/$PPID/stat)",
    )
    done = subprocess.run([sys.executable, "-m", "drywarp", "source", "bump"], cwd=project.root, check=False)
    assert done.returncode == -signal.SIGKILL
    assert (project.read("a.c"), project.read("src/b.c")) == ("new\n", text("b"))
    (home / ".gitconfig").unlink()
    write(project.tree, {"b-new.c": "ne"})  # as if the disk had filled up
    if then_edit:
        write(project.tree, {"a.c": "mine\n"})
        assert "unsaved edits: a.c\n" in words(project.run("sync", status="failed"))
    else:
        assert project.run("sync", status="passed")["findings"] == []
        assert files_in(project.tree) == files_in(upstream.path)


def test_a_file_edited_after_a_kill_is_not_overwritten(project, upstream):
    project.configure('mirror = { file = "env/commits.env", key = "UP" }\n')
    project.start()
    tip = upstream.noise()
    mirror = project.root / "env/commits.env"
    before = mirror.read_text()
    assert killed(project, ["bump"], 1, matching="commits.env")
    mirror.write_text(before + "MINE=1\n")
    assert "commits.env" in words(project.run("sync", status="error"))
    assert "MINE" in mirror.read_text()
    mirror.write_text(before)
    project.run("sync", status="passed")
    assert mirror.read_text() == f"UP={tip}\n"


def test_many_runs_at_once_share_one_cache(project, upstream, home, tmp_path):
    project.configure(f'[source.twin]\ngit = "{upstream.url}"\n')
    project.add_patches(("Fix a", {"a.c": text("a", l5="fixed")}))
    other = Project(tmp_path / "other", upstream)
    write(other.root, project.files())
    tip = commit(upstream.path, "Many", {f"many/{n}": os.urandom(2000).hex() for n in range(200)})
    runs = [(project, "up"), (project, "up"), (project, "twin"), (other, "up"), (other, "twin")]
    with ThreadPoolExecutor(len(runs)) as pool:
        reports = pool.map(lambda run: drywarp_json("source", "sync", run[1], cwd=run[0].root), runs)
        assert [report["status"] for report in reports] == ["passed"] * len(runs)
    assert {each.pin(name) for each, name in runs} == {tip}
    assert (
        files_in(project.tree)
        == files_in(other.tree)
        == files_in(upstream.path) | {"a.c": text("a", l5="fixed").encode()}
    )
    [cache] = (home / "cache/drywarp/git").glob("*/objects")
    git(cache.parent, "-c", "remote.origin.promisor=true", "fsck", "--full")
