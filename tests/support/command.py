"""Runs the drywarp command in a process of its own, as a user would."""

import atexit
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.forks import Forker

EXIT_CODES = {"passed": 0, "failed": 1, "error": 2, "incomplete": 3}

_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "NUMBA_", "HOME", "TZ")
_idle_forkers = []


def drywarp(*arguments, cwd=None, env=None, timeout=300, fresh=False):
    """With `fresh`, or with variables that a process reads as it starts, it gets a new interpreter."""
    arguments, env = list(map(str, arguments)), {**os.environ, **(env or {})}
    start = _start if fresh or _settings(env) != _USUAL_SETTINGS else _fork
    done = start(arguments, cwd or Path.cwd(), {name: str(value) for name, value in env.items()}, timeout)
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def drywarp_json(*arguments, **options):
    """The command's JSON, whose status must agree with the exit code."""
    done = drywarp(*arguments, "--json", **options)
    report = json.loads(done.stdout)
    assert report["schema"] == 1
    assert done.returncode == EXIT_CODES[report["status"]], done.stderr
    return report


def _start(arguments, cwd, env, timeout):
    return subprocess.run(
        [sys.executable, "-m", "drywarp", *arguments],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )


def _fork(*request):
    try:
        forker = _idle_forkers.pop()
    except IndexError:
        forker = Forker(_USUAL_ENVIRONMENT)
        atexit.register(forker.close)
    done = forker.run(*request)
    _idle_forkers.append(forker)
    return done


def _settings(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


_USUAL_ENVIRONMENT = dict(os.environ)
_USUAL_SETTINGS = _settings(os.environ)
