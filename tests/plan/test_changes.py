"""What counts as changed, and what happens when nobody can tell."""

import json
import os
import subprocess
import sys

import pytest

from drywarp.system.errors import DrywarpError
from tests.support.repository import Repository, job_ids, listed, pull_request

MANIFEST = """
target.cpu.backend = "cpu"
target.slow = { backend = "cpu", skip-branches = "wip/*" }
plan.ignore = ["*.md"]
component.a = { paths = "a/**", steps.run = "true", labels = "test:a" }
component.b = { paths = "b/**", steps.run = "true", needs = "a" }
component.c = { paths = "c/**", steps.run = "true" }
check.opt-in = { component = "c", labels = "ci:more", steps.run = "true" }
check.format = { paths = "*.cpp", steps.run = "true" }
lane.pr.events = "pull_request"
lane.main.events = "push"
lane.release = { tags = "v*", select = "all" }
"""
FILES = {"drywarp.toml": MANIFEST, "a/x.cpp": "", "b/x": "", "c/x": ""}
ALL = {"a", "b", "c"}


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo", FILES)


def components(repo, *arguments):
    return listed(repo.plan(*arguments), "components")


def assert_everything(plan, cause):
    assert listed(plan, "components") == ALL
    assert listed(plan, "checks") == {"opt-in", "format"}
    assert all("cannot be known" in job["reason"] and cause in job["reason"] for job in plan["jobs"])


def test_a_shallow_clone_selects_everything_and_says_so(repo, tmp_path):
    repo.branch({"c/x": "1"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.root.as_uri(), tmp_path / "clone")
    assert_everything(Repository(tmp_path / "clone").plan("--base", "origin/main"), "shallow clone")


@pytest.mark.parametrize(
    ("base", "cause"),
    [("0" * 40, "new branch"), ("f" * 40, "no commit"), ("", "empty"), ("--output=x", "no commit")],
)
def test_a_base_that_is_not_there_selects_everything(repo, base, cause):
    assert_everything(repo.plan(f"--base={base}"), cause)


def test_a_folder_that_is_no_repository_selects_everything(tmp_path):
    folder = Repository(tmp_path)
    folder.write(FILES)
    assert_everything(folder.plan("--base", "main"), "not a git repository")


def test_pushes(repo):
    first, second = repo.git("rev-parse", "HEAD"), repo.commit({"a/x.cpp": "1"})
    repo.commit({"c/x": "1"})

    def pushed(ref="refs/heads/main", **fields):
        return repo.plan("--event", repo.event({"ref": ref, **fields}))

    assert (pushed(before=second)["lane"], listed(pushed(before=second), "components")) == ("main", {"c"})
    assert_everything(pushed(before="0" * 40, created=True), "new branch")
    assert_everything(pushed(before=second, forced=True), "force push")
    assert_everything(pushed(after=second), "names no base")
    assert pushed(after=second)["lane"] == "main"
    assert pushed("refs/tags/v1", before="0" * 40)["lane"] == "release"
    # This undoes the change to a, and the merge base would hide that.
    repo.git("reset", "-q", "--hard", first)
    assert_everything(pushed(before=second), "force push")


def test_a_checkout_that_lacks_what_was_pushed_or_queued_selects_everything(repo):
    base, head = repo.git("rev-parse", "HEAD"), repo.branch({"c/x": "1"})
    repo.git("switch", "-q", "main")
    for event in ({"before": base, "after": head}, {"merge_group": {"base_sha": base, "head_sha": head}}):
        assert_everything(repo.plan("--event", repo.event(event)), "does not hold")


def test_a_pull_request_is_its_own_commits_whatever_the_base_gained(repo):
    base, head = repo.git("rev-parse", "HEAD"), repo.branch({"b/x": "1"})
    repo.git("switch", "-q", "main")
    repo.commit({"c/x": "1"})
    event = repo.event(pull_request(base, head, branch="wip/x"))
    assert "does not hold" in repo.plan("--event", event)["jobs"][0]["reason"]
    repo.git("merge", "-q", "--no-ff", "topic")
    repo.write({"litter": ""})
    plan = repo.json("plan", env={"GITHUB_EVENT_PATH": str(event), "GITHUB_EVENT_NAME": "pull_request"})
    assert (plan["lane"], job_ids(plan)) == ("pr", {"b/cpu"})
    assert {"name": "slow", "reason": "it skips the branch wip/x, which matches wip/*"} in plan["skipped"]


def test_a_merge_queue_has_no_pull_request(repo):
    base = repo.git("rev-parse", "HEAD")
    repo.branch({"c/x": "1"})
    plan = repo.plan("--event", repo.event({"merge_group": {"base_sha": base}}))
    assert (plan["lane"], listed(plan, "components")) == ("pr", {"c"})


@pytest.mark.parametrize("text", ["", "[]", '{"pull_request": 3}', '{"before": '])
def test_a_broken_event_is_an_error(repo, tmp_path, text):
    (tmp_path / "event.json").write_text(text)
    with pytest.raises(DrywarpError, match="not a GitHub event"):
        repo.plan("--event", tmp_path / "event.json")


def test_unsaved_and_new_files_count_but_not_the_plan_itself(repo):
    repo.write({"b/x": "edited"})
    assert components(repo, "--base", "main") == {"b"}
    repo.write({os.fsdecode(b"c/\xff\n.h"): ""})
    with (repo.root / "plan.json").open("w") as file:
        command = [sys.executable, "-m", "drywarp", "plan", "--base", "main", "--json"]
        subprocess.run(command, cwd=repo.root, stdout=file, check=True)
    assert listed(json.loads((repo.root / "plan.json").read_text()), "components") == {"b", "c"}


def test_a_label_selects_what_names_it_and_no_dependant(repo):
    repo.branch({"c/x": "1"})
    assert listed(repo.plan("--base", "main"), "checks") == set()
    plan = repo.plan("--base", "main", "--label", "Test:A", "--label", "ci:more")
    assert (listed(plan, "components"), listed(plan, "checks"), plan["notes"]) == ({"a", "c"}, {"opt-in"}, [])


def test_a_linter_s_pattern_owns_nothing(repo):
    repo.branch({"new/x.cpp": ""})
    assert components(repo, "--base", "main") == ALL


@pytest.mark.parametrize("name", ["drywarp.toml", "drywarp.baseline.json"])
def test_the_manifest_and_the_baseline_cannot_be_ignored(repo, name):
    text = MANIFEST.replace('"*.md"', '"drywarp.*"')
    repo.commit({"drywarp.toml": text})
    repo.branch({name: text + "\n"})
    assert components(repo, "--base", "main") == ALL


def test_a_component_with_no_paths_claims_the_rest_and_the_plan_says_so(repo):
    repo.commit({"drywarp.toml": MANIFEST + 'component.rest.steps.run = "true"'})
    repo.branch({"CMakeLists.txt": ""})
    plan = repo.plan("--base", "main")
    assert listed(plan, "components") == {"rest"}
    assert "only rest claims" in plan["notes"][0]


def test_a_manifest_below_the_top(tmp_path):
    repo = Repository(tmp_path, {f"gpu/{name}": text for name, text in FILES.items()})
    repo.git("config", "diff.relative", "true")
    repo.branch({"gpu/c/x": "1", "README.md": ""})
    assert components(Repository(tmp_path / "gpu"), "--base", "main") == {"c"}
    repo.commit({"c/x": ""})
    assert components(Repository(tmp_path / "gpu"), "--base", "main") == ALL


def test_a_pattern_that_matches_nothing_warns(repo):
    repo.commit({"drywarp.toml": MANIFEST.replace('"c/**"', '["c/**", "cc/**"]')})
    [finding] = repo.plan()["findings"]
    assert (finding["severity"], '"cc/**"' in finding["message"]) == ("warning", True)


SOURCES = """
plan.ignore = ["*.md", "*.lock", "*.patch"]
target.cpu.backend = "cpu"
target.rocm = { backend = "hip", arch = "gfx942" }
source.xla = { git = "x", patches = "patches/xla", overlay = "overlay", mirror = { file = "pins", key = "XLA" } }
source.fork = { git = "y", patches = "./patches/fork/", mirror = { file = "pins", key = "FORK" } }
source.headers.git = "z"
source.super.git = "w"
row.all = { source = "super", steps.run = "true" }
component.plugin = { source = { cpu = "xla", hip = "fork" }, paths = "plugin/**" }
component.user = { needs = "plugin", paths = "user/**" }
component.reader = { needs = "source.headers", paths = "reader/**", targets = "cpu" }
component.member = { row = "all", paths = "member/**", targets = "cpu" }
"""
LOCK = "version = 1\n" + "".join(
    f'[source.{name}]\ncommit = "{str(number) * 40}"\ndate = "d"\n'
    for number, name in enumerate(("xla", "fork", "headers", "super"))
)
ON_CPU, ON_ROCM = {"plugin/cpu", "user/cpu"}, {"plugin/rocm", "user/rocm"}
EVERY_JOB = ON_CPU | ON_ROCM | {"reader/cpu", "all/cpu"}


@pytest.mark.parametrize(
    ("files", "jobs"),
    [
        ({"drywarp.lock": LOCK.replace("0" * 40, "a" * 40), "pins": "XLA=a\nFORK=1\nCC=gcc\n"}, ON_CPU),
        ({"drywarp.lock": LOCK.replace("2" * 40, "a" * 40)}, {"reader/cpu"}),
        ({"drywarp.lock": LOCK.replace("3" * 40, "a" * 40)}, {"all/cpu"}),
        ({"drywarp.lock": "# a comment\n" + LOCK}, set()),
        ({"drywarp.lock": "<<<<<<<"}, EVERY_JOB),
        ({"drywarp.lock": None}, EVERY_JOB),
        ({"patches/fork/1.patch": ""}, ON_ROCM),
        ({"patches/xla/fix.diff": "edited"}, ON_CPU),
        ({"patches/xla/README.md": ""}, set()),
        ({"overlay/README.md": ""}, ON_CPU),
        ({"pins": "XLA=0\nFORK=2\nCC=gcc\n"}, ON_ROCM),
        ({"pins": "XLA=0\nFORK=1\nCC=clang\n"}, EVERY_JOB),
    ],
)
def test_a_moved_pin_or_an_edited_patch_selects_what_builds_from_it(tmp_path, files, jobs):
    start = {"drywarp.lock": LOCK, "pins": "XLA=0\nFORK=1\nCC=gcc\n", "patches/xla/series": "fix.diff -p2\n"}
    repo = Repository(tmp_path, {"drywarp.toml": SOURCES, "patches/xla/fix.diff": "", **start})
    repo.branch(files)
    assert job_ids(repo.plan("--base", "main")) == jobs


VENDORED = """
target.cpu.backend = "cpu"
source.up = { git = "x", patches = "%s" }
component.vendor = { paths = %s, steps.run = "true" }
component.reader = { paths = "vendor/*/include/**", steps.run = "true" }
component.patched = { paths = "other/**", source = "up", steps.run = "true" }
component.other = { paths = "other/**", steps.run = "true" }
"""


@pytest.mark.parametrize("mode", ["160000", "120000"], ids=["submodule", "link"])
@pytest.mark.parametrize(
    ("patches", "paths", "selected"),
    [
        ("patches", '"vendor/**"', {"vendor", "reader"}),
        ("patches", '"vendor/ck/**"', {"vendor", "reader"}),
        ("vendor/ck/patches", '"vendor/ck/"', {"vendor", "reader", "patched"}),
        ("patches", '"vendor/ck/src/**"', {"vendor", "reader", "patched", "other"}),
    ],
)
def test_a_moved_submodule_stands_for_every_file_in_it(tmp_path, mode, patches, paths, selected):
    repo = Repository(tmp_path / "repo", {"drywarp.toml": VENDORED % (patches, paths), "other/x": ""})
    (repo.root / "vendor/ck").mkdir(parents=True)
    commits = []
    for name in ("drywarp.toml", "other/x"):
        repo.git("update-index", "--add", "--cacheinfo", mode, repo.git("rev-parse", f":{name}"), "vendor/ck")
        repo.git("commit", "-q", "-m", "Move it")
        commits.append(repo.git("rev-parse", "HEAD"))
    plan = repo.plan("--event", repo.event({"before": commits[0]}))
    assert (listed(plan, "components"), plan["findings"]) == (selected, [])


@pytest.mark.parametrize("pattern", ["../common/**", "../common/state", "../*/st*"])
def test_check_reuses_nothing_after_a_change_beyond_the_manifest_s_folder(tmp_path, pattern):
    manifest = f"""
    target.cpu.backend = "cpu"
    component.a = {{ paths = ["test.sh", "{pattern}"], steps.run = "bash test.sh" }}
    """
    files = {"gpu/drywarp.toml": manifest, "gpu/test.sh": "grep good ../common/state", "common/state": "good"}
    repo, project = Repository(tmp_path, files), Repository(tmp_path / "gpu")
    assert project.json("check")["status"] == "passed"
    assert project.json("check")["jobs"][0]["builds"][0]["reused"]
    repo.write({"common/state": "bad"})
    assert project.json("check", "--base", "main")["status"] == "failed"


def test_a_check_and_a_component_of_one_name_each_have_their_own_reason(repo):
    repo.commit({"drywarp.toml": MANIFEST + 'check.c = { labels = "more", steps.run = "true" }'})
    repo.branch({"a/x.cpp": "1"})
    assert repo.plan("--base", "main", "--why", "c")["why"] == [
        "c is skipped on cpu, slow:",
        "  none of its paths changed",
        "check:c is skipped:",
        '  no label "more" is set',
    ]
    assert repo.plan("--base", "main", "--why", "check:c")["why"][0] == "check:c is skipped:"
