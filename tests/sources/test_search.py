"""`source bisect` and `bump --furthest`."""

import pytest

from tests.sources.world import text, words

VERIFY = ['echo >> "$DRYWARP_ROOT/runs"; grep -q fixed a.c; if [ -e bad ]; then cat bad; exit 1; fi']
ERROR = "a.c:3:1: error: use of undeclared identifier 'tile'"
BREAKS = {"patches": {"a.c": text("a", l5="other")}, "verify": {"bad": ERROR}}


@pytest.fixture(autouse=True)
def started(project, fixed_a):
    project.configure(verify=VERIFY)


@pytest.mark.parametrize(
    "order", [["patches"], ["verify"], ["patches", "verify"], ["verify", "patches"]], ids=str
)
def test_the_first_break_is_named_and_furthest_stops_before_it(project, upstream, order):
    last_good = upstream.noise(3)
    commits = []
    for kind in order:
        commits.append(upstream.commit(f"Break {kind}", BREAKS[kind]))
        upstream.noise(2)
    before = project.files()
    report = project.run("bisect", status="failed")
    assert (report["upstream_commit"], report["breaks"]) == (commits[0], order[0])
    [finding] = report["findings"]
    assert finding["kind"] == {"patches": "patch-conflict", "verify": "step-failed"}[order[0]]
    assert project.files().items() >= before.items()

    project.bump("--furthest")
    assert project.pin() == last_good
    assert [finding["severity"] for finding in project.report["findings"]] == ["warning"]
    project.bump("--furthest", status="failed")
    assert project.pin() == last_good


def test_verify_runs_a_logarithmic_number_of_times(project, upstream):
    upstream.noise(9)
    broke = upstream.commit("Break", BREAKS["verify"])
    upstream.noise(22)
    report = project.run("bisect", status="failed")
    assert report["upstream_commit"] == broke
    assert ERROR in words(report)
    assert len((project.root / "runs").read_text()) <= 2 + 5


def test_nothing_is_blamed_if_the_head_works(project, upstream):
    upstream.commit("Break", BREAKS["patches"])
    tip = upstream.commit("Revert", {"a.c": text("a")})
    assert project.run("bisect", status="passed")["upstream_commit"] is None
    project.bump("--furthest")
    assert project.pin() == tip


def test_furthest_passes_a_conflict_that_was_reverted(project, upstream):
    upstream.commit("Break", BREAKS["patches"])
    upstream.commit("Revert", {"a.c": text("a")})
    last_good = upstream.noise()
    upstream.commit("Break again", BREAKS["patches"])
    project.bump("--furthest")
    assert project.pin() == last_good


def test_nothing_is_blamed_if_verify_fails_at_the_pin_too(project, upstream):
    project.configure(verify=["false"])
    upstream.noise()
    report = project.run("bisect", status="failed")
    assert report["upstream_commit"] is None
    assert "at the pin itself" in report["sources"][0]["summary"]


def test_nothing_is_blamed_for_a_full_disk(project, upstream):
    upstream.noise()
    upstream.commit("Innocent", {"bad": "error: cannot write a.o: No space left on device"})
    report = project.run("bisect", status="incomplete")
    assert report["upstream_commit"] is None
    assert "infrastructure" in words(report)
    project.bump("--furthest", status="incomplete")
    assert project.pin() == upstream.first


def test_bisect_goes_into_a_merged_branch_but_furthest_stays_on_the_main_line(project, upstream):
    upstream.git("checkout", "-b", "topic")
    upstream.commit("Before", {"topic.c": "1"})
    broke = upstream.commit("Break", BREAKS["verify"])
    upstream.commit("After", {"topic.c": "2"})
    upstream.git("checkout", "main")
    last_good = upstream.noise()
    upstream.git("merge", "--no-ff", "topic")
    assert project.run("bisect", status="failed")["upstream_commit"] == broke
    project.bump("--furthest")
    assert project.pin() == last_good
