"""The job topology of rocm-libraries, replayed on real repositories."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drywarp.manifest.load import parse_manifest
from drywarp.plan.changes import Changes, repository
from drywarp.plan.impact import impact_of
from drywarp.plan.select import Request, make_plan
from tests.support.repository import Repository, job_ids, listed

FOLDER = Path(__file__).parents[1] / "cases"
TEXT = (FOLDER / "plan/drywarp.toml").read_text()
TABLES = tomllib.loads(TEXT)
CASES = {case["name"]: case for case in json.loads((FOLDER / "plan/cases.json").read_text())}
EDITS = [edit for case in CASES.values() for edit in (*case["changes"], *case.get("base_changes", ()))]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    old = (edit.get("modify") or edit.get("delete") or edit.get("rename", [None])[0] for edit in EDITS)
    files = {path: f"{path}\n" * 20 for path in old if path}
    files |= {each["paths"][0].replace("**", "CMakeLists.txt"): "" for each in TABLES["component"].values()}
    return Repository(tmp_path_factory.mktemp("rocm"), {"drywarp.toml": TEXT, **files}).root


def replay(repo, edits):
    for edit in edits:
        [(action, path)] = edit.items()
        if action == "rename":
            repo.commit({path[1]: (repo.root / path[0]).read_bytes(), path[0]: None})
        else:
            repo.commit({path: None if action == "delete" else "changed\n"})


def changed(template, tmp_path, case):
    repo = Repository(shutil.copytree(template, tmp_path / "repo"))
    repo.git("branch", "start")
    replay(repo, case.get("base_changes", ()))
    repo.git("switch", "-q", "-C", case["branch"], "start")
    replay(repo, case["changes"])
    return repo


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(template, tmp_path, case):
    labels = [f"--label={label}" for label in case["labels"]]
    plan = changed(template, tmp_path, case).plan("--base", "main", "--lane", case["lane"], *labels)
    expected = case["expect"]
    assert plan["status"] == "passed"
    assert plan["findings"] == []
    assert listed(plan, "components") == set(expected["components"])
    assert listed(plan, "checks") == set(expected["checks"])
    for table, key in (("component", "components"), ("check", "checks")):
        for name in expected[key]:
            targets = [job["target"] for job in plan["jobs"] if name in job[key]]
            assert sorted(targets) == TABLES[table][name].get("targets", ["gfx942", "gfx950"])
    for kind, jobs_for_each_target in (("together", 1), ("apart", 2)):
        for group in expected.get(kind, ()):
            targets = [job["target"] for job in plan["jobs"] if set(group) & set(job["components"])]
            assert sorted(targets) == sorted(["gfx942", "gfx950"] * jobs_for_each_target)
    assert all(each["reason"] for each in (*plan["jobs"], *plan["skipped"]))
    assert plan["jobs"] or {skip["name"] for skip in plan["skipped"]} == {
        *TABLES["component"],
        *TABLES["check"],
    }
    assert all(any(label in note and "unused" in note for note in plan["notes"]) for label in case["labels"])


def test_why_traces_from_the_path_to_the_job(template, tmp_path):
    repo = changed(template, tmp_path, CASES["dependency-skips-race-check"])

    def why(name):
        return repo.plan("--base", "main", "--lane", "pr", "--why", name)["why"]

    assert why("hipblas") == [
        "hipblas runs in miopen/gfx942, miopen/gfx950:",
        "  shared/origami/src/gemm.cpp changed",
        "  hipblaslt needs origami",
        "  rocblas needs hipblaslt",
        "  hipblas needs rocblas",
    ]
    assert why("hipblaslt-races") == [
        "hipblaslt-races is skipped on gfx942, gfx950:",
        "  none of its paths changed",
    ]
    assert why("tensile") == [
        "tensile is not selected, but is built on gfx942, gfx950:",
        "  it is needed by rocblas",
    ]
    assert "nothing that it needs changed" in why("fft/gfx950")[1]


def test_check_runs_the_plan_and_each_job_runs_as_it_stands(template, tmp_path):
    repo = changed(template, tmp_path, CASES["leaf"])
    repo.commit({"projects/rocwmma/a.cpp": ""})
    plan = repo.plan("--base", "main", "--target", "gfx950")
    checked = repo.json("check", "--base", "main", "--target", "gfx950")
    assert [{key: job[key] for key in plan["jobs"][0]} for job in checked["jobs"]] == plan["jobs"]
    # With everything selected, the miopen row would absorb blas.
    assert job_ids(plan) == {"prim/gfx950", "blas/gfx950"}
    for job, run in zip(plan["jobs"], plan["runs"], strict=True):
        [ran] = repo.json(*run["command"].split()[1:])["jobs"]
        assert (ran["id"], ran["components"], ran["status"]) == (job["id"], job["components"], "passed")
    assert {"rocwmma", "hipblas"} < listed(repo.json("check", "--job", "blas/gfx950"), "components")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("manifests/*.toml")), ids=lambda path: path.stem)
def test_real_manifests_plan_in_every_lane_before_any_lock_exists(tmp_path, path):
    repo = Repository(tmp_path, {"drywarp.toml": path.read_text()})
    repo.branch({"CMakeLists.txt": ""})
    for lane in [[], *(["--lane", name] for name in tomllib.loads(path.read_text()).get("lane", ()))]:
        plan = repo.plan("--base", "main", *lane)
        assert plan["status"] == "passed"
        assert listed(plan, "components")


def test_plan_loads_neither_numpy_nor_llvm(template):
    command = [sys.executable, "-X", "importtime", "-m", "drywarp", "plan", "--base", "main"]
    done = subprocess.run(command, cwd=template, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "pathspec" in loaded
    assert not loaded & {"numpy", "numba", "llvmlite", "rocm"}


VARIANTS = [
    TEXT,
    TEXT.replace("[lane.pr]", "[lane.pr]\ndependants = false"),
    TEXT
    + '[component.pathless]\n[check.lint]\npaths = "*.py"\n[check.opt-in]\nlabels = "x"\ncomponent = "hipfft"',
]
MANIFESTS = [parse_manifest(text, Path()) for text in VARIANTS]
FOLDERS = [
    "",
    "docs/",
    "new/",
    *(each["paths"][0].removesuffix("**") for each in TABLES["component"].values()),
]
PATHS = st.sets(
    st.builds(
        str.__add__,
        st.sampled_from(FOLDERS),
        st.sampled_from(["a.cpp", "a.py", "a.md", "LICENSE.md", "docs/a"]),
    ),
    max_size=4,
)


@settings(max_examples=150)
@given(st.sampled_from(MANIFESTS), PATHS, PATHS)
def test_changing_more_files_never_selects_less(manifest, some, more):
    def selected(paths):
        changes = Changes(git=repository(Path()), bases=(), head=None, paths=tuple(paths))
        plan = make_plan(manifest, Request(lane="pr", impact=impact_of(manifest, changes)))
        return {unit for job in plan.jobs for unit in job.units}

    assert selected(some) | selected(more) == selected(some | more)
