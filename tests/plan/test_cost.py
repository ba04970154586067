import json

import pytest

from drywarp.system.errors import DrywarpError
from tests.support.repository import Repository

MANIFEST = """
target.gfx942 = { backend = "hip", arch = "gfx942", runner = "big" }
component.core = { paths = "core/**", steps.run = "true" }
component.blas = { paths = "blas/**", steps.run = "true", needs = "core" }
component.fft = { paths = "fft/**", steps.run = "true", needs = "core" }
component.rand = { paths = "rand/**", steps.run = "true", needs = "core" }
check.races = { component = "blas", steps.run = "true" }
check.real = { component = "fft", runner = "mi300", targets = "gfx942", steps.run = "true" }
check.slow = { component = "fft", advisory = true, targets = "gfx942", steps.run = "true" }
plan.ignore = "*.md"
lane.pr.events = "pull_request"
"""
MINUTES = {"core": 5, "blas": 20, "fft": 10, "rand": 8, "check races": 4, "check real": 3, "check slow": 100}


def timings(minutes):
    seconds = {f"{name} on gfx942": {"steps": 60 * each} for name, each in minutes.items()}
    return json.dumps({"version": 1, "seconds": seconds})


@pytest.fixture
def repo(tmp_path):
    files = {f"{name}/x": "" for name in ("core", "blas", "fft", "rand")}
    return Repository(
        tmp_path / "repo", {"drywarp.toml": MANIFEST, "drywarp.timings.json": timings(MINUTES), **files}
    )


def test_minutes_for_each_class_of_runner_and_the_critical_path(repo):
    cost = repo.plan()["cost"]
    # Each job builds core for itself, and no check builds anything.
    assert {each["runner"][0]: (each["minutes"], each["gpu"]) for each in cost["runners"]} == {
        "big": (5 + 25 + 15 + 13, False),
        "ubuntu-latest": (4 + 100, False),
        "mi300": (3, True),
    }
    assert cost["critical_path"]["runs"] == ["blas/gfx942", "check:races/gfx942"]
    assert (cost["critical_path"]["minutes"], cost["estimated"]) == (29, False)
    assert "~" not in repo.run("plan").stdout


def test_shards_share_the_scans_and_only_the_first_builds(repo):
    seconds = {"core on gfx942": {"steps": 60, "scan": 180}, "rand on gfx942": {"steps": 120, "scan": 540}}
    repo.write(
        {
            "drywarp.toml": MANIFEST.replace('"rand/**"', '"rand/**", shards = 3'),
            "drywarp.timings.json": json.dumps({"version": 1, "seconds": seconds}),
        }
    )
    plan = repo.plan("rand")
    assert [(run["shard"], run["minutes"]) for run in plan["runs"]] == [("1/3", 7), ("2/3", 4), ("3/3", 4)]
    assert plan["cost"]["critical_path"]["minutes"] == 11


def test_an_estimate_is_marked(repo):
    repo.write({"drywarp.toml": MANIFEST + 'target.gfx950 = { backend = "hip", arch = "gfx950" }'})
    runs = {run["name"]: (run["minutes"], run["estimated"]) for run in repo.plan()["runs"]}
    assert (runs["blas/gfx942"], runs["blas/gfx950"]) == ((25, False), (25, True))
    assert [
        line.split()[2] for line in repo.run("plan").stdout.splitlines() if " blas/gfx9" in line[:22]
    ] == ["25", "~25"]


def test_check_records_whole_runs_and_a_fresh_clone_gets_them(tmp_path):
    manifest = (
        'target.cpu.backend = "cpu"\ncomponent.a.steps.run = "sleep 0.2"\ncomponent.b.steps.run = "false"'
    )
    repo = Repository(tmp_path / "repo", {"drywarp.toml": manifest})
    repo.json("check")
    repo.json("check", "--save-timings")  # in which a is reused, and takes no time
    saved = json.loads((repo.root / "drywarp.timings.json").read_text())
    assert (saved["version"], list(saved["seconds"])) == (1, ["a on cpu"])
    assert saved["seconds"]["a on cpu"]["steps"] >= 0.2
    repo.commit()
    repo.git("clone", "-q", ".", tmp_path / "clone")
    assert [run["estimated"] for run in Repository(tmp_path / "clone").plan()["runs"]] == [False, True]


def test_a_plain_check_adds_the_times_that_the_file_lacks_and_changes_none(repo):
    def kept(*arguments, **env):
        repo.json("check", "rand", "--rebuild", *arguments, env=env)
        return json.loads((repo.root / "drywarp.timings.json").read_text())["seconds"]

    repo.commit({"drywarp.timings.json": timings({"core": 5})})
    assert list(kept(GITHUB_ACTIONS="true")) == ["core on gfx942"]
    first = kept()
    assert (first["core on gfx942"], "rand on gfx942" in first) == ({"steps": 300}, True)
    assert kept() == first
    assert kept("--save-timings")["core on gfx942"]["steps"] < 300


@pytest.mark.parametrize("text", ["{", '{"version": 2}', '{"version": 1, "seconds": {"a": {"steps": -1}}}'])
def test_bad_timings_are_an_error_and_stay(repo, text):
    repo.write({"drywarp.timings.json": text})
    for command in (["plan"], ["check", "--save-timings"]):
        with pytest.raises(DrywarpError, match=r"drywarp\.timings\.json"):
            repo.run(*command)
    checked = repo.json("check", "core")
    assert (checked["status"], "not kept" in checked["notes"][0]) == ("passed", True)
    assert (repo.root / "drywarp.timings.json").read_text() == text


@pytest.mark.parametrize(
    ("budget", "over"),
    [
        ("165", False),
        ('"2h44m"', True),
        ("{ gpu-minutes = 3, critical-path = 29, jobs = 7 }", False),
        ("{ gpu-minutes = 2.5 }", True),
        ("{ critical-path = 28 }", True),
        ("{ jobs = 6 }", True),
    ],
)
def test_a_lane_s_budget(repo, budget, over):
    repo.write({"drywarp.toml": f"{MANIFEST}lane.pr.budget = {budget}"})
    assert repo.plan("--lane", "pr")["status"] == ("failed" if over else "passed")
    waived = repo.plan("--lane", "pr", "--label", "override:budget")
    assert [each["severity"] for each in waived["findings"]] == ["warning"] * over


def test_a_budget_does_not_stop_what_is_already_in_the_merge_queue(repo):
    repo.write({"drywarp.toml": f"{MANIFEST}lane.pr.budget = 1"})
    [finding] = repo.plan("--event", repo.event({"merge_group": {}}))["findings"]
    assert (finding["kind"], finding["severity"]) == ("over-budget", "warning")


def test_a_guess_cannot_break_a_budget(repo):
    repo.write({"drywarp.toml": f"{MANIFEST}lane.pr.budget = 1", "drywarp.timings.json": None})
    [finding] = repo.plan("--lane", "pr")["findings"]
    assert (finding["kind"], finding["severity"]) == ("over-budget", "warning")


def test_compare_replays_history_under_both_manifests(repo):
    for number, name in enumerate(["core/x", "rand/x", "core/x", "README.md", "core/x", "README.md"]):
        repo.commit({name: str(number)}, message=f"Edit | <b>{name}")
    repo.write({"drywarp.toml": MANIFEST + 'target.gfx950 = { backend = "hip", arch = "gfx950" }'})
    lines = repo.run("plan", "--compare", "main").stdout.splitlines()
    # The race check follows blas onto the new target, so only fft and rand feed no test there.
    assert lines[2] == (
        "- +4 builds, +1 other job and +62 minutes on a typical pull request; 2 of them feed no test;"
        " no more GPU minutes (minutes are estimated)"
    )
    assert "4 of 6 replayed commits would have run differently." in lines
    assert len(repo.plan("--compare", "main", "--commits", "2")["comparison"]["commits"]) == 2
    repo.commit()
    assert "- no change on a typical pull request" in repo.run("plan", "--compare", "main").stdout
    with pytest.raises(DrywarpError, match="no commit"):
        repo.plan("--compare", "absent")
    for option in ("--lane", "--target"):
        with pytest.raises(DrywarpError, match=r'unknown .* "typo"'):
            repo.plan("--compare", "main", option, "typo")
