"""Proves from the code that a loaded value can do nothing but be stored (rule W13)."""

from collections.abc import Sequence
from typing import NamedTuple

from drywarp.emulator.flags import Flow


class Fate(NamedTuple):
    stores: list[int]  # to global memory, whose data may come from the load
    crosses_lanes: bool


def fate_of(code: Sequence[Flow], load: int) -> Fate | None:
    """None unless it is a plain load, whose value some store takes and nothing else uses."""
    if code[load].is_coherent:
        return None
    stores, crosses_lanes = set(), False
    # Once the active lanes have changed, a write may leave the value in some of them.
    waiting = [(index, False, code[load].writes) for index in code[load].successors]
    seen: dict[tuple[int, bool], int] = {}
    while waiting:
        index, has_other_lanes, carriers = waiting.pop()
        if not carriers & ~(known := seen.get((index, has_other_lanes), 0)):
            continue
        carriers = seen[index, has_other_lanes] = carriers | known
        flow = code[index]
        used = flow.reads & carriers
        if flow.is_opaque or (used & ~flow.stored and (flow.decides or not flow.computes)):
            return None
        if used & flow.stored:
            stores.add(index)
        elif used:
            carriers, crosses_lanes = carriers | flow.writes, crosses_lanes or flow.crosses_lanes
        elif flow.replaces and not has_other_lanes:
            carriers &= ~flow.writes
        waiting += [(each, has_other_lanes or flow.changes_lanes, carriers) for each in flow.successors]
    return Fate(sorted(stores), crosses_lanes) if stores else None
