"""`-v` and `-q`, which may stand before the command or after it."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Final

import click

_KEY: Final = "drywarp.verbosity"


class Verbosity(Enum):
    QUIET = auto()
    USUAL = auto()
    VERBOSE = auto()


def verbosity() -> Verbosity:
    context = click.get_current_context(silent=True)
    chosen: Verbosity = context.meta.get(_KEY, Verbosity.USUAL) if context else Verbosity.USUAL
    return chosen


def unless_quiet(lines: Iterable[str]) -> Iterable[str]:
    return () if verbosity() is Verbosity.QUIET else lines


def add_verbosity(command: click.Command) -> click.Command:
    """Also to its subcommands. Of the two options, the last one given wins."""
    if not any(each.name == "quiet" for each in command.params):
        command.params += [
            _option("-v", Verbosity.VERBOSE, "Also show what each step prints, and every entry."),
            _option("-q", Verbosity.QUIET, "Show no progress and no tables: only problems and the verdict."),
        ]
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        add_verbosity(subcommand)
    return command


def _option(letter: str, level: Verbosity, text: str) -> click.Option:
    def choose(context: click.Context, option: click.Parameter, given: bool) -> None:
        if given:
            context.meta[_KEY] = level

    names = [f"--{level.name.lower()}", letter]
    return click.Option(names, is_flag=True, expose_value=False, callback=choose, help=text)
