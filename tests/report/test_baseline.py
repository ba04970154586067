"""The baseline, through the command."""

import json

import pytest

from tests.support.command import drywarp, drywarp_json
from tests.support.kernels import build, kernel

FAULT = "global_load_dword v1, v0, s[0:1] offset:{} | v_mov_b32 v2, v1 | s_waitcnt 0".format
FAR = "global_load_dword v1, v0, s[0:1] | " + "s_nop 0 | " * 100 + "v_mov_b32 v2, v1"


@pytest.fixture
def scanned(tmp_path):
    def rebuild_and_scan(body, *options, name="k.hsaco"):
        build(tmp_path / name, kernel("k", body))
        return drywarp_json("scan", name, *options, cwd=tmp_path)

    return rebuild_and_scan


def severities(report):
    return [finding["severity"] for finding in report["findings"]]


def test_only_new_findings_fail(scanned):
    accepted = scanned(FAULT(0), "--write-baseline")
    shifted = scanned(f"s_nop 3 | s_nop 3 | {FAULT(64)}")
    assert (accepted["status"], shifted["status"]) == ("passed", "passed")
    assert shifted["findings"][0]["id"] == accepted["findings"][0]["id"]
    assert shifted["findings"][0]["sites"] != accepted["findings"][0]["sites"]
    assert severities(scanned(f"{FAULT(0)} | {FAULT(0)}")) == ["error", "note"]
    assert severities(scanned(FAULT(0), name="other.hsaco")) == ["error"]


def test_a_warning_that_becomes_an_error_is_new(scanned):
    scanned(FAR, "--write-baseline")
    assert severities(scanned(FAR)) == ["note"]
    assert severities(scanned(FAULT(0))) == ["error"]


def test_rewriting_keeps_reasons_and_other_files_and_drops_what_is_mended(scanned, tmp_path):
    path = tmp_path / "drywarp.baseline.json"
    scanned(FAULT(0), "--write-baseline")
    stored = path.read_text().replace('"reason": ""', '"reason": "latency hides it, café"')
    path.write_text(stored, "utf-16", newline="\r\n")
    assert scanned(FAULT(0), "--write-baseline")["findings"][0]["accepted"] == "latency hides it, café"

    def artifacts():
        return [entry["artifact"] for entry in json.loads(path.read_text())["findings"]]

    scanned(FAULT(0), "--write-baseline", name="other.hsaco")
    assert artifacts() == ["k.hsaco", "other.hsaco"]
    scanned("s_nop 0", "--write-baseline")
    assert artifacts() == ["other.hsaco"]


def test_an_entry_is_dropped_whatever_its_file_is_called(scanned, tmp_path):
    for body, entries in ((FAULT(0), 1), ("s_nop 0", 0)):
        scanned(body, "--write-baseline", name="k\x1b.hsaco")
        assert len(json.loads((tmp_path / "drywarp.baseline.json").read_text())["findings"]) == entries


def test_a_baseline_excuses_nothing_unchecked(scanned):
    assert scanned(".long 0xffffffff, 0xffffffff", "--write-baseline")["status"] == "incomplete"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not a baseline"),
        ('{"version": 2, "other": 1}', "format version 2"),
        ('{"version": 1, "findings": [{"id": "a", "reasn": "x"}]}', "reasn"),
    ],
)
def test_a_bad_baseline_is_an_error_and_is_left_alone(content, cause, tmp_path):
    (tmp_path / "known.json").write_text(content)
    done = drywarp("scan", ".", "--baseline", "known.json", "--write-baseline", cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert (tmp_path / "known.json").read_text() == content
