"""Finds a symbol by the name that its author gave it."""

import re
from collections.abc import Collection
from typing import Final

from drywarp.system.errors import DrywarpError, nearest
from drywarp.system.text import some
from drywarp.toolchain.demangle import ANONYMOUS, demangle, spellings

_PLAIN: Final = re.compile(r"_ZL?(\d+)")


def find_symbol(name: str, symbols: Collection[str], *, noun: str, where: str) -> str:
    """`name` is the symbol, or its C++ name with or without namespaces, template arguments and parameters."""
    if name in symbols:
        return name
    wanted = _squeezed(name)
    identifier = re.split(r"[<(]", name.replace(ANONYMOUS, ""))[0].strip().split(" ")[-1].split("::")[-1]
    candidates = [symbol for symbol in symbols if f"{len(identifier)}{identifier}" in symbol]
    if len(candidates) == 1 and _plain_name(candidates[0]) == name:
        return candidates[0]  # which saves loading a demangler
    spelt = {symbol: list(map(_squeezed, spellings(symbol))) for symbol in candidates}
    closeness = {symbol: each.index(wanted) for symbol, each in spelt.items() if wanted in each}
    found = [symbol for symbol, rank in closeness.items() if rank == min(closeness.values())]
    if len(found) == 1:
        return found[0]
    if found:
        hint = "say which: " + some([f'"{demangle(symbol)}"' for symbol in found])
        raise DrywarpError(f'{where} has {len(found)} {noun}s called "{name}"', hint=hint)
    raise DrywarpError(f'{where} has no {noun} "{name}"', hint=_hint(name, candidates or symbols))


def _hint(name: str, symbols: Collection[str]) -> str:
    names = sorted({spellings(symbol)[2] for symbol in symbols})
    if close := nearest(name, symbols if name.startswith("_Z") else names):
        return f'did you mean "{close}"?'
    return f"choose from: {some(names)}" if names else "it has none at all"


def _plain_name(symbol: str) -> str | None:
    """The name of a function or template that is in no namespace."""
    match = _PLAIN.match(symbol)
    return symbol[match.end() :][: int(match[1])] if match else None


def _squeezed(text: str) -> str:
    return text.replace(" ", "")
