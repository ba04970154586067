"""One library in a process of its own, which is stopped while any other is timed.

Thread pools spin for a while after their work is done, and would slow down whoever came next.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, Self

from cases import Case
from contestants import LIBRARIES, Way

THREAD_VARIABLES = ("TILEKIT_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Worker:
    def __init__(self, library: str, threads: int, **variables: str) -> None:
        self.library, self.threads = library, threads
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)) | variables
        self.process = subprocess.Popen(
            [sys.executable, __file__, library],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls a method of the process's Server."""
        assert self.process.stdin
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            pickle.dump((method, arguments), self.process.stdin)
            self.process.stdin.flush()
            answer = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            sys.exit(f"error: the process for {self.library} ended with {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return answer

    def time(self, way: str, round_: int) -> float:
        """On one thread, everyone gets the same CPU in a round. Those of a virtual machine are rarely equal."""
        if self.threads == 1:
            cpus = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(self.process.pid, {cpus[round_ % len(cpus)]})
        return float(self.ask("time", way))


def seconds_for(call: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


class Server:
    def __init__(self, library: str) -> None:
        self.library = LIBRARIES[library]()
        self.ways: dict[str, Way] = {}

    def about(self) -> dict[str, str]:
        return self.library.about

    def prepare(self, case: Case) -> dict[str, float]:
        """Runs each way once, and returns its share of wrong elements."""
        self.ways, wrong = {}, {}
        for way in self.library.ways(case):
            self.ways[way.name] = way
            wrong[way.name] = way.wrong(way.call())
        return wrong

    def time(self, way: str) -> float:
        """The fastest call in one turn. Calls too short for the clock are timed in batches."""
        call, start = self.ways[way].call, time.perf_counter()
        best = seconds_for(call, 1)
        # The first call finds cold caches and sleeping threads, which only a long one can ignore.
        while time.perf_counter() - start < (0.08 if best > 5e-3 else 0.02):
            best = min(best, seconds_for(call, 1000 if best < 1e-5 else 1))
        return best


def serve(library: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the answers
    server = Server(library)
    while sys.stdin.buffer.peek():
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(server, method)(*arguments), answers)
        answers.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
