"""`check` and pinned sources."""

import pytest

from tests.support.project import CPU, Project, commit_all

PATCH = "--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+{}\n"


@pytest.fixture
def project(tmp_path):
    made = Project(
        tmp_path,
        f"""{CPU}
        [source.up]
        git = "{tmp_path}/up"
        track = "main"
        patches = "patches"
        mirror = {{ file = "commits.env", key = "UP" }}
        [lane.nightly]
        sources = "head"
        [component]
        inside = {{ source = "up", paths = [], steps.run = "cat word added >> $JOURNAL" }}
        beside = {{ needs = "source.up", paths = [], steps.run = "test -e $DRYWARP_SOURCE_UP/word" }}
        apart = {{ paths = [], steps.run = "true" }}
        """,
        {"../up/word": "old\n", "patches/1.patch": PATCH.format("patched"), "commits.env": ""},
    )
    commit_all(tmp_path / "up")
    assert made.check().status == "passed"
    assert made.take_journal() == ["old", "patched"]
    return made


def test_an_edited_patch_reruns_only_what_uses_its_source(project):
    assert project.check().reasons == {}
    project.write({"patches/1.patch": PATCH.format("again")})
    assert project.check().reasons == dict.fromkeys(["inside on cpu", "beside on cpu"], "patches changed: up")
    assert project.take_journal() == ["old", "again"]


@pytest.mark.parametrize("arguments", [("--ref", "up=main"), ("--lane", "nightly")])
def test_another_ref_leaves_the_lock_alone_and_says_so(project, tmp_path, arguments):
    lock = (project.root / "drywarp.lock").read_text()
    project.write({"../up/word": "new\n"})
    commit = commit_all(tmp_path / "up")
    report = project.check("inside", *arguments)
    assert project.take_journal() == ["new", "patched"]
    assert report.reasons["inside on cpu"].startswith("pin changed: up")
    assert [(each["commit"], each["locked"]) for each in report["sources"]] == [(commit, False)]
    assert (project.root / "drywarp.lock").read_text() == lock
    project.check("inside")
    assert project.take_journal() == ["old", "patched"]


def test_a_checkout_of_the_user_s_is_built_as_it_is(project):
    project.write({"../mine/word": "mine\n", "../mine/added": "own\n"})
    assert not project.check("inside", "--source", "up=../mine")["sources"][0]["locked"]
    project.write({"../mine/word": "edited\n"})
    project.check("inside", "--source", "up=../mine")
    assert project.take_journal() == ["mine", "own", "edited", "own"]
    assert project.check("--source", "pu=../mine").status == "error"


def test_a_patch_that_does_not_apply_stops_only_its_users(project):
    project.write({"patches/2.patch": "--- a/word\n+++ b/word\n@@ -1 +1 @@\n-absent\n+x\n"})
    report = project.check()
    assert report.only("patch-conflict")
    assert report.jobs == {"inside/cpu": "failed", "beside/cpu": "incomplete", "apart/cpu": "passed"}


def test_a_mirror_that_disagrees_with_the_lock_fails(project):
    project.write({"commits.env": f"UP={'1' * 40}\n"})
    report = project.check()
    assert (report.status, report.only("stale-file")["severity"]) == ("failed", "error")


def test_what_a_step_leaves_in_the_source_s_tree_causes_no_rebuild(project):
    project.edit("drywarp.toml", "cat word added", "date +%N > made.o; cat word added")
    project.check()
    assert project.check().reasons == {}
