"""A kernel together with the functions that it calls, as one graph (rule R7)."""

from typing import Final, NamedTuple

import numpy as np

from drywarp.isa.memory import FLAT, VECTOR_MEMORY
from drywarp.isa.registers import FIRST_HWREG
from drywarp.isa.table import IMPLICIT, Records
from drywarp.scan.graph import Graph, Numbers, graph_of
from drywarp.scan.listing import Listing
from drywarp.scan.routines import ELSEWHERE, Routine, Routines

_LONG: Final = 32  # wait states: more than any spacing rule asks for
_MOST_COPIED_NODES: Final = 500_000


class Program(NamedTuple):
    graph: Graph
    places: Numbers  # each node's place in the listing
    dead_ends: list[int]  # nodes after which the scan cannot follow
    calls_unknown: bool


class _Exits(NamedTuple):
    returns: list[int]
    tail_calls: list[int]
    lost: list[int]


class _Copy(NamedTuple):
    routine: Routine
    exits: _Exits
    base: int  # its first node in the program
    callers: frozenset[int]  # the entries of the functions that lead here


def program_of(
    routines: Routines,
    main: Routine,
    *,
    is_kernel: bool,
    to_unknown_caller: bool = False,
    has_lds: bool = True,
) -> Program:
    """Each call gets its own copy of the callee, so that a return leads only to where the call came from.

    One copy serves all calls if that loses nothing, because the callee waits for everything at once. It also
    does where copies would never end, which can add paths but never drops one.
    """
    listing = routines.listing
    main_exits = _Exits([], [], list(main.loose_jumps)) if is_kernel else _exits(listing, main, link=None)
    copies, size = [_Copy(main, main_exits, 0, frozenset())], len(main.places)
    latest: dict[tuple[int, int], _Copy] = {}  # by entry and link register
    edges, links, unknown_calls, dead_ends = [], [], [], []
    for routine, exits, base, callers in copies:  # grows as calls are found
        calls = {node: callees for node, callees in routine.calls.items() if callees}
        unknown_calls += [base + node for node in (*routine.calls.keys() - calls.keys(), *exits.tail_calls)]
        dead_ends += [base + node for node in (*routine.dead_ends, *exits.lost)]
        is_call = np.isin(routine.edges[:, 0], list(calls)) if calls else None
        edges.append((routine.edges if is_call is None else routine.edges[~is_call]) + np.int32(base))
        after = {} if is_call is None else dict(routine.edges[is_call].tolist())
        for node, entries in calls.items():
            link = int(listing.rows[routine.places[node]]["first"][0])
            for entry in sorted(entries):
                callee = routines.function(entry)
                share = entry in callers or size > _MOST_COPIED_NODES
                share |= len(callee.places) > _LONG and _waits_on_entry(listing, callee)
                if not (share and (entry, link) in latest):
                    copies.append(_Copy(callee, _exits(listing, callee, link), size, callers | {entry}))
                    latest[entry, link], size = copies[-1], size + len(callee.places)
                copy = latest[entry, link]
                links.append((base + node, copy.base + callee.roots[0]))
                if node in after:
                    ways_back = copy.exits.returns + copy.exits.tail_calls
                    links += [(copy.base + way_back, base + after[node]) for way_back in ways_back]

    places = np.concatenate([copy.routine.places for copy in copies])
    rows = listing.rows.take(places)
    rows["wait"][unknown_calls], rows["states"][unknown_calls] = 0, _LONG  # as the convention promises
    if to_unknown_caller:
        rows["end"][main_exits.returns, IMPLICIT] = FIRST_HWREG
    all_edges = np.concatenate([*edges, np.array(links, np.int32).reshape(-1, 2)])
    forms = listing.table.forms if has_lds else _flat_as_global(listing.table.forms)
    graph = graph_of(rows, forms, all_edges, main.roots)
    return Program(graph, places, dead_ends, calls_unknown=bool(unknown_calls))


def _flat_as_global(forms: Records) -> Records:
    """Where no address can be in LDS, a flat instruction completes as a global one does (rule C8)."""
    forms = forms.copy()
    forms["order"][(forms["order"] == FLAT).all(axis=1)] = VECTOR_MEMORY
    return forms


def _waits_on_entry(listing: Listing, function: Routine) -> bool:
    return not listing.rows[function.places[function.roots[0]]]["wait"].any()


def _exits(listing: Listing, function: Routine, link: int | None) -> _Exits:
    """`link` is the register in which the call left its return address, if the caller is known.

    In a function that keeps the convention, any other jump is taken to go to another function that does.
    """
    returns: list[int] = []
    others: list[int] = []
    for node, origins in function.loose_jumps.items():
        goes_back = ELSEWHERE not in origins if link is None else origins == {link}
        (returns if goes_back else others).append(node)
    return _Exits(returns, others, []) if _waits_on_entry(listing, function) else _Exits(returns, [], others)
