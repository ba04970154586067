"""Builds that go from one job to another, and scans that are split among several."""

import shutil

import click
import pytest

from drywarp.system.errors import DrywarpError
from tests.support.kernels import build, kernel
from tests.support.repository import Repository

MANIFEST = """
target.gpu = { backend = "hip", arch = "gfx942" }
component.base = { paths = "base/**", steps.run = "cp base/x $DRYWARP_OUT" }
component.lib = { paths = "k/**", needs = "base", steps.run = "cp k/*.co $DRYWARP_OUT", artifacts = "*.co", shards = 3 }
check.reads = { component = "lib", steps.run = "test -e $DRYWARP_OUT/k0.co -a -e $DRYWARP_OUT_BASE/x" }
check.real = { component = "base", runner = "mi300", steps = { run = "true", gpu = true } }
"""
RACY = "global_load_dword v3, v1, s[6:7] | v_mov_b32 v4, v3"


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handover")
    objects = {
        f"k/k{n}.co": build(folder / f"k{n}.co", kernel(f"k{n}", RACY, vgprs=8)).read_bytes()
        for n in range(4)
    }
    repo = Repository(folder / "repo", {"drywarp.toml": MANIFEST, "base/x": "", **objects})
    repo.first = repo.json("check", "--job", "lib/gpu", "--shard", "1/3", "--save-build", folder / "build")
    return repo


def fresh(repo, tmp_path):
    repo.git("clone", "-q", ".", tmp_path / "clone")
    return Repository(tmp_path / "clone"), repo.root.parent / "build"


def kernels(*reports):
    return sorted(finding["kernel"] for report in reports for finding in report["findings"])


def test_the_shards_of_a_job_find_everything_once_and_build_nothing_twice(repo, tmp_path):
    clone, saved = fresh(repo, tmp_path)
    runs = [run for run in repo.plan()["runs"] if run["job"] == "lib/gpu"]
    assert [run["uses"] for run in runs] == [None, runs[0]["key"], runs[0]["key"]]
    later = [clone.json(*run["command"].split()[1:], "--use-build", saved) for run in runs[1:]]
    assert kernels(repo.first, *later) == ["k0", "k1", "k2", "k3"]
    assert [report["coverage"]["audited_kernels"] for report in (repo.first, *later)] == [4, 0, 0]
    assert not [each for report in later for each in report["jobs"][0]["builds"] if each["ran"]]
    assert kernels(clone.json("check", "--job", "lib/gpu")) == ["k0", "k1", "k2", "k3"]


def test_scan_shards_agree_whatever_the_order_of_the_paths(repo):
    paths = [f"k/k{n}.co" for n in range(4)]
    shards = [repo.json("scan", *paths[n:], *paths[:n], "--shard", f"{n + 1}/5") for n in range(5)]
    assert kernels(*shards) == ["k0", "k1", "k2", "k3"]
    assert (shards[4]["status"], shards[4]["coverage"]["kernels"]) == ("passed", 0)
    assert repo.json("scan", "base", "--shard", "2/2")["status"] == "incomplete"


def test_a_shard_drops_nothing_from_the_baseline(repo, tmp_path):
    for shard in ("1/1", "1/2"):
        repo.json("scan", "k", "--shard", shard, "--write-baseline", "--baseline", tmp_path / "baseline")
    assert repo.json("scan", "k", "--baseline", tmp_path / "baseline")["status"] == "passed"


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "a/b", ""])
def test_a_bad_shard_is_bad_usage(repo, shard):
    with pytest.raises(click.BadParameter, match="I/N"):
        repo.run("scan", "k", "--shard", shard)


def test_a_sidecar_takes_its_component_and_what_that_needs(repo, tmp_path):
    clone, saved = fresh(repo, tmp_path)
    report = clone.json("check", "--job", "check:reads/gpu", "--use-build", saved)
    assert report["status"] == "passed"
    assert [each["name"] for each in report["jobs"][0]["builds"] if each["ran"]] == ["check reads on gpu"]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda clone, _: clone.write({"base/x": "edited"}), "before a change to base/x"),
        (lambda clone, _: clone.commit({"base/new": ""}), "was built at"),
        (lambda clone, _: clone.write({"drywarp.toml": MANIFEST + "\n"}), "another drywarp.toml"),
        (lambda _, saved: saved.write_bytes(saved.read_bytes()[:-40]), "not a whole saved build"),
        (lambda _, saved: saved.write_text("text"), "not a whole saved build"),
    ],
)
def test_a_build_of_something_else_is_refused(repo, tmp_path, spoil, complaint):
    clone, original = fresh(repo, tmp_path)
    (saved := tmp_path / "build").write_bytes(original.read_bytes())
    spoil(clone, saved)
    with pytest.raises(DrywarpError, match=complaint):
        clone.run("check", "--job", "check:reads/gpu", "--use-build", saved)


def test_a_later_shard_refuses_a_build_whose_artifacts_did_not_all_come_along(repo, tmp_path):
    clone, _ = fresh(repo, tmp_path)
    linked = "cp k/k[12].co $DRYWARP_OUT; cp k/k0.co $DRYWARP_BUILD; ln -s $DRYWARP_BUILD/k0.co $DRYWARP_OUT"
    clone.commit({"drywarp.toml": MANIFEST.replace("cp k/*.co $DRYWARP_OUT", linked)})
    clone.json("check", "--job", "lib/gpu", "--shard", "1/3", "--save-build", tmp_path / "build")
    shutil.rmtree(clone.root / ".drywarp")
    with pytest.raises(DrywarpError, match="does not hold all the artifacts of lib on gpu"):
        clone.run("check", "--job", "lib/gpu", "--shard", "2/3", "--use-build", tmp_path / "build")


def test_a_gpu_runner_with_no_gpu_is_no_pass(repo, monkeypatch):
    monkeypatch.setattr("drywarp.cli.check.gpus_here", frozenset)
    assert repo.json("check", "--job", "check:real/gpu")["status"] == "incomplete"
