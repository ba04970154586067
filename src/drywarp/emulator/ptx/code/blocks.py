"""Orders a function's code so that lanes which part meet again as early as they can.

The core always runs the lanes that are least far on. So every block comes after all that lead to it, a loop
is one stretch, and only its last instruction goes back.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Final

from drywarp.emulator.ptx.code.graphs import components
from drywarp.emulator.ptx.syntax.tree import Label, Statement

_JUMPS: Final = frozenset({"bra", "brx", "ret", "exit", "trap"})


@dataclass(eq=False, slots=True)
class Block:
    position: int  # in the text
    statements: list[Statement]
    targets: list["Block"] = field(default_factory=list)  # of its last statement
    next: "Block | None" = None  # where lanes go that take no branch

    @property
    def successors(self) -> list["Block"]:
        return [*self.targets, self.next] if self.next else self.targets


def ordered_blocks(statements: Sequence[Statement], ending: Sequence[Statement]) -> list[Block]:
    """Every `ret` becomes a branch to `ending`, and a block's `next` is the one after it.

    Blocks that nothing reaches are left out.
    """
    blocks = _blocks(statements, ending)
    ordered: list[Block] = []
    waiting: list[Block | list[Block]] = [*reversed(_stretches([blocks[0]], set(blocks)))]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Block):
            ordered.append(item)
        else:
            waiting += reversed(_opened(item))
    return list(_joined(ordered))


def _blocks(statements: Sequence[Statement], ending: Sequence[Statement]) -> list[Block]:
    end = len(statements)
    jumps = {
        index: _destinations(each, end) for index, each in enumerate(statements) if each.opcode in _JUMPS
    }
    starts = sorted(
        {0, end, *(index + 1 for index in jumps), *(to for each in jumps.values() for to in each)}
    )
    blocks = {start: Block(start, list(statements[start:stop])) for start, stop in pairwise(starts)}
    blocks[end] = Block(end, list(ending))
    for start, stop in pairwise(starts):
        block, last = blocks[start], statements[stop - 1]
        block.targets = [blocks[each] for each in jumps.get(stop - 1, ())]
        block.next = blocks[stop] if last.guard or last.opcode not in _JUMPS else None
        if last.opcode == "ret":
            block.statements[-1] = replace(last, opcode="bra", suffixes=())
    return list(blocks.values())


def _destinations(statement: Statement, end: int) -> list[int]:
    label = statement.operands[-1] if statement.operands else None
    if not isinstance(label, Label):
        return [end] if statement.opcode == "ret" else []
    return [each.position for each in (label.choices if statement.opcode == "brx" else (label,))]


def _stretches(roots: list[Block], inside: set[Block]) -> list[Block | list[Block]]:
    """Single blocks and whole loops, in the order of the text as far as the edges allow."""
    parts = components(roots, lambda block: (each for each in block.successors if each in inside))
    part_of = {block: number for number, part in enumerate(parts) for block in part}
    edges = [
        {part_of[each] for block in part for each in block.successors if each in inside} - {number}
        for number, part in enumerate(parts)
    ]
    unmet = Counter(target for targets in edges for target in targets)
    ready = sorted((part[0].position, number) for number, part in enumerate(parts) if not unmet[number])
    found: list[Block | list[Block]] = []
    while ready:
        part = parts[number := heapq.heappop(ready)[1]]
        found.append(part if len(part) > 1 or part[0] in part[0].successors else part[0])
        for target in edges[number]:
            unmet[target] -= 1
            if not unmet[target]:
                heapq.heappush(ready, (parts[target][0].position, target))
    return found


def _opened(loop: list[Block]) -> list[Block | list[Block]]:
    head, inside = loop[0], set(loop[1:])
    stretches = [head, *_stretches([each for each in head.successors if each in inside], inside)]
    returning = [block for block in loop if head in block.successors]
    if returning == stretches[-1:]:
        return stretches
    # Otherwise a `continue` would send some lanes round again before the others have finished the trip.
    latch = _jump(head, returning[-1])
    for block in returning:
        block.targets = [latch if each is head else each for each in block.targets]
        block.next = latch if block.next is head else block.next
    return [*stretches, latch]


def _jump(target: Block, after: Block) -> Block:
    last = after.statements[-1]
    return Block(after.position, [Statement("bra", number=last.number, source=last.source)], [target])


def _joined(ordered: list[Block]) -> Iterator[Block]:
    for block, following in zip(ordered, [*ordered[1:], None], strict=True):
        yield block
        if block.next and block.next is not following:
            block.next = _jump(block.next, block)
            yield block.next
