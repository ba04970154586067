"""Writes TOML as a person would, with comments."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from drywarp.system.text import printable

_WIDTH: Final = 110


def comment(text: str) -> list[str]:
    lines = textwrap.wrap(printable(text), _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def table_lines(name: str, keys: Mapping[str, object], remarks: Iterable[str] = ()) -> Iterator[str]:
    """A key whose value is None or empty is left out."""
    yield from ("", *(line for remark in remarks for line in comment(remark)), f"[{name}]")
    for key, value in keys.items():
        if not value:
            continue
        line = f"{key} = {_value(value)}"
        if isinstance(value, list | tuple) and len(line) > _WIDTH and "\n" not in line and value[1:]:
            line = "\n".join([f"{key} = [", *(f"  {_value(item)}," for item in value), "]"])
        elif isinstance(value, Mapping) and len(line) > _WIDTH:  # an inline table cannot span lines
            line = "\n".join(f"{key}.{_key(name)} = {_value(each)}" for name, each in value.items())
        yield line


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = [f"{_key(key)} = {_value(each)}" for key, each in value.items() if each is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and all(line.isprintable() for line in value.split("\n")):
        if "\n" in value and "'''" not in value:
            return f"'''\n{value}\n'''"
        if '"' in value and "'" not in value and "\n" not in value:
            return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")  # JSON's strings are TOML's too


def _key(key: str) -> str:
    return key if re.fullmatch("[A-Za-z0-9_-]+", key) else _value(key)
