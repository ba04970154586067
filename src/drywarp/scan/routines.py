"""The code that can run from one entry point, with the targets of its jumps and calls worked out."""

from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from drywarp.isa.effects import Flow
from drywarp.scan.addresses import computed_addresses
from drywarp.scan.graph import Numbers, graph_of
from drywarp.scan.listing import BAD_TARGET, Listing
from drywarp.scan.writers import FROM_CALLER, Writers
from drywarp.system.native import compiled

ELSEWHERE: Final = -1

_RETURN_ADDRESS: Final = 30  # s[30:31], in LLVM's calling convention
_RESTORES: Final = ("v_readlane", "v_readfirstlane", "s_swappc")  # how a saved return address comes back


class Routine(NamedTuple):
    """Nodes count the routine's own instructions. A call's edge leads to the instruction after it."""

    places: Numbers  # each node's place in the listing
    edges: Numbers
    roots: list[int]
    calls: dict[int, set[int] | None]  # by node: the callees' places in the listing, or None if unknown
    loose_jumps: dict[int, set[int]]  # by node: the caller's registers that hold its target, or ELSEWHERE
    dead_ends: list[int]  # the code goes on from these to where there is no instruction


class Routines:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self._scratch = np.full(len(listing.address), -1, np.int32)  # compiled code leaves it as it finds it
        self._functions: dict[int, Routine] = {}
        self._addresses = computed_addresses(listing)

    def function(self, entry: int) -> Routine:
        if entry not in self._functions:
            self._functions[entry] = self.starting_at([entry])
        return self._functions[entry]

    def starting_at(self, entries: list[int]) -> Routine:
        """A jump that is resolved opens more code, which may in turn give it more targets."""
        further: set[tuple[int, int]] = set()
        while True:
            jumps = (
                self._plain_jumps
                if not further
                else _sorted_pairs({*self._addresses.jumps.items(), *further})
            )
            index, edges = _reach(self.listing.successors, jumps, np.array(entries, np.int32), self._scratch)
            routine = Routine(index, edges, np.searchsorted(index, entries).tolist(), {}, {}, [])
            found = self._resolve(routine) - self._addresses.jumps.items()
            if found <= further:
                return routine
            further |= found

    @cached_property
    def _plain_jumps(self) -> Numbers:
        return _sorted_pairs(set(self._addresses.jumps.items()))

    def _resolve(self, routine: Routine) -> set[tuple[int, int]]:
        """Fills in the routine's calls, loose jumps and dead ends, and gives the jumps that it could follow."""
        listing, jumps = self.listing, set()
        bad_edges = np.flatnonzero(listing.successors.take(routine.places, axis=0) == BAD_TARGET)
        routine.dead_ends.extend((bad_edges // 2).tolist())
        transfers = np.flatnonzero(listing.rows["flow"][routine.places] >= Flow.CALL).tolist()
        if not transfers:
            return set()
        rows = listing.rows.take(routine.places)
        writers = Writers(graph_of(rows, listing.table.forms, routine.edges, routine.roots))
        for node in transfers:
            row, index = rows[node], int(routine.places[node])
            if row["flow"] == Flow.CALL:
                callee = listing.index_of(int(listing.address[index]) + 4 + 4 * int(row["immediate"]))
                routine.calls[node] = None if callee is None else {callee}
            elif row["flow"] == Flow.CALL_REGISTER:
                targets, origins = self._sources(routine, writers, node, int(row["first"][1]))
                routine.calls[node] = None if origins else targets
            else:
                targets, origins = self._sources(routine, writers, node, int(row["first"][0]))
                jumps |= {(index, target) for target in targets}
                if origins:
                    routine.loose_jumps[node] = origins
        return jumps

    def _sources(
        self, routine: Routine, writers: Writers, node: int, register: int
    ) -> tuple[set[int], set[int]]:
        """The known instructions whose address the register can hold, and where else its value can come from."""
        targets, origins, may_return = set(), set(), register == _RETURN_ADDRESS
        pending, seen = [(node, register)], {(node, register)}
        while pending:
            node, register = pending.pop()
            for writer in writers.of(node, register):
                if writer == FROM_CALLER:
                    origins.add(register)
                    continue
                index = int(routine.places[writer])
                row, text = self.listing.rows[index], self.listing.text(index)
                address = self._addresses.written.get((index, register))
                if address is not None and (target := self.listing.index_of(address)) is not None:
                    targets.add(target)
                elif text.startswith(("s_mov_b32", "s_mov_b64")) and row["end"][1]:
                    copied = (writer, int(row["first"][1] + register - row["first"][0]))
                    pending += {copied} - seen
                    seen.add(copied)
                else:
                    origins.add(_RETURN_ADDRESS if may_return and text.startswith(_RESTORES) else ELSEWHERE)
        return targets, origins


def _sorted_pairs(pairs: set[tuple[int, int]]) -> Numbers:
    """The sources in one row and the targets in another."""
    return np.array(sorted(pairs), np.int32).reshape(-1, 2).T.copy()


@compiled
def _reach(
    successors: Numbers, jumps: Numbers, entries: Numbers, node_of: Numbers
) -> tuple[Numbers, Numbers]:
    """The instructions that `entries` lead to, and the edges between them."""
    edges = [(np.int32(0), np.int32(0))][:0]
    pending = list(entries)
    low, high = len(node_of), 0
    while pending:
        index = pending.pop()
        if node_of[index] >= 0:
            continue
        node_of[index] = 0
        low, high = min(low, index), max(high, index)
        for side in (1, 0):
            if successors[index, side] >= 0:
                edges.append((index, successors[index, side]))
                pending.append(successors[index, side])
        if successors[index, 0] < 0:
            jump = np.searchsorted(jumps[0], index)
            while jump < jumps.shape[1] and jumps[0, jump] == index:
                edges.append((index, jumps[1, jump]))
                pending.append(jumps[1, jump])
                jump += 1

    reached, count = np.empty(len(edges) + len(entries), np.int32), 0
    for index in range(low, high + 1):
        if node_of[index] >= 0:
            node_of[index], reached[count] = count, index
            count += 1
    between_nodes = np.empty((len(edges), 2), np.int32)
    for number, (source, target) in enumerate(edges):
        between_nodes[number, 0], between_nodes[number, 1] = node_of[source], node_of[target]
    for node in range(count):
        node_of[reached[node]] = -1
    return reached[:count], between_nodes
