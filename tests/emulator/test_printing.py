"""Device printf and assert, through the real device library."""

from pathlib import Path

import numpy as np
import pytest

import drywarp
from tests.support.compilers import compile_opencl
from tests.support.device_library import compile_with_library

SOURCE = Path(__file__).with_name("printing.hip")
BUILDS = {
    "hostcall": (["-O2"], 5),
    "unoptimised": (["-O0"], 5),
    "version 4": (["-O2"], 4),
    "buffered": (["-O2", "-mprintf-kind=buffered"], 6),
}
LONG = "a text that is too long for one packet of seven words, and takes two"


@pytest.fixture(scope="module", params=BUILDS)
def build(request):
    return request.param


@pytest.fixture(scope="module")
def module(build, tmp_path_factory):
    flags, version = BUILDS[build]
    return drywarp.load(
        compile_with_library(SOURCE, tmp_path_factory.mktemp("printing"), *flags, version=version)
    )


def test_each_kind_of_argument(module, build, capsys):
    result = np.full(1, -5, np.int32)
    report = module["each_kind"].launch(
        result, bytearray(b"12345678\0"), -7, np.float32(2.5), grid=1, block=1
    )
    expected = "-7| 2.50|12345678|B|1099511627776|0xff|abc   |  -7|0x1234|%|é\n"
    assert (report.findings, capsys.readouterr().out) == ((), expected)
    assert result[0] == (0 if build == "buffered" else len(expected.encode()))


def test_a_format_that_is_not_a_constant(module, capsys):
    module["own_format"].launch(bytearray(b"%03d of %g\0"), 5, grid=1, block=1)
    assert capsys.readouterr().out == "005 of 0.5"


def test_every_thread_prints_once_in_an_order_that_threads_do_not_change(module, capsys):
    outputs = []
    for threads in (1, 3):
        assert not module["odd_threads"].launch(grid=3, block=70, threads=threads).findings
        outputs.append(capsys.readouterr().out.splitlines())
    expected = [f"{group} {n} {'short' if n % 3 else LONG}" for group in range(3) for n in range(1, 70, 2)]
    assert outputs[0] == outputs[1]
    assert sorted(outputs[0]) == sorted(expected)


def test_printing_hides_no_race(module, capsys):
    report = module["race_across_printf"].launch(np.zeros(2, np.int32), grid=2, block=1)
    assert [finding.kind for finding in report.findings] == ["global-race"]
    assert capsys.readouterr().out == "here\n" * 2


def test_a_failed_assertion_prints_and_traps(module, capsys):
    values = np.zeros(512, np.int32)
    assert not module["check"].launch(values, grid=4, block=128).findings
    values[300] = -1
    (finding,) = module["check"].launch(values, grid=4, block=128).findings
    (line,) = capsys.readouterr().out.splitlines()
    assert line.endswith("assertion `values[blockIdx.x * blockDim.x + threadIdx.x] >= 0' failed.")
    assert finding.kind == "trap"
    assert line in str(finding.details)


def test_another_call_to_the_host_is_incomplete(module):
    with pytest.raises(drywarp.Incomplete, match="only printf is served"):
        module["call_function"].launch(grid=1, block=1)


def test_the_printf_of_opencl_is_incomplete(tmp_path):
    source = """
    int printf(__constant const char *, ...);
    __global char *__printf_alloc(unsigned size) {
      return *((__global char *__global *__constant *)__builtin_amdgcn_implicitarg_ptr())[9];
    }
    __kernel void k(int n) { printf("%d", n); }
    """
    with pytest.raises(drywarp.Incomplete, match="does not offer: OpenCL's printf"):
        drywarp.load(compile_opencl(source, tmp_path))["k"].launch(1, grid=1, block=1)
