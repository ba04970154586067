"""`drywarp source`. Each subcommand imports its own part, so that an idle `sync` stays quick."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final, Protocol

import click
import msgspec

from drywarp.cli.output import Output, json_option
from drywarp.cli.values import names_in
from drywarp.manifest.load import load_manifest
from drywarp.manifest.records import Manifest
from drywarp.report.terminal import table
from drywarp.results.findings import with_unique_ids
from drywarp.results.outcome import Outcome, merge
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.system.files import write_atomically

_WRITABLE_FILE: Final = click.Path(dir_okay=False, writable=True, path_type=Path)
_name_argument: Final = click.argument("name", required=False, shell_complete=names_in("sources"))
_to_option: Final = click.option("--to", metavar="REF", help="A branch, tag, commit or pull/N/head.")
_force_option: Final = click.option("--force", is_flag=True, help="Replace hand edits; a ref keeps them.")


class _Report(Protocol):
    @property
    def summary(self) -> str: ...
    @property
    def outcome(self) -> Outcome: ...


@click.group("source")
def command() -> None:
    """Sync pinned upstreams and carry their patches forward."""


@command.command()
@_name_argument
@_to_option
@_force_option
@json_option
def sync(name: str | None, to: str | None, force: bool, as_json: bool) -> int:
    """Fetch the pin, then apply the patches and the overlay.

    It creates a pin that is missing, but never moves one.
    """
    from drywarp.sources.sync import restore_mirror, sync_source

    manifest = load_manifest(Path.cwd())
    reports = []
    for each in _chosen(manifest, name, only_one=to is not None):
        report = sync_source(manifest, each, to=to, force=force)
        reports.append(
            msgspec.structs.replace(report, notes=(*report.notes, *restore_mirror(manifest, each)))
        )
    return _show(reports, [note for report in reports for note in report.notes], as_json=as_json)


@command.command()
@_name_argument
@_to_option
@_force_option
@json_option
def edit(name: str | None, to: str | None, force: bool, as_json: bool) -> int:
    """Give a git repository with one commit for each patch."""
    from drywarp.sources.sync import start_editing

    manifest = load_manifest(Path.cwd())
    [name] = _chosen(manifest, name, only_one=True)
    report = start_editing(manifest, name, to=to, force=force)
    how = [
        f"work in {report.path}",
        "commit there, or change the patches with `git rebase -i drywarp/pin`",
        f"then run `drywarp source save {name}`",
    ]
    lines = [*report.notes, *(how if report.identity else ())]
    return _show([report], lines, as_json=as_json, further={"path": report.path})


@command.command()
@_name_argument
@json_option
def save(name: str | None, as_json: bool) -> int:
    """Write the tree's commits back as patch files."""
    from drywarp.sources.save import save as save_source

    manifest = load_manifest(Path.cwd())
    [name] = _chosen(manifest, name, only_one=True)
    report = save_source(manifest, name)
    lines = [*(f"wrote {path}" for path in report.written), *(f"removed {path}" for path in report.removed)]
    return _show([report], [*lines, *report.notes], as_json=as_json)


@command.command()
@_name_argument
@_to_option
@click.option("--furthest", is_flag=True, help="Move as far as the patches and verify still work.")
@click.option("--dry-run", is_flag=True, help="Merge and verify, but change nothing.")
@click.option("--continue", "resume", is_flag=True, help="Go on after resolving a conflict.")
@click.option("--abort", is_flag=True, help="Give up a bump that stopped at a conflict.")
@click.option("--commit", is_flag=True, help="Commit the files that the bump changed, and no others.")
@click.option("--pr-body", type=_WRITABLE_FILE, help="Write a description here.")
@_force_option
@json_option
def bump(
    name: str | None,
    to: str | None,
    furthest: bool,
    dry_run: bool,
    resume: bool,
    abort: bool,
    commit: bool,
    pr_body: Path | None,
    force: bool,
    as_json: bool,
) -> int:
    """Move the pin, and carry the patches along.

    Each goes by a three-way merge. Nothing changes unless all are carried and verify passes.
    """
    from drywarp.sources import bump as bumping
    from drywarp.sources.commit import commit_bumps, own_repository
    from drywarp.sources.pull_request import pull_request_body

    _at_most_one({"--continue": resume, "--abort": abort, "--to or --furthest": to is not None or furthest})
    _at_most_one({"--abort": abort, "--dry-run": dry_run, "--commit": commit})
    manifest = load_manifest(Path.cwd())
    if (resume or abort) and name is None and len(waiting := bumping.stopped_bumps(manifest)) == 1:
        [name] = waiting
    names = _chosen(manifest, name, only_one=resume or abort or to is not None)
    if abort:
        notes = bumping.abort_bump(manifest, names[0])
        further = {"patches": [], "notes": notes}
        summary = f"{names[0]}: the bump is given up, and the pin has not moved"
        return Output(as_json=as_json).show(Outcome(), further=further, lines=notes, summary=summary)

    repository = own_repository(manifest.root) if commit else None
    if pr_body and not pr_body.exists():  # a bad path must stop the run before a pin has moved
        write_atomically(pr_body, b"")
        pr_body.resolve().unlink()
    request = bumping.Request(to=to, furthest=furthest, dry_run=dry_run, force=force)
    reports = (
        bumping.continue_bump(manifest, names[0], request)
        if resume
        else bumping.bump(manifest, names, request)
    )
    made = None
    if repository:
        made, reports = commit_bumps(repository, reports)
    if pr_body:
        write_atomically(pr_body, pull_request_body(manifest, reports).encode())
    lines: list[str] = []
    for report in reports:
        lines += [f"{report.name}:"] if report.patches and len(reports) > 1 else []
        lines += table([(verdict.outcome, verdict.name, verdict.reason) for verdict in report.patches])
        lines += (f"verify exited with {ran.exit_code}: {ran.command}" for ran in report.commands)
        lines += report.notes
    verdicts = [verdict for report in reports for verdict in report.patches]
    work_tree = next((report.work_tree for report in reports if report.work_tree), None)
    lines += [f"committed {made}"] if made else []
    return _show(
        reports, lines, as_json=as_json, further={"patches": verdicts, "work_tree": work_tree, "commit": made}
    )


@command.command()
@_name_argument
@_to_option
@json_option
def bisect(name: str | None, to: str | None, as_json: bool) -> int:
    """Name the upstream commit that breaks the patches or verify."""
    from drywarp.sources.search import bisect as bisect_source

    manifest = load_manifest(Path.cwd())
    [name] = _chosen(manifest, name, only_one=True)
    report = bisect_source(manifest, name, to)
    further = {"upstream_commit": report.upstream_commit, "breaks": report.breaks}
    return _show([report], [], as_json=as_json, further=further)


@command.command()
@_name_argument
@_to_option
@json_option
def status(name: str | None, to: str | None, as_json: bool) -> int:
    """Show how far each pin is behind, and any unsaved edits."""
    from drywarp.sources.status import status as source_status

    manifest = load_manifest(Path.cwd())
    reports = [source_status(manifest, each, to) for each in _chosen(manifest, name, only_one=to is not None)]
    return _show(reports, [note for report in reports for note in report.notes], as_json=as_json)


def _chosen(manifest: Manifest, name: str | None, *, only_one: bool) -> list[str]:
    if not manifest.sources:
        raise DrywarpError("drywarp.toml has no source", hint='add [source.NAME] with git = "URL"')
    if name is None and only_one and len(manifest.sources) > 1:
        raise DrywarpError("name a source", hint=f"choose from: {', '.join(manifest.sources)}")
    if name is not None and name not in manifest.sources:
        raise DrywarpError(f'unknown source "{name}"', hint=did_you_mean(name, manifest.sources))
    return list(manifest.sources) if name is None else [name]


def _at_most_one(options: Mapping[str, bool]) -> None:
    if len(given := [option for option, is_given in options.items() if is_given]) > 1:
        raise click.UsageError(f"{given[0]} cannot go with {given[1]}", click.get_current_context())


def _show(
    reports: Sequence[_Report], lines: Iterable[str], *, as_json: bool, further: Mapping[str, object] = {}
) -> int:
    outcome = merge(report.outcome for report in reports)
    outcome = msgspec.structs.replace(outcome, findings=with_unique_ids(outcome.findings))
    sources = [
        {key: value for key, value in msgspec.to_builtins(report, enc_hook=str).items() if key != "outcome"}
        | {"status": report.outcome.status}
        for report in reports
    ]
    summary = reports[0].summary if len(reports) == 1 else f"{len(reports)} sources"
    lines = [*lines, *(report.summary for report in reports if len(reports) > 1)]
    return Output(as_json=as_json).show(
        outcome, further={**further, "sources": sources}, lines=lines, summary=summary
    )
