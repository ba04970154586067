"""Times whole commands, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DRYWARP = Path(sys.executable).with_name("drywarp")


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # the largest sum over the process and its children
    output: bytes


def measure(*command: object, keep_output: bool = False, watch_memory: bool = False) -> Run:
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        stdout = output if keep_output else subprocess.DEVNULL
        with subprocess.Popen(list(map(str, command)), stdout=stdout) as process:
            while watch_memory and process.poll() is None:
                peak = max(peak, resident(process.pid))
                time.sleep(0.02)
        seconds = time.perf_counter() - start
        if process.returncode not in (0, 1, 3):
            raise SystemExit(f"{command[0]} exited with {process.returncode}")
        output.seek(0)
        return Run(seconds, peak / 1e6, output.read())


def best_of(times: int, *command: object) -> float:
    return min(measure(*command).seconds for _ in range(times))


def verdict(holds: bool) -> str:
    return "holds" if holds else "MISSED"


def resident(pid: int) -> int:
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child
            for file in Path(f"/proc/{pid}/task").glob("*/children")
            for child in file.read_text().split()
        ]
    except OSError:  # it has just ended
        return 0
    return own + sum(resident(int(child)) for child in children)
