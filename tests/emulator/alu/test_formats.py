"""Every code of each narrow format, and every rounding boundary, against NumPy and ml_dtypes."""

import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.native.machine import OVERRIDE
from tests.emulator.alu.bench import Bench

FORMATS = {  # what widens it, and what narrows to it
    "float16": ("gfx950", "v_cvt_f32_f16 v0, v1", "v_cvt_f16_f32 v0, v1"),
    "bfloat16": ("gfx950", "v_cvt_f32_bf16 v0, v1", "v_cvt_pk_bf16_f32 v0, v1, 0"),
    "float8_e4m3fn": ("gfx950", "v_cvt_f32_fp8 v0, v1", "v_cvt_pk_fp8_f32 v0, v1, 0"),
    "float8_e5m2": ("gfx950", "v_cvt_f32_bf8 v0, v1", "v_cvt_pk_bf8_f32 v0, v1, 0"),
    "float8_e4m3fnuz": ("gfx942", "v_cvt_f32_fp8 v0, v1", "v_cvt_pk_fp8_f32 v0, v1, 0"),
    "float8_e5m2fnuz": ("gfx942", "v_cvt_f32_bf8 v0, v1", "v_cvt_pk_bf8_f32 v0, v1, 0"),
    "float4_e2m1fn": (
        "gfx950",
        "v_cvt_scalef32_pk_f32_fp4 v[0:1], v1, 1.0",
        "v_cvt_scalef32_pk_fp4_f32 v0, v1, 0, 1.0",
    ),
}


def through(arch, line, words):
    bench, results = Bench(arch), []
    for chunk in np.resize(words, (-(-len(words) // 64), 64)):
        bench.v[1] = chunk
        results.append(bench.run(line).v[0].copy())
    return np.concatenate(results)[: len(words)]


def assert_same(actual, expected):
    assert_array_equal(
        *(np.where(np.isnan(each), np.float32("nan"), each).view(np.uint32) for each in (actual, expected))
    )


@pytest.mark.parametrize("name", FORMATS)
@np.errstate(all="ignore")
def test_widening_and_narrowing(name):
    (arch, widen, narrow), dtype = FORMATS[name], np.dtype(name)
    count = 1 << ml_dtypes.finfo(dtype).bits
    codes = np.arange(count, dtype=f"u{dtype.itemsize}")
    values = codes.view(dtype).astype(np.float32)
    assert_same(through(arch, widen, codes).view(np.float32), values)

    numbers = np.unique(values[np.isfinite(values)]).astype(np.float64)
    numbers = np.concatenate([[2 * numbers[0] - numbers[1]], numbers, [2 * numbers[-1] - numbers[-2]]])
    ties = ((numbers[1:] + numbers[:-1]) / 2).astype(np.float32).view(np.uint32)
    inputs = np.concatenate([values.view(np.uint32), ties - 1, ties, ties + 1])
    narrowed = (through(arch, narrow, inputs) % count).astype(codes.dtype).view(dtype)
    assert_same(narrowed.astype(np.float32), inputs.view(np.float32).astype(dtype).astype(np.float32))


def test_a_cpu_without_f16c_and_fma_gives_the_same_results():
    if os.uname().machine != "x86_64":
        pytest.skip("the older CPU is an x86")
    chosen = (
        "v_cvt_f16_f32 v_cvt_f32_f16 v_pk_fma_f16 v_fma_f32 v_fma_f64 v_exp_f32 v_rndne_f64 v_cvt_u32_f32"
    )
    tests = [Path(__file__).with_name("test_vector_ops.py"), "-k", " or ".join(chosen.split())]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    child = subprocess.run(
        command, env=os.environ | {OVERRIDE: "x86-64-v2"}, capture_output=True, text=True, check=False
    )
    assert child.returncode == 0, child.stdout
