"""Small written logs, one for each way of being misled. `>>` marks the line that should be picked."""

import pytest

from drywarp.explain.log import explain_text
from drywarp.explain.rule import Cause
from drywarp.explain.rules import OUTPUT_RULES
from tests.explain.samples import COMPILE_ERROR, EXITED, GITHUB_END, github_step

NO_HOST = "curl: (6) Could not resolve host: example.org"
CANCELLED = ">>##[error]The operation was canceled.\n"
LOST = "##[error]The runner has received a shutdown signal.\n"
PROGRESS = "".join(f"[{n}/500] Building CXX object error_{n}.o\n" for n in range(500))
CHATTER = "".join(f"tile {n} is ready\n" for n in range(500))

RETRY = "WARNING: Retrying (Retry(total=4)) after connection broken by '[Errno -2] Name or service not known'"
IO_ERROR = "OSError: [Errno 5] Input/output error\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    {}\n>>' + IO_ERROR
GTEST = (
    "[ RUN      ] A.B\nKeyError: 1\n[       OK ] A.B\n[ RUN      ] A.C\n>>a.cc:4: Failure\n[  FAILED  ] A.C\n"
)

CODE = {
    "GoogleTest under ctest": f"1/2 Test #1: a ...***Failed 0.1 sec\n{GTEST}    Start 2: b\n",
    "GoogleTest under Bazel": f"FAIL: //:a (see test.log)\n=== Test output for //:a:\n{GTEST}",
    "a misspelt package after a glitch": f"{RETRY}\n>>ERROR: No matching distribution found for nunpy\n",
    "a failed script, then a lost runner": github_step(
        "make", f">>KeyError: 1\nmake: *** [a] Error 1\n{LOST}"
    ),
    "far above the end": f"FAILED: a.inc\n>>error: bad tile\n{PROGRESS}ninja: build stopped: failed.\n",
    "a bug, then a lost runner": github_step("make", f">>{COMPILE_ERROR}\n{LOST}"),
    "a bug, then a cancellation": github_step("make", f">>{COMPILE_ERROR}\n{CANCELLED[2:]}"),
    "a killed compiler, and a bug": "FAILED: a.o\nc++: fatal error: Killed signal terminated program cc1plus\n"
    f"FAILED: b.o\n>>{COMPILE_ERROR}\nninja: build stopped: subcommand failed.\n",
    "a handled exception": f"ValueError: bad tile\n{CHATTER}>>error: unknown profile\n",
    "a script under CMake": ">>KeyError: 'arch'\nCMake Error at CMakeLists.txt:4 (message):\n  gen.py failed\n",
    "any class of exception": 'Traceback (most recent call last):\n  File "a.py", line 1\n    f()\n>>BadTile: 3\n',
    "a group within a step": github_step(
        "./ci", f"##[group]Run tests\n>>{COMPILE_ERROR}\n##[endgroup]\n", error=EXITED
    ),
    "an annotation in a step that passed": github_step("./lint", "##[error]a.c:1:1: error: style\n")
    + github_step("make", f">>##[error]{COMPILE_ERROR}\n", error=EXITED),
    "the first of many complaints": ">>" + "".join(f"a.py:{n}:1: F401 unused\n" for n in range(500)),
    "the first failed test": ">>1/2 Test #1: a ...***Failed 0.1 sec\n    Start 2: b\n"
    "b: b.cc:9: main: Assertion `x' failed.\n2/2 Test #2: b ...***Failed 0.1 sec\n",
    "a test that was meant to fail": "1: a.cc:3: Failure\n1: [  FAILED  ] A.B\n"
    "1/2 Test #1: a ...   Passed 0.1 sec\n>>2/2 Test #2: b ...***Failed 0.1 sec\n",
    "copied from a web page": f">>{COMPILE_ERROR}\n1 error generated.\n".replace(" ", "\xa0"),
    "a retry that worked": f"{NO_HOST}\nretrying\n>>error: unknown profile\n",
}
INFRASTRUCTURE = {
    "a killed compiler leaves half its output": "{standard input}:99: Error: unknown pseudo-op: `.lo'\n"
    ">>c++: fatal error: Killed signal terminated program cc1plus\nmake: *** [a.o] Error 1\n",
    "a GPU check hangs": github_step("echo GPUs\nrocminfo | grep gfx", f"GPUs\n{CANCELLED}"),
    "a traced GPU check hangs": github_step("./ci", f"+ nvidia-smi\n{CANCELLED}"),
    "the runner takes the step with it": github_step(
        "make", f"make: *** [a.o] Terminated\n##[error]{EXITED}\n>>{LOST}"
    ),
    "every attempt fails": f">>{NO_HOST}\nretrying\n{NO_HOST}\n",
    "an action fails": "##[group]Run actions/checkout@v4\nwith:\n##[endgroup]\n"
    ">>##[error]fatal: unable to access 'x': Could not resolve host: example.org\n"
    f"##[error]The process '/usr/bin/git' failed with exit code 128\n{github_step('make', COMPILE_ERROR)}",
    "a well-known host": ">>curl: (6) Could not resolve host: raw.githubusercontent.com\n",
    "a host that only resembles one": ">>curl: (6) Could not resolve host: github.io\n",
    "another command is ignored": github_step(
        "apt-get update || true\ncurl x", f">>{NO_HOST}\n", error=EXITED
    ),
    "only one of two is ignored": github_step("curl a || true\ncurl b", f">>{NO_HOST}\n", error=EXITED),
    "a disk fails under a script": TRACEBACK.format("data = file.read()"),
    "a download within CMake": "CMake Error at a.cmake:3 (file):\n  cannot compute hash on failed download\n\n"
    """>>    status: [6;"Couldn't resolve host name"]\n""",
}
UNKNOWN = {
    "tests hang after a GPU check": github_step("rocminfo\nctest", f"Name: gfx942\n{CANCELLED}"),
    "tests hang on one line with it": github_step("nvidia-smi && ./bench", CANCELLED),
    "tests hang after a clone": github_step("git clone x\n./bench", f"Cloning into 'x'...\n{CANCELLED}"),
    "a program is killed": ">>ci.sh: line 3:   412 Killed   ./bench\n",
    "the GPU runs out of memory": ">>RuntimeError: CUDA error: out of memory\n",
    "the project's server is down": ">>curl: (7) Failed to connect to localhost port 80: Connection refused\n",
    "an outage, then something else": f">>{NO_HOST}\nusing the local copy\ntile 3 differs\n",
    "an outage, then another command": f"+ curl x\n{NO_HOST}\n+ ./bench\n>>tile 3 differs\n",
    "an outage in a failed test": "== FAILURES ==\n>>E   OSError: [Errno 28] No space left on device\n",
    "a mistyped host": ">>fatal: unable to access 'x': Could not resolve host: gihtub.com\n",
    "a variable for a host": ">>curl: (6) Could not resolve host: $MIRROR\n",
    "a scheme for a host": ">>curl: (6) Could not resolve host: https\n",
    "an ignored outage": github_step("curl \\\n  x || true\ntest -f a", f">>{NO_HOST}\n", error=EXITED),
    "a script's own error": TRACEBACK.format('raise OSError(5, "Input/output error")'),
    "no rule": github_step("./check", "reading error_table\n>>tile 3 differs\n\n", error=EXITED),
    "no output": github_step("test -f a", f">>##[error]{EXITED}\n"),
}
CASES = {
    name: (log, cause)
    for cause, logs in zip(Cause, (CODE, INFRASTRUCTURE, UNKNOWN), strict=True)
    for name, log in logs.items()
}

# How a fault in the code can quote the words of an outage.
QUOTATIONS = (
    'a.c:1:2: error: #error "{}"',
    "a.c:1:2: error: expected ';'\n    1 |   puts(\"{}\")",
    'a.cu(1): error: identifier "log" is undefined\n    log("{}");',
    "{}\n" + COMPILE_ERROR,
    "AssertionError: {}",
    "KeyError: '{}'",
    "== FAILURES ==\nE       assert '{}' == 'ok'",
    "[ RUN      ] A.B\n{}\n[       OK ] A.B\n[ RUN      ] A.C\n[  FAILED  ] A.C",
    "[ RUN      ] A.B\n{}\n[  FAILED  ] A.B",
    "1: {}\n1/1 Test #1: a ...***Failed 0.1 sec",
    "1/1 Test #1: a ...***Failed 0.1 sec\n{}",
    "{}\nSegmentation fault (core dumped)",
    "{}\n2 failed, 7 passed",
    "{}\n##[error]the header is out of date",
    "{}\nmake: *** [cache] Error 1\nbuilding without it\ntile 3 differs",
    "{}\nZeroDivisionError: division by zero",
    "{}\ncp: cannot stat 'libtiles.so': No such file or directory",
    "{}\nci.sh: line 9: hipfy: command not found",
    "{}\ngen.y:3: unexpected token",
    "{}\nchecking tiles\n  tile 3 differs",
)


@pytest.mark.parametrize(("log", "cause"), CASES.values(), ids=CASES)
def test_verdict(log, cause):
    found = explain_text(log.replace(">>", ""))
    assert (found.line, found.cause) == (log[: log.index(">>")].count("\n") + 1, cause), found
    assert found.evidence


@pytest.mark.parametrize("quotation", QUOTATIONS)
def test_a_fault_in_the_code_is_never_infrastructure(quotation):
    outages = [rule.example for rule in OUTPUT_RULES if rule.cause is Cause.INFRASTRUCTURE]
    assert {explain_text(outage).cause for outage in outages} == {"infrastructure"}
    excused = [text for text in outages if explain_text(quotation.format(text)).cause == "infrastructure"]
    assert not excused


@pytest.mark.parametrize(
    "log",
    [
        "",
        github_step("ctest", f"{COMPILE_ERROR}\n") + GITHUB_END,
        f"{COMPILE_ERROR}\nRunning after_script\nJob succeeded\n",
    ],
)
def test_a_job_that_passed_has_no_error(log):
    assert explain_text(log).line is None


def test_a_headline_is_completed_by_its_message():
    found = explain_text("CMake Error at CMakeLists.txt:4 (message):\n  ROCm 6 is\n  required\n\n-- done\n")
    assert found.summary == "CMake Error at CMakeLists.txt:4 (message): ROCm 6 is required"


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: Unable to resolve host compiler version",
        "error: Could not resolve host symbol gemm_kernel",
        "error: Unknown host platform Linux-x86",
        "Error: Could not resolve 'utils.js'",
        "cc1plus: out of memory allocating 18446744073709551608 bytes",
        "curl: (7) Failed to connect to 0.0.0.0 port 8000: Connection refused",
        "curl: (52) Empty reply from server",
        "dial tcp :8080: connect: connection refused",
    ],
)
def test_the_words_of_an_outage_are_not_one(line):
    assert explain_text(f"{line}\n").cause is not Cause.INFRASTRUCTURE


@pytest.mark.parametrize(
    "line",
    [
        "ssh: Could not resolve hostname forge: nodename nor servname provided",
        "wget: unable to resolve host address 'mirror.example.org'",
        "Could not transfer artifact a:b: Unknown host repo.example.org",
        "  Could not resolve 'mirror.example.org'",
    ],
)
def test_each_tool_s_failed_lookup_is_an_outage(line):
    assert explain_text(f"{line}\n").cause is Cause.INFRASTRUCTURE
