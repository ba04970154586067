"""What clang emits has no finding, and needs each wait that a reference says it needs."""

import random
import re
from pathlib import Path

import pytest

from drywarp.isa.effects import SCANNED_ARCHS
from drywarp.scan.run import scan
from tests.support.compilers import compile_hip
from tests.support.kernels import ZIG, build, run
from tests.support.reference import disassemble, early_uses

SOURCE = Path(__file__).parent.parent / "cases" / "compiled.hip"


def assembly(arch, *flags):
    device_only = [f"--offload-arch={arch}", "--cuda-device-only", "-nogpulib", "-nogpuinc"]
    return run(*ZIG, "clang", "-x", "hip", *device_only, *flags, "-S", SOURCE, "-o", "-")


@pytest.mark.parametrize("flags", ["-O0", "-O1 -g", "-O3", "-O2 -mllvm -amdgpu-s-branch-bits=5"])
@pytest.mark.parametrize("arch", SCANNED_ARCHS)
def test_no_finding(arch, flags, tmp_path):
    linked = build(tmp_path / "k.hsaco", assembly(arch, *flags.split()), arch)
    run(*ZIG, "ld.lld", "-shared", "--strip-all", linked.with_suffix(".o"), "-o", tmp_path / "stripped")
    for path in (linked, linked.with_suffix(".s"), tmp_path / "stripped"):
        outcome = scan([path])
        assert (outcome.findings, outcome.coverage.unchecked, outcome.coverage.kernels) == ((), (), 6)


def test_flat_loads_complete_in_order_only_without_lds(tmp_path):
    """With -mtgsplit, clang waits for flat loads as for global ones."""
    (source := tmp_path / "flat.hip").write_text(
        """
        #include "device.h"
        __device__ NOINLINE float dot(float *a, float *b, int i) {
          return a[i] * 3 + b[i] * a[i + 77] + b[i + 300];
        }
        KERNEL sum(float **rows, int i) {
          float own[8] = {1, 2, 3};
          *rows[2] = dot(i ? rows[0] : own, rows[1], i);
        }
        """
    )
    split = compile_hip(source, tmp_path, "-mtgsplit")
    text = split.with_suffix(".s").read_text()
    assert re.search(r"flat_load.*\n(?:(?!.*s_waitcnt).*\n)*\ts_waitcnt vmcnt\([1-9]\)\n", text)
    assert scan([split]).findings == ()
    for old, new in (("tg_split 1", "tg_split 0"), (r"vmcnt\([1-9]\)", "vmcnt(9)")):
        (mutant := tmp_path / "mutant.s").write_text(re.sub(old, new, text))
        assert {finding.rule for finding in scan([mutant]).findings} == {"R1"}


def test_a_removed_wait_is_found_exactly_if_a_register_needs_it(tmp_path):
    lines = assembly("gfx942", "-O2").splitlines()
    in_kernels = range(lines.index(next(line for line in lines if line.startswith("gemm:"))), len(lines))
    waits = [n for n in in_kernels if re.match(r"\ts_waitcnt", lines[n])]
    mutants = [
        build(tmp_path / f"{n}.hsaco", "\n".join(lines[:n] + lines[n + 1 :]))
        for n in random.Random(1).sample(waits, 16)
    ]
    found = {finding.artifact for finding in scan(mutants).findings if finding.kind == "register-hazard"}
    assert found == {str(path) for path in mutants if any(map(early_uses, disassemble(path).values()))}
    assert len(found) >= 10
