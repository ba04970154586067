"""Small helpers for text that people read."""

import re
from collections.abc import Sequence
from typing import Final

_UNPRINTABLE: Final = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f"  # control characters
    "\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff"  # marks that reorder, break or hide text
    "\ud800-\udfff\ufffe\uffff]"  # lone surrogates from undecodable file names, and what XML forbids
)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """For example "1 kernel" and "2,501 kernels"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some(names: Sequence[str], limit: int = 8) -> str:
    """For example "a, b and 5 more"."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def printable(text: str) -> str:
    """One line with control characters spelt out, so that a name cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
