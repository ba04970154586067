"""Shares encodings out among worker processes."""

import contextlib
import pickle
import subprocess
import sys
from typing import Final

from drywarp.isa.disassembler import SLOT
from drywarp.isa.worker import Refusal, Reply, Request
from drywarp.system.errors import MissingToolError

_SMALLEST_SHARE: Final = 1024  # fewer encodings do not repay the start of a process
_COMMAND: Final = (sys.executable, "-P", "-c", "from drywarp.isa.worker import serve; serve()")


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._workers: list[subprocess.Popen[bytes]] = []

    def decode(self, arch: str, encodings: bytes, sizes: bytes) -> list[Reply]:
        """Replies that cover the encodings in order."""
        share = max(-(-len(sizes) // self._size), _SMALLEST_SHARE)
        requests = [
            Request(arch, encodings[start * SLOT : (start + share) * SLOT], sizes[start : start + share])
            for start in range(0, len(sizes), share)
        ]
        while len(self._workers) < len(requests):
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            self._workers.append(subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=quiet))
        try:
            for worker, request in zip(self._workers, requests, strict=False):
                assert worker.stdin
                pickle.dump(request, worker.stdin)
                worker.stdin.flush()
            replies = [
                pickle.load(worker.stdout) for worker in self._workers[: len(requests)] if worker.stdout
            ]
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            hint = "it may have run out of memory, or LLVM may be older than version 22"
            raise MissingToolError("the disassembler's process ended early", hint=hint) from error
        for reply in replies:
            if isinstance(reply, Refusal):
                raise MissingToolError(reply.message, hint=reply.hint)
        return replies

    def close(self) -> None:
        for worker in self._workers:
            with contextlib.suppress(BrokenPipeError), worker:
                worker.kill()
