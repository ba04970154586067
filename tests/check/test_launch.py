"""The `launch` step."""

import json
from pathlib import Path

import numpy as np

from tests.support.project import Project

AXPY = (Path(__file__).parent / "kernels/axpy.s").read_text()
TARGET = '[target.amd]\nbackend = "hip"\narch = ["gfx942"]\n'
INSTALL = '{ run = "cp axpy.s $DRYWARP_OUT; echo built >> $JOURNAL" }'
AFTER = '{ run = "echo after >> $JOURNAL" }'


def step(out="f32[4]", more="", file="axpy.s", kernel="axpy"):
    arguments = f'args = ["f32[4]=ones", "{out}", "f32=2", 4]'
    return (
        f'{{ launch = {{ file = "{file}", kernel = "{kernel}", grid = 1, block = 256, {arguments}{more} }} }}'
    )


def project(folder, *steps, target=TARGET, source=AXPY, more=""):
    manifest = f"{target}[component.k]\nsteps = [{', '.join(steps)}]\n{more}"
    made = Project(folder, manifest, {"axpy.s": source})
    del made.env["XDG_CACHE_HOME"]  # or each test would compile the emulator again
    return made


def test_a_verdict_is_kept_until_a_file_that_the_launch_reads_changes(tmp_path):
    it = project(tmp_path, INSTALL, step(more=', compare = { out = "../right values.npy" }'))
    np.save(tmp_path / "right values.npy", np.full(4, 2, "f4"))
    first, again = it.check(), it.check()
    assert (again["coverage"], again.reasons) == (first["coverage"], {})
    assert (first.status, first["coverage"]["launches"], it.take_journal()) == ("passed", 1, ["built"])

    np.save(tmp_path / "right values.npy", np.full(4, 3, "f4"))
    assert "out[0] is 2.0, and should be 3.0" in it.check().only("wrong-value")["message"]
    assert it.check().only("wrong-value")["job"]


def test_a_fault_is_one_finding_and_the_baseline_follows_it(tmp_path):
    it = project(tmp_path, INSTALL, step("f32[3]"), step("f32[2]"), AFTER)
    found = it.check().of_kind("out-of-bounds")
    places = [finding["sites"][-1]["offset"] for finding in found]
    assert places
    assert len(places) == len(set(places))
    assert found[0]["artifact"] == ".drywarp/out/amd/k/axpy.s"
    assert it.check("--write-baseline").status == "passed"
    assert it.take_journal() == ["built", "after"]

    it.edit("drywarp.toml", f"{step('f32[3]')}, {step('f32[2]')}", step())
    assert it.check("--write-baseline").status == "passed"
    assert json.loads((it.root / "drywarp.baseline.json").read_text())["findings"] == []


def test_a_hazard_that_the_scan_also_sees_is_reported_once(tmp_path):
    source = AXPY.replace(
        "    global_load_dword v3, v1, s[6:7]\n    s_waitcnt vmcnt(0)\n", "v_mov_b32 v3, 0\n"
    )
    report = project(tmp_path, INSTALL, step(), source=source, more='artifacts = ["axpy.s"]').check()
    assert report.only("register-hazard")["path"]
    assert report["coverage"]["launches"] == 1


def test_every_architecture_is_launched_or_accounted_for(tmp_path):
    target = TARGET.replace('"gfx942"', '"gfx942", "gfx950", "gfx90a"')
    it = project(tmp_path, step(), target=target)
    report = it.check()
    assert (report.status, report["coverage"]["launches"]) == ("incomplete", 2)
    assert "this code is for gfx90a" in report.unchecked

    it.edit("drywarp.toml", "[component", 'unchecked = { gfx90a = "too old" }\n[component')
    report = it.check()
    assert (report.status, "gfx90a is not emulated: too old" in report.excused) == ("passed", True)


def test_a_launch_that_cannot_start_fails_its_step(tmp_path):
    it = project(tmp_path, INSTALL, step(kernel="axpi"), AFTER)
    finding = it.check().only("step-failed")
    assert ('no kernel "axpi"' in finding["message"], finding["fix"]) == (True, 'did you mean "axpy"?')
    assert it.take_journal() == ["built"]
    it.edit("drywarp.toml", 'file = "axpy.s"', 'file = "axpy.co"')
    assert 'did you mean "axpy.s"' in it.check().only("step-failed")["message"]
