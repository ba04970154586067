"""What ctest, GoogleTest, pytest and unittest say that they ran. Their exit codes say too little."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

import msgspec

_NO_GPU: Final = re.compile(
    r"no (?:CUDA|ROCm)-capable device|(?:cuda|hip)Error(?:NoDevice|InsufficientDriver)|CUDA_ERROR_NO_DEVICE"
    r"|CUDA driver version is insufficient|Found no NVIDIA driver|No (?:CUDA|HIP) GPUs are available"
    r"|No device of requested type"
)
# Each test's output starts so, and it may complain many times. pytest's summary only repeats them.
_NEXT_TEST: Final = re.compile(r"_+ (?!_ ).* _+$|\[ RUN +\] | *\d+/\d+ +Test +#|(?:ERROR|FAIL): \w+ \(")
_SUMMARY: Final = re.compile(r"=+ short test summary info")
_OF_A_COMPILER: Final = re.compile(r"\S+:\d+:\d+: |\S+\(\d+\): (?:error|warning)| *\d+ \| ")
_LINES: Final = {
    "ctest start": r"Test project (/.*)",
    "ctest none": r"No tests were found!!!|No test configuration file found!",
    "ctest listing": r"Total Tests: \d+",
    "ctest test": r" *\d+/\d+ +Test +#\d+: (.*?) \.+[ *]*(Passed|Skipped|Not Run \(Disabled\)) +[\d.]+ sec",
    "ctest end": r"\d+% tests passed(?:, (\d+) tests failed)? out of \d+",
    "gtest end": r"\[==========\] \d+ tests? from \d+ test (?:suite|case)s? ran\..*",
    "gtest count": r"\[  (PASSED|FAILED|SKIPPED) +\] (\d+) tests?(?:\.|, listed below:)",
    "gtest skip": r"\[  SKIPPED \] (\S+\.\S+)",
    "pytest start": r"=+ test session starts =+",
    "pytest progress": r"([.sxXFE]+) +\[ *(\d+)%\]",
    "pytest end": r"(?:=+ )?(no tests ran|(?:\d+ [a-z ]+, )*[1-9]\d* [a-z ]+) in [\d.]+s(?: \([\d:]+\))?(?: =+)?",
    "unittest end": r"Ran (\d+) tests? in [\d.]+s",
    "unittest counts": r"(?:OK|FAILED) \(([a-z =\d,]+)\)",
}
_ANY_LINE: Final = re.compile(rf"^(?:{'|'.join(_LINES.values())})$", re.MULTILINE)
_CLUES: Final = ("est", "[  ", " in ", "OK", "FAILED", "%]")
_NAMES_KEPT: Final = 100


class TestRun(msgspec.Struct, kw_only=True):
    """One start of a test runner."""

    runner: str
    folder: str | None = None  # ctest's
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    skipped_names: list[str] = []

    def skip(self, name: str) -> None:
        if name not in self.skipped_names and len(self.skipped_names) < _NAMES_KEPT:
            self.skipped_names.append(name)


class TestReader:
    def __init__(self) -> None:
        self.runs: list[TestRun] = []
        self.gpu_complaints = 0  # tests that say that there is no GPU
        self._complained = False  # the test whose output this is
        self._progress = ""  # pytest's letter for each test so far
        self._open: dict[str, TestRun] = {}  # by runner, the run that its next line is about
        self._actions: Mapping[str, Callable[[re.Match[str]], object]] = {
            "ctest start": self._ctest_start,
            "ctest none": lambda _: self._ctest_end(0),
            "ctest listing": lambda _: self.runs.pop() if self._open.pop("ctest", None) else None,
            "ctest test": self._ctest_test,
            "ctest end": lambda match: self._ctest_end(int(match[1] or 0)),
            "gtest end": lambda _: self._start("GoogleTest"),
            "gtest count": self._gtest_count,
            "gtest skip": lambda match: self._current("GoogleTest").skip(match[1]),
            "pytest start": lambda _: self._open.pop("pytest", None),
            "pytest progress": self._pytest_progress,
            "pytest end": self._pytest,
            "unittest end": self._unittest,
            "unittest counts": self._unittest_details,
        }

    @property
    def passed(self) -> int:
        return sum(run.passed for run in self.runs)

    def read(self, lines: str) -> None:
        if self._complained or any(clue in lines for clue in ("evice", "river", "GPU", "DEVICE", "summary")):
            for text in lines.split("\n"):
                self._note_complaint(text)
        if any(clue in lines for clue in _CLUES):
            for line in _ANY_LINE.finditer(lines):
                for name, pattern in _LINES.items():
                    inside_ctest = "ctest" in self._open and not name.startswith("ctest")
                    if not inside_ctest and (match := re.fullmatch(pattern, line[0])):
                        self._actions[name](match)

    def _note_complaint(self, line: str) -> None:
        if _NEXT_TEST.match(line):
            self._complained = False
        elif _SUMMARY.match(line):
            self._complained = True
        elif not self._complained and _NO_GPU.search(line) and not _OF_A_COMPILER.match(line):
            self._complained = True
            self.gpu_complaints += 1

    def _start(self, runner: str) -> TestRun:
        self._open[runner] = TestRun(runner=runner)
        self.runs.append(self._open[runner])
        return self._open[runner]

    def _current(self, runner: str) -> TestRun:
        return self._open.get(runner) or self._start(runner)

    def _ctest_start(self, match: re.Match[str]) -> None:
        self._start("ctest").folder = match[1]

    def _ctest_test(self, match: re.Match[str]) -> None:
        run = self._current("ctest")
        if match[2] == "Passed":
            run.passed += 1
        else:
            run.skipped += 1
            run.skip(match[1])

    def _ctest_end(self, failed: int) -> None:
        self._current("ctest").failed = failed  # not line by line: a test may pass when it is repeated
        del self._open["ctest"]

    def _gtest_count(self, match: re.Match[str]) -> None:
        setattr(self._current("GoogleTest"), match[1].lower(), int(match[2]))

    def _pytest_progress(self, match: re.Match[str]) -> None:
        """With -qq there is nothing else. If a summary follows, it replaces these counts."""
        self._progress += match[1]
        if match[2] == "100":
            run, letters, self._progress = self._start("pytest"), self._progress, ""
            run.passed, run.failed, run.skipped = (
                sum(map(letters.count, each)) for each in (".xX", "FE", "s")
            )

    def _pytest(self, match: re.Match[str]) -> None:
        counts = {word: int(count) for count, word in re.findall(r"(\d+) ([a-z ]+)", match[1])}
        known = {"passed", "failed", "skipped", "deselected", "xfailed", "xpassed", "error", "errors"}
        if not counts or counts.keys() & known or counts.keys() <= {"warning", "warnings"}:
            run, self._progress = self._current("pytest"), ""
            del self._open["pytest"]
            run.passed = sum(counts.get(word, 0) for word in ("passed", "xfailed", "xpassed"))
            run.failed = sum(counts.get(word, 0) for word in ("failed", "error", "errors"))
            run.skipped = counts.get("skipped", 0)

    def _unittest(self, match: re.Match[str]) -> None:
        self._start("unittest").passed = int(match[1])

    def _unittest_details(self, match: re.Match[str]) -> None:
        if run := self._open.pop("unittest", None):
            counts = {word.strip(): int(count) for word, count in re.findall(r"([a-z ]+)=(\d+)", match[1])}
            run.failed = counts.get("failures", 0) + counts.get("errors", 0)
            run.skipped = counts.get("skipped", 0)
            run.passed = max(run.passed - run.failed - run.skipped, 0)


def discount_hollow_tests(runs: Sequence[TestRun]) -> None:
    """ctest passes a test program that skipped all its tests, as one does that finds no GPU."""
    for folder, run in {run.folder: run for run in runs if run.folder}.items():  # it keeps its last log only
        log = Path(folder, "Testing/Temporary/LastTest.log")
        for name in _hollow_tests(log) if run.passed and log.is_file() else ():
            run.passed, run.skipped = max(run.passed - 1, 0), run.skipped + 1
            run.skip(name)


def _hollow_tests(log: Path) -> Iterator[str]:
    name, inner = "", TestReader()
    with log.open(errors="replace") as lines:
        for line in lines:
            if start := re.match(r"\d+/\d+ Test: (.*)", line):
                name, inner = start[1], TestReader()
            elif line != "Test Passed.\n":
                inner.read(line)
            elif inner.runs and not any(run.passed or run.failed for run in inner.runs):
                yield name
