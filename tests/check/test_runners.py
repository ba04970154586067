"""Results are read from real test runners, whatever their exit codes say."""

import subprocess
from pathlib import Path

import pytest

from drywarp.build.backends import gpus_here
from tests.support.project import CPU, Project
from tests.support.tools import lacking, tool

CTEST = """
    add_test(good true)
    add_test(bad false)
    add_test(gpu sh -c "exit 77")
    set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
    add_test(hollow $ENV{GTEST} --gtest_filter=*Gpu)
    add_test(whole $ENV{GTEST} --gtest_filter=-*Bad)
    add_test(off true)
    set_tests_properties(off PROPERTIES DISABLED ON)
    add_test(device sh -c "echo no CUDA-capable device is detected; exit 1")
"""
GTEST = """
    #include <gtest/gtest.h>
    TEST(T, Good) {}
    TEST(T, Bad) { FAIL(); }
    TEST(T, Gpu) { GTEST_SKIP() << "needs a GPU"; }
"""
PYTEST = """
    import unittest
    class T(unittest.TestCase):
        def test_good(self): pass
        def test_bad(self): assert False
        def test_gpu(self): self.skipTest("needs a GPU")
"""
DEVICE = """
    def test_first(): raise RuntimeError("hipErrorNoDevice")
    def test_second(): assert False
"""
# The command, the status, the kind of finding, and the number of tests that passed.
CASES = {
    "ctest": ("ctest -R 'good|gpu|off'", "passed", None, 1),
    "ctest-none": ("ctest -R nothing", "incomplete", "no-tests", 0),
    "ctest-error": ("ctest -R nothing --no-tests=error", "incomplete", "no-tests", 0),
    "ctest-no-file": ("cd $DRYWARP_BUILD; ctest", "incomplete", "no-tests", 0),
    "ctest-skipped": ("ctest -R gpu", "incomplete", "no-tests", 0),
    "ctest-hollow": ("ctest -R hollow", "incomplete", "no-tests", 0),
    "ctest-whole": ("ctest -R 'hollow|whole'", "passed", None, 1),
    "ctest-second": ("ctest -R good; ctest -R nothing", "incomplete", "no-tests", 1),
    "ctest-swallowed": ("ctest -R 'good|bad' || true", "failed", "step-failed", 1),
    "ctest-quiet": ("ctest -Q -R nothing", "incomplete", None, 0),
    "ctest-quiet-wrapped": ("timeout 60 ctest -Q --test-dir $DRYWARP_OUT -R nothing", "incomplete", None, 0),
    "ctest-list": ("ctest -N", "passed", None, 0),
    "ctest-device": ("ctest -R 'good|device'", "incomplete", None, 1),
    "ctest-device-bad": ("ctest -R 'bad|device'", "failed", "step-failed", 0),
    "gtest": ("$GTEST --gtest_filter=-*Bad --gtest_color=yes", "passed", None, 1),
    "gtest-none": ("$GTEST --gtest_filter=Nothing", "incomplete", "no-tests", 0),
    "gtest-skipped": ("$GTEST --gtest_filter=*Gpu", "incomplete", "no-tests", 0),
    "gtest-swallowed": ("$GTEST || true", "failed", "step-failed", 1),
    "pytest": ("$PYTEST -k 'not bad'", "passed", None, 1),
    "pytest-none": ("$PYTEST -q -k nothing", "incomplete", "no-tests", 0),
    "pytest-skipped": ("$PYTEST -q -k gpu", "incomplete", "no-tests", 0),
    "pytest-swallowed": ("$PYTEST || true", "failed", "step-failed", 1),
    "pytest-quiet": ("$PYTEST -qq -k 'not bad'; $PYTEST -k good", "passed", None, 2),
    "pytest-quiet-skipped": ("$PYTEST -qq -k gpu", "incomplete", "no-tests", 0),
    "pytest-quiet-swallowed": ("$PYTEST -qq || true", "failed", "step-failed", 1),
    "pytest-device": ("$PYTEST device.py -k first", "incomplete", None, 0),
    "pytest-device-bad": ("$PYTEST device.py", "failed", "step-failed", 0),
    "compiler-device": ("echo 'int i = hipErrorNoDevice;' | g++ -xc++ -", "failed", "step-failed", 0),
    "linter": ("echo 0 errors in 1.2s", "passed", None, 0),
    "unittest-skipped": ("$DRYWARP_PYTHON -m unittest -k gpu", "incomplete", "no-tests", 0),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    tool("ctest")
    if not Path("/usr/include/gtest/gtest.h").exists():
        lacking("libgtest-dev")
    folder = tmp_path_factory.mktemp("runners")
    components = "".join(f'[component.{name}]\nsteps.run = "{case[0]}"\n' for name, case in CASES.items())
    components = components.replace('"ctest', '"cp CTestTestfile.cmake $DRYWARP_OUT; cd $DRYWARP_OUT; ctest')
    components += '[component.marked]\nsteps = [{ run = "false", gpu = true }, { run = "true" }]'
    project = Project(
        folder,
        CPU + components,
        {"CTestTestfile.cmake": CTEST, "t.cc": GTEST, "test_t.py": PYTEST, "device.py": DEVICE},
    )
    subprocess.run(
        [tool("g++"), "t.cc", "-lgtest", "-lgtest_main", "-o", "../gtest"], cwd=project.root, check=True
    )
    return project.check(
        GTEST=str(folder / "gtest"), PYTEST=tool("pytest"), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"
    )


@pytest.mark.parametrize("name", CASES)
def test_a_runner_s_own_words_decide(report, name):
    if "device" in name and gpus_here():
        pytest.skip("this machine has a GPU")
    _, status, kind, passed = CASES[name]
    (job,) = (job for job in report["jobs"] if job["id"] == f"{name}/cpu")
    kinds = [finding["kind"] for finding in report["findings"] if finding["job"] == job["id"]]
    assert (job["status"], kinds, job["builds"][0]["tests"]) == (status, [kind] if kind else [], passed)


def test_what_did_not_run_is_listed(report):
    if gpus_here():
        pytest.skip("this machine has a GPU")
    assert "2 of 3 tests skipped under ctest, and so not run (gpu, off)" in report.excused
    assert "(T.Gpu)" in report.excused
    assert "marked on cpu, step 1 of 2 (run): not run, since it needs a GPU" in report.excused
    assert "1 test needed a GPU" in report.unchecked
