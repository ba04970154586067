"""A full disk or Ctrl-C. `python -m benchmarks.faults` strikes a larger check, at every write."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from tests.support import faults
from tests.support.inside import main_here
from tests.support.project import CPU, Project, commit_all

MANIFEST = f"""{CPU}
[source.up]
git = "../up"
patches = "patches"
[component.a]
source = "up"
steps.run = 'cat added "$DRYWARP_ROOT/word" > "$DRYWARP_OUT/a"; seq 999 >> "$DRYWARP_OUT/a"'
artifacts = "a"
[check.b]
component = "a"
steps.run = 'grep -q old "$DRYWARP_OUT/a"'
"""
PATCH = "--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+{}\n"
REPORTS = (
    "--json-file",
    "report.json",
    "--sarif",
    "sarif.json",
    "--baseline",
    "known.json",
    "--write-baseline",
)
STRIKES = {"ctrl-c": (faults.interrupt, {130}), "full": (partial(faults.limit_files, 200), {2, 3})}
TRIALS = 6


@pytest.fixture
def check(monkeypatch):
    """In this process, so that a fork of it can be struck."""

    def run(project, *options):
        for name, value in project.env.items():
            monkeypatch.setenv(name, value)
        code, output = main_here(project.root, "check", "--json", *options)
        return code, output and json.loads(output)

    return run


@pytest.mark.parametrize("kind", STRIKES)
def test_after_a_strike_an_old_pass_never_stands_for_new_sources(kind, check, tmp_path):
    files = {"word": "old\n", "patches/1.patch": PATCH.format("one"), "../up/a.c": ""}
    project, (strike, codes) = Project(here := tmp_path / "here", MANIFEST, files), STRIKES[kind]
    commit_all(here / "up")
    assert check(project)[0] == 0
    project.write({"word": "new\n", "patches/1.patch": PATCH.format("two")})
    start, tally = shutil.copytree(here, tmp_path / "start"), tmp_path / "tally"

    def struck(nth):
        faults.strike_at(nth, strike, tally)
        return check(project, *REPORTS)[0]

    assert faults.in_a_child(partial(struck, 0)) == 0
    writes = tally.stat().st_size
    for nth in range(writes - 3 - (kind == "full"), 0, -writes // TRIALS):
        shutil.rmtree(here)
        shutil.copytree(start, here)
        tally.unlink()
        assert faults.in_a_child(partial(struck, nth)) in codes, nth
        assert faults.processes_with(f"JOURNAL={project.journal}") == []
        assert all(json.loads(path.read_text()) for path in project.root.glob("*.json"))
        assert not list(project.root.glob(".*.tmp"))
        statuses = [job["status"] for job in check(project)[1]["jobs"]]
        assert (statuses, project.out("cpu/a/a").read_text().split()) == (
            ["passed", "failed"],
            ["two", "new", *map(str, range(1, 1000))],
        ), nth


def test_a_step_that_overlooks_a_failed_write_is_not_reused(tmp_path):
    careless = "seq 999 > $DRYWARP_OUT/a; test -e $JOURNAL || seq 9 > /dev/full || true"
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "{careless}"')
    project.check()
    project.journal.touch()
    assert project.check().reasons == {"a on cpu": "its last run was short of disk space"}
    assert project.check().reasons == {}


@pytest.mark.parametrize(("blocks", "code"), [(0, 2), (3, 0)], ids=["full", "nearly full"])
def test_nor_is_a_silent_one_that_left_the_disk_full(blocks, code, check, tmp_path):
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "echo ran >> $JOURNAL"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            os, "statvfs", lambda _: os.statvfs_result((4096, 4096, 99, blocks, blocks, 9, 9, 9, 0, 255))
        )
        assert check(project)[0] == code
    assert (check(project)[0], check(project)[0], project.take_journal()) == (0, 0, ["ran", "ran"])


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_output_to_a_full_disk_is_an_error_and_no_traceback(options, tmp_path):
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "true"')
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "drywarp", "plan", *options]
        done = subprocess.run(
            command, cwd=project.root, env=env, stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr.splitlines()[0]) == (2, b"error: No space left on device")
    assert len(done.stderr.splitlines()) == 2


def test_a_full_disk_is_not_blamed_on_a_patch(tmp_path):
    files = {"patches/1.patch": PATCH.format("one"), "../up/a.c": ""}
    files["../bin/git"] = (
        '#!/bin/sh\ncase "$*" in apply*--cached) echo "fatal: No space left on device" >&2; exit 128;; esac\n'
        f'exec {shutil.which("git")} "$@"'
    )
    project = Project(tmp_path, MANIFEST, files)
    commit_all(tmp_path / "up")
    report = project.check(PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert (report.status, report["findings"]) == ("incomplete", [])
    assert "No space left on device" in report["error"]["message"]
