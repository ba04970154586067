"""Races between operations on different streams."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from msgspec.structs import replace

from drywarp.binary.items import stable_name
from drywarp.emulator.memory import Buffer
from drywarp.results.findings import Detail, Finding, Kind, Severity, Site, stable_id
from drywarp.runtime.heap import LINE
from drywarp.runtime.streams import ATOMIC, READ, WRITE, Access, Actor, Order, Stream
from drywarp.toolchain.demangle import spellings

_CLASHES: Final = (
    *((WRITE, READ), (READ, WRITE), (WRITE, WRITE)),
    *((ATOMIC, READ), (READ, ATOMIC), (ATOMIC, WRITE), (WRITE, ATOMIC)),
)
_ROLES: Final = ("read", "write", "atomic")
_VERBS: Final = ("reads", "writes", "updates")


class _Side(NamedTuple):
    stream: Stream
    access: Access
    action: int

    @property
    def name(self) -> str:
        return spellings(self.access.actor.name)[3]

    @property
    def verb(self) -> str:
        return "frees" if self.access.actor.frees else _VERBS[self.action]

    def site(self, line: int) -> Site:
        actor, first_line, _, instructions, site, _ = self.access
        if site is None or instructions is None:
            return Site(role="free" if actor.frees else _ROLES[self.action], instruction=actor.name)
        return replace(site(int(instructions[line - first_line, self.action])), role=_ROLES[self.action])


def races(order: Order, stream: Stream, buffer: Buffer, access: Access) -> Iterator[tuple[Actor, Finding]]:
    """One for each earlier actor that the stream's current operation races with in this buffer."""
    found: set[Actor] = set()
    for other, earlier in order.unordered(stream, buffer):
        first, end = max(access.first_line, earlier.first_line), min(access.end_line, earlier.end_line)
        if first >= end or earlier.actor in found:
            continue
        old, new = (each.masks[first - each.first_line : end - each.first_line] for each in (earlier, access))
        for old_action, new_action in _CLASHES:
            both = old[:, old_action] & new[:, new_action]
            if both.any():
                row = int(np.flatnonzero(both)[0])
                bits, line = int(both[row]), first + row
                address = (buffer.address // LINE + line) * LINE + (bits & -bits).bit_length() - 1
                sides = _Side(other, earlier, old_action), _Side(stream, access, new_action)
                found.add(earlier.actor)
                yield earlier.actor, _finding(*sides, line, buffer.place(address))
                break


def _finding(first: _Side, second: _Side, line: int, place: str) -> Finding:
    actors = (first.access.actor, second.access.actor)
    kind = Kind.USE_AFTER_FREE if actors[1].frees else Kind.GLOBAL_RACE
    subject = actors[1] if actors[1].artifact else actors[0]
    sites = (first.site(line), second.site(line))
    # Which side is submitted first is no part of the fault.
    parties = sorted(f"{stable_name(actor.artifact or '')} {actor.name}" for actor in actors)
    return Finding(
        kind=kind,
        severity=Severity.ERROR,
        message=f"{second.name} {second.verb} {place}, which {first.name} {first.verb} on another stream,"
        " with nothing to order them",
        fix=f"record an event after {first.name} and have the other stream wait for it, or use one stream",
        id=stable_id(kind, "between streams", subject.arch, *parties),
        artifact=subject.artifact,
        arch=subject.arch,
        kernel=subject.name if subject.artifact else None,
        sites=sites,
        address=place,
        details=(
            Detail("first", f"{first.name}, on {first.stream.name}"),
            Detail("second", f"{second.name}, on {second.stream.name}"),
            Detail("seen", "1 time"),
        ),
    )
