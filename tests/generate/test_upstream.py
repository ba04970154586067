"""Nightly lanes that follow upstream, run job by job against a local one."""

import pytest

from tests.support.actions import Workflow
from tests.support.repository import Repository

MANIFEST = """
source.up = { git = "%s", track = "main", verify = "grep -q good state" }
target.cpu.backend = "cpu"
component.lib = { source = "up", steps.run = "grep -q good state" }
lane.nightly = { events = "schedule", select = "all", sources = "%s" }
"""
GH = '#!/bin/sh\n[ "$2" = list ] && exec cat "$OPEN"\nprintf "%s\\n" "$@" > "$JOURNAL"\n'


def nightly(tmp_path, sources, states, manifest=MANIFEST):
    upstream = Repository(tmp_path / "upstream", {"state": "good"})
    repo = Repository(tmp_path / "repo", {"drywarp.toml": manifest % (upstream.root, sources)})
    env = {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "JOURNAL": str(tmp_path / "gh"),
        "OPEN": str(tmp_path / "open"),
    }
    (tmp_path / "open").touch()
    repo.run("source", "sync", env=env)
    repo.run("generate")
    repo.commit()
    commits = [upstream.commit({"state": state}) for state in states]
    event = {"schedule": "0 3 * * *"}
    return Workflow(repo, "drywarp-nightly.yml", "schedule", event, programs={"gh": GH}, env=env), commits


def test_a_bump_becomes_a_pull_request_that_keeps_other_people_s_commits(tmp_path):
    run, [commit] = nightly(tmp_path, "bump", ["good too"])
    repo = run.run("bump", "propose").repo
    assert run.result("propose") == "success", run.ran
    _, action, _, branch, _, base, _, title, *_ = (tmp_path / "gh").read_text().splitlines()
    assert (action, base, title) == ("create", "main", f"Bump up to {commit[:12]}")
    assert run.ran["bump up"].job["permissions"] == {"contents": "read"}
    repo.git("switch", "-q", branch)
    assert commit in (repo.root / "drywarp.lock").read_text()
    assert repo.json("generate", "--check")["status"] == "passed"

    mended = repo.commit({"by-hand": ""})
    repo.git("switch", "-q", "main")
    (tmp_path / "open").write_text("7")
    assert run.run("propose").result("propose") == "success"
    assert repo.git("rev-parse", branch) == mended


def test_a_manifest_with_only_sources_has_no_skills_to_commit_and_still_bumps(tmp_path):
    manifest = "\n".join(line for line in MANIFEST.splitlines() if not line.startswith("component"))
    run, [commit] = nightly(tmp_path, "bump", ["good too"], manifest)
    assert run.run("bump", "propose").result("bump") == "success"
    assert f"Bump up to {commit[:12]}" in (tmp_path / "gh").read_text()


@pytest.mark.parametrize(
    ("sources", "jobs", "namer"),
    [("bump", ["bump", "propose"], "bump up"), ("head", ["plan", "build", "gate", "bisect"], "bisect")],
)
def test_the_commit_that_broke_it_is_named(tmp_path, sources, jobs, namer):
    run, commits = nightly(tmp_path, sources, ["good too", "bad", "worse"])
    run.run(*jobs)
    assert run.ran[namer].result == "failure"
    assert f"verify starts to fail at {commits[1]}" in run.ran[namer].summary
    assert not (tmp_path / "gh").exists()
