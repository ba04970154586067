"""Races between operations on different streams."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from msgspec.structs import replace

from drywarp.binary.items import stable_name
from drywarp.emulator.engine.access import ACTION_NAMES, ACTION_VERBS, ATOMIC, READ, WRITE
from drywarp.emulator.engine.shadow import LINE
from drywarp.emulator.memory import Buffer
from drywarp.results.findings import Detail, Finding, Kind, Severity, Site, stable_id
from drywarp.runtime.callers import caller
from drywarp.runtime.client import Client
from drywarp.runtime.streams import Access, Actor, Order, Stream
from drywarp.toolchain.demangle import spellings

_CLASHES: Final = (
    *((WRITE, READ), (READ, WRITE), (WRITE, WRITE)),
    *((ATOMIC, READ), (READ, ATOMIC), (ATOMIC, WRITE), (WRITE, ATOMIC)),
)


class Side(NamedTuple):
    stream: Stream
    access: Access
    action: int


class Race(NamedTuple):
    first: Side
    second: Side
    buffer: Buffer
    address: int  # of the first byte that both touch

    @property
    def is_certain(self) -> bool:
        """Else a host function came between the two, and the program may have waited for it."""
        return self.first.access.tick > self.first.stream.told


def races(order: Order, stream: Stream, buffer: Buffer, access: Access) -> Iterator[Race]:
    """One for each earlier actor that the stream's current operation races with in this buffer."""
    found: set[Actor] = set()
    certain_first = sorted(order.unordered(stream, buffer), key=lambda each: each[1].tick <= each[0].told)
    for other, earlier in certain_first:
        first, end = max(access.first_line, earlier.first_line), min(access.end_line, earlier.end_line)
        if first >= end or earlier.actor in found:
            continue
        old, new = (each.masks[first - each.first_line : end - each.first_line] for each in (earlier, access))
        for old_action, new_action in _CLASHES:
            both = old[:, old_action] & new[:, new_action]
            if both.any():
                row = int(np.flatnonzero(both)[0])
                bits = int(both[row])
                address = (buffer.address // LINE + first + row) * LINE + (bits & -bits).bit_length() - 1
                found.add(earlier.actor)
                yield Race(
                    Side(other, earlier, old_action), Side(stream, access, new_action), buffer, address
                )
                break


class _Party(NamedTuple):
    """A side, in words."""

    name: str
    verb: str
    site: Site
    artifact: str
    identity: str


def race_finding(race: Race, client: Client) -> Finding:
    sides = (race.first, race.second)
    first, second = (_party(side, race, client) for side in sides)
    kernel = next((side.access.actor for side in sides[::-1] if side.access.actor.artifact), None)
    kind = Kind.USE_AFTER_FREE if race.second.access.actor.frees else Kind.GLOBAL_RACE
    place, arch = race.buffer.place(race.address), kernel.arch if kernel else None
    doubt = "" if race.is_certain else ", unless the program waits for a host function"
    return Finding(
        kind=kind,
        severity=Severity.ERROR if race.is_certain else Severity.WARNING,
        message=f"{second.name} {second.verb} {place}, which {first.name} {first.verb} on another stream,"
        f" with nothing to order them{doubt}",
        fix=f"record an event after {first.name} and have the other stream wait for it, or use one stream",
        # Which side is submitted first is no part of the fault.
        id=stable_id(kind, "between streams", arch, *sorted((first.identity, second.identity))),
        artifact=kernel.artifact if kernel else second.artifact,
        arch=arch,
        kernel=kernel.name if kernel else None,
        sites=(first.site, second.site),
        address=place,
        details=(
            Detail("first", f"{first.name}, on {race.first.stream.name}"),
            Detail("second", f"{second.name}, on {race.second.stream.name}"),
            Detail("seen", "1 time"),
        ),
    )


def _party(side: Side, race: Race, client: Client) -> _Party:
    actor, first_line, _, instructions, site_of, _ = side.access
    role, verb = ("free", "frees") if actor.frees else (ACTION_NAMES[side.action], ACTION_VERBS[side.action])
    if actor.artifact and site_of and instructions is not None:
        row = race.address // LINE - race.buffer.address // LINE - first_line
        site = replace(site_of(int(instructions[row, side.action])), role=role)
        identity = f"{stable_name(actor.artifact)} {actor.name}"
        return _Party(spellings(actor.name)[3], verb, site, actor.artifact, identity)
    place = caller(client, actor.caller)
    return _Party(actor.name, verb, place.site(role, actor.name), place.artifact, place.identity(actor.name))
