"""Faults in Triton kernels are reported at their Python lines, and never pass silently."""

import contextlib
import linecache

import numpy as np
import pytest
import triton
import triton.language as tl

import drywarp
import drywarp.triton
from drywarp.triton import Failed, emulate

ARCHS = pytest.mark.parametrize("arch", ["gfx942", "gfx950"])


@triton.jit
def unmasked(source, target, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + offsets)
    tl.store(target + offsets, values, offsets < count)


@triton.jit
def accumulate(values, total, ATOMIC: tl.constexpr):
    part = tl.sum(tl.load(values + tl.program_id(0) * 256 + tl.arange(0, 256)))
    if ATOMIC:
        tl.atomic_add(total, part)
    else:
        before = tl.load(total)
        tl.store(total, before + part)


@triton.jit
def reverse(values, scratch, BARRIER: tl.constexpr):
    offsets = tl.arange(0, 256)
    tl.store(scratch + offsets, tl.load(values + offsets))
    if BARRIER:
        tl.debug_barrier()
    mirrored = tl.load(scratch + 255 - offsets)
    tl.store(values + offsets, mirrored)


@triton.jit
def add_under_lock(values, total, lock):
    offsets = tl.arange(0, 256)
    part = tl.load(values + tl.program_id(0) * 256 + offsets)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + offsets, tl.load(total + offsets) + part)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def scale_in_place(values, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    tl.store(values + offsets, tl.maximum(2 * tl.load(values + offsets, inside), 5), inside)


@triton.jit
def center_in_place(values):
    row = tl.load(values + tl.arange(0, 32))
    tl.store(values + tl.arange(0, 32), row - tl.max(row))


@triton.jit
def copy_and_clear(values, out):
    first = tl.load(values + tl.arange(0, 256) % 16)
    tl.store(out + tl.arange(0, 256), first)
    tl.store(values + tl.arange(0, 16), -1)


@triton.jit
def count_up(out, limit):
    value = tl.load(out)
    for _ in range(limit):
        value = value * value + 1
    tl.store(out, value)


@triton.jit(debug=True)
def check_positive(x):
    tl.device_print("x is", tl.load(x))
    tl.device_assert(tl.load(x) > 0, "x must be positive")


def lines(finding):
    return {linecache.getline(site.file, site.line).strip() for site in finding.sites}


def read_too_far():
    unmasked[(4,)](np.ones(1000, np.float32), np.zeros(1000, np.float32), 1000, BLOCK=256)


@ARCHS
def test_an_unmasked_load_fails_at_its_launch(arch):
    with pytest.raises(Failed) as caught, emulate(arch):  # noqa: PT012
        read_too_far()
        pytest.fail("the launch returned")
    (finding,) = caught.value.report.findings
    assert (finding.kind, finding.arch, finding.kernel) == ("out-of-bounds", arch, "unmasked")
    assert finding.artifact.endswith("test_findings.py")
    assert lines(finding) == {"values = tl.load(source + offsets)"}
    assert "source[1000]" in str(caught.value)
    assert "BLOCK=256, num_warps=4" in str(caught.value)


@ARCHS
def test_programs_race_for_a_total_unless_they_use_an_atomic(arch):
    values, total = np.arange(1024, dtype=np.float32), np.zeros(1, np.float32)
    with emulate(arch, strict=False) as session:
        accumulate[(4,)](values, total, ATOMIC=True)
        assert (total[0], session.findings) == (values.sum(), ())
        accumulate[(4,)](values, total, ATOMIC=False)
    assert [report.status for report in session.reports] == ["passed", "failed"]
    assert {finding.kind for finding in session.findings} == {"global-race"}
    assert {"before = tl.load(total)", "tl.store(total, before + part)"} in map(lines, session.findings)


@ARCHS
def test_waves_race_through_memory_unless_a_barrier_parts_them(arch):
    values, scratch = np.arange(256, dtype=np.int32), np.zeros(256, np.int32)
    with emulate(arch, strict=False) as session:
        reverse[(1,)](values, scratch, BARRIER=True)
        assert (values.tolist(), session.findings) == (list(range(255, -1, -1)), ())
        reverse[(1,)](values, scratch, BARRIER=False)
    assert {finding.kind for finding in session.findings} == {"global-race"}
    pair = {
        "tl.store(scratch + offsets, tl.load(values + offsets))",
        "mirrored = tl.load(scratch + 255 - offsets)",
    }
    assert pair in map(lines, session.findings)


@pytest.mark.parametrize("arch", ["gfx942", "sm_80"])
def test_threads_that_only_repeat_the_load_of_a_small_tensor_do_not_race(arch):
    values = np.arange(40, dtype=np.int32)
    with emulate(arch) as session:
        scale_in_place[(3,)](values, 40, BLOCK=16)
        center_in_place[(1,)](values.copy())
    assert (values.tolist(), session.findings) == ([max(2 * each, 5) for each in range(40)], ())


@pytest.mark.parametrize("arch", ["gfx942", "sm_80"])
def test_a_repeated_load_races_if_its_value_is_stored(arch):
    with emulate(arch, strict=False) as session:
        copy_and_clear[(1,)](np.arange(16, dtype=np.int32), np.zeros(256, np.int32))
    assert {(each.kind, each.severity) for each in session.findings} == {("global-race", "error")}


@ARCHS
def test_a_spin_lock_orders_programs(arch):
    values, total = np.arange(1024, dtype=np.int32), np.zeros(256, np.int32)
    with emulate(arch) as session:
        add_under_lock[(4,)](values, total, np.zeros(1, np.int32))
    assert total.tolist() == values.reshape(4, 256).sum(axis=0).tolist()
    assert not [finding for finding in session.findings if finding.severity == "error"]


def test_a_failed_assertion_is_a_trap_with_its_text(capfd):
    with pytest.raises(Failed, match="x must be positive") as caught, emulate():
        check_positive[(1,)](np.full(1, -7, np.int32), num_warps=1)
    (finding,) = caught.value.report.findings
    assert (finding.kind, lines(finding)) == (
        "trap",
        {'tl.device_assert(tl.load(x) > 0, "x must be positive")'},
    )
    assert "x is: -7" in "".join(capfd.readouterr())


def test_a_caught_failure_still_fails_the_block():
    with pytest.raises(Failed, match="out-of-bounds"), emulate(), contextlib.suppress(Exception):
        read_too_far()


def test_a_fault_that_repeats_is_listed_once():
    with emulate(strict=False) as session:
        read_too_far()
        read_too_far()
    assert (len(session.reports), len(session.findings), session.report.status) == (2, 1, "failed")


@pytest.mark.parametrize("strict", [True, False])
def test_an_incomplete_launch_raises_even_if_it_is_caught(strict):
    with pytest.raises(drywarp.Incomplete), emulate(strict=strict, max_instructions=1000):  # noqa: SIM117
        with pytest.raises(drywarp.Incomplete, match="1,000"):
            count_up[(1,)](np.zeros(1, np.int32), 10**9)


def test_a_block_that_launches_nothing_is_incomplete():
    with pytest.raises(drywarp.Incomplete, match="no Triton kernel was launched"), emulate():
        count_up[(0,)](np.zeros(1, np.int32), 10**9)
