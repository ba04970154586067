"""A control-flow graph with a node for each instruction, as arrays for compiled code."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.table import Records
from drywarp.system.native import compiled

Numbers: TypeAlias = NDArray[np.int32]
Spans: TypeAlias = list[tuple[int, int]]


class Graph(NamedTuple):
    rows: Records
    forms: Records
    # The edges out of node n are successors[successors_at[n] : successors_at[n + 1]], and likewise into it.
    successors_at: Numbers
    successors: Numbers
    predecessors_at: Numbers
    predecessors: Numbers
    roots: Numbers


def graph_of(rows: Records, forms: Records, edges: Numbers, roots: list[int]) -> Graph:
    """`edges` has a row of source and target for each edge."""
    onward, backward = _adjacency(len(rows), edges, 0), _adjacency(len(rows), edges, 1)
    return Graph(rows, forms, *onward, *backward, np.array(roots, np.int32))


@compiled
def _adjacency(nodes: int, edges: Numbers, side: int) -> tuple[Numbers, Numbers]:
    starts = np.zeros(nodes + 2, np.int32)
    for edge in range(len(edges)):
        starts[edges[edge, side] + 2] += 1
    for node in range(nodes):
        starts[node + 2] += starts[node + 1]
    others = np.empty(len(edges), np.int32)
    for edge in range(len(edges)):
        node = edges[edge, side]
        others[starts[node + 1]] = edges[edge, 1 - side]
        starts[node + 1] += 1
    return starts, others


@compiled
def block_starts(graph: Graph) -> Numbers:
    """The first node of each basic block, and then the number of nodes."""
    into, out = graph.predecessors_at, graph.successors_at
    starts = np.empty(len(graph.rows) + 1, np.int32)
    is_root = np.zeros(len(graph.rows), np.bool_)
    for root in graph.roots:
        is_root[root] = True
    count = 0
    for node in range(len(graph.rows)):
        follows = into[node + 1] - into[node] == 1 and graph.predecessors[into[node]] == node - 1
        if is_root[node] or not follows or out[node] - out[node - 1] != 1:
            starts[count] = node
            count += 1
    starts[count] = len(graph.rows)
    return starts[: count + 1]


@compiled
def extend_path(spans: Spans, path_start: int, node: int) -> None:
    """Adds a node to the path that `spans[path_start:]` holds as runs of consecutive nodes."""
    if len(spans) > path_start and spans[-1][1] + 1 == node:
        spans[-1] = (spans[-1][0], node)
    else:
        spans.append((node, node))
