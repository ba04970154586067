import functools
import re
import threading
from pathlib import Path

import numpy as np
import pytest

import drywarp
from drywarp.emulator.driver.attempt import Attempt
from drywarp.emulator.engine.state import RUNNING
from tests.support.kernels import build

TWINS = sorted((Path(__file__).parent.parent / "cases" / "races").glob("*.s"))


def header(path, name):
    return re.search(rf"^; {name}: (.*)", path.read_text(), re.MULTILINE)[1]


@functools.cache
def kernel_of(path):
    return drywarp.load(path, "gfx942")["k"]


def run(path, **options):
    grid, block = map(int, re.findall(r"\d+", header(path, "launch")))
    source, out = np.arange(1 << 14, dtype=np.uint32), np.zeros(1 << 14, np.uint32)
    return kernel_of(path).launch(source, out, grid=grid, block=block, **options), out


@pytest.fixture
def second_thread(monkeypatch):
    """Starts threads at once, and is set once one runs. A twin would be over before the first was started."""
    step, help_, started = Attempt._step, Attempt._help, threading.Event()

    def skip_first_slice(attempt, worker):
        monkeypatch.setattr(attempt, "_step", functools.partial(step, attempt))
        return RUNNING

    def announced(attempt, worker, lock):
        started.set()
        help_(attempt, worker, lock)

    monkeypatch.setattr(Attempt, "_step", skip_first_slice)
    monkeypatch.setattr(Attempt, "_help", announced)
    return started


def test_there_are_twins():
    assert len(TWINS) > 60


@pytest.mark.parametrize("path", TWINS, ids=lambda path: path.stem)
def test_label_is_matched_with_any_threads_in_either_order(path, second_thread):
    expected = [] if header(path, "expect") == "clean" else [(header(path, "expect"), "error")]
    report, out = run(path, threads=1)
    assert [(finding.kind, finding.severity) for finding in report.findings] == expected
    assert out.any() or ".race" in path.name

    threaded, threaded_out = run(path, threads=4)
    assert (threaded.findings, threaded.coverage) == (report.findings, report.coverage)
    assert (threaded_out == out).all()
    assert header(path, "launch").startswith("grid=1 ") or second_thread.wait(60)
    backwards, _ = run(path, reverse=True)
    assert [(finding.kind, finding.severity) for finding in backwards.findings] == expected


@pytest.mark.parametrize(
    "path", [path for path in TWINS if ".clean" in path.name], ids=lambda path: path.stem
)
def test_clean_kernel_gives_the_same_values_however_late_its_loads_land(path):
    assert (run(path, checks=False, reverse=True, late_loads=True)[1] == run(path)[1]).all()


@pytest.mark.parametrize("name", ["load-use", "partial-wait", "scalar-order", "wrong-counter", "load-to-lds"])
def test_missing_wait_changes_values_when_loads_land_late(name):
    path = TWINS[0].with_name(f"{name}.race.s")
    assert (run(path, checks=False, late_loads=True)[1] != run(path, checks=False)[1]).any()


@pytest.mark.parametrize("name", ["lds-barrier", "load-use"])
def test_a_finding_costs_no_second_run(name, monkeypatch):
    attempts, run_attempt = [], Attempt.run
    monkeypatch.setattr(Attempt, "run", lambda attempt: attempts.append(attempt) or run_attempt(attempt))
    assert run(TWINS[0].with_name(f"{name}.race.s"))[0].findings
    assert len(attempts) == 1


def test_race_names_both_sides():
    path = TWINS[0].with_name("lds-barrier.race.s")
    lines = path.read_text().splitlines()
    (finding,) = run(path)[0].findings
    write, read = finding.sites
    assert (write.role, read.role) == ("write", "read")
    assert ("ds_write" in lines[write.line - 1], "ds_read" in lines[read.line - 1]) == (True, True)
    assert write.file == read.file == str(path)
    assert write.workgroup == read.workgroup == (0, 0, 0)
    # Thread t writes word t, and reads the word of the same lane in the other wave.
    assert {write.wave, read.wave} == {0, 1}
    assert write.lane == read.lane
    assert finding.address == f"LDS byte {4 * (64 * write.wave + write.lane)}"
    assert finding.count == 128


def test_id_survives_a_rebuild_that_moves_the_code(tmp_path):
    path = TWINS[0].with_name("grid-overlap.race.s")
    ids = set()
    for name, padding in (("a", ""), ("b", "s_nop 0\n")):
        built = build(tmp_path / name / "k.hsaco", path.read_text().replace("\nk:\n", f"\nk:\n{padding}"))
        out = np.zeros(256, np.uint32)
        (finding,) = drywarp.load(built)["k"].launch(None, out, grid=2, block=64).findings
        assert finding.address == "out[32]"
        ids.add(finding.id)
    assert len(ids) == 1
