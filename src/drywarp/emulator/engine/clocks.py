"""Vector clocks over all the waves of a launch.

A clock is a persistent radix tree from (workgroup, level, wave) to a time, and 0 is the empty one. Clocks
share their subtrees, so a chain of N hand-offs costs N log N and not N squared.
"""

from typing import Final

from drywarp.emulator.engine.state import LEVELS, MOST_WAVES, OUT_OF_MEMORY, Worker
from drywarp.emulator.engine.vectors import reserve, stop
from drywarp.emulator.native.bare import inlined, memmove, memset, native, words_at
from drywarp.emulator.native.structs import Pointer

_FAN: Final = 16
_NODE_SIZE: Final = 4 * _FAN
_MOST_NODES: Final = 1 << 25


@inlined
def _key(level: int, actor: int) -> int:
    return (actor // MOST_WAVES * LEVELS + level) * MOST_WAVES + actor % MOST_WAVES


@inlined
def _slots(worker: Worker, node: int) -> Pointer[int]:
    return words_at(worker.nodes.items + node * _NODE_SIZE)


@native
def _mutable(worker: Worker, node: int) -> int:
    """The node itself if no finished clock holds it, or else a copy. 0 if memory has run out."""
    if node >= worker.first_mutable_node:
        return node
    new = max(worker.nodes.count, 1)
    if new > _MOST_NODES or not reserve(worker, worker.nodes, new + 1, _NODE_SIZE):
        stop(worker, OUT_OF_MEMORY)
        return 0
    worker.nodes.count = new + 1
    if node:
        memmove(_slots(worker, new).address, _slots(worker, node).address, _NODE_SIZE)
    else:
        memset(_slots(worker, new).address, 0, _NODE_SIZE)
    return new


@inlined
def freeze(worker: Worker) -> None:
    """Finishes the clocks so far. `advanced` changes in place only what was made since the last call."""
    worker.first_mutable_node = max(worker.nodes.count, 1)


@native
def time_of(worker: Worker, clock: int, level: int, actor: int) -> int:
    key, found = _key(level, actor), clock
    for depth in range(worker.launch.clock_depth - 1, -1, -1):
        if not found:
            break
        found = _slots(worker, found)[key >> 4 * depth & _FAN - 1]
    return found


@native
def advanced(worker: Worker, clock: int, level: int, actor: int, time: int) -> int:
    if time <= time_of(worker, clock, level, actor):
        return clock
    key = _key(level, actor)
    root = node = _mutable(worker, clock)
    for depth in range(worker.launch.clock_depth - 1, 0, -1):
        if not node:
            return clock
        slot = key >> 4 * depth & _FAN - 1
        child = _mutable(worker, _slots(worker, node)[slot])
        _slots(worker, node)[slot] = child
        node = child
    if node:
        _slots(worker, node)[key & _FAN - 1] = time
    return root


@native
def joined(worker: Worker, clock: int, other: int) -> int:
    """The later time of the two, for every key."""
    if clock == other or not clock or not other:
        return clock | other
    freeze(worker)
    root, stack, height = _mutable(worker, clock), worker.merges, 3
    stack[0], stack[1], stack[2] = root, other, worker.launch.clock_depth - 1
    while height and stack[height - 3]:
        height -= 3
        node, source, depth = stack[height], stack[height + 1], stack[height + 2]
        for slot in range(_FAN):
            mine, theirs = _slots(worker, node)[slot], _slots(worker, source)[slot]
            if not depth or not mine or not theirs or mine == theirs:
                _slots(worker, node)[slot] = max(mine, theirs)
            else:
                child = _mutable(worker, mine)
                _slots(worker, node)[slot] = child
                stack[height], stack[height + 1], stack[height + 2] = child, theirs, depth - 1
                height += 3
    freeze(worker)
    return root
