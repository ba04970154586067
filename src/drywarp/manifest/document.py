"""The text of a TOML file, kept so that an error can name its line."""

import bisect
import re
import tomllib
from contextlib import suppress
from decimal import Decimal
from typing import Any, Final, Self

import msgspec

from drywarp.system.errors import DrywarpError
from drywarp.system.files import unix_line_ends

Where = tuple[str | int, ...]  # the keys and list indices that lead to a value

LARGEST_DOCUMENT: Final = 4 << 20
DEEPEST_NESTING: Final = 32
# tomllib takes time and memory that grow with the square of a key's parts.
_LONG_KEY: Final = re.compile(
    rf"""(?:^|[\[{{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){{{DEEPEST_NESTING}}}""",
    re.MULTILINE,
)


class Document(msgspec.Struct, frozen=True):
    name: str
    text: str

    @classmethod
    def of(cls, name: str, text: str) -> Self:
        return cls(name, unix_line_ends(text))

    def parse(self) -> dict[str, Any]:
        if len(self.text) > LARGEST_DOCUMENT:
            message = f"{self.name} is larger than the limit of {LARGEST_DOCUMENT >> 20} MiB"
            raise DrywarpError(message, hint="check that it is the right file")
        with suppress(RecursionError):
            if not _LONG_KEY.search(self.text) and _depth(tables := self._tables()) <= DEEPEST_NESTING:
                return tables
        message = f"{self.name} is nested more than {DEEPEST_NESTING} levels deep"
        raise DrywarpError(message, hint="look for brackets or dots that repeat")

    def _tables(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text, parse_float=Decimal)  # Decimal keeps the 0 of version 3.10
        except (ValueError, ArithmeticError) as error:
            cause, _, place = str(error).partition(" (at ")
            match = re.match(r"line (\d+)", place)
            line = int(match[1]) if match else self.text.rstrip().count("\n") + 1
            shown = self.text.split("\n")[line - 1].strip()[:200]
            shown = re.sub(r"[^\S \t]|[\u200b\ufeff]", lambda match: f"<U+{ord(match[0]):04X}>", shown)
            raise DrywarpError(
                f"{self.name}:{line}: not valid TOML: {cause}", hint=f"the line reads: {shown}"
            ) from error

    def error(self, where: Where, message: str, *, hint: str) -> DrywarpError:
        return DrywarpError(f"{self.name}:{self.line_of(where)}: {message}", hint=hint)

    def line_of(self, where: Where) -> int:
        """tomllib keeps no positions, so this looks for the shortest prefix that defines the value."""
        lines = self.text.split("\n")

        def is_in_list(count: int) -> bool:
            """Saves parsing the file once for each line of a long list."""
            return 0 < count < len(lines) and lines[count - 1].rstrip().endswith(",")

        def statement_end(count: int) -> tuple[int, object]:
            while (parsed := None if is_in_list(count) else _parse_or_none(lines[:count])) is None:
                count += 1
            return count, _lookup(parsed, where)

        first = bisect.bisect_left(range(len(lines)), True, key=lambda n: statement_end(n)[1] is not None)
        last, value = statement_end(first)
        # A statement that spans lines is a list: look in it for the key, or for the item itself.
        word = where[-1] if where and isinstance(where[-1], str) else value
        pattern = re.compile(rf"^[^#]*(?<![\w-]){re.escape(str(word))}(?![\w-])")
        return next((n for n in range(first, last + 1) if pattern.search(lines[n - 1])), max(first, 1))


def spell(where: Where) -> str:
    """A place as people write it: `[component.blas] steps[2].cmake`, with lists counted from 1."""
    depth = 2 if len(where) > 1 and where[0] not in ("plan", "explain", "tools", "ci", "policy") else 1
    table = ".".join(map(str, where[:depth]))
    rest = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in where[depth:])
    return f"[{table}] {rest.removeprefix('.')}".rstrip() if where else "the manifest"


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _parse_or_none(lines: list[str]) -> dict[str, Any] | None:
    try:
        return tomllib.loads("\n".join(lines) + "\n")
    except tomllib.TOMLDecodeError:
        return None


def _lookup(value: Any, where: Where) -> object:
    for part in where:
        if isinstance(part, str):
            value = value.get(part) if isinstance(value, dict) else None
        elif isinstance(value, list):  # otherwise one value stands for a list of one
            value = value[part] if part < len(value) else None
    return value
