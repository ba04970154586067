"""`drywarp init`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click

from drywarp.adopt.doctor import missing_programs
from drywarp.adopt.init.run import Proposal, propose, refuse_to_overwrite, write
from drywarp.cli.output import Output, json_option
from drywarp.cli.verbosity import unless_quiet
from drywarp.results.outcome import Outcome


@click.command("init")
@click.option("--dry-run", is_flag=True, help="Print the manifest, and write nothing.")
@json_option
def command(*, dry_run: bool, as_json: bool) -> int:
    """Write a first drywarp.toml from what the repository holds.

    It reads CMake projects and presets, Bazel, Python packages, CUDA, HIP, assembly and Triton sources, submodules,
    KEY=commit files and patch folders. It runs none of them, says what it guessed, and never overwrites a file.
    """
    root, output = Path.cwd(), Output(as_json=as_json)
    if not dry_run:
        refuse_to_overwrite(root)
    proposal = propose(root)
    written = [] if dry_run else write(root, proposal)
    todo = [*proposal.todo, *missing_programs(proposal.programs)]
    further = {"written": written, "manifest": proposal.manifest, "guesses": proposal.guesses, "todo": todo}
    if dry_run:
        return output.show_text(proposal.manifest, further)
    return output.show(
        Outcome(),
        further=further,
        lines=[*unless_quiet(_guess_lines(proposal)), *(f"to do: {each}" for each in todo)],
        summary=f"wrote {' and '.join(written)}. Nothing is checked yet: read it, then run `drywarp check`.",
    )


def _guess_lines(proposal: Proposal) -> Iterator[str]:
    for subject, guesses in groupby(proposal.guesses, key=lambda guess: guess.subject):
        yield f"[{subject}]"
        yield from (f"  guessed {each.guess}: {each.reason}" for each in guesses)
