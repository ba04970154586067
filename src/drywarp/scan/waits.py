"""Finds registers that are used while their load is in flight (rules C1 to C9, R1 to R8).

The state holds a byte for each counter and register. It is 0 if no load is in flight, UNORDERED if only a
wait for zero retires the load, and otherwise the counter's limit less the number of younger instructions.
Where paths join, the larger byte wins, which keeps the fewest younger instructions.

Each early use is mended on the spot by a planted wait, so that one missing wait is one finding.
"""

import heapq
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.effects import COUNTER_LIMITS, NEAR, Order
from drywarp.isa.table import LOADED, READ, SLOTS, WRITE, Record, Records
from drywarp.scan.graph import Graph, Numbers, Spans, block_starts, extend_path
from drywarp.system.native import compiled, inlined, int64

UNORDERED: Final = 255

_Bytes: TypeAlias = NDArray[np.uint8]
_Hit: TypeAlias = tuple[int, int, int, int, int, int]


class EarlyUse(NamedTuple):
    load: int
    use: int
    register: int
    distance: int
    path: Spans
    wait: tuple[int, ...]  # by counter: the wait that belongs before the use
    uses: int = 1  # how many early uses that wait mends


def early_uses(graph: Graph) -> list[EarlyUse]:
    """Near uses are mended first, so that the wait for a far one cannot hide them."""
    starts = block_starts(graph)
    planted = np.empty((len(graph.rows), 2), np.uint8)
    planted[:] = COUNTER_LIMITS
    closest: dict[int, EarlyUse] = {}
    for farthest in (NEAR, len(graph.rows) * COUNTER_LIMITS[0]):
        hits, spans, skipped_some = _flow(graph, starts, planted, farthest)
        for load, use, register, distance, path_start, path_end in hits:
            if use not in closest or distance < closest[use].distance:
                closest[use] = EarlyUse(load, use, register, distance, spans[path_start:path_end], ())
        if not skipped_some:
            break
    uses = [closest[use]._replace(wait=tuple(planted[use].tolist())) for use in sorted(closest)]
    return _joined(graph, starts, uses) if len(uses) > 1 else uses


def _joined(graph: Graph, starts: Numbers, uses: list[EarlyUse]) -> list[EarlyUse]:
    """Uses in one stretch of code with no wait in it are one fault, if one wait before the first mends all."""
    in_order = graph.forms["order"][graph.rows["form"]] == Order.IN_ORDER
    issued, waits = in_order.cumsum(axis=0), (graph.rows["wait"] < COUNTER_LIMITS).cumsum(axis=0)
    blocks = np.searchsorted(starts, [use.use for use in uses], side="right").tolist()
    joined: list[EarlyUse] = []
    open_faults: dict[tuple[object, ...], int] = {}
    for use, block in zip(uses, blocks, strict=True):
        counters = [counter for counter, limit in enumerate(COUNTER_LIMITS) if use.wait[counter] < limit]
        stretch = (block, *((counter, waits.item(use.use, counter)) for counter in counters))
        first = joined[open_faults[stretch]] if stretch in open_faults else None
        if first is None or use.distance < use.use - first.use or use.distance <= NEAR < first.distance:
            open_faults[stretch] = len(joined)
            joined.append(use)
            continue
        wait = list(first.wait)
        for counter in counters:
            since = issued.item(use.use - 1, counter) - issued.item(first.use, counter)
            since += in_order.item(first.use, counter)
            wait[counter] = min(wait[counter], max(use.wait[counter] - since, 0))
        joined[open_faults[stretch]] = first._replace(wait=tuple(wait), uses=first.uses + 1)
    return joined


@compiled
def _flow(graph: Graph, starts: Numbers, planted: _Bytes, farthest: int) -> tuple[list[_Hit], Spans, bool]:
    """Iterates to a fixed point. Also says whether it passed over uses that lie beyond `farthest`."""
    rows, forms = graph.rows, graph.forms
    hits, spans, skipped_some = [(0, 0, 0, 0, 0, 0)][:0], [(0, 0)][:0], False
    width = _highest_loaded(rows, forms)
    entering = np.zeros((len(starts), 2, width), np.uint8)
    state = np.zeros((2, width), np.uint8)
    reached, queued = np.zeros(len(starts), np.bool_), np.zeros(len(starts), np.bool_)
    best_slack = np.full(len(rows), -1, np.int8)  # scratch for `_nearest_load`
    queue = [np.searchsorted(starts, root) for root in graph.roots]
    while queue:
        block = heapq.heappop(queue)
        queued[block] = False
        _copy(entering, block, state)
        for node in range(starts[block], starts[block + 1]):
            row = rows[node]
            form = forms[row.form]
            for counter in range(2):
                _wait(state, counter, planted[node, counter])
                worst = _worst(state, counter, row, form)
                if not worst:
                    continue
                if _nearest_load(graph, planted, node, counter, worst, farthest, best_slack, hits, spans):
                    planted[node, counter] = 0 if worst == UNORDERED else COUNTER_LIMITS[counter] - worst
                    _wait(state, counter, planted[node, counter])
                else:
                    skipped_some = True
                    _forget(state, counter, row, form)
            for counter in range(2):
                _wait(state, counter, row.wait[counter])
                _issue(state, counter, row, form)
        last = starts[block + 1] - 1
        for edge in range(graph.successors_at[last], graph.successors_at[last + 1]):
            successor = np.searchsorted(starts, graph.successors[edge])
            if (_merge(entering, successor, state) or not reached[successor]) and not queued[successor]:
                reached[successor] = queued[successor] = True
                heapq.heappush(queue, successor)
    return hits, spans, skipped_some


@inlined
def _highest_loaded(rows: Records, forms: Records) -> int:
    """Rounded up to whole vectors. Only first operands are ever loaded."""
    highest = 0
    for node in range(len(rows)):
        if forms[rows[node].form].access[0] & LOADED:
            highest = max(highest, rows[node].end[0])
    return highest + -highest % 32


@inlined
def _copy(entering: _Bytes, block: int, state: _Bytes) -> None:
    for counter in range(2):
        for register in range(state.shape[1]):
            state[counter, register] = entering[block, counter, register]


@inlined
def _merge(entering: _Bytes, block: int, state: _Bytes) -> bool:
    changed = False
    for counter in range(2):
        for register in range(state.shape[1]):
            changed |= state[counter, register] > entering[block, counter, register]
            entering[block, counter, register] = max(
                entering[block, counter, register], state[counter, register]
            )
    return changed


@inlined
def _wait(state: _Bytes, counter: int, count: int) -> None:
    if count < COUNTER_LIMITS[counter]:
        retired = np.uint8(COUNTER_LIMITS[counter] - count if count else UNORDERED)
        for register in range(state.shape[1]):
            state[counter, register] = state[counter, register] if state[counter, register] > retired else 0


@inlined
def _issue(state: _Bytes, counter: int, row: Record, form: Record) -> None:
    order = form.order[counter]
    if order == Order.IN_ORDER:
        for register in range(state.shape[1]):
            state[counter, register] -= (state[counter, register] != 0) & (
                state[counter, register] != UNORDERED
            )
    if order != Order.UNCOUNTED and form.access[0] & LOADED:
        for register in range(row.first[0], row.end[0]):
            state[counter, register] = COUNTER_LIMITS[counter] if order == Order.IN_ORDER else UNORDERED


@inlined
def _lands_after(form: Record, slot: int, counter: int) -> bool:
    """A load may go over an older one that lands before it (R3)."""
    return bool(form.access[slot] & (READ | WRITE) == 0 and form.order[counter] == Order.IN_ORDER)


@inlined
def _worst(state: _Bytes, counter: int, row: Record, form: Record) -> int:
    """The largest byte among the registers that the instruction must not touch in flight."""
    worst = 0
    for slot in range(SLOTS):
        if form.access[slot]:
            harmless = UNORDERED - 1 if _lands_after(form, slot, counter) else 0
            for register in range(np.uint64(row.first[slot]), np.uint64(min(row.end[slot], state.shape[1]))):
                if state[counter, register] > harmless:
                    worst = max(worst, state[counter, register])
    return worst


@inlined
def _forget(state: _Bytes, counter: int, row: Record, form: Record) -> None:
    """Any later use of these registers is farther from their loads still."""
    for slot in range(SLOTS):
        if form.access[slot]:
            for register in range(row.first[slot], min(row.end[slot], state.shape[1])):
                state[counter, register] = 0


@inlined
def _clash(load: Record, load_form: Record, use: Record, use_form: Record, counter: int, slack: int) -> int:
    """A register that `load` still has in flight and `use` touches, or -1."""
    order = load_form.order[counter]
    if (
        order == Order.UNCOUNTED
        or not load_form.access[0] & LOADED
        or (order == Order.IN_ORDER and not slack)
    ):
        return -1
    for slot in range(SLOTS):
        if use_form.access[slot] and not (order == Order.IN_ORDER and _lands_after(use_form, slot, counter)):
            register = max(load.first[0], use.first[slot])
            if register < min(load.end[0], use.end[slot]):
                return int(register)
    return -1


@compiled
def _nearest_load(
    graph: Graph,
    planted: _Bytes,
    use: int,
    counter: int,
    worst: int,
    farthest: int,
    best_slack: NDArray[np.int8],
    hits: list[_Hit],
    spans: Spans,
) -> bool:
    """Searches backwards, breadth first, and adds the load to `hits` and its path to `spans`.

    A step's slack is how many more instructions of the counter it can pass before an older load is retired.
    """
    rows, forms = graph.rows, graph.forms
    steps = [(use, int64(planted[use, counter]), -1, -1)]  # node, slack, the step after it, distance
    at, register, load = 0, -1, -1
    while at < len(steps) and register < 0 and steps[at][3] < farthest:
        node, slack, _, distance = steps[at]
        for edge in range(graph.predecessors_at[node], graph.predecessors_at[node + 1]):
            load = int64(graph.predecessors[edge])
            form = forms[rows[load].form]
            register = _clash(rows[load], form, rows[use], forms[rows[use].form], counter, slack)
            if register >= 0:
                path_start, step = len(spans), at
                extend_path(spans, path_start, load)
                while step >= 0:
                    extend_path(spans, path_start, steps[step][0])
                    step = steps[step][2]
                hits.append((load, use, register, distance + 1, path_start, len(spans)))
                break
            wait = int64(min(rows[load].wait[counter], planted[load, counter]))
            left = min(max(slack - (form.order[counter] == Order.IN_ORDER), 0), wait)
            if wait and (left or worst == UNORDERED) and left > best_slack[load]:
                best_slack[load] = left
                steps.append((load, left, at, distance + 1))
        at += 1
    for node, _, _, _ in steps:
        best_slack[node] = -1
    return register >= 0
