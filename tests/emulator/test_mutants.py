"""A seeded sample of the mutation run in `make corpus`."""

import random
from pathlib import Path

import pytest

import drywarp.triton
from benchmarks.race_mutation import mutating
from tests.emulator import kernels
from tests.support.kernels import build
from tests.support.tools import tool
from tests.support.triton_workloads import WORKLOADS


@pytest.mark.parametrize(
    ("arch", "name"), [("gfx942", "layer-norm"), ("gfx942", "matmul-fp16"), ("gfx950", "attention-fp16")]
)
def test_every_mutant_whose_output_changes_is_reported(arch, name):
    tool("llvm-objdump-22")
    with mutating(8, random.Random(1)) as verdicts, drywarp.triton.emulate(arch):
        WORKLOADS[arch][name]()
    harmful = [verdict for verdict in verdicts if verdict.changed]
    assert {verdict.change.line.mnemonic for verdict in harmful} == {"s_barrier", "s_waitcnt"}
    assert [verdict for verdict in harmful if not verdict.reported] == []


def test_a_backward_branch_that_is_no_loop_hides_no_race(tmp_path):
    """At -O3 this kernel's LDS reads lie under such a branch, and look like polls of a flag."""
    tool("llvm-objdump-22")
    source = Path(kernels.assembly("gfx942", "-O3")).read_text()
    module = drywarp.load(build(tmp_path / "kernels.hsaco", source))
    with mutating(1, random.Random(1)) as verdicts:
        kernels.make_case("game_of_life").launch(module)
    assert [(verdict.changed, verdict.reported) for verdict in verdicts if not verdict.change.counter] == [
        (True, True)
    ]
