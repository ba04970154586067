import subprocess
import sys

import pytest

from tests.explain.samples import COMPILE_ERROR, LOGS, github_step
from tests.support.command import drywarp, drywarp_json

WERROR = LOGS / "reference" / "werror.log"


def test_json():
    report = drywarp_json("explain", WERROR, LOGS / "reference" / "disk-full.log")
    assert (report["status"], report["findings"]) == ("passed", [])
    assert [(log["line"], log["cause"]) for log in report["logs"]] == [(64, "code"), (60, "infrastructure")]
    assert report["logs"][0]["path"] == str(WERROR)
    assert report["logs"][0]["text"].startswith("/home/runner/_work/tiles/tiles/src/pack.cpp:3:21: error: ")


def test_logs_with_one_cause_are_shown_once(tmp_path):
    logs = [
        github_step(probe, error="The operation was canceled.")
        for probe in ("rocminfo", "amd-smi list", "nvidia-smi")
    ]
    logs += [f"/build/{arch}/{COMPILE_ERROR} on {arch}" for arch in ("gfx942", "gfx950")]
    logs += ["gemm.hip:50:1: error: expected '}'"]
    for number, log in enumerate(logs):
        (tmp_path / f"{number}.log").write_text(log)
    done = drywarp("explain", *sorted(tmp_path.iterdir()))
    assert [line for line in done.stdout.splitlines() if line[:1].strip()] == [
        "3 jobs: the GPU check hung",
        f"2 jobs: {logs[3]}",
        logs[5],
        "passed: read 6 logs (3 code, 3 infrastructure).",
    ]


def test_a_manifest_adds_rules(tmp_path):
    rule = 'name = "licence"\npattern = "no seat left"\ncause = "infrastructure"'
    (tmp_path / "drywarp.toml").write_text(f"[[explain.rule]]\n{rule}\n")
    (tmp_path / "a.log").write_text("starting\nno seat left\ngiving up\n")
    (log,) = drywarp_json("explain", "a.log", cwd=tmp_path)["logs"]
    assert (log["line"], log["cause"], log["rule"]) == (2, "infrastructure", "licence")


def test_a_damaged_log_is_incomplete_and_the_others_are_read(tmp_path):
    (tmp_path / "cut.gz").write_bytes(b"\x1f\x8b\x08")
    report = drywarp_json("explain", tmp_path / "cut.gz", WERROR)
    assert report["status"] == "incomplete"
    assert "cut.gz" in report["coverage"]["unchecked"][0]
    assert [log["line"] for log in report["logs"]] == [64]


@pytest.mark.parametrize("arguments", [(), ("missing.log",), (".",)])
def test_bad_usage(arguments):
    assert drywarp_json("explain", *arguments)["status"] == "error"


def test_a_log_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "a.log").write_text("error: \x1bc\x07\x9b2J [bold]tile\n")
    assert r"error: \x1bc\x07\x9b2J [bold]tile" in drywarp("explain", tmp_path / "a.log").stdout


def test_a_pipe_is_read_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "drywarp", "explain", "-"]
    done = subprocess.run(command, input=COMPILE_ERROR, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(COMPILE_ERROR)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "re2" in imported
    assert not imported & {"numpy", "numba", "llvmlite", "rocm"}
