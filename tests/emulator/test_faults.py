"""Kernels that go wrong in other ways than races, and what the emulator makes of them."""

import ctypes
import signal
import subprocess
import sys

import numpy as np
import pytest

import drywarp
from tests.support.emulate import WORDS, assembled, counting, verdicts, zeros

WAIT = "s_waitcnt vmcnt(0) lgkmcnt(0)"
UNWRITTEN = f"ds_read_b32 v2, v1 | {WAIT}"
KEEP = "global_store_dword v1, v2, s[6:7]"
BOUNDS, LEFTOVERS = [("out-of-bounds", "error", "B1")], "uninitialized-shared"
READ_OTHER_WAVE = f"v_xor_b32 v3, 256, v1 | ds_read_b32 v2, v3 | {WAIT}"
EXCHANGE = f"ds_write_b32 v1, v0 | {WAIT} | {READ_OTHER_WAVE} | {KEEP}"

CASES = {
    "null": ("v_mov_b64 v[2:3], 0 | global_store_dword v[2:3], v0, off", BOUNDS),
    "wild": ("v_mov_b32 v2, v1 | v_bfrev_b32 v3, v0 | flat_store_dword v[2:3], v0", BOUNDS),
    "top_of_memory": (
        "v_mov_b32 v2, -2 | v_bfrev_b32 v3, -2 | global_load_dwordx4 v[4:7], v[2:3], off",
        BOUNDS,
    ),
    "before_the_start": (f"{KEEP} offset:-4", BOUNDS),
    "across_the_end": (f"v_mov_b32 v2, {4 * WORDS - 3} | global_load_dword v2, v2, s[4:5]", BOUNDS),
    "scalar": (f"s_load_dwordx2 s[8:9], s[4:5], {4 * WORDS - 4}", BOUNDS),
    "into_the_arguments": ("v_mov_b32 v2, 0 | global_store_dword v2, v2, s[0:1]", BOUNDS),
    "scratch": ("scratch_store_dword v1, v0, off", BOUNDS),
    "jump": ("s_setpc_b64 s[6:7]", BOUNDS),
    "into_an_instruction": ("s_branch 1 | v_mov_b32 v2, 0x12345678", BOUNDS),
    "past_lds": ("ds_write_b32 v1, v0 offset:4000", [("out-of-bounds", "warning", "B3")]),
    "below_lds": ("v_not_b32 v2, v1 | ds_read_b128 v[4:7], v2", [("out-of-bounds", "warning", "B3")]),
    "trap": ("s_trap 2", [("trap", "error", None)]),
    "lanes_clash": ("v_lshlrev_b32 v2, 2, s3 | ds_write_b32 v2, v0", [("shared-race", "warning", "W11")]),
    "leftovers_stored": (f"{UNWRITTEN} | {KEEP}", [(LEFTOVERS, "error", "B4")]),
    "leftovers_times_zero": (f"{UNWRITTEN} | v_mul_f32 v2, 0, v2 | {KEEP}", [(LEFTOVERS, "error", "B4")]),
    "leftovers_in_a_maximum": (f"{UNWRITTEN} | v_max_f32 v2, 4.0, v2 | {KEEP}", [(LEFTOVERS, "error", "B4")]),
    "leftovers_as_an_index": (
        f"{UNWRITTEN} | v_and_b32 v2, 60, v2 | global_load_dword v2, v2, s[4:5]",
        [(LEFTOVERS, "error", "B4")],
    ),
    "leftovers_in_a_branch": (
        f"{UNWRITTEN} | v_cmp_eq_u32 vcc, 0, v2 | s_cbranch_vccz @end | s_nop 0 | @end:",
        [(LEFTOVERS, "error", "B4")],
    ),
    "leftovers_masked": (f"{UNWRITTEN} | v_and_b32 v2, 0, v2 | {KEEP}", [(LEFTOVERS, "warning", "B4")]),
    "leftovers_of_two_reads": (
        f"ds_read_b64 v[4:5], v1 | {UNWRITTEN} | {KEEP}",
        [(LEFTOVERS, "error", "B4"), (LEFTOVERS, "warning", "B4")],
    ),
    "other_lanes_in_flight": (
        "s_mov_b32 exec_hi, 0 | global_load_dword v2, v1, s[4:5] | s_not_b64 exec, exec | v_mov_b32 v2, 0",
        [],
    ),
    "other_lanes_read_across": (
        "s_mov_b32 exec_hi, 0 | global_load_dword v2, v1, s[4:5] | s_not_b64 exec, exec | v_readlane_b32 s8, v2, 0",
        [("register-hazard", "error", "R1")],
    ),
    "far_from_its_load": (
        f"global_load_dword v2, v1, s[4:5] | {'v_nop | ' * 65} {KEEP}",
        [("register-hazard", "warning", "R1")],
    ),
    "indexed_in_flight": (
        "global_load_dword v5, v1, s[4:5] | s_set_gpr_idx_on 3, gpr_idx(SRC0) | v_mov_b32 v8, v2",
        [("register-hazard", "error", "R1")],
    ),
    "two_missing_barriers": (
        f"{EXCHANGE} | s_barrier | {EXCHANGE} offset:1024",
        [("shared-race", "error", "W1")] * 2,
    ),
    "one_barrier_for_two_tiles": (
        "ds_write_b32 v1, v0 | ds_write_b32 v1, v0 offset:512 | v_xor_b32 v3, 256, v1 | ds_read_b32 v2, v3"
        " | ds_read_b32 v4, v3 offset:512",
        [("shared-race", "error", "W1")],
    ),
    "race_in_a_long_interval": (
        "ds_write_b32 v1, v0 | s_mov_b32 s8, 5000 | @more: | ds_write_b32 v1, v0 offset:1024 | s_sub_u32 s8, s8, 1"
        " | s_cmp_lg_u32 s8, 0 | s_cbranch_scc1 @more | v_xor_b32 v3, 256, v1 | ds_read_b32 v2, v3",
        [("shared-race", "error", "W1")],
    ),
}
OTHERS = {
    "for_ever": f"{KEEP} | @again: | v_add_u32 v2, 1, v2 | s_branch @again",
    "unsupported": "s_cmp_eq_u32 s2, 1 | s_cbranch_scc0 @end | v_screen_partition_4se_b32 v2, v0 | @end:",
    "all_set_a_flag": "v_mov_b32 v2, 0 | v_mov_b32 v3, 1 | global_store_dword v2, v3, s[6:7]"
    " | s_cmp_eq_u32 s2, 49999 | s_cbranch_scc0 @end | global_load_dword v3, v2, s[4:5] | @end:",
    # Every workgroup sets one flag and a byte of each of 64 lines; the last also reads `src`.
    "scatter": "v_mov_b32 v2, 0 | v_mov_b32 v3, 1 | global_store_dword v2, v3, s[6:7] offset:2048"
    " | v_lshlrev_b32 v4, 12, v0 | v_add_u32 v4, s2, v4 | global_store_byte v4, v3, s[6:7]"
    " | s_cmp_eq_u32 s2, 2047 | s_cbranch_scc0 @end | global_load_ubyte v3, v2, s[4:5] offset:70 | @end:",
    # Workgroups 2n and 2n + 1 store 1 to the same byte of 64 lines. The last stores `src[0]` over one of long ago.
    "scatter_twice": "v_mov_b32 v3, 1 | s_lshr_b32 s8, s2, 1 | v_lshlrev_b32 v4, 12, v0 | v_add_u32 v4, s8, v4"
    " | global_store_byte v4, v3, s[6:7] | s_cmp_eq_u32 s2, 2047 | s_cbranch_scc0 @end | v_mov_b32 v2, 0"
    f" | global_load_ubyte v3, v2, s[4:5] | {WAIT} | v_mov_b32 v2, {5 << 12 | 70}"
    " | global_store_byte v2, v3, s[6:7] | @end:",
    "undecodable": ".long 0xffffffff",
    "denormal": "v_mul_f32 v2, 0.5, v1 | " + KEEP,
    # Each workgroup adds 1 to its own words, many times; then the last one also writes the first's.
    "late_overlap": "s_lshl_b32 s8, s2, 8 | v_add_u32 v1, s8, v1 | s_mov_b32 s9, 500 | @more:"
    f" | global_load_dword v2, v1, s[6:7] | {WAIT} | v_add_u32 v2, 1, v2 | {KEEP} | s_sub_u32 s9, s9, 1"
    f" | s_cmp_lg_u32 s9, 0 | s_cbranch_scc1 @more | s_cmp_eq_u32 s2, 63 | s_cbranch_scc0 @end"
    " | v_lshlrev_b32 v1, 2, v0 | global_store_dword v1, v0, s[4:5] | @end:",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def module(folder):
    return assembled(folder, {name: body for name, (body, _) in CASES.items()} | OTHERS)


@pytest.mark.parametrize("name", CASES)
def test_verdict(module, name):
    assert verdicts(module[name].launch(counting(), zeros(), grid=1, block=128)) == CASES[name][1]


def test_address_is_named_by_argument_and_index(module):
    (finding,) = module["before_the_start"].launch(counting(), zeros(), grid=1, block=64).findings
    assert finding.address.endswith("[-1]")
    assert (finding.count, finding.sites[0].lane) == (1, 0)


def test_stray_write_leaves_the_neighbouring_memory_alone(module):
    whole = np.full(WORDS, 7, np.uint32)
    module["before_the_start"].launch(counting(), whole[1:], grid=1, block=64)
    assert whole[0] == 7


@pytest.mark.parametrize("threads", [1, 3])
def test_endless_loop_is_incomplete_at_the_limit(module, threads):
    with pytest.raises(drywarp.Incomplete, match="after 200,000 instructions"):
        module["for_ever"].launch(None, zeros(), grid=4, block=64, max_instructions=200_000, threads=threads)


def test_limit_is_exact(module):
    def run(limit):
        return module["denormal"].launch(None, zeros(), grid=3, block=64, max_instructions=limit)

    needed = run(None).coverage.instructions
    assert run(needed).status == "passed"
    with pytest.raises(drywarp.Incomplete):
        run(needed - 1)


def test_unsupported_instruction_is_named_if_it_is_reached(module):
    (runs,) = module["unsupported"].launch(None, None, grid=1, block=64).coverage.runs
    assert runs.reached == runs.instructions - 1
    with pytest.raises(drywarp.Incomplete, match="v_screen_partition_4se_b32"):
        module["unsupported"].launch(None, None, grid=2, block=64)
    with pytest.raises(drywarp.Incomplete, match=r"0xffffffff.*does not decode"):
        module["undecodable"].launch(None, None, grid=1, block=64)


@pytest.mark.parametrize("overlaps", [False, True])
def test_threads_change_neither_values_nor_findings(module, overlaps):
    results = []
    for threads in (1, 2, 5):
        out = zeros()
        report = module["late_overlap"].launch(
            out if overlaps else zeros(), out, grid=64, block=64, threads=threads
        )
        assert (out[64:] == 500).all()
        results.append((report.findings, report.coverage, out.tobytes()))
    assert results[0] == results[1] == results[2]
    assert verdicts(report) == [("global-race", "error", "W1")] * overlaps


@pytest.mark.parametrize("last_reads_it", [False, True])
def test_word_that_many_workgroups_write_keeps_its_history(module, last_reads_it):
    out = zeros()
    report = module["all_set_a_flag"].launch(out if last_reads_it else zeros(), out, grid=50_000, block=1)
    assert verdicts(report) == [("global-race", "error", "W1")] * last_reads_it


@pytest.mark.parametrize("last_reads_it", [False, True])
def test_race_with_a_workgroup_that_ended_long_ago_still_names_it(module, last_reads_it):
    out = np.zeros(64 << 12, np.uint8)
    report = module["scatter"].launch(out[4096:] if last_reads_it else zeros(), out, grid=2048, block=64)
    writers = [(finding.sites[0].workgroup, finding.sites[0].lane) for finding in report.findings]
    assert writers == [((70, 0, 0), 1)] * last_reads_it


@pytest.mark.parametrize("value", [1, 2])
def test_bytes_that_workgroups_shared_long_ago_keep_their_values_and_their_writers(module, value):
    out = np.zeros(64 << 12, np.uint8)
    report = module["scatter_twice"].launch(np.uint8([value]), out, grid=2048, block=64)
    writers = [(finding.sites[0].workgroup, finding.sites[0].lane) for finding in report.findings]
    assert writers == [((141, 0, 0), 5)] * (value != 1)
    assert out.sum() == 64 * 1024 + value - 1


def test_denormals_are_kept_in_a_process_that_flushes_them(module):
    libm, saved, out = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)(), zeros()
    libm.fegetenv(saved)
    flushing = (ctypes.c_uint32 * 8)(*saved[:7], saved[7] | 0x8040)  # FTZ and DAZ in MXCSR
    libm.fesetenv(flushing)
    try:
        module["denormal"].launch(None, out, grid=1, block=64)
    finally:
        libm.fesetenv(saved)
    assert out[:4].tolist() == [0, 2, 4, 6]


INTERRUPTED = """
import sys, threading, time, numpy as np, drywarp
out = np.ones(64, np.uint32)
def announce():
    while out.all():
        time.sleep(0.01)
    print("running", flush=True)
threading.Thread(target=announce, daemon=True).start()
try:
    drywarp.load(sys.argv[1])["for_ever"].launch(None, out, grid=4, block=64, threads=2, max_instructions=1 << 60)
except KeyboardInterrupt:
    print("restored" if out.all() else "changed")
"""


@pytest.mark.usefixtures("module")
def test_ctrl_c_stops_a_launch_and_restores_its_arrays(folder):
    command = [sys.executable, "-c", INTERRUPTED, folder / "kernels.hsaco"]
    reset = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=reset) as process:  # noqa: PLW1509
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "restored\n"
        finally:
            process.kill()


@pytest.mark.parametrize(("is_split", "left"), [(1, 1), (1, 2), (0, 1)])
def test_flat_loads_retire_in_order_only_under_tg_split(tmp_path, is_split, left):
    body = (
        "v_mov_b64 v[2:3], s[4:5] | flat_load_dword v4, v[2:3] offset:4 | flat_load_dword v5, v[2:3]"
        f" | s_waitcnt vmcnt({left}) | global_store_dword v1, v4, s[6:7]"
    )
    module = assembled(tmp_path, {"k": body}, shared=0, directives=f".amdhsa_tg_split {is_split}")
    report = module["k"].launch(counting(), zeros(), grid=1, block=64)
    assert verdicts(report) == ([] if is_split and left == 1 else [("register-hazard", "error", "R1")])
