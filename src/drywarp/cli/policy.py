"""`drywarp policy`."""

from pathlib import Path
from typing import BinaryIO

import click
from msgspec.structs import replace

from drywarp.cli.output import Output, output_options
from drywarp.cli.selection import base_option, event_option, label_option
from drywarp.manifest.ci import Policy
from drywarp.manifest.load import load_manifest
from drywarp.plan.changes import Changes, Unknown, changes_of, changes_since
from drywarp.plan.event import PullRequest, read_event
from drywarp.plan.policy.rules import apply_policy
from drywarp.plan.policy.subject import Result, Subject
from drywarp.report import markdown
from drywarp.report.terminal import table
from drywarp.system.files import decode_text


@click.command("policy")
@base_option
@event_option
@label_option
@click.option("--title", help="The pull request's title.")
@click.option("--body-file", type=click.File("rb"), help="Its description, or - for standard input.")
@click.option("--author", metavar="LOGIN", help="Who opened it.")
@click.option("--draft", is_flag=True, default=None, help="It is a draft.")
@output_options
def command(
    *,
    output: Output,
    base: str | None,
    event: Path | None,
    labels: tuple[str, ...],
    body_file: BinaryIO | None,
    **given: str | bool | None,
) -> int:
    """Check a pull request against the manifest's rules.

    On GitHub Actions it reads the event, and the options outrank that. The label override:RULE waives a rule.
    """
    manifest, happened = load_manifest(Path()), read_event(event)
    given["body"] = decode_text(body_file.read()) if body_file else None
    pull_request = happened.pull_request if happened else None
    if pull_request or body_file:
        known = {name: value for name, value in given.items() if value is not None}
        pull_request = replace(pull_request or PullRequest(), **known)
    elif any(given.values()):
        raise click.UsageError("--title, --author and --draft need --body-file", click.get_current_context())
    changes: Changes | Unknown = Unknown("there is neither --base nor an event")
    if base is not None:
        own = (
            event,
            output.json_file,
            output.sarif,
            output.junit,
            output.html,
            Path(body_file.name) if body_file else None,
        )
        changes = changes_since(manifest.root, base, list(filter(None, own)))
    elif happened:
        changes = changes_of(manifest.root, happened)
    outcome, rulings = apply_policy(
        Subject(
            manifest=manifest,
            policy=manifest.policy or Policy(),
            pull_request=pull_request,
            changes=changes,
            labels=(*labels, *(happened.labels if happened else ())),
        )
    )
    rows = [(each.rule, each.result, each.detail, each.fix) for each in rulings]
    counts = ((sum(each.result is result for each in rulings), result) for result in Result)
    return output.show(
        output.judge(outcome),
        further={"rules": rulings},
        lines=table(
            [(result, rule, f"{detail}; fix: {fix}" if fix else detail) for rule, result, detail, fix in rows]
        ),
        summary="rules: " + ", ".join(f"{count} {result}" for count, result in counts if count) + ".",
        markdown=markdown.table(
            ("Rule", "Result", "Detail", "Fix"), ((*row[:2], *map(markdown.code, row[2:])) for row in rows)
        ),
    )
