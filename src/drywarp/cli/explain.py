"""`drywarp explain`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Final

import click

from drywarp.cli.output import Output, json_option
from drywarp.explain.files import UnreadableLogError
from drywarp.explain.groups import group
from drywarp.explain.log import Explanation, explain_jobs
from drywarp.explain.rule import Cause, Rule
from drywarp.manifest.records import MANIFEST_NAME
from drywarp.report.terminal import table
from drywarp.results.outcome import incomplete
from drywarp.system.text import counted

_STANDARD_INPUT: Final = Path("/dev/stdin")


@click.command()
@click.argument(
    "logs",
    metavar="LOG...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@json_option
def command(logs: Sequence[str], as_json: bool) -> int:
    """Find the first real error in each log, and say whose fault it is: code, infrastructure or unknown.

    A LOG is plain or gzipped text, the zip file that GitHub Actions exports, or - for standard input.
    Logs that failed for one reason are shown together. A drywarp.toml in this folder can add rules.
    """
    rules = _project_rules()
    explanations: list[Explanation] = []
    unread = []
    for log in logs:
        try:
            explanations += explain_jobs(_STANDARD_INPUT if log == "-" else Path(log), rules=rules)
        except UnreadableLogError as error:
            unread.append(f"{error}; {error.hint}")

    groups = group(explanations)
    without_failure = [f"{log.path}: {log.evidence[0]}" for log in explanations if log.line is None]
    return Output(as_json=as_json).show(
        incomplete(*unread),
        further={"logs": explanations, "groups": [_group_json(members) for members in groups]},
        lines=chain(*map(_group_lines, groups), without_failure),
        summary=_summary(explanations, len(unread)),
    )


def _project_rules() -> tuple[Rule, ...]:
    if not Path(MANIFEST_NAME).exists():
        return ()
    from drywarp.explain.project import project_rules
    from drywarp.manifest.load import load_manifest

    return project_rules(load_manifest(Path()))


def _group_json(members: Sequence[Explanation]) -> dict[str, object]:
    first = members[0]
    return {
        "cause": first.cause,
        "summary": first.summary or first.text,
        "paths": [member.path for member in members],
    }


def _group_lines(members: Sequence[Explanation]) -> Iterator[str]:
    first = members[0]
    jobs = f"{counted(len(members), 'job')}: " if len(members) > 1 else ""
    yield jobs + (first.summary or first.text)
    rows = [("first error", first.text)] if first.summary else []
    rows += [("cause", first.cause), ("evidence", "; ".join(first.evidence))]
    rows += [("" if n else "log", f"{member.path}:{member.line}") for n, member in enumerate(members)]
    yield from table(rows, indent="  ")
    width = len(str(first.context[-1].line))
    for nearby in first.context:
        yield f"  {'>' if nearby.line == first.line else ' '} {nearby.line:{width}} | {nearby.text}".rstrip()
    yield ""


def _summary(explanations: Sequence[Explanation], unread: int) -> str:
    causes = Counter(explanation.cause for explanation in explanations if explanation.line is not None)
    counts = {
        **{cause.value: causes[cause] for cause in Cause},
        "with no failure": len(explanations) - causes.total(),
        "unreadable": unread,
    }
    tally = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    return f"read {counted(len(explanations), 'log')} ({tally})."
