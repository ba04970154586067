"""The text of a TOML file, kept so that an error can name its line."""

import bisect
import re
import tomllib
from decimal import Decimal
from typing import Any

import msgspec

from drywarp.system.errors import DrywarpError

Where = tuple[str | int, ...]  # the keys and list indices that lead to a value


class Document(msgspec.Struct, frozen=True):
    name: str
    text: str

    def parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text, parse_float=Decimal)  # Decimal keeps the 0 of version 3.10
        except (ValueError, RecursionError) as error:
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

        def statement_end(count: int) -> tuple[int, object]:
            while (parsed := _parse_or_none(lines[:count])) is None:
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
