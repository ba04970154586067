"""Markdown in which other people's words stay text: they make no link, mention, heading, cell or tag."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from drywarp.system.text import printable

_TOO_MANY_BACKTICKS: Final = re.compile("`{32,}")  # GitHub's parser gives up on a fence that is very long


def code(words: str) -> str:
    words = _fenceable(words)
    fence = "`" * (1 + _longest_run([words]))
    padding = " " if "`" in words or words.strip() != words else ""
    return f"{fence}{padding}{words}{padding}{fence}" if words else ""


def block(lines: Iterable[str], language: str = "text") -> list[str]:
    body = list(map(_fenceable, lines))
    fence = "`" * max(3, 1 + _longest_run(body))
    return [fence + language, *body, fence]


def _fenceable(text: str) -> str:
    return _TOO_MANY_BACKTICKS.sub(lambda run: r"\x60" * len(run[0]), printable(text))


def _longest_run(lines: Iterable[str]) -> int:
    return max((len(run) for line in lines for run in re.findall("`+", line)), default=0)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """The cells are Markdown already."""
    yield from (_row(header), "|" + "---|" * len(header))
    yield from map(_row, rows)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
