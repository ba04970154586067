"""Markdown in which other people's words stay text: they make no link, mention, heading, cell or tag."""

import re
from collections.abc import Iterable, Iterator, Sequence

from drywarp.system.text import printable


def code(words: str) -> str:
    words = printable(words)
    fence = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    padding = " " if "`" in words or words.strip() != words else ""
    return f"{fence}{padding}{words}{padding}{fence}" if words else ""


def block(lines: Iterable[str], language: str = "text") -> list[str]:
    body = list(map(printable, lines))
    fence = "`" * max(3, 1 + max((len(run) for line in body for run in re.findall("`+", line)), default=0))
    return [fence + language, *body, fence]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """The cells are Markdown already."""
    yield from (_row(header), "|" + "---|" * len(header))
    yield from map(_row, rows)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
