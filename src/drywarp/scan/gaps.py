"""Finds pairs of instructions with too few wait states between them, on the shortest path.

Each gap is widened on the spot by planted wait states, so that one missing s_nop is one finding.
"""

from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.registers import FIRST_VGPR
from drywarp.isa.spacing import RULES, Rule, When
from drywarp.isa.table import SLOTS, WRITE, Record, Records
from drywarp.scan.graph import Graph, Numbers, Spans, extend_path
from drywarp.system.native import compiled, inlined, int64

_WHEN: Final = np.array([rule.when for rule in RULES], np.int64)
_DISPUTED: Final = sum(1 << number for number, rule in enumerate(RULES) if rule.disputed)

_Hit: TypeAlias = tuple[int, int, int, int, int, int, int, int]


class ShortGap(NamedTuple):
    first: int
    second: int
    rule: Rule
    register: int
    needed: int
    present: int
    path: Spans


def short_gaps(graph: Graph, needed: NDArray[np.int64]) -> list[ShortGap]:
    """Errors are mended first, so that the s_nop for a warning cannot hide one."""
    planted = np.zeros(len(graph.rows), np.int32)
    gaps: dict[int, ShortGap] = {}
    for rules in (~_DISPUTED, _DISPUTED):
        hits, spans = _search(graph, needed, rules, planted)
        for first, second, rule, register, states, present, path_start, path_end in hits:
            gap = ShortGap(first, second, RULES[rule], register, states, present, spans[path_start:path_end])
            if error := gaps.get(second):  # one s_nop should mend both
                gap = error._replace(needed=error.needed + states - present)
            gaps[second] = gap
    return [gaps[second] for second in sorted(gaps)]


@compiled
def _search(
    graph: Graph, needed: NDArray[np.int64], rules: int, planted: Numbers
) -> tuple[list[_Hit], Spans]:
    rows, forms = graph.rows, graph.forms
    hits, spans = [(0, 0, 0, 0, 0, 0, 0, 0)][:0], [(0, 0)][:0]
    reach, opened = 0, 0
    for node in range(len(rows)):
        if forms[rows[node].form].opens_any & rules:
            reach = max(reach, forms[rows[node].form].reach)
            opened |= forms[rows[node].form].opens_any & rules
    # For each node that the search from `visitor[node]` has met: the gap to there, and the next node on the way.
    visitor, gap_from, onward = (
        np.full(len(rows), -1, np.int32),
        np.zeros_like(planted),
        np.zeros_like(planted),
    )
    pending = np.empty((reach + 1) * len(graph.predecessors) + 1, np.int32)

    for second in range(len(rows)):
        wanted = forms[rows[second].form].closes_any & opened
        if not wanted:
            continue
        shortfall, worst = 0, (0, 0, 0, 0)
        node, gap, count = -1, planted[second], 0
        while True:
            at = second if node < 0 else node
            for edge in range(graph.predecessors_at[at], graph.predecessors_at[at + 1]):
                first = graph.predecessors[edge]
                if visitor[first] == second and gap_from[first] <= gap:
                    continue
                visitor[first], gap_from[first], onward[first] = second, gap, node
                form = forms[rows[first].form]
                if form.reach > gap + shortfall and form.opens_any & wanted:
                    states, rule, register = _demand(rows, forms, onward, first, second, needed, rules)
                    if states - gap > shortfall:
                        shortfall, worst = states - gap, (int64(first), rule, register, states)
                if gap + rows[first].states + planted[first] < reach:
                    pending[count] = first
                    count += 1
            if not count:
                break
            count -= 1
            node = pending[count]
            gap = gap_from[node] + rows[node].states + planted[node]
        if shortfall:
            first, rule, register, states = worst
            path_start, node = len(spans), first
            while node >= 0:
                extend_path(spans, path_start, int64(node))
                node = onward[node]
            extend_path(spans, path_start, second)
            hits.append((first, second, rule, register, states, states - shortfall, path_start, len(spans)))
            planted[second] += shortfall
    return hits, spans


@inlined
def _demand(
    rows: Records,
    forms: Records,
    onward: Numbers,
    first: int,
    second: int,
    needed: NDArray[np.int64],
    rules: int,
) -> tuple[int, int, int]:
    """The most wait states that a rule puts between the two, that rule, and the register that they share."""
    earlier, later = rows[first], rows[second]
    earlier_form, later_form = forms[earlier.form], forms[later.form]
    most = (0, 0, 0)
    for one in range(SLOTS):
        if not earlier_form.opens[one] & later_form.closes_any & rules:
            continue
        for other in range(SLOTS):
            candidates = earlier_form.opens[one] & later_form.closes[other] & rules
            register = int64(max(earlier.first[one], later.first[other]))
            end = min(earlier.end[one], later.end[other]) if candidates else 0
            if earlier_form.access[one] & WRITE:
                while register < end and _superseded(rows, forms, onward, first, register):
                    register += 1
            if register >= end:
                continue
            same_range = earlier.first[one] == later.first[other] and earlier.end[one] == later.end[other]
            for rule in range(len(_WHEN)):
                stricter = candidates >> rule & 1 and needed[rule, earlier_form.passes] > most[0]
                if stricter and _holds(_WHEN[rule], same_range, earlier_form, later_form):
                    most = (needed[rule, earlier_form.passes], rule, register)
    return most


@inlined
def _superseded(rows: Records, forms: Records, onward: Numbers, first: int, register: int) -> bool:
    """Whether the value that `first` wrote is replaced on the path, by a write that cannot overtake it.

    Matrix instructions finish in order, and the scalar ALU waits for a VALU's result by itself.
    """
    node = onward[first]
    while node >= 0:
        row, form = rows[node], forms[rows[node].form]
        in_order = register < FIRST_VGPR or (form.passes > 0 and forms[rows[first].form].passes > 0)
        if in_order and form.access[0] & WRITE and row.first[0] <= register < row.end[0]:
            return True
        node = onward[node]
    return False


@inlined
def _holds(when: int, same_range: bool, first_form: Record, second_form: Record) -> bool:
    if when == When.OTHER_OPCODE:
        return bool(first_form.opcode != second_form.opcode)
    if when == When.SAME_RANGE_OTHER_PASSES:
        return same_range and bool(first_form.passes != second_form.passes)
    return when == When.ALWAYS or same_range == (when == When.SAME_RANGE)
