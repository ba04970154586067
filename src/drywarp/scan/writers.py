"""Which instructions' writes to a scalar register reach a given instruction."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.table import LOADED, SLOTS, WRITE
from drywarp.scan.graph import Graph, Numbers
from drywarp.system.native import compiled

FROM_CALLER: Final = -1


class Writers:
    """A search stops where an earlier one for that register began, so that many of them take linear time."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._answers: dict[tuple[int, int], frozenset[int]] = {}
        self._answered_for = np.full(len(graph.rows), -1, np.int32)
        self._seen = np.zeros(len(graph.rows), np.bool_)

    def of(self, node: int, register: int) -> frozenset[int]:
        if (node, register) not in self._answers:
            writers, answered = _search(self._graph, node, register, self._answered_for, self._seen)
            earlier = (self._answers[each, register] for each in answered)
            self._answers[node, register] = frozenset(writers).union(*earlier)
            self._answered_for[node] = register
        return self._answers[node, register]


@compiled
def _search(
    graph: Graph, start: int, register: int, answered_for: Numbers, seen: NDArray[np.bool_]
) -> tuple[list[int], list[int]]:
    writers, answered, visited, pending = [0][:0], [0][:0], [0][:0], [start]
    while pending:
        node = pending.pop()
        for root in graph.roots:
            if node == root:
                writers.append(FROM_CALLER)
        for edge in range(graph.predecessors_at[node], graph.predecessors_at[node + 1]):
            earlier = graph.predecessors[edge]
            if seen[earlier]:
                continue
            seen[earlier] = True
            visited.append(earlier)
            row, writes = graph.rows[earlier], False
            for slot in range(SLOTS):
                if graph.forms[row.form].access[slot] & (WRITE | LOADED):
                    writes |= row.first[slot] <= register < row.end[slot]
            (writers if writes else answered if answered_for[earlier] == register else pending).append(
                earlier
            )
    for node in visited:
        seen[node] = False
    return writers, answered
