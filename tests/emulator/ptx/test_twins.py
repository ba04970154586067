"""Each rule of PTX has a clean kernel with the right values, and twins that break it in one place."""

from typing import NamedTuple

import numpy as np
import pytest

import drywarp
from tests.emulator.ptx.compiled import LEVELS, SOURCES, module, of_text

DATA = np.arange(1, 513, dtype=np.int32) ** 2
FIRST, THREADS = DATA[:64], np.arange(64)


class Twins(NamedTuple):
    values: object
    faults: list[str]  # a kind and a rule for each
    grid: int = 1
    block: int = 64


TWINS = {
    "warp_sum": Twins(FIRST.reshape(2, 32).sum(1), ["shared-race P2"]),
    "warp_exchange_in_global": Twins(FIRST[THREADS ^ 1], ["global-race P2"]),
    "half_warps": Twins(FIRST[THREADS ^ 1], ["shared-race P2"]),
    "syncwarp_in_both_branches": Twins(FIRST[THREADS ^ 1], ["shared-race P2"]),
    "one_store_by_all": Twins(FIRST[::32], ["global-race P2"]),
    "reversal": Twins(FIRST[::-1], ["shared-race P3"] * 2),
    "early_return": Twins(FIRST[39::-1], ["barrier-divergence P3"]),
    "barrier_in_both_branches": Twins(FIRST[::-1], ["barrier-divergence P3"]),
    "named_barrier": Twins(FIRST[31::-1], ["shared-race P3", "shared-race P3", "deadlock P3"], block=96),
    "shuffle_orders_nothing": Twins(FIRST[THREADS ^ 1], ["shared-race P2"] * 2),
    "partial_shuffle": Twins(FIRST[1:15], ["barrier-divergence P5"] * 3),
    "copy_then_reverse": Twins(FIRST[::-1], ["shared-race P6"] * 3),
    "copy_in_stages": Twins(DATA[:384].reshape(6, 64).sum(0)[::-1], ["shared-race P6", "shared-race P3"]),
    "copy_twice": Twins(FIRST, ["shared-race P6"]),
    "copy_to_mbarrier": Twins(FIRST[::-1], ["shared-race P3", "shared-race P8"]),
    "counter": Twins([DATA[:128].sum()], ["global-race P8", "global-race P7", "global-race P8"], grid=2),
    "volatile_exchange": Twins(FIRST[THREADS ^ 1], ["shared-race P2"]),
    "volatile_value": Twins([1], ["global-race P8"], grid=2),
    "fenced_hand_off": Twins([1], [*["global-race P8"] * 3, "deadlock B6"], grid=2),
    "released_hand_off": Twins(FIRST[::-1], ["global-race P8"] * 3, grid=2),
    "fence_then_barrier": Twins(FIRST[::-1], ["global-race P8"], grid=2),
    "acquire_then_shuffle": Twins([1] * 32, ["global-race P3"]),
    "spin_lock": Twins([DATA[:128].sum()], ["global-race P8"], grid=2),
    "hand_off_in_shared": Twins([1], ["shared-race P8"]),
    "bounds": Twins(FIRST, ["out-of-bounds P9"] * 5),
    "unwritten": Twins(FIRST[::-1], ["uninitialized-shared B4"]),
}
# A sum with no atomic, or with no fence in its lock, races within a warp, within a block and between blocks.
MANY_SIDED = {("counter", 1), ("counter", 3), ("spin_lock", 1)}


def launch(level, name, fault, **options):
    out, twins = np.zeros(64, np.int32), TWINS[name]
    kernel = module("twins", level)[f"{name}<{fault}>"]
    report = kernel.launch(DATA, out, np.zeros(65, np.int32), grid=twins.grid, block=twins.block, **options)
    return report, out[: len(twins.values)]


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("reverse", [False, True])
def test_a_clean_kernel_has_no_finding(reverse, level, name):
    report, out = launch(level, name, 0, reverse=reverse)
    assert not report.findings, str(report)
    np.testing.assert_array_equal(out, TWINS[name].values)


@pytest.mark.parametrize(
    ("name", "fault"), [(name, n + 1) for name, twins in TWINS.items() for n in range(len(twins.faults))]
)
@pytest.mark.parametrize("level", LEVELS)
def test_a_faulty_twin_breaks_its_rule(level, name, fault):
    report, _ = launch(level, name, fault)
    found = {f"{each.kind} {each.rule}" for each in report.findings if each.severity == "error"}
    expected = TWINS[name].faults[fault - 1]
    assert expected in found, str(report)
    assert {each.kind for each in report.findings} == {expected.split()[0]}, str(report)
    assert len(found) == 1 or (name, fault) in MANY_SIDED, str(report)


def test_every_twin_is_run():
    assert len(module("twins", LEVELS[0])) == sum(len(twins.faults) + 1 for twins in TWINS.values())


@pytest.mark.parametrize("level", LEVELS)
def test_a_race_names_both_lines_and_both_threads(level):
    (finding,) = launch(level, "reversal", 1)[0].findings
    lines = (SOURCES / "twins.cu").read_text().splitlines()
    texts = [lines[site.line - 1].strip() for site in finding.sites]
    assert texts == ["held[THREAD] = data[THREAD];", "out[THREAD] = held[63 - THREAD];"]
    assert sum(32 * site.wave + site.lane for site in finding.sites) == 63


def hand_off(folder, before_flag, after_flag):
    """The findings when block 1 raises a relaxed flag, and block 0 waits for it."""
    body = f"""mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;
        {before_flag} st.relaxed.gpu.u32 [flag], 1; ret;
        wait: ld.relaxed.gpu.u32 %r1, [flag]; setp.eq.u32 %p1, %r1, 0; @%p1 bra wait; {after_flag}"""
    kernel = drywarp.load(of_text(folder, body, before=".global .u32 flag;"))["kernel"]
    return [(each.severity, each.rule) for each in kernel.launch(DATA.copy(), grid=2, block=1).findings]


@pytest.mark.parametrize("writer", ["release", "acquire"])
@pytest.mark.parametrize("reader", ["release", "acquire"])
def test_a_one_way_fence_serves_only_its_own_side(tmp_path, reader, writer):
    found = hand_off(
        tmp_path, f"st.u32 [%out], 5; fence.{writer}.gpu;", f"fence.{reader}.gpu; ld.u32 %r2, [%out];"
    )
    assert found == ([] if (writer, reader) == ("release", "acquire") else [("error", "P8")])


@pytest.mark.parametrize(("barrier", "severity"), [("bar.sync 0;", "warning"), ("", "error")])
def test_a_read_before_a_barrier_and_a_relaxed_flag_is_only_a_warning(tmp_path, barrier, severity):
    assert hand_off(tmp_path, f"ld.u32 %r2, [%out]; {barrier}", "st.u32 [%out], 5;") == [(severity, "P8")]
