"""How test harnesses say that a test started, passed or failed, and what an assertion looks like."""

from typing import Final

from drywarp.explain.rule import Cause, Family, Role

_started = Family(Role.BOUNDARY)
_passed = Family(Role.TEST_PASSED)
_failed = Family(Role.TEST_FAILED, Cause.CODE)
_report = Family(Role.REPORT)
_summary = Family(Role.CLOSING, Cause.CODE)
_assertion = Family(Role.DIAGNOSTIC, Cause.CODE)

# These run whole test programs, and may print the output of one after they say that it failed.
RUNNERS: Final = (
    _passed(
        "ctest-passed",
        r"Test +#\d+: .*(Passed|\*\*\*Skipped|Not Run \(Disabled\)) +[\d.]+ sec",
        example="1/5 Test #1: handle ....   Passed    0.01 sec",
    ),
    _failed("ctest-failed", r"Test +#\d+: .*\*\*\*", example="4/5 Test #4: gemm ....***Failed    0.01 sec"),
    _started("ctest-started", r"^ +Start +\d+: ", example="    Start 4: gemm"),
    _summary(
        "ctest-summary", r"^\d+% tests passed, [1-9]", example="80% tests passed, 1 tests failed out of 5"
    ),
    _failed(
        "bazel-test-failed",
        r"^(FAIL|TIMEOUT): @*//",
        r"^@*//\S+ +(FAILED|TIMEOUT) in ",
        example="FAIL: //blas:gemm_test (see test.log)",
    ),
    _failed(
        "meson-test-failed",
        r"^\s*\d+/\d+ .* (FAIL|TIMEOUT) +[\d.]+s",
        example="1/2 tiles:gemm FAIL   0.15s   exit status 1",
    ),
    _passed(
        "meson-test-passed", r"^\s*\d+/\d+ .* (OK|EXPECTEDFAIL) +[\d.]+s", example="2/2 tiles:pack OK   0.01s"
    ),
)

RULES: Final = (
    *RUNNERS,
    _started("gtest-started", r"\[ RUN      \] ", example="[ RUN      ] Gemm.Tail"),
    _passed("gtest-passed", r"\[ +(OK|SKIPPED) \] ", example="[       OK ] Gemm.Tail (0 ms)"),
    _failed("gtest-failed", r"\[  FAILED  \] ", example="[  FAILED  ] Gemm.Tail (0 ms)"),
    _assertion("gtest-failure", r"(:\d+|unknown file): Failure$", example="gemm_test.cc:12: Failure"),
    _assertion(
        "catch-failure",
        r"[:(]\d+\)?: (FAILED:|(FATAL )?ERROR: (CHECK|REQUIRE|test case))",
        example="gemm_test.cpp:12: FAILED:",
    ),
    _passed(
        "pytest-passed",
        r"::\S.* (PASSED|XFAIL|XPASS|SKIPPED)\b",
        r"^(\[gw\d+\] \[ *\d+%\] )?(PASSED|XFAIL)\b",
        example="tests/test_grid.py::test_blocks PASSED [ 50%]",
    ),
    _failed(
        "pytest-failed",
        r"::\S.* (FAILED|ERROR)( +\[ *\d+%\])?$",
        r"^FAILED( +\[ *\d+%\])?$",
        r"^(\[gw\d+\] \[ *\d+%\] )?(FAILED|ERROR) \S+\.py\b",
        example="FAILED tests/test_grid.py::test_blocks - assert 4 == 5",
    ),
    _started(
        "pytest-started",
        r"^\S+\.py::\S",
        r"^=+ test session starts =",
        example="tests/test_grid.py::test_blocks",
    ),
    _report("pytest-report", r"^=+ (FAILURES|ERRORS) =", example="===== FAILURES ====="),
    _assertion(
        "pytest-assertion",
        r"^E +(assert |AssertionError|Failed: |fixture '.*' not found)",
        example="E       assert 4 == 5",
    ),
    _passed(
        "test-passed",
        r" \.\.\. (ok|skipped|ignored|expected failure)\b",
        r"^\s*ok( \d+\b|$)",
        r"^\s*not ok .*# (TODO|SKIP)",
        r"\.t \.+ ok",
        r"^\s*--- (PASS|SKIP): ",
        r"^ ?(PASS|XFAIL|SKIP):? ",
        r"^\s*(✓|✔|√) ",
        r"Tests run: \d+, Failures: 0, Errors: 0",
        example="test grid::blocks ... ok",
    ),
    _failed(
        "test-failed",
        r" \.\.\. (FAILED|FAIL|ERROR)$",
        r"^\s*not ok\b",
        r"^\s*--- FAIL: ",
        r"^ ?(FAIL|XPASS|UNRESOLVED):? +\S",
        r"^ERROR: \w+ \([\w.]+\)",
        r"^\s*✖ \D",
        r"^\s*✕ ",
        r"<<< (FAILURE|ERROR)!",
        r"^\S.* > .* FAILED$",
        r"\*\*\* FAILED \*\*\*",
        r"^\s*\d+\) (Failure|Error):$",
        r"^(Failure|Error):$",
        r"^\s*\[(FAIL|Fail)\] ",
        r"^\s*Failed \S+ \[\d+ m?s\]",
        example="not ok 3 - pads the last tile",
    ),
    _started(
        "test-started",
        r"^=== RUN ",
        r"^\s*# Subtest: ",
        r"^running \d+ tests?$",
        example="=== RUN   TestBlocks",
    ),
    _report(
        "test-report",
        r"^={70}$",
        r"^[Ff]ailures:$",
        r"^\s*\d+ failing$",
        r"^There (was|were) \d+ (failure|error)s?:",
        example="failures:",
    ),
    _assertion(
        "assertion",
        r"Assertion [`'\"].*failed",
        r"\bAssertion failed\b",
        r"^\s*[\w.]*(Assertion\w*(Error|Exception)|ComparisonFailure)\b",
        r"\bCheck failed: ",
        r"^#\s+Failed test\b",
        r"^\s*Failure/Error: ",
        r"^Failed asserting that ",
        r"^\s+\w+_test\.go:\d+: ",
        r"^\s*expect\(.*\)\.\w+",
        r'^File ".*", line \d+, in \S+$',  # doctest
        r"^\s*Error Trace:",
        r"^\s*\(in test file \S+, line \d+\)",
        r'\(\d+\): (fatal )?error: in "',
        example="unit: unit.cpp:9: int main(): Assertion `max_error < 1e-5' failed.",
    ),
    _started("jest-console", r"^\s*● Console$", example="  ● Console"),
    _failed("jest-failed", r"^\s*● \S", example="  ● pads the last tile"),
    _summary(
        "tests-failed",
        r"^=* ?[1-9]\d* failed\b",
        r"^test result: FAILED",
        r"^FAILED \((failures|errors)=",
        r"^Result: FAIL",
        r"^\s*Tests: +[1-9]\d* failed",
        r"^\d+ examples?, [1-9]\d* failure",
        r"^FAIL$",
        example="test result: FAILED. 1 passed; 1 failed",
    ),
    _assertion(
        "no-tests",
        r"^No tests were found!!!",
        r"^=* ?no tests ran in ",
        r"^ERROR: No test targets were found",
        example="No tests were found!!!",
    ),
)
