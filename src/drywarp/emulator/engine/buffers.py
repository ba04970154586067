"""What a launch keeps for each buffer: how to undo its writes, and which bytes finished workgroups used."""

from drywarp.emulator.engine.access import ATOMIC, READ, WRITE
from drywarp.emulator.engine.lines import clear, entry_at, line_at
from drywarp.emulator.engine.shadow import (
    LINE,
    ONLY_READ,
    PAGE,
    TRACKED,
    UNTOUCHED,
    Buffer,
    History,
    Line,
    LineFootprint,
)
from drywarp.emulator.engine.state import NEEDS_SERIAL, NEEDS_TRACKING, Launch, Worker
from drywarp.emulator.engine.vectors import stop, zeros
from drywarp.emulator.native.bare import (
    at,
    atomic_or,
    atomic_swap,
    bytes_at,
    entry,
    free,
    inlined,
    items_at,
    longs_at,
    lowest_bit,
    memmove,
    native,
    size_of,
)


@native
def buffer_at(worker: Worker, address: int) -> Buffer:
    """Null if there is none."""
    found = worker.buffer
    if found.address and found.start <= address < found.end:
        return found
    buffers, low, high = worker.launch.buffers, 0, worker.launch.buffer_count
    while low < high:
        middle = (low + high) // 2
        if address < buffers[middle].start:
            high = middle
        elif address >= buffers[middle].end:
            low = middle + 1
        else:
            worker.buffer = buffers[middle]
            return buffers[middle]
    return at(Buffer, 0)


@inlined
def _lock(launch: Launch) -> None:
    while atomic_swap(launch.lock.address, 1):
        pass


@inlined
def _unlock(launch: Launch) -> None:
    atomic_swap(launch.lock.address, 0)


@native
def open_buffer(worker: Worker, buffer: Buffer, writes: bool) -> None:
    """Reads of a buffer that nothing writes cannot race, so they go unrecorded until that proves wrong."""
    _lock(worker.launch)
    size = buffer.end - buffer.start
    if buffer.state == UNTOUCHED and (worker.launch.keeps_footprints or buffer.defined.address):
        buffer.visited = bytes_at(zeros(worker, size // PAGE + 2))
        if buffer.visited.address:
            buffer.footprint = items_at(
                LineFootprint, zeros(worker, size_of(LineFootprint) * (size // LINE + 2))
            )
    if buffer.state == ONLY_READ and writes and worker.launch.checks and not buffer.is_service:
        buffer.is_expected = 1
        stop(worker, NEEDS_TRACKING)
    elif buffer.state != TRACKED and not writes and not buffer.is_expected:
        buffer.state = ONLY_READ
    elif buffer.state != TRACKED and not buffer.original:
        buffer.is_expected = 1
        buffer.original = zeros(worker, size)
        buffer.saved = bytes_at(zeros(worker, size // PAGE + 1))
        buffer.claims = longs_at(zeros(worker, 16 * (size // LINE + 2) * worker.launch.speculates))
        if buffer.original and buffer.saved.address and buffer.claims.address:
            atomic_or(worker.launch.lock.address, 0)  # other threads must see those first
            buffer.state = TRACKED
    _unlock(worker.launch)


@inlined
def _page_size(buffer: Buffer, page: int) -> int:
    return min(PAGE, buffer.end - buffer.start - page * PAGE)


@native
def save_pages(launch: Launch, buffer: Buffer, low: int, end: int) -> None:
    for page in range((low - buffer.start) // PAGE, (end - 1 - buffer.start) // PAGE + 1):
        if not buffer.saved[page]:
            _lock(launch)
            if not buffer.saved[page]:
                memmove(
                    buffer.original + page * PAGE,
                    buffer.host + buffer.start + page * PAGE,
                    _page_size(buffer, page),
                )
                buffer.saved[page] = 1
            _unlock(launch)


@entry
def swap_pages(launch: Launch) -> int:
    """Undoes the launch's writes, or makes them again. It keeps track itself, since Ctrl-C cannot strike here."""
    if launch.undoes == launch.is_undone:
        return 0
    launch.is_undone = launch.undoes
    for index in range(launch.buffer_count):
        buffer = launch.buffers[index]
        for page in range((buffer.end - buffer.start) // PAGE + 1 if buffer.state == TRACKED else 0):
            if buffer.saved[page]:
                live, other = bytes_at(buffer.host + buffer.start), bytes_at(buffer.original)
                for byte in range(page * PAGE, page * PAGE + _page_size(buffer, page)):
                    live[byte], other[byte] = other[byte], live[byte]
    return 0


@entry
def close_buffers(launch: Launch) -> int:
    for index in range(launch.buffer_count):
        buffer = launch.buffers[index]
        free(buffer.original)
        free(buffer.saved.address)
        free(buffer.claims.address)
        free(buffer.footprint.address)
        free(buffer.visited.address)
    return 0


@inlined
def _bytes_of(history: History, line: Line, chain: int) -> int:
    mask, index = 0, line.chains[chain]
    while index:
        mask, index = mask | entry_at(history, index).mask, entry_at(history, index).next
    return mask


@native
def claim_history(worker: Worker) -> None:
    """When a speculating workgroup ends. It was independent if it shares no written byte with any other."""
    history = worker.history
    for index in range(1, history.lines.count + 1):
        line = line_at(history, index)
        written = _bytes_of(history, line, WRITE) | _bytes_of(history, line, ATOMIC)
        read = _bytes_of(history, line, READ) & ~written
        buffer = buffer_at(worker, line.number * LINE + lowest_bit(written | read))
        claims = buffer.claims.address + 16 * (line.number - buffer.start // LINE)
        # In this order, of two workgroups that end at once at least one sees the other.
        if read:
            atomic_or(claims + 8, read)
        if atomic_or(claims, written) & (written | read) or longs_at(claims)[1] & written:
            stop(worker, NEEDS_SERIAL)
    clear(history)
