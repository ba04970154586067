"""Each fault between launches and in copies, beside its clean twin. The labels are model-labelled."""

import json
import shutil

import pytest

from tests.support.gpu_programs import Run

RACE, FREED, UNWRITTEN, OUTSIDE = "global-race", "use-after-free", "uninitialized-global", "out-of-bounds"
# The kind of its one finding, and the end of the address that it names.
TWINS = {
    "read_after_write": (RACE, "Malloc#1[0]"),
    "write_after_read": (RACE, "Malloc#1[0]"),
    "write_after_write": (RACE, "#1[512]"),
    "same_byte": (RACE, "#1[70]"),
    "atomic_and_plain": (RACE, "#1[0]"),
    "event_too_early": (RACE, "#1[0]"),
    "broken_chain": (RACE, "#1[0]"),
    "default_stream": (RACE, "#1[0]"),
    "destroyed_stream": (RACE, "#1[0]"),
    "upload_and_kernel": (RACE, "#1[0]"),
    "host_copy_during_kernel": (RACE, "#1[20]"),
    "two_copies": (RACE, "HostAlloc#3[0]"),
    "fill_does_not_wait": (RACE, "#1[0]"),
    "columns": (RACE, "#1[4]"),
    "long_history": (RACE, "#1[52]"),
    "kernel_after_free": (FREED, "#1[0]"),
    "copy_after_free": (FREED, "#1[8]"),
    "free_during_kernel": (FREED, "MallocAsync#1[0]"),
    "kernel_reads_unwritten": (UNWRITTEN, "#1[1020]"),
    "unwritten_is_copied_on": (UNWRITTEN, "#2[1020]"),
    "counter_is_never_zeroed": (UNWRITTEN, "#1[0]"),
    "copy_reads_unwritten": (UNWRITTEN, "#1[36]"),
    "kernel_overruns": (OUTSIDE, "#1[1024]"),
    "kernel_uses_host_pointer": (OUTSIDE, ""),
    "copy_overruns": (OUTSIDE, "#1[0]"),
    "missing_barrier": ("shared-race", ""),
    "trap": ("trap", ""),
}
pytestmark = pytest.mark.parametrize("api", ["hip", "cuda"])


def test_clean_twins(programs, api):
    script = f'for each in {" ".join(TWINS)}; do "$0" clean $each; done'
    Run("sh", "-ec", script, programs.of("faults", api)).assert_clean()


def test_faulty_twins(programs, api, tmp_path):
    for name in TWINS:  # findings name their file, which tells the cases apart
        shutil.copy(programs.of("faults", api), tmp_path / name)
    report = Run("sh", "-ec", f"for each in {' '.join(TWINS)}; do ./$each $each; done", cwd=tmp_path)
    assert (report.status, report["program_exit"]) == ("failed", 0), report.output
    found = [(each["artifact"], each["kind"], each["severity"]) for each in report["findings"]]
    assert sorted(found) == sorted((name, kind, "error") for name, (kind, _) in TWINS.items())
    for finding in report["findings"]:
        assert (finding["address"] or "").endswith(TWINS[finding["artifact"]][1]), finding
    race = next(each for each in report["findings"] if each["artifact"] == "read_after_write")
    assert [(site["role"], site["file"].rpartition("/")[2]) for site in race["sites"]] == [
        ("write", "gpu.h"),
        ("read", "gpu.h"),
    ]


def test_a_fault_is_one_finding_however_often_it_runs_and_the_baseline_takes_it(programs, api, tmp_path):
    cases = ["missing_barrier", "read_after_write", "copy_after_free"]
    script = ["sh", "-c", f'"$0" {" ".join(cases * 2)}; "$0" {" ".join(cases)}', programs.of("faults", api)]
    thrice = Run(*script, options=["--write-baseline"], cwd=tmp_path)
    once = Run(programs.of("faults", api), *cases, cwd=tmp_path)
    assert len(json.loads((tmp_path / "drywarp.baseline.json").read_text())["findings"]) == 3
    assert once.status == "passed"
    assert {each["id"]: each["count"] for each in thrice["findings"]} == {
        each["id"]: 3 * each["count"] for each in once["findings"]
    }


def test_kernel_patterns_limit_the_checks(programs, api):
    words = (programs.of("faults", api), "missing_barrier", "read_after_write")
    assert Run(*words, options=["--kernel", "neigh*"]).kinds == ["shared-race"]
    limited = Run(*words, options=["--kernel", "twice", "--kernel", "absent"])
    assert (limited.kinds, limited["coverage"]["launches"]) == ([RACE], 1)
    assert limited.unchecked == 'no kernel that matches "absent" was launched'


def test_a_host_function_alone_does_not_hide_a_race(programs, api):
    Run(programs.of("faults", api), "clean", "host_function").assert_clean()
    (finding,) = Run(programs.of("faults", api), "host_function")["findings"]
    assert (finding["kind"], finding["severity"]) == (RACE, "warning")


def test_a_wild_size_and_a_stale_stream_are_named(programs, api):
    report = Run(programs.of("faults", api), "wild_size", "launch_on_destroyed_stream")
    assert (report.kinds, report["program_exit"], report.unchecked) == ([OUTSIDE], 0, "")
    assert "its stream was destroyed" in report["coverage"]["excused"][0]
