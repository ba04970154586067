"""The `emulate` step."""

import json
import shutil

import pytest

from drywarp.build.cache import inputs
from drywarp.manifest.load import load_manifest
from drywarp.pipeline.recipes import Cookbook
from drywarp.plan.select import Request, make_plan
from tests.support.project import Project

TARGET = '[target.amd]\nbackend = "hip"\narch = ["gfx942"]\n'
AFTER = '{ run = "echo after >> $JOURNAL" }'


@pytest.fixture
def project(programs, tmp_path):
    def make(cases, target=TARGET, more=""):
        install = '{ run = "cp faults $DRYWARP_OUT/app" }'
        step = f'{{ emulate = "$DRYWARP_OUT/app {cases}"{more} }}'
        made = Project(tmp_path, f"{target}[component.k]\nsteps = [{install}, {step}, {AFTER}]\n")
        shutil.copy(programs.of("faults", "hip"), made.root / "faults")
        return made

    return make


def test_findings_and_coverage_reach_check_and_the_baseline_follows_them(project):
    it = project("missing_barrier ready", more=', expect = ["ready"]')
    report = it.check()
    finding = report.only("shared-race")
    assert (report.status, report["coverage"]["launches"], it.take_journal()) == ("failed", 1, ["after"])
    assert (finding["artifact"], finding["arch"]) == (".drywarp/out/amd/k/app", "gfx942")
    assert it.check("--write-baseline").status == "passed"

    it.edit("drywarp.toml", "app missing", "app clean missing")
    assert it.check("--write-baseline").status == "passed"
    assert json.loads((it.root / "drywarp.baseline.json").read_text())["findings"] == []


def test_a_program_that_fails_stops_the_steps(project):
    it = project("missing_barrier fail")
    report = it.check()
    assert "exited with 7" in report.of_kind("step-failed")[0]["message"]
    assert (len(report.of_kind("shared-race")), it.take_journal()) == (1, [])

    it.edit("drywarp.toml", "missing_barrier", "graph")
    report = it.check()
    assert (report.status, "hipGraphCreate" in report.unchecked, it.take_journal()) == (
        "incomplete",
        True,
        [],
    )


def test_each_architecture_runs_or_is_accounted_for(project):
    target = (
        TARGET.replace('"gfx942"', '"gfx942", "gfx90a", "gfx908"') + 'unchecked = { gfx908 = "too old" }\n'
    )
    report = project("clean missing_barrier", target).check()
    assert (report.status, report["coverage"]["launches"]) == ("incomplete", 1)
    assert "gfx90a is not emulated" in report.unchecked
    assert "gfx908 is not emulated: too old" in report.excused


def test_it_runs_again_for_a_new_excuse_or_a_new_emulator(tmp_path, monkeypatch):
    target = TARGET.replace("gfx942", "gfx908") + 'unchecked = { gfx908 = "too old" }\n'
    it = Project(tmp_path, f'{target}[component.k]\nsteps = [{{ emulate = "true" }}, {AFTER}]\n')
    assert ("too old" in it.check().excused, it.take_journal()) == (True, ["after"])
    assert ("too old" in it.check().excused, it.take_journal()) == (True, [])

    it.edit("drywarp.toml", "too old", "retired")
    assert ("retired" in it.check().excused, it.take_journal()) == (True, ["after"])

    manifest = load_manifest(it.root)
    [unit] = (plan := make_plan(manifest, Request())).needs
    recipe = Cookbook(manifest, plan).recipe(unit, {})
    before, real = inputs.describe(recipe, has_gpu=False), inputs.own_version
    assert inputs.describe(recipe, has_gpu=False) == before
    monkeypatch.setattr(
        inputs, "own_version", lambda part="": real(part) if part else "changed outside build/"
    )
    assert inputs.describe(recipe, has_gpu=False) != before
