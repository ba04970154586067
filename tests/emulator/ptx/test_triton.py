"""Triton's kernels for NVIDIA's GPUs give NumPy's values, and findings at their Python lines."""

import linecache

import numpy as np
import pytest
import triton
import triton.language as tl

import drywarp
import drywarp.triton
from tests.support.triton_workloads import WORKLOADS

USUAL = ("add", "softmax", "layer-norm", "matmul-fp16", "matmul-int8", "matmul-tf32", "attention-bf16-causal")


@triton.jit
def reverse(x, scratch, out, SYNCS: tl.constexpr):
    offsets = tl.arange(0, 128)
    tl.store(scratch + offsets, tl.load(x + offsets))
    if SYNCS:
        tl.debug_barrier()
    tl.store(out + offsets, tl.load(scratch + 127 - offsets))


@pytest.mark.parametrize(
    ("arch", "name"), [*(("sm_80", name) for name in USUAL), ("sm_75", "softmax"), ("sm_90", "softmax")]
)
def test_workload(arch, name):
    with drywarp.triton.emulate(arch) as session:
        WORKLOADS["gfx942"][name]()
    assert not session.findings, session.report
    assert [each.arch for each in session.report.coverage.runs] == [arch]


def test_a_product_on_hopper_is_incomplete_and_says_why():
    with pytest.raises(drywarp.Incomplete, match="wgmma is not modelled"), drywarp.triton.emulate("sm_90"):
        WORKLOADS["gfx942"]["matmul-fp16"]()


def test_a_race_is_shown_at_its_python_lines():
    x, scratch, out = np.arange(3 * 128, dtype=np.int32).reshape(3, 128)
    with drywarp.triton.emulate("sm_80", strict=False) as session:
        reverse[(1,)](x, scratch, out, True)
        np.testing.assert_array_equal(out, x[::-1])
        assert not session.findings
        reverse[(1,)](x, scratch, out, False)
    (finding,) = session.findings
    lines = [linecache.getline(site.file, site.line).split(" +")[0].strip() for site in finding.sites]
    assert (finding.kind, lines) == ("global-race", ["tl.store(scratch", "tl.store(out"])
    assert "tl.debug_barrier()" in finding.fix
