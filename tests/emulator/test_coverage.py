"""The share of the code that several launches reach together."""

import pytest
from msgspec.structs import replace

from drywarp.results.outcome import Coverage, Outcome, merge
from drywarp.runtime.tally import Tally
from tests.support.emulate import assembled

# A block of one work-item skips the second pair of moves, and a full wave skips the first.
FORK = """s_cmp_eq_u64 exec, 1 | s_cbranch_scc0 @full
v_mov_b32 v2, {0} | v_mov_b32 v3, {0} | s_endpgm
@full: | v_mov_b32 v2, 0 | v_mov_b32 v3, 0"""


def tallied(outcomes):
    tally = Tally()
    for outcome in outcomes:
        tally.add(outcome)
    return tally.outcome()


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return assembled(tmp_path_factory.mktemp("coverage"), {"one": FORK.format(1), "other": FORK.format(2)})


def launched(kernel, block):
    (runs,) = kernel.launch(None, None, grid=1, block=block).coverage.runs
    return Outcome(coverage=Coverage(kernels=1, runs=(replace(runs, kernel="one name"),)))


@pytest.mark.parametrize("add_up", [merge, tallied])
def test_launches_that_take_different_paths_add_up(module, add_up):
    (once,) = add_up([launched(module["one"], 1), launched(module["one"], 1)]).coverage.runs
    (both,) = add_up([launched(module["one"], 1), launched(module["one"], 64)]).coverage.runs
    assert (once.launches, once.instructions - once.reached) == (2, 3)
    assert (both.launches, both.instructions - both.reached) == (2, 0)


@pytest.mark.parametrize("add_up", [merge, tallied])
def test_two_kernels_of_one_name_stay_apart(module, add_up):
    coverage = add_up([launched(module["one"], 1), launched(module["other"], 64)]).coverage
    assert coverage.kernels == 2
    assert [runs.instructions - runs.reached for runs in coverage.runs] == [3, 3]
