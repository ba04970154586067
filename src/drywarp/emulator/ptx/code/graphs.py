"""Cycles in a directed graph."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def components(roots: Iterable[_Node], successors: Callable[[_Node], Iterable[_Node]]) -> list[list[_Node]]:
    """The strongly connected ones that the roots reach, each before those that it leads to (Tarjan).

    The first node of each is the one that the search met first.
    """
    found: list[list[_Node]] = []
    open_nodes: list[_Node] = []
    low: dict[_Node, int] = {}
    closed: set[_Node] = set()
    for root in roots:
        if root in low:
            continue
        low[root] = 0
        open_nodes.append(root)
        path = [(root, 0, iter(successors(root)))]
        while path:
            node, depth, rest = path[-1]
            for following in rest:
                if following not in low:
                    low[following] = len(open_nodes)
                    path.append((following, len(open_nodes), iter(successors(following))))
                    open_nodes.append(following)
                    break
                if following not in closed:
                    low[node] = min(low[node], low[following])
            else:
                path.pop()
                if low[node] == depth:
                    found.append(open_nodes[depth:])
                    closed.update(found[-1])
                    del open_nodes[depth:]
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
    return found[::-1]
