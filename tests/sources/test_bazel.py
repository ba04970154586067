"""A pin on a repository that builds with real Bazel."""

import os
import subprocess
from pathlib import Path

from drywarp.toolchain.java import java_for_bazel
from tests.sources.world import Project, Upstream, words
from tests.support.bazel import BAZELRC
from tests.support.tools import tool

RULES = 'def stamp(name):\n    native.genrule(name = name, outs = [name + ".txt"], cmd = "echo ok > $@")\n'
LOAD = 'load("//:rules.bzl", "stamp")\n'
PLAIN = 'filegroup(name = "files")\n'
PADDING = "".join(f"# {n}\n" for n in range(9))


def test_a_patch_that_lacks_its_load_fails_verify_and_the_pin_stays(tmp_path, monkeypatch):
    bazel = tool("bazel")
    monkeypatch.setenv("PATH", f"{Path(bazel).parent}{os.pathsep}{os.environ['PATH']}")
    files = {"WORKSPACE": "", ".bazelrc": BAZELRC, "rules.bzl": RULES}
    upstream = Upstream(tmp_path / "xla", files | {"BUILD": LOAD + 'stamp(name = "theirs")\n' + PADDING})
    project = Project(tmp_path / "project", upstream)
    query = "bazel --batch query //:ours"
    project.configure(verify=[query])
    project.start(
        ("Add ours", {"BUILD": LOAD + 'stamp(name = "theirs")\n' + PADDING + 'stamp(name = "ours")\n'})
    )

    good = upstream.noise()
    assert project.bump() == [("kept", None)]
    assert project.pin() == good
    env = {**os.environ, **java_for_bazel(os.environ, tmp_path)}
    subprocess.run([bazel, "--batch", "build", "//:ours"], cwd=project.tree, env=env, check=True)
    assert project.read("bazel-bin/ours.txt") == "ok\n"
    assert not project.run("status", status="passed")["sources"][0]["unsaved_edits"]

    # Upstream no longer needs the load(), which the patch leaned on. The merge is clean.
    upstream.commit("Drop the unused load", {"BUILD": PLAIN + PADDING})
    assert project.bump(status="failed") == [("kept", None)]
    [finding] = project.report["findings"]
    assert "BUILD:11:1: name 'stamp' is not defined" in finding["message"]
    assert f"command: {query}" in words(project.report)
    assert project.pin() == good


def test_a_query_that_matches_nothing_moves_no_pin(project, upstream):
    project.configure(verify=["echo 'INFO: Empty results' >&2"])
    project.start()
    upstream.noise()
    project.bump(status="incomplete")
    assert project.pin() == upstream.first
