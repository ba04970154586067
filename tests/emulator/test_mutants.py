"""A seeded sample of the mutation run in `make corpus`."""

import random

import pytest

import drywarp.triton
from benchmarks.race_mutation import mutating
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
