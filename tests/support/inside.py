"""Runs the drywarp command in this process, where a test can patch it or fork it."""

import contextlib
import io
import signal
import sys
from unittest import mock

from drywarp.cli.main import main


def main_here(folder, *arguments):
    """The exit code and standard output."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(output),
        mock.patch.object(sys, "argv", ["drywarp", *map(str, arguments)]),
        mock.patch.object(signal, "signal"),
    ):
        try:
            main()
        except SystemExit as stop:
            output.flush()
            return stop.code, output.buffer.getvalue().decode()
