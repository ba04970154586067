"""`drywarp doctor`."""

import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import click

from drywarp.adopt.doctor import Ability, examine_machine
from drywarp.cli.output import Output, json_option
from drywarp.cli.verbosity import unless_quiet
from drywarp.report.terminal import table
from drywarp.results.outcome import Outcome


@click.command("doctor")
@json_option
def command(*, as_json: bool) -> int:
    """Show what this machine can build, scan and emulate, and how to install the rest.

    It tries each compiler on a small file. A gap is no failure, since few projects need everything: `check` is
    incomplete if it meets one.
    """
    abilities = examine_machine()
    gaps = [each for each in abilities if not each.available]
    system = f"{platform.system()} {platform.machine()}"
    machine = f"drywarp {version('drywarp')}, Python {platform.python_version()}, {system}"
    rows = [(each.backend, each.stage, "yes" if each.available else "no", each.detail) for each in abilities]
    return Output(as_json=as_json).show(
        Outcome(),
        further={"machine": machine, "abilities": abilities},
        lines=[*unless_quiet([machine, *table(rows)]), *_remedies(gaps)],
        summary=f"{len(abilities) - len(gaps)} of {len(abilities)} work. Any backend is audited; only HIP is scanned.",
    )


def _remedies(gaps: Sequence[Ability]) -> Iterator[str]:
    for command in dict.fromkeys(each.install for each in gaps if each.install):
        names = (
            each.stage if each.backend == "tools" else f"{each.backend} {each.stage}"
            for each in gaps
            if each.install == command
        )
        yield f"for {' and '.join(names)}: {command}"
