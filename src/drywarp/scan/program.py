"""A kernel together with the functions that it calls, as one graph (rule R7)."""

from typing import Final, NamedTuple

import numpy as np

from drywarp.isa.effects import Flow
from drywarp.isa.registers import FIRST_HWREG
from drywarp.isa.table import IMPLICIT
from drywarp.scan.graph import Graph, Numbers, graph_of
from drywarp.scan.routines import Routine, Routines

_LONG: Final = 32  # wait states: more than any spacing rule asks for
_MOST_COPIED_NODES: Final = 500_000


class Program(NamedTuple):
    graph: Graph
    places: Numbers  # each node's place in the listing
    lost_jumps: list[int]  # nodes after which the scan cannot follow
    calls_unknown: bool


class _Copy(NamedTuple):
    routine: Routine
    base: int  # its first node in the program
    callers: frozenset[int]  # the entries of the functions that lead here


def program_of(
    routines: Routines, main: Routine, *, is_kernel: bool, to_unknown_caller: bool = False
) -> Program:
    """Each call gets its own copy of the callee, so that a return leads only to where the call came from.

    One copy serves all calls if that loses nothing, because the callee waits for everything at once. It also
    does where copies would never end, which can add paths but never drops one.
    """
    listing = routines.listing
    copies, size = [_Copy(main, 0, frozenset())], len(main.places)
    shared: dict[int, _Copy] = {}
    edges, links, unknown_calls, lost_jumps = [], [], [], []
    for copy in copies:  # grows as calls are found
        routine, base = copy.routine, copy.base
        known_calls = {node: callees for node, callees in routine.calls.items() if callees}
        unknown_calls += [base + node for node in routine.calls.keys() - known_calls.keys()]
        is_call = np.isin(routine.edges[:, 0], list(known_calls)) if known_calls else None
        edges.append((routine.edges if is_call is None else routine.edges[~is_call]) + np.int32(base))
        after = {} if is_call is None else dict(routine.edges[is_call].tolist())
        if copy.base or not is_kernel:
            tail_calls = _tail_calls(routines, routine)
            unknown_calls += [base + node for node in tail_calls]
            lost_jumps += [base + node for node in routine.lost_jumps if node not in tail_calls]
        else:
            lost_jumps += routine.lost_jumps + routine.returns  # a kernel has nowhere to return to
        for node, entries in known_calls.items():
            for entry in sorted(entries):
                callee = routines.function(entry)
                share = entry in copy.callers or size > _MOST_COPIED_NODES
                share |= len(callee.places) > _LONG and waits_on_entry(routines, callee)
                if not (share and entry in shared):
                    copies.append(_Copy(callee, size, copy.callers | {entry}))
                    shared[entry], size = copies[-1], size + len(callee.places)
                links.append((base + node, shared[entry].base + callee.roots[0]))
                if node in after:
                    exits = callee.returns + _tail_calls(routines, callee)
                    links += [(shared[entry].base + exit_node, base + after[node]) for exit_node in exits]

    index = np.concatenate([copy.routine.places for copy in copies])
    rows = listing.rows.take(index)
    rows["wait"][unknown_calls], rows["states"][unknown_calls] = 0, _LONG  # as the convention promises
    if to_unknown_caller:
        rows["end"][main.returns, IMPLICIT] = FIRST_HWREG
    all_edges = np.concatenate([*edges, np.array(links, np.int32).reshape(-1, 2)])
    graph = graph_of(rows, listing.table.forms, all_edges, main.roots)
    return Program(graph, index, lost_jumps, calls_unknown=bool(unknown_calls))


def waits_on_entry(routines: Routines, function: Routine) -> bool:
    return not routines.listing.rows[function.places[function.roots[0]]]["wait"].any()


def _tail_calls(routines: Routines, function: Routine) -> list[int]:
    """In a function that keeps the convention, a jump through an unknown register goes to another that does."""
    if not function.lost_jumps or not waits_on_entry(routines, function):
        return []
    flows = routines.listing.rows["flow"][function.places[function.lost_jumps]]
    return [node for node, flow in zip(function.lost_jumps, flows, strict=True) if flow == Flow.JUMP_REGISTER]
