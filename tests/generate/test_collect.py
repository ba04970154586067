"""The SARIF of a workflow run, as GitHub's code scanning needs it."""

import json

import pytest

from drywarp.cli import collect
from tests.support.repository import Repository

MANIFEST = """
target.cpu.backend = "cpu"
component.a.steps.run = "false"
component.b.steps.run = "false"
"""


@pytest.fixture
def collected(tmp_path):
    """Of a project below the top of its repository."""
    Repository(tmp_path / "repo", {"gpu/drywarp.toml": MANIFEST})
    project, reports = Repository(tmp_path / "repo/gpu"), tmp_path / "reports"
    runs = project.plan("--json-file", reports / "plan.json")["runs"]
    for run in runs:
        project.json("check", "--job", run["job"], "--json-file", reports / f"{run['key']}.json")
    last = reports / f"{runs[-1]['key']}.json"
    report = json.loads(last.read_text())
    [found] = report["findings"]
    report["findings"] = [
        {**found, "id": "nowhere", "artifact": None, "severity": "warning"},
        {**found, "id": "in a file", "sites": [{"file": "src/k.hip", "line": 3}]},
    ]
    last.write_text(json.dumps(report))

    def sarif():
        project.json("collect", reports, "--sarif", tmp_path / "all.sarif")
        return json.loads((tmp_path / "all.sarif").read_text())["runs"][0]

    return sarif


def test_every_result_names_a_file_from_the_top_of_the_repository(collected):
    places = [each["locations"][0]["physicalLocation"] for each in collected()["results"]]
    assert [each["artifactLocation"]["uri"] for each in places] == [
        "gpu/drywarp.toml",
        "gpu/src/k.hip",
        "gpu/drywarp.toml",
    ]


def test_past_the_limit_the_worst_stay_and_the_rest_are_counted(collected, monkeypatch):
    monkeypatch.setattr(collect, "_MOST_RESULTS", 2)
    run = collected()
    assert [each["level"] for each in run["results"]] == ["error", "error"]
    assert "1 more finding" in json.dumps(run["invocations"])
