"""The options that choose what is planned."""

from typing import Final

import click

from drywarp.cli.values import FILE, Command, names_in

base_option: Final = click.option(
    "--base", metavar="REF", help="Go by what changed since the merge base with REF."
)
label_option: Final = click.option(
    "--label", "labels", multiple=True, metavar="X", help="A pull-request label."
)
event_option: Final = click.option(
    "--event",
    type=FILE,
    help="A GitHub event.  [default: $GITHUB_EVENT_PATH]",
)


def scope_options(command: Command) -> Command:
    for decorator in (
        click.option(
            "--lane", metavar="NAME", shell_complete=names_in("lanes"), help="Only what this lane builds."
        ),
        click.option(
            "--profile",
            "profiles",
            multiple=True,
            metavar="NAME",
            shell_complete=names_in("profiles"),
            help="Of the profiles, only this one.",
        ),
        click.option(
            "--target",
            "targets",
            multiple=True,
            metavar="NAME",
            shell_complete=names_in("targets"),
            help="Only this target.",
        ),
        click.argument(
            "names", nargs=-1, metavar="[COMPONENT]...", shell_complete=names_in("components", "checks")
        ),
    ):
        command = decorator(command)
    return command


def change_options(command: Command) -> Command:
    branch = click.option("--branch", metavar="NAME", help="The change's own branch, for `skip-branches`.")
    return base_option(label_option(branch(command)))
