"""What every command does with its outcome: the baseline, the report files, and text or JSON."""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Final

import click
import msgspec

from drywarp.cli.values import FILE
from drywarp.cli.verbosity import Verbosity, verbosity
from drywarp.report import github
from drywarp.report.json import error_json, outcome_json
from drywarp.report.terminal import error_lines, outcome_lines
from drywarp.results.baseline import BASELINE_NAME, Baseline
from drywarp.results.findings import with_unique_ids, worst_first
from drywarp.results.outcome import EXIT_CODES, Outcome, Status
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.shard import WHOLE, Shard
from drywarp.system.text import counted, printable

ENTRIES_SHOWN: Final = 50

json_option: Final = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
json_file_option: Final = click.option("--json-file", type=FILE, help="Also write that object to this file.")
shard_option: Final = click.option(
    "--shard", type=Shard.parse, default=str(WHOLE), metavar="I/N", help="Scan only the Ith of N parts."
)


class Output(msgspec.Struct, frozen=True, kw_only=True):
    """The user's choice of reports."""

    as_json: bool = False
    json_file: Path | None = None
    show_all: bool = False
    sarif: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    baseline_path: Path = Path(BASELINE_NAME)
    baseline: Baseline = Baseline()
    write_baseline: bool = False
    started: float = msgspec.field(default_factory=time.time)  # when the command began

    def judge(self, outcome: Outcome) -> Outcome:
        """The outcome after the baseline, which is first rewritten if the user asked. Order is kept."""
        outcome = msgspec.structs.replace(outcome, findings=with_unique_ids(outcome.findings))
        baseline = self.baseline
        if self.write_baseline:
            baseline = baseline.updated(outcome)
            baseline.save(self.baseline_path)
            wrote = f"wrote {counted(len(baseline.findings), 'finding')} to {self.baseline_path}"
            _print([printable(wrote)], err=True)
        return baseline.apply(outcome)

    def write_json(self, outcome: Outcome, further: Mapping[str, object]) -> None:
        if self.json_file:
            write_atomically(self.json_file, outcome_json(outcome, further))

    def write_html(
        self,
        outcome: Outcome,
        further: Mapping[str, object],
        summary: str | None,
        mask: Callable[[str], str] | None = None,
    ) -> None:
        if self.html:
            from drywarp.build.output.secrets import Masker, secret_values
            from drywarp.report.html.page import Occasion, html

            context = click.get_current_context(silent=True)
            occasion = Occasion(
                command=(context and context.info_name) or "",
                started=self.started,
                summary=summary,
                mask=mask or Masker(secret_values(os.environ, ())).text,
            )
            write_atomically(self.html, html(outcome, further, occasion))

    def show(
        self,
        outcome: Outcome,
        *,
        further: Mapping[str, object] | None = None,
        lines: Iterable[str] = (),
        summary: str | None = None,
        markdown: Iterable[str] = (),
        mask: Callable[[str], str] | None = None,
    ) -> int:
        """Reports and returns the exit code. `further` adds JSON keys; `lines` say the same to people.

        On GitHub Actions it also annotates the findings, and adds them and `markdown` to the job's summary.
        `mask` hides secrets in the source that the HTML page quotes; without it, the environment's are hidden.
        """
        outcome = msgspec.structs.replace(outcome, findings=worst_first(outcome.findings))
        if self.sarif:
            from drywarp.report.sarif import sarif

            write_atomically(self.sarif, sarif(outcome))
        if self.junit:
            from drywarp.report.junit import junit

            write_atomically(self.junit, junit(outcome))
        self.write_json(outcome, further or {})
        self.write_html(outcome, further or {}, summary, mask)
        if github.on_actions():
            github.write_summary(outcome, summary, markdown)
            for annotation in github.annotations(outcome):
                click.echo(annotation.encode(), err=True)
        if self.as_json:
            click.echo(outcome_json(outcome, further or {}), nl=False)
        else:
            limit = None if self.show_all else ENTRIES_SHOWN
            _print([*map(printable, lines), *outcome_lines(outcome, summary=summary, limit=limit)])
        return EXIT_CODES[outcome.status]

    def show_text(self, text: str, further: Mapping[str, object]) -> int:
        """For a result that is to be saved or pasted, and so has no verdict after it."""
        if self.as_json:
            click.echo(outcome_json(Outcome(), further), nl=False)
        else:
            click.echo(text.removesuffix("\n").encode())
        return EXIT_CODES[Status.PASSED]


def output_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the report and baseline options, and passes them to the command as `output`."""

    @json_option
    @json_file_option
    @click.option("--all", "show_all", is_flag=True, help=f"Do not stop after {ENTRIES_SHOWN} entries.")
    @click.option("--sarif", type=FILE, help="Also write SARIF 2.1.0 to this file.")
    @click.option("--junit", type=FILE, help="Also write JUnit XML to this file.")
    @click.option("--html", type=FILE, help="Also write a page that works offline to this file.")
    @click.option("--baseline", type=FILE, help=f"The accepted findings.  [default: {BASELINE_NAME}]")
    @click.option("--write-baseline", is_flag=True, help="Accept every finding of this run.")
    @functools.wraps(command)
    def with_output(
        *,
        as_json: bool,
        json_file: Path | None,
        show_all: bool,
        sarif: Path | None,
        junit: Path | None,
        html: Path | None,
        baseline: Path | None,
        write_baseline: bool,
        **arguments: Any,
    ) -> int:
        path = baseline or Path(BASELINE_NAME)
        must_exist = baseline is not None and not write_baseline
        output = Output(
            as_json=as_json,
            json_file=json_file,
            show_all=show_all or verbosity() is Verbosity.VERBOSE,
            sarif=sarif,
            junit=junit,
            html=html,
            baseline_path=path,
            # Read before the work starts, so that a bad file does not cost a build.
            baseline=Baseline.load(path) if must_exist or path.exists() else Baseline(),
            write_baseline=write_baseline,
        )
        return command(output=output, **arguments)

    return with_output


def show_error(error: DrywarpError, *, as_json: bool) -> None:
    try:
        if as_json:
            status = Status.INCOMPLETE if error.exit_code == EXIT_CODES[Status.INCOMPLETE] else Status.ERROR
            click.echo(error_json(status, str(error), error.hint), nl=False)
    finally:  # one of the two streams may be on a full disk
        _print(error_lines(str(error), error.hint), err=True)


def wants_plain_text() -> bool:
    """Even on a terminal."""
    return bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"


def _print(lines: Iterable[str], *, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding
    text = "\n".join(map(github.inert, lines)).encode(encoding, "backslashreplace").decode(encoding)
    click.echo(text, err=err, color=False if wants_plain_text() else None)
