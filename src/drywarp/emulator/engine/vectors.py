"""Memory for the core. Running out of it stops the launch, and harms nothing."""

from drywarp.emulator.engine.shadow import Vector
from drywarp.emulator.engine.state import OUT_OF_MEMORY, RUNNING, Worker
from drywarp.emulator.native.bare import calloc, free, inlined, native, realloc


@native
def stop(worker: Worker, reason: int) -> None:
    if worker.stop == RUNNING:
        worker.stop = reason


@native
def zeros(worker: Worker, size: int) -> int:
    address = calloc(size + 1, 1)
    if not address:
        stop(worker, OUT_OF_MEMORY)
    return address


@inlined
def reserve(worker: Worker, vector: Vector, count: int, item_size: int) -> bool:
    """Makes room for `count` items in all. They may move."""
    return count <= vector.capacity or _grow(worker, vector, 2 * count, item_size)


@native
def _grow(worker: Worker, vector: Vector, capacity: int, item_size: int) -> bool:
    items = realloc(vector.items, capacity * item_size) if capacity < 1 << 32 else 0
    if not items:
        stop(worker, OUT_OF_MEMORY)
        return False
    vector.items, vector.capacity = items, capacity
    return True


@native
def discard(vector: Vector) -> None:
    free(vector.items)
    vector.items = vector.count = vector.capacity = 0
