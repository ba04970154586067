"""A Python that has already imported drywarp, and forks for each command.

Imports are most of the time of a short command, and the tests run more than a thousand of those.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

_PRELOADED = ("audit", "build", "cli", "explain", "generate", "pipeline", "plan", "report", "scan", "sources")
_LARGEST_REQUEST = 1 << 20


class Forker:
    """Runs one command at a time."""

    def __init__(self, env):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env=env)

    def run(self, arguments, cwd, env, timeout):
        (output, to_output), (errors, to_errors) = os.pipe(), os.pipe()
        request = json.dumps([arguments, os.fspath(cwd), env]).encode()
        socket.send_fds(self._channel, [request], [to_output, to_errors])
        os.close(to_output)
        os.close(to_errors)
        process = int(self._channel.recv(32))
        with ThreadPoolExecutor() as pool:
            texts = [pool.submit(_read, each) for each in (output, errors)]
            code = pool.submit(self._channel.recv, 32)
            try:
                return subprocess.CompletedProcess(
                    arguments, int(code.result(timeout)), *(each.result() for each in texts)
                )
            finally:
                if not code.done():
                    os.kill(process, signal.SIGKILL)

    def close(self):
        self._channel.close()
        self._server.wait()


def _read(descriptor):
    with os.fdopen(descriptor) as stream:
        return stream.read()


def _serve():
    from drywarp.cli.main import main

    for package in (importlib.import_module(f"drywarp.{name}") for name in _PRELOADED):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            with contextlib.suppress(ImportError):  # only the commands that need it should fail
                importlib.import_module(module.name)
    gc.freeze()
    channel = socket.socket(fileno=0)
    while (message := socket.recv_fds(channel, _LARGEST_REQUEST, 2))[0]:
        request, streams, *_ = message
        if not (process := os.fork()):
            channel.detach()
            _become(main, streams, *json.loads(request))
        for stream in streams:
            os.close(stream)
        channel.send(b"%d" % process)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]))


def _become(main, streams, arguments, cwd, env):
    """Does what a new interpreter would, except for freeing its modules at the end."""
    code = 1
    try:
        for number, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
            os.dup2(stream, number)
            os.close(stream)
        sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w", errors=sys.stdout.errors)
        sys.stderr = os.fdopen(2, "w", buffering=1, errors=sys.stderr.errors)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv[:] = ["drywarp", *arguments]
        main()
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        atexit._run_exitfuncs()
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(code)


if __name__ == "__main__":
    _serve()
