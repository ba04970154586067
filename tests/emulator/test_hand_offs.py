"""Flags, fences and polls (rules W7 to W12, B6), one missing piece at a time."""

import numpy as np
import pytest

from tests.support.emulate import assembled, counting, verdicts, zeros

WAIT, BARRIER = "s_waitcnt vmcnt(0) lgkmcnt(0)", "s_barrier"
STORE, LOAD = "global_store_dword v1, v0, s[6:7]", "global_load_dword v2, v1, s[6:7]"
KEEP = f"{WAIT} | global_store_dword v1, v2, s[6:7] offset:2048"
RAISE = "global_store_dword v5, v6, s[6:7] offset:1024 sc1"
READ_FLAG = "global_load_dword v3, v5, s[6:7] offset:1024 sc1"
ADD = "global_atomic_add v5, v6, s[6:7] offset:1024"
RELEASE, ACQUIRE = f"buffer_wbl2 sc1 | {WAIT}", "buffer_inv sc1"
CONSTANTS = "v_mov_b32 v5, 0 | v_mov_b32 v6, 1"
FIRST_WAVE = "s_cmp_lg_u32 s3, 0 | s_cbranch_scc1 @end"


def poll(load=READ_FLAG):
    return f"@poll: | {load} | {WAIT} | v_cmp_eq_u32 vcc, 0, v3 | s_cbranch_vccnz @poll"


def pair(writer, reader, by="s2"):
    """Number 1 writes and number 0 reads, so the reader has to wait."""
    choice = f"s_cmp_eq_u32 {by}, 0 | s_cbranch_scc1 @reader"
    return f"{CONSTANTS} | {choice} | {writer} | s_endpgm | @reader: | {reader} | @end:"


def error(rule, kind="global-race"):
    return [(kind, "error", rule)]


READER = f"{poll()} | {ACQUIRE} | {LOAD} | {KEEP}"
LDS_POLL = poll("ds_read_b32 v3, v5 offset:1024")
CLEAR_LDS = f"v_mov_b32 v5, 0 | ds_write_b32 v5, v5 offset:1024 | {WAIT} | {BARRIER} | v_and_b32 v1, 255, v1"
# Every workgroup stores, and takes a ticket. The last one reads what all have stored, and resets the counter.
LAST_GROUP = (
    f"{CONSTANTS} | s_lshl_b32 s8, s2, 2 | v_mov_b32 v4, s8 | s_mov_b64 exec, 1"
    f" | global_store_dword v4, v6, s[6:7] | {{}}"
    f" | global_atomic_add v3, v5, v6, s[6:7] offset:1024 sc0 | {WAIT} | v_cmp_ne_u32 vcc, 39, v3"
    " | s_cbranch_vccnz @end"
    f" | global_store_dword v5, v5, s[6:7] offset:1024 | {{}} | s_mov_b64 exec, -1 | {LOAD} | {KEEP} | @end:"
)
LOCK = (
    f"{CONSTANTS} | s_mov_b64 exec, 1 | @lock: | global_atomic_swap v3, v5, v6, s[6:7] offset:1024 sc0 | {WAIT}"
    f" | v_cmp_ne_u32 vcc, 0, v3 | s_cbranch_vccnz @lock | {ACQUIRE} | {LOAD} | {WAIT} | v_add_u32 v2, 1, v2"
    " | global_store_dword v1, v2, s[6:7] | {} | global_store_dword v5, v5, s[6:7] offset:1024 sc1"
)
SWAP_LOOP = (
    f"{CONSTANTS} | s_mov_b64 exec, 1 | global_load_dword v9, v5, s[6:7] | {WAIT} | @again: | v_add_u32 v8, 1, v9"
    f" | global_atomic_cmpswap v3, v5, v[8:9], s[6:7] sc0 | {WAIT} | v_cmp_ne_u32 vcc, v3, v9 | v_mov_b32 v9, v3"
    " | s_cbranch_vccnz @again"
)
# As unoptimised code polls: the address and the value pass through scratch.
SPILLING_POLL = (
    f"scratch_store_dword off, v5, off | @poll: | scratch_load_dword v7, off, off | {WAIT}"
    f" | ds_read_b32 v3, v7 offset:1024 | {WAIT} | scratch_store_dword off, v3, off offset:4"
    f" | scratch_load_dword v8, off, off offset:4 | {WAIT} | v_cmp_eq_u32 vcc, 0, v8 | s_cbranch_vccnz @poll"
)
LDS_WRITER, LDS_READ = "ds_write_b32 v1, v0 | ds_write_b32 v5, v6 offset:1024", f"ds_read_b32 v2, v1 | {KEEP}"
PEELED = f"ds_read_b32 v3, v5 offset:1024 | {WAIT} | v_cmp_ne_u32 vcc, 0, v3 | s_cbranch_vccnz @go | {LDS_POLL} | @go:"
SCALAR_READ = f"s_load_dword s8, s[6:7], 4 {{}} | {WAIT} | v_mov_b32 v2, s8 | {KEEP}"
FAR_READ = "s_load_dword s8, s[6:7], 256 glc"  # of a word that the second wave stores


def reload_and(use, first="s_nop 0"):
    """Both waves load the same words into v2 and `use` them. Then the second stores them back, doubled."""
    return (
        f"v_and_b32 v5, 255, v1 | {first} | global_load_dword v2, v5, s[6:7] | {WAIT} | {use}"
        " | s_cmp_eq_u32 s3, 0 | s_cbranch_scc1 @end | v_add_u32 v2, v2, v2 | global_store_dword v5, v2, s[6:7] | @end:"
    )


# name: (body, workgroups, waves, verdict)
CASES = {
    "whole": (pair(f"{STORE} | {RELEASE} | {RAISE}", READER), 2, 1, []),
    "atomic_flag": (pair(f"{STORE} | {RELEASE} | {ADD}", READER), 2, 1, []),
    "write_back_in_flight": (pair(f"{STORE} | buffer_wbl2 sc1 | {RAISE}", READER), 2, 1, error("W9")),
    "write_back_too_early": (
        pair(f"buffer_wbl2 sc1 | {STORE} | {WAIT} | {RAISE}", READER),
        2,
        1,
        error("W9"),
    ),
    "narrow_write_back": (pair(f"{STORE} | buffer_wbl2 sc0 | {WAIT} | {RAISE}", READER), 2, 1, error("W9")),
    "no_invalidate": (
        pair(f"{STORE} | {RELEASE} | {RAISE}", f"{poll()} | {LOAD} | {KEEP}"),
        2,
        1,
        error("W10"),
    ),
    "invalidate_too_early": (
        pair(f"{STORE} | {RELEASE} | {RAISE}", f"{ACQUIRE} | {poll()} | {LOAD} | {KEEP}"),
        2,
        1,
        error("W10"),
    ),
    "invalidate_before_the_wait": (
        pair(f"{STORE} | {RELEASE} | {RAISE}", f"{poll(f'{READ_FLAG} | {ACQUIRE}')} | {LOAD} | {KEEP}"),
        2,
        1,
        error("W10"),
    ),
    "write_through_in_flight": (
        pair(f"{STORE} sc1 | {RAISE}", f"{poll()} | {LOAD} sc1 | {KEEP}"),
        2,
        1,
        error("W9"),
    ),
    "atomic_data_in_flight": (
        pair(f"global_atomic_add v1, v0, s[6:7] | {RAISE}", f"{poll()} | {LOAD} sc1 | {KEEP}"),
        2,
        1,
        error("W9"),
    ),
    "coherent_with_no_flag": (pair(f"{STORE} sc1", f"{LOAD} sc1 | {KEEP}"), 2, 1, error("W1")),
    "coherent_load_beside_atomics": (
        pair("global_atomic_add v1, v0, s[6:7]", f"{LOAD} sc1 | {KEEP}"),
        2,
        1,
        [],
    ),
    "plain_load_beside_atomics": (
        pair("global_atomic_add v1, v0, s[6:7]", f"{LOAD} | {KEEP}"),
        2,
        1,
        error("W1"),
    ),
    "plain_flag": (pair(RAISE.removesuffix(" sc1"), poll()), 2, 1, error("W1")),
    "plain_poll": (pair(RAISE, poll("global_load_dword v3, v5, s[6:7] offset:1024")), 2, 1, error("W1")),
    "read_then_overwritten": (pair(f"{LOAD} | {WAIT} | {RAISE}", f"{poll()} | {STORE}"), 2, 1, []),
    "read_in_flight_then_overwritten": (pair(f"{LOAD} | {RAISE}", f"{poll()} | {STORE}"), 2, 1, error("W9")),
    "every_wave_waits": (
        pair(f"{STORE} | {WAIT} | {BARRIER} | {FIRST_WAVE} | {RELEASE} | {RAISE}", READER),
        2,
        2,
        [],
    ),
    "only_the_releaser_waits": (
        pair(f"{STORE} | {BARRIER} | {FIRST_WAVE} | {RELEASE} | {RAISE}", READER),
        2,
        2,
        [("global-race", "warning", "W9")],
    ),
    "no_barrier_before_release": (
        pair(f"{STORE} | {WAIT} | {FIRST_WAVE} | {RELEASE} | {RAISE}", READER),
        2,
        2,
        error("W1"),
    ),
    "one_wave_acquires_for_all": (
        pair(
            f"{STORE} | {WAIT} | {BARRIER} | {FIRST_WAVE} | {RELEASE} | {RAISE}",
            f"s_cmp_lg_u32 s3, 0 | s_cbranch_scc1 @meet | {poll()} | {ACQUIRE} | @meet: | {BARRIER} | {LOAD} | {KEEP}",
        ),
        2,
        2,
        [],
    ),
    "last_group": (LAST_GROUP.format(RELEASE, ACQUIRE), 40, 1, []),
    "last_group_no_release": (LAST_GROUP.format(WAIT, ACQUIRE), 40, 1, error("W9")),
    "last_group_no_acquire": (LAST_GROUP.format(RELEASE, WAIT), 40, 1, error("W10")),
    "lock": (LOCK.format(RELEASE), 9, 1, []),
    "lock_no_release": (LOCK.format(WAIT), 9, 1, error("W9")),
    "swap_loop": (SWAP_LOOP, 9, 2, []),
    "global_flag_in_a_group": (
        "v_and_b32 v1, 255, v1 | "
        + pair(
            f"{STORE} | global_store_dword v5, v6, s[6:7] offset:1024",
            f"{poll('global_load_dword v3, v5, s[6:7] offset:1024 sc0')} | {LOAD} | {KEEP}",
            "s3",
        ),
        1,
        2,
        [],
    ),
    "global_flag_overtakes_lds": (
        "v_and_b32 v1, 255, v1 | " + pair(f"ds_write_b32 v1, v0 | {RAISE}", f"{poll()} | {LDS_READ}", "s3"),
        1,
        2,
        error("W3", "shared-race"),
    ),
    "lds_flag_needs_no_wait": (
        f"{CLEAR_LDS} | " + pair(LDS_WRITER, f"{LDS_POLL} | {LDS_READ}", "s3"),
        1,
        2,
        [],
    ),
    "peeled_poll": (
        f"{CLEAR_LDS} | s_xor_b32 s3, s3, 1 | " + pair(LDS_WRITER, f"{PEELED} | {LDS_READ}", "s3"),
        1,
        2,
        [],
    ),
    "spilling_poll": (
        f"{CLEAR_LDS} | s_xor_b32 s3, s3, 1 | " + pair(LDS_WRITER, f"{SPILLING_POLL} | {LDS_READ}", "s3"),
        1,
        2,
        [],
    ),
    "loop_bound_is_no_flag": (
        f"{CLEAR_LDS} | "
        + pair(
            "ds_write_b32 v5, v6 offset:1024",
            f"v_mov_b32 v7, 0 | @more: | {STORE} | v_add_u32 v7, 1, v7"
            f" | ds_read_b32 v3, v5 offset:1024 | {WAIT} | v_cmp_lt_u32 vcc, v7, v3 | s_cbranch_vccnz @more",
            "s3",
        ),
        1,
        2,
        error("W1", "shared-race"),
    ),
    "scalar_load_of_a_store": (f"{STORE} | {WAIT} | {SCALAR_READ.format('')}", 1, 1, error("W12")),
    "coherent_scalar_load": (f"{STORE} | {WAIT} | {SCALAR_READ.format('glc')}", 1, 1, []),
    "store_after_scalar_load": (f"{SCALAR_READ.format('')} | {STORE}", 1, 1, []),
    "scalar_load_overtakes_a_store": (f"{STORE} | {SCALAR_READ.format('glc')}", 1, 1, error("W12")),
    "store_overtakes_a_scalar_load": (f"s_load_dword s8, s[6:7], 4 | {STORE}", 1, 1, error("W12")),
    "load_overtakes_a_scalar_atomic": (f"s_atomic_add s2, s[6:7], 4 | {LOAD}", 1, 1, error("W12")),
    "load_after_a_scalar_atomic": (f"s_atomic_add s2, s[6:7], 4 | {WAIT} | {LOAD}", 1, 1, []),
    "scalar_load_past_a_barrier": (
        pair(f"{STORE} | {BARRIER}", f"{BARRIER} | {FAR_READ}", "s3"),
        1,
        2,
        error("W3"),
    ),
    "scalar_load_past_a_wait": (
        pair(f"{STORE} | {WAIT} | {BARRIER}", f"{BARRIER} | {FAR_READ}", "s3"),
        1,
        2,
        [],
    ),
    "load_that_only_the_writer_keeps": (reload_and("s_nop 0"), 1, 2, []),
    "load_that_another_wave_keeps": (
        reload_and("global_store_dword v1, v2, s[6:7] offset:1024"),
        1,
        2,
        error("W1"),
    ),
    "load_that_decides": (reload_and("v_cmp_eq_u32 vcc, 42, v2 | s_cbranch_vccnz @end"), 1, 2, error("W1")),
    "load_that_goes_to_lds": (reload_and("ds_write_b32 v1, v2"), 1, 2, error("W1")),
    "load_that_survives_in_some_lanes": (
        reload_and(
            "v_mov_b32 v3, v2 | s_mov_b64 exec, 1 | v_mov_b32 v3, 0 | s_mov_b64 exec, -1"
            " | global_store_dword v1, v3, s[6:7] offset:1024"
        ),
        1,
        2,
        error("W1"),
    ),
    "load_before_an_unused_one": (
        reload_and("global_store_dword v1, v4, s[6:7] offset:1024", first="global_load_dword v4, v5, s[6:7]"),
        1,
        2,
        error("W1"),
    ),
    "nobody_raises": (pair("s_nop 0", poll()), 2, 1, error("B6", "deadlock")),
    "polling_through_a_barrier": (
        f"{CONSTANTS} | {poll(f'{BARRIER} | global_load_dword v3, v5, s[6:7] sc1')}",
        2,
        2,
        error("B6", "deadlock"),
    ),
}
GRID_BARRIER = (
    f"{CONSTANTS} | s_load_dword s8, s[4:5], 0 | s_mov_b64 exec, 1 | s_cmp_lg_u32 s3, 0 | s_cbranch_scc1 @meet | {ADD}"
    f" | @poll: | global_load_dword v3, v5, s[6:7] offset:1024 sc1 | {WAIT} | v_cmp_gt_u32 vcc, s8, v3"
    f" | s_cbranch_vccnz @poll | @meet: | {BARRIER}"
)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    bodies = {name: case[0] for name, case in CASES.items()} | {"grid_barrier": GRID_BARRIER}
    return assembled(tmp_path_factory.mktemp("hand_offs"), bodies)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_verdict(module, name, reverse):
    _, groups, waves, expected = CASES[name]
    report = module[name].launch(counting(), zeros(), grid=groups, block=64 * waves, reverse=reverse)
    assert sorted(set(verdicts(report))) == expected


@pytest.mark.parametrize(("name", "total"), [("lock", 9), ("swap_loop", 18)])
def test_every_increment_counts_once_however_often_the_launch_is_run(module, name, total):
    out = zeros()
    module[name].launch(counting(), out, grid=9, block=64 * CASES[name][2])
    assert out[0] == total


@pytest.mark.parametrize(("groups", "expected"), [(608, []), (609, error("B6", "deadlock"))])
def test_grid_barrier_needs_every_workgroup_to_be_resident(module, groups, expected):
    """gfx942 has 304 compute units of 32 waves."""
    report = module["grid_barrier"].launch(np.uint32([groups]), zeros(), grid=groups, block=1024)
    assert verdicts(report) == expected
