"""Progress on standard error: a line for each event, and on a terminal a live row for each running step."""

import sys
import threading
import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

import click

from drywarp.cli.output import wants_plain_text
from drywarp.cli.verbosity import Verbosity, verbosity
from drywarp.report.github import inert
from drywarp.system.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress as Rows
    from rich.progress import TaskID


class Progress:
    def __init__(self) -> None:
        self._verbosity = verbosity()
        self._live = self._verbosity is Verbosity.USUAL and sys.stderr.isatty() and not wants_plain_text()
        self._lock = threading.RLock()
        self._since: dict[str, float] = {}
        self._rows: Rows | None = None
        self._tasks: dict[str, TaskID] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._rows:
            self._rows.stop()

    def started(self, subject: str, reason: str) -> None:
        self._since[subject] = time.monotonic()
        self.note(f"{subject}: runs, since {reason}")

    def doing(self, subject: str, activity: str) -> None:
        self._since.setdefault(subject, time.monotonic())
        description = printable(f"{subject}: {activity}")
        if not self._live:
            self.note(description)
            return
        with self._lock:
            rows = self._rows = self._rows or _live_rows()
            if subject in self._tasks:
                rows.update(self._tasks[subject], description=description, output="")
            else:
                self._tasks[subject] = rows.add_task(description, total=None, output="")

    def printed(self, subject: str, lines: str) -> None:
        if self._verbosity is Verbosity.VERBOSE:
            for line in lines.splitlines():
                self.note(f"{subject} | {line}")
        elif self._rows and subject in self._tasks:
            last = lines[-400:].rstrip().replace("\r", "\n").rpartition("\n")[2]
            self._rows.update(self._tasks[subject], output=printable(last.expandtabs()))

    def ended(self, subject: str, result: str) -> None:
        with self._lock:
            if self._rows and subject in self._tasks:
                self._rows.remove_task(self._tasks.pop(subject))
        since = self._since.pop(subject, None)
        self.note(f"{subject}: {result}" + (f" ({time.monotonic() - since:.1f} s)" if since else ""))

    def note(self, text: str) -> None:
        with self._lock:
            if self._rows:
                self._rows.console.out(printable(text), highlight=False)
            elif self._verbosity is not Verbosity.QUIET:
                click.echo(inert(printable(text)), err=True)


def _live_rows() -> "Rows":
    from rich import progress  # only on a terminal, and only once there is work to show
    from rich.console import Console
    from rich.table import Column

    rows = progress.Progress(
        progress.SpinnerColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TextColumn(
            "{task.fields[output]}", style="dim", markup=False, table_column=Column(ratio=1, no_wrap=True)
        ),
        console=Console(stderr=True),
        expand=True,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    rows.start()
    return rows
