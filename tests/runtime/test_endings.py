"""However a run ends, it reports what it has seen, and leaves nothing behind."""

import json
import os
import pty
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.command import drywarp
from tests.support.gpu_programs import Run

COMMAND = (sys.executable, "-m", "drywarp", "run")


class Live:
    """A run that is going on. Its processes are known by a mark in their environment."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, *program):
        self.process = subprocess.Popen(
            [*COMMAND, "--json", "--max-instructions", str(10**15), "--", *program],
            env={**os.environ, "TMPDIR": str(self.folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        while (line := self.process.stderr.readline()) != "ready\n":
            assert line
        return self.process

    def processes(self, word=""):
        found = []
        for each in Path("/proc").glob("[0-9]*"):
            try:
                is_ours = f"TMPDIR={self.folder}\0".encode() in (each / "environ").read_bytes()
                found += [int(each.name)] * (is_ours and word.encode() in (each / "cmdline").read_bytes())
            except OSError:
                continue
        return found

    def await_launch(self):
        (worker,) = self.processes("drywarp.runtime.worker")

        def ticks():
            return int(Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[11])

        start = ticks()
        until(lambda: ticks() > start + 20)
        return worker

    def end(self):
        output, self.said = self.process.communicate("\n", timeout=120)
        until(lambda: not self.processes() and not any(self.folder.iterdir()))
        return json.loads(output) if output else None


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def live():
    with tempfile.TemporaryDirectory() as folder:  # short enough for a socket's path
        run = Live(Path(folder))
        yield run
        for process in run.processes():
            os.kill(process, signal.SIGKILL)


@pytest.fixture
def faults(programs):
    return programs.of("faults", "hip")


def kinds(report):
    return sorted(finding["kind"] for finding in report["findings"])


def test_the_programs_failure_is_the_runs(faults, tmp_path):
    failed = Run(faults, "clean", "missing_barrier", "fail", options=["--write-baseline"], cwd=tmp_path)
    assert (failed.status, failed.kinds, failed["program_exit"]) == ("failed", ["step-failed"], 7)
    crashed = Run(faults, "missing_barrier", "host_reads_device")
    assert (kinds(crashed), crashed["program_exit"]) == (["shared-race", "step-failed"], 139)
    assert crashed["coverage"]["launches"] == 2


def test_what_is_not_served_is_named_and_incomplete(faults):
    report = Run(faults, "clean", "missing_barrier", "graph")
    assert (report.status, report["program_exit"]) == ("incomplete", 0)
    assert report.unchecked == "the program calls hipGraphCreate, which is not supported"
    stopped = Run(faults, "spin", "fail", options=["--max-instructions", 1000])
    assert (stopped.status, stopped.output) == ("incomplete", "spin gave 801\n")
    assert [finding["severity"] for finding in stopped["findings"]] == ["warning"]


def test_a_program_that_launches_nothing_and_one_that_cannot_start(tmp_path):
    idle = Run("true")
    assert (idle.status, idle.unchecked, idle["program_exit"]) == ("incomplete", "no kernel was launched", 0)
    assert Run("false").status == "failed"
    (tmp_path / "garbage").write_bytes(b"\0\1")
    assert Run("./garbage", cwd=tmp_path)["error"]["hint"] == "make it executable"
    (tmp_path / "garbage").chmod(0o755)
    assert "Exec format error" in Run("./garbage", cwd=tmp_path)["error"]["message"]
    assert Run("garbage", cwd=tmp_path)["error"]["hint"] == "write ./garbage"


def test_the_programs_output_and_options_are_its_own(tmp_path):
    deep = tmp_path / ("a b:" * 30)
    deep.mkdir()
    done = drywarp(
        "run", "sh", "-c", 'echo "$@"; echo err >&2', "-", "--json", "--arch", env={"TMPDIR": str(deep)}
    )
    assert (done.stdout.splitlines()[0], done.stderr) == ("--json --arch", "err\n")


def test_input_is_passed_on_and_a_daemon_is_ended(live, faults):
    live.start("sh", "-c", 'setsid sleep 600 & "$0" clean missing_barrier ready await_line', faults)
    report = live.end()
    assert report["status"] == "passed"
    assert report["coverage"]["excused"] == ["sleep outlived the program and was ended"]


def test_a_child_that_is_ended_while_it_has_the_device_is_incomplete(faults):
    report = Run(faults, "linger")
    assert (report.status, report["program_exit"]) == ("incomplete", 0)
    assert "faults-hip outlived the program" in report.unchecked


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_is_passed_on(live, faults, number):
    script = 'trap "exit 42" TERM INT; "$0" missing_barrier ready; while :; do sleep 0.1; done'
    live.start("sh", "-c", script, faults).send_signal(number)
    report = live.end()
    assert (kinds(report), report["program_exit"]) == (["shared-race", "step-failed"], 42)


def test_ctrl_c_at_a_terminal_reaches_the_program_once():
    script = (  # Python would put a handler off if the signal came just before a read
        "from signal import *; pthread_sigmask(SIG_BLOCK, [SIGINT]); print('ready');"
        "sigwait([SIGINT]); print('struck'); print(input()); sigtimedwait([SIGINT], 0.3) and print('struck')"
    )
    ours, theirs = pty.openpty()
    with (
        os.fdopen(ours, "r+b", buffering=0) as terminal,
        subprocess.Popen(
            ["setsid", "--ctty", *COMMAND, "--", sys.executable, "-c", script], stdin=theirs, stdout=theirs
        ) as process,
    ):
        said = b""
        for awaited, keys in ((b"ready", b"\x03"), (b"struck", b"typed\n"), (b"incomplete", b"")):
            while awaited not in said:
                said += terminal.read(4096)
            terminal.write(keys)
    os.close(theirs)
    assert (process.returncode, said.count(b"struck"), said.count(b"typed")) == (3, 1, 2)


def test_the_program_is_killed_during_a_launch(live, faults):
    live.start(faults, "missing_barrier", "ready", "spin")
    live.await_launch()
    (program,) = set(live.processes(faults.name)) - set(live.processes("drywarp\0run"))
    os.kill(program, signal.SIGKILL)
    report = live.end()
    assert (kinds(report), report["program_exit"]) == (["shared-race", "step-failed"], 137)
    assert "foreverPVi was still running when the program ended" in report["coverage"]["unchecked"][0]


def test_the_emulator_dies_during_a_launch(live, faults):
    live.start(faults, "missing_barrier", "ready", "spin", "report_error")
    os.kill(live.await_launch(), signal.SIGSEGV)
    report = live.end()
    assert live.said.endswith("spin gave 999\n999 unknown error\n")
    assert (kinds(report), report["program_exit"]) == (["shared-race"], 0)
    assert "the emulator died while it served the program: it got SIGSEGV" in report["coverage"]["unchecked"]


def test_a_program_that_cuts_itself_off_and_ignores_its_errors(faults):
    report = Run(faults, "clean", "missing_barrier", "close_files")
    assert (report.status, report["program_exit"], "lost its connection" in report.unchecked) == (
        "incomplete",
        0,
        True,
    )


def test_drywarp_is_killed(live, faults):
    process = live.start(faults, "missing_barrier", "ready", "spin", "report_error")
    live.await_launch()
    process.kill()
    assert live.end() is None
    assert live.said.endswith("999 unknown error\n")


def test_drywarps_whole_group_is_killed(live, faults):
    process = live.start("sh", "-c", 'setsid sleep 600 & "$0" missing_barrier ready spin', faults)
    os.killpg(process.pid, signal.SIGKILL)
    assert live.end() is None
