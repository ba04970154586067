"""Prints docs/commands.md, from the commands themselves."""

import inspect
import re
from collections.abc import Iterator
from typing import Final

import click

from drywarp.cli.main import drywarp

_OPENING: Final = """\
# Commands

<!-- Written by `make docs`, from the help texts in src/drywarp/cli. -->

`drywarp COMMAND --help` prints the same. [Reports](reports.md) has the exit codes and the JSON.
"""
_PAGES: Final = {
    "check": "check", "plan": "plan", "source": "sources", "audit": "audit", "scan": "scan", "launch": "launch",
    "run": "run", "explain": "explain", "package": "package", "generate": "ci", "policy": "policy", "gate": "ci",
    "collect": "ci",
}  # fmt: skip
_OTHER_PAGE: Final = "setup"
_COMMON_FROM: Final = 5  # an option that so many commands take is described once

Option = tuple[str, str]


def reference() -> str:
    root = click.Context(drywarp, info_name="drywarp")
    commands = list(_commands(root))
    users: dict[Option, list[click.Context]] = {}
    for context in commands:
        for option in _options(context):
            users.setdefault(option, []).append(context)
    common = {option for option, contexts in users.items() if len(contexts) >= _COMMON_FROM}
    general = [option for option in _options(root) if option not in common]
    parts = [_OPENING, _table([*general, *(option for option in users if option in common)])]
    for context in commands:
        parts += _section(context, common)
    return "\n".join(parts)


def _commands(parent: click.Context) -> Iterator[click.Context]:
    group = parent.command
    assert isinstance(group, click.Group)
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent=parent, info_name=name)
        yield from _commands(context) if isinstance(command, click.Group) else [context]


def _options(context: click.Context) -> list[Option]:
    options = (each for each in context.command.params if isinstance(each, click.Option))
    return [record for option in options if (record := option.get_help_record(context))]


def _section(context: click.Context, common: set[Option]) -> Iterator[str]:
    name = context.command_path.removeprefix("drywarp ")
    yield f"## `{name}`\n"
    yield f"```text\n{context.command_path} {' '.join(context.command.collect_usage_pieces(context))}\n```\n"
    page = _PAGES.get(name.split()[0], _OTHER_PAGE)
    summary, *paragraphs = inspect.cleandoc(context.command.help or "").split("\n\n")
    yield f"{_prose(summary)} See [{page}.md]({page}.md).\n"
    for paragraph in paragraphs:
        verbatim = paragraph.removeprefix("\b\n")
        yield f"{_prose(paragraph)}\n" if verbatim == paragraph else f"```text\n{verbatim}\n```\n"
    options = _options(context)
    if own := [option for option in options if option not in common]:
        yield _table(own)
    if shared := [f"`{option[0].split(' ')[0].rstrip(',')}`" for option in options if option in common]:
        yield f"It {'also ' if own else ''}takes {', '.join(shared)}.\n"


def _table(options: list[Option]) -> str:
    rows = (f"| `{flags}` | {_prose(meaning)} |" for flags, meaning in options)
    escaped = (re.sub(r"(?<=\S)\|(?=\S)", r"\\|", row) for row in rows)
    return "\n".join(["| Option | Meaning |", "|---|---|", *escaped, ""])


def _prose(text: str) -> str:
    """Markup is escaped outside code spans."""
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or f"\\{found[2]}", " ".join(text.split()))


if __name__ == "__main__":
    print(reference(), end="")
