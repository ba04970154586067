"""Whether the symbols that the user requires are defined."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Final

from drywarp.binary.items import stable_name
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.toolchain.demangle import ANONYMOUS, demangle

_TEMPLATE_ARGUMENTS: Final = re.compile(r"<[^<>]*>|\[abi:\w+\]")


class RequiredSymbols:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.absent = list(patterns)

    def see(self, symbols: Iterable[str]) -> None:
        for symbol in symbols:
            if not self.absent:
                return
            spellings = _spellings(symbol)
            self.absent = [
                pattern
                for pattern in self.absent
                if pattern not in spellings and not any(fnmatchcase(each, pattern) for each in spellings)
            ]

    def findings(self, artifact: str) -> Iterator[Finding]:
        for pattern in self.absent:
            yield Finding(
                kind=Kind.MISSING_SYMBOL,
                severity=Severity.ERROR,
                message=f"no defined symbol matches {pattern}",
                fix="see that its code is compiled and linked in, and that the file was not stripped of it",
                id=stable_id(Kind.MISSING_SYMBOL, stable_name(artifact), pattern),
                artifact=artifact,
            )


def _spellings(symbol: str) -> set[str]:
    """The symbol, its declaration, and its bare name: `void ns::f<int>(int)` is also `ns::f`."""
    unversioned = symbol.partition("@")[0]
    declaration = bare = demangle(unversioned)
    changes = 1
    while changes:
        bare, changes = _TEMPLATE_ARGUMENTS.subn("", bare)
    name = bare.replace(ANONYMOUS, "").partition("(")[0]
    return {symbol, unversioned, declaration, name.rpartition(" ")[2] if "(" in bare else name}
