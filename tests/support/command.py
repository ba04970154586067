"""Runs the drywarp command in a process of its own, as a user would."""

import json
import os
import subprocess
import sys

EXIT_CODES = {"passed": 0, "failed": 1, "error": 2, "incomplete": 3}


def drywarp(*arguments, cwd=None, env=None, timeout=300):
    done = subprocess.run(
        [sys.executable, "-m", "drywarp", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def drywarp_json(*arguments, **options):
    """The command's JSON, whose status must agree with the exit code."""
    done = drywarp(*arguments, "--json", **options)
    report = json.loads(done.stdout)
    assert report["schema"] == 1
    assert done.returncode == EXIT_CODES[report["status"]], done.stderr
    return report
