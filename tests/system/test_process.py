import os
import threading
from pathlib import Path

import pytest

from drywarp.system.errors import MissingToolError
from drywarp.system.process import CancelledError, Ended, Limit, run
from tests.support.project import is_running

# Each prints the id of a process that outlives the shell unless something ends it.
CHILDREN = {
    "in the background": "sleep 600 & echo $!",
    "a daemon with no environment": "(env -i setsid sleep 600 > /dev/null 2>&1 & echo $!)",
    "deaf to SIGTERM": "(trap '' TERM; sleep 600 & echo $!)",
}


def bash(script, seconds=60, **options):
    chunks = []
    arguments = ["bash", "-c", script]
    ended = run(arguments, cwd=Path(), env=os.environ, seconds=seconds, on_output=chunks.append, **options)
    return ended, b"".join(chunks)


def test_both_streams_arrive_in_order_with_the_exit_code():
    assert bash("echo a; echo b >&2; echo c; read x || exit 7") == (Ended(7), b"a\nb\nc\n")


def test_signals_are_as_a_shell_would_leave_them():
    assert bash("yes | head -1; echo ${PIPESTATUS[0]}; kill -KILL $$") == (Ended(137), b"y\n141\n")


@pytest.mark.parametrize("script", CHILDREN.values(), ids=CHILDREN)
def test_nothing_outlives_a_command(script):
    ended, output = bash(script)
    assert ended == Ended(0)
    assert not is_running(int(output))


def test_a_hang_ends_at_the_time_limit():
    ended, output = bash(f"{CHILDREN['a daemon with no environment']}; echo $$; sleep 600", seconds=1)
    assert ended.limit is Limit.TIME
    assert [is_running(int(pid)) for pid in output.split()] == [False, False]


def test_a_hang_with_its_output_closed_ends_too():
    assert bash("exec >&- 2>&-; sleep 600", seconds=0.3)[0].limit is Limit.TIME


def test_a_flood_ends_at_the_output_limit():
    ended, output = bash("yes", most_output=1 << 20)
    assert ended.limit is Limit.OUTPUT
    assert len(output) < 2 << 20


def test_cancelling_ends_the_command():
    cancel, pids = threading.Event(), []

    def on_output(chunk):
        pids.append(int(chunk))
        cancel.set()

    arguments = ["bash", "-c", "sleep 600 & echo $!; wait"]
    with pytest.raises(CancelledError):
        run(arguments, cwd=Path(), env=os.environ, seconds=60, on_output=on_output, cancel=cancel)
    assert not is_running(pids[0])


def test_a_missing_program_is_named():
    with pytest.raises(MissingToolError, match="no-such-program"):
        run(["no-such-program"], cwd=Path(), env=os.environ, seconds=1, on_output=print)
