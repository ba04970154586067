"""Generated workflows, run job by job."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.support.actions import Workflow, commands_in
from tests.support.repository import HOSTILE, Repository, pull_request

MANIFEST = """
plan.ignore = "*.md"
policy.off = ["ticket"]
target.cpu = { backend = "cpu", runner = "big" }
lane.pr = { events = "pull_request", skip-branches = "wip/*", then = "./.github/workflows/publish.yml" }

[component.lib]
paths = "lib/**"
steps.run = "echo lib >> $JOURNAL; bash lib/build.sh"
artifacts = "tool"

[check.tests]
component = "lib"
paths = "lib/**"
labels = "ci:tests"
steps.run = "echo tests >> $JOURNAL; $DRYWARP_OUT/link"

[check.races]
component = "lib"
advisory = true
steps.run = "echo races >> $JOURNAL; echo 'lib/k.cpp:3:1: error: a race'; false"
"""
BUILD = "cp lib/tool $DRYWARP_OUT; chmod +x $DRYWARP_OUT/tool; ln -s tool $DRYWARP_OUT/link"
FILES = {"lib/build.sh": BUILD, "lib/tool": "#!/bin/sh\n"}
CHANGE = {"lib/k.cpp": ""}


def opened(tmp_path, files, *, manifest=MANIFEST, workflow="drywarp-pr.yml", **fields):
    repo = Repository(tmp_path / "repo", {"drywarp.toml": manifest, **FILES})
    repo.run("generate")
    base, head = repo.commit(), repo.branch(files)
    repo.git("switch", "-q", "-C", "trial", "main")
    repo.git("merge", "-q", "--no-ff", "topic")
    event = pull_request(base, head, **fields)
    return Workflow(repo, workflow, "pull_request", event, env={"JOURNAL": str(tmp_path / "journal")})


def journal(workflow):
    path = workflow.repo.root.parent / "journal"
    return sorted(path.read_text().split()) if path.exists() else []


@pytest.fixture(scope="module")
def green(tmp_path_factory):
    files = {f"lib/{HOSTILE}": ""}
    return opened(
        tmp_path_factory.mktemp("green"), files, title=HOSTILE, branch=HOSTILE, labels=[HOSTILE]
    ).run()


def test_a_failing_advisory_check_is_visible_and_leaves_the_gate_green(green):
    assert green.result("gate") == green.result("then") == "success"
    assert journal(green) == ["lib", "races", "tests"]  # built once, and handed on with its mode and its link
    assert (green.ran["lib/cpu"].job["runs-on"], green.ran["check:tests/cpu"].job["runs-on"]) == (
        "big",
        "ubuntu-latest",
    )
    advisory = green.ran["check:races/cpu (advisory)"]
    [(level, _, message)] = commands_in(advisory.log)
    assert (level, "a race" in message, "a race" in advisory.summary) == ("warning", True, True)
    assert [result["level"] for result in green.sarif["runs"][0]["results"]] == ["warning"]
    timings = json.loads(green.artifacts["findings-and-timings"]["drywarp.timings.json"])
    assert set(timings["seconds"]) == {"lib on cpu", "check tests on cpu"}


def assert_only_text(summary):
    tokens = MarkdownIt("commonmark").enable("table").parse(summary)
    inline = [child for token in tokens for child in token.children or ()]
    assert any("touch pwned" in child.content for child in inline if child.type == "code_inline")
    prose = "".join(each.content for each in inline if each.type != "code_inline")
    assert not [word for word in ("pwned", "@all", "forged", "<b>") if word in prose]


def test_hostile_names_stay_text(green):
    assert not list(green.folder.parent.rglob("pwned"))
    assert commands_in(green.ran["plan"].log) == []
    assert "touch pwned" in green.ran["plan"].log
    assert "pwned" not in json.dumps(green.ran["plan"].outputs)
    assert_only_text(green.ran["plan"].summary)


def test_a_hostile_path_stays_one_annotation(tmp_path):
    path = f"lib/50%0A,line=9::{HOSTILE}.pem"
    run = opened(tmp_path, {path: ""}, workflow="drywarp-policy.yml", title=HOSTILE, body=HOSTILE).run()
    ran = run.ran["drywarp-policy"]
    [(level, properties, _)] = commands_in(ran.log)
    assert (ran.result, level) == ("failure", "error")
    assert properties == {"title": "policy", "file": path.replace("\n", "\\n")}
    assert_only_text(ran.summary)


@pytest.mark.parametrize(
    ("job", "result"),
    [("check", "cancelled"), ("check", "skipped"), ("build", "failure"), ("plan", "cancelled")],
)
def test_a_required_job_that_github_did_not_finish_turns_it_red_despite_old_reports(green, job, result):
    before = dict(green.results)
    try:
        assert green.run("gate", "then", force={job: result}).result("gate") == "failure"
        assert green.result("then") == "skipped"
    finally:
        green.results = before


def test_a_job_that_succeeds_without_a_report_turns_it_red(tmp_path):
    run = opened(tmp_path, CHANGE).run("plan", "gate", force={"build": "success", "check": "success"})
    assert run.result("gate") == "failure"
    assert "it left no report" in run.ran["drywarp-gate"].summary


@pytest.mark.parametrize(
    ("files", "failing", "word"),
    [
        ({"lib/tool": "#!/bin/sh\nexit 1"}, "check", "failed"),
        ({"lib/build.sh": "ln -s /bin/true $DRYWARP_OUT/link"}, "build", "incomplete"),
        ({"lib/build.sh": "false"}, "check", "did not build in the job lib/cpu"),
    ],
    ids=["failed", "incomplete", "not built"],
)
def test_a_required_job_that_does_not_pass_turns_it_red(tmp_path, files, failing, word):
    run = opened(tmp_path, files).run("plan", "build", "check", "gate")
    assert run.result(failing) == run.result("gate") == "failure"
    assert word in run.ran["drywarp-gate"].summary
    assert journal(run).count("lib") == 1


@pytest.mark.parametrize(
    ("files", "branch", "then"), [({"lib/README.md": ""}, "topic", "success"), (CHANGE, "wip/x", "skipped")]
)
def test_docs_alone_or_an_opted_out_branch_build_nothing_and_are_green(tmp_path, files, branch, then):
    run = opened(tmp_path, files, branch=branch).run()
    assert [run.result(job) for job in ("build", "check", "gate", "then")] == [
        "skipped",
        "skipped",
        "success",
        then,
    ]
    assert journal(run) == []


def test_a_label_s_check_gets_its_build_from_a_build_runner(tmp_path):
    run = opened(tmp_path, {"README.md": ""}, labels=["ci:tests"]).run("plan", "build", "check", "gate")
    assert (run.result("gate"), journal(run)) == ("success", ["lib", "tests"])
    assert run.ran["lib/cpu"].job["runs-on"] == "big"


def test_an_advisory_check_alone_in_its_build_s_job_does_not_block(tmp_path):
    run = opened(tmp_path, {"README.md": ""}, manifest=MANIFEST + 'job = "same"\nlabels = "x"', labels=["x"])
    assert (run.run("plan", "build", "check", "gate").result("gate"), journal(run)) == (
        "success",
        ["lib", "races"],
    )


def test_the_sidecar_of_a_superbuild_builds_neither_the_row_nor_needs_its_tools(tmp_path):
    row = 'row.all.steps.run = "echo row >> $JOURNAL"\n[component.lib]\nrow = "all"\ntools.compiler = "*"'
    run = opened(tmp_path, CHANGE, manifest=MANIFEST.replace("[component.lib]", row))
    run.programs = {"compiler": "#!/bin/sh\n"}
    run.run("plan", "build").programs = {}
    assert (run.run("check", "gate").result("gate"), journal(run)) == ("success", ["lib", "row", "tests"])


def test_an_advisory_check_blocks_after_its_end_date(tmp_path):
    manifest = MANIFEST + 'until = 2020-01-31\nticket = "GPU-7"'
    run = opened(tmp_path, CHANGE, manifest=manifest).run("plan", "build", "check", "advisory-check", "gate")
    assert (run.result("advisory-check"), run.result("gate")) == ("skipped", "failure")
    assert "races was advisory until 2020-01-31 (GPU-7), and now blocks" in run.ran["plan"].summary


def test_a_job_that_a_stale_workflow_lacks_turns_it_red(tmp_path):
    run = opened(tmp_path, {"drywarp.toml": MANIFEST + '[check.lint]\nsteps.run = "false"'})
    run.run("plan", "gate", force={"build": "success", "check": "success"})
    assert "the plan needs the job lint, and the workflow has none" in run.ran["drywarp-gate"].log
    assert "drywarp-pr.yml is stale" in run.ran["drywarp-gate"].log


def test_more_jobs_than_a_matrix_holds_are_split_and_none_is_dropped(tmp_path):
    lines = [f'target.t{number}.backend = "cpu"' for number in range(20)]
    lines += [f'component.c{number}.steps.run = "true"' for number in range(30)]
    run = opened(tmp_path, CHANGE, manifest="\n".join(lines), workflow="drywarp-ci.yml").run("plan")
    builds = [name for name in run.document["jobs"]["gate"]["needs"] if name != "plan"]
    assert [len(run.entries(name)) for name in builds] == [256, 256, 88]
    jobs = {entry["job"] for name in builds for entry in run.entries(name)}
    assert jobs == {f"c{component}/t{target}" for component in range(30) for target in range(20)}
