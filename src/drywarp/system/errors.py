"""Errors that stop a command. A fault in the user's project is a finding instead."""

from collections.abc import Iterable
from typing import ClassVar


class DrywarpError(Exception):
    """Bad usage or bad input."""

    exit_code: ClassVar[int] = 2

    def __init__(self, message: str, *, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


class MissingToolError(DrywarpError):
    """The request is sound, but this machine lacks something that it needs."""

    exit_code: ClassVar[int] = 3


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    import difflib

    by_folded_case = {candidate.casefold(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded_case, n=1)
    return by_folded_case[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint for an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    if match := nearest(name, names):
        return f'did you mean "{match}"?'
    return f"choose from: {', '.join(names)}" if names else "none is defined"
