"""Kinds of argument that several commands take: how each is read, and what the shell offers for it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Final

import click

from drywarp.system.errors import DrywarpError

Command = Callable[..., int]
Completer = Callable[[click.Context, click.Parameter, str], list[str]]

FILE: Final = click.Path(dir_okay=False, path_type=Path)
PATH: Final = click.Path(path_type=Path)


def pairs(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[tuple[str, str]]:
    split = [text.partition("=")[::2] for text in texts]
    if not all(map(all, split)):
        raise click.BadParameter(f"write it as {option.metavar}")
    return split


def archs_option(text: str) -> Callable[[Command], Command]:
    return click.option(
        "--arch",
        "archs",
        multiple=True,
        callback=_split_archs,
        shell_complete=_known_archs,
        metavar="ARCH",
        help=text,
    )


def _split_archs(context: click.Context, option: click.Parameter, values: Iterable[str]) -> list[str]:
    """Lets one `--arch` take a list, such as "$DRYWARP_ARCH"."""
    lists = [value.replace(",", " ").replace(";", " ").split() for value in values]
    if not all(lists):  # as an unset variable gives, and it would switch the check off
        raise click.BadParameter("it is empty")
    return [name for names in lists for name in names]


def names_in(*tables: str) -> Completer:
    """Offers the names in these tables of the manifest, and nothing if that does not load."""

    def complete(context: click.Context, option: click.Parameter, start: str) -> list[str]:
        from drywarp.manifest.load import load_manifest

        try:
            manifest = load_manifest(Path(context.find_root().params.get("folder") or "").expanduser())
        except (DrywarpError, OSError):
            return []
        return _starting(start, (name for table in tables for name in getattr(manifest, table)))

    return complete


def emulated_archs(context: click.Context, option: click.Parameter, start: str) -> list[str]:
    from drywarp.toolchain.archs import EMULATED_DEVICES

    return _starting(start, EMULATED_DEVICES)


def _known_archs(context: click.Context, option: click.Parameter, start: str) -> list[str]:
    from drywarp.toolchain.archs import AMD_BY_MACHINE, EMULATED_DEVICES

    return _starting(start, (*EMULATED_DEVICES, *AMD_BY_MACHINE.values(), "sm_90a", "sm_100", "sm_120"))


def _starting(start: str, names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name.startswith(start)]
