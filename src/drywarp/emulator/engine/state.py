"""The state of a launch, which Python sets up and the compiled core changes.

A wave's `time` counts its memory instructions. An access is known by its wave and its time, and each wave
knows, for each level of progress, up to what time the accesses of other waves have reached it.
"""

from typing import Annotated, Final

from drywarp.emulator.engine.events import Event
from drywarp.emulator.native.structs import I8, I32, U8, U32, Count, Pointer, Struct

LINE: Final = 64  # bytes that share a history, so that a mask of them fits in an integer
PAGE: Final = 4096
MOST_LANES: Final = 64
MOST_WAVES: Final = 32  # in a workgroup. An actor is `workgroup * MOST_WAVES + wave`.
MOST_GROUPS: Final = 1 << 27  # so that an actor fits in 32 bits
TRIP_LOADS: Final = 8
FOREIGN_ORDERED: Final = 512  # accesses of other workgroups that a byte remembers once they have been checked
WARP: Final = 32  # lanes, where each is a thread of its own
BARRIERS: Final = 16

# What an access does. Each has its own chain in a line's history, and a fourth chain holds releases.
READ, WRITE, ATOMIC, RELEASES = range(4)

# Who is sure to see an access, past the caches.
PLAIN, GROUP_SCOPE, DEVICE_SCOPE = range(3)

# Levels of progress. The first two are retirement from the two counters.
VECTOR_RETIRED, LOCAL_RETIRED, ISSUED, WRITTEN_BACK, UNWAITED_WRITE_BACK = range(5)
FIRST_LANE_LEVEL: Final = 32  # plus a lane: ISSUED, for that lane alone
LEVELS: Final = FIRST_LANE_LEVEL + WARP

# A thread's clocks: what its strong reads have seen released to its workgroup, and to the device; the writes
# that they saw; what it has acquired; and what its fences let a strong write release, near and far.
NEAR, FAR, SEEN, ACQUIRED, FENCED_NEAR, FENCED_FAR = range(6)
CLOCKS: Final = 6

# Bits in `Site.ordering`.
ACQUIRING: Final = 1
RELEASING: Final = 2

# Bits in `Launch.marks`, for each instruction.
FLAG: Final = 1  # it polls, so it races with no write that it may be waiting for (W8)
ACQUIRES: Final = 2
PROBED: Final = 4  # the unwritten shared memory that it reads holds `Launch.filler`
TESTS: Final = 8  # it is coherent and decides a branch, as a single look at a flag does
MAY_BE_SHARED: Final = 16  # it may read shared memory

# Why a worker stopped.
(
    RUNNING,
    FINISHED,
    NEEDS_TRACKING,  # a buffer is written after reads of it went unrecorded
    NEEDS_SERIAL,  # workgroups are not independent
    NEEDS_HAND_OFFS,  # a race was seen, and a flag may order it
    NEEDS_DETAILS,  # an access meets one whose entry has been folded
    NEEDS_CODE,  # a jump to an address that was not decoded
    NEEDS_HOST,  # `Worker.stop_wave` asks for a service, and can go on afterwards
    UNSUPPORTED,
    OVER_BUDGET,
    OUT_OF_MEMORY,
    ABORTED,  # by a trap, a deadlock or a wild jump, which is among the events
) = range(12)

# Why a wave stopped running. One that is READY only lets the others catch up.
READY, AT_BARRIER, ENDED, YIELDED, PAUSED, SHARES_WORK = range(6)

# What has been done to a buffer.
UNTOUCHED, ONLY_READ, TRACKED = range(3)


class Vector(Struct):
    """A growing array on the C heap."""

    items: int
    count: int
    capacity: int


class Site(Struct):
    """What is the same at each execution of a memory instruction."""

    index: I32  # of the instruction
    action: U8
    scope: U8
    ordering: U8
    is_volatile: U8
    is_scalar: U8  # it goes through the scalar cache
    is_async: U8  # the shared-memory side of a copy from global memory (W5)
    is_signed: U8  # for less than a word
    shift: U8  # the bit of the register at which a byte or a half lies
    returns: U8  # an atomic gives the old value
    compares: U8
    result_bits: U32  # of the register, those that a byte or a half fills
    kept_bits: U32  # and those that it leaves alone
    combine: int  # of an atomic: the address of `new = combine(old, data, second_data)`


class Access(Struct):
    """One execution of a memory instruction. Data is in rows of `lanes` words."""

    site: Site
    lanes: int
    size: int  # bytes for each lane
    source: Pointer[U32]
    second_source: Pointer[U32]
    target: Pointer[U32]
    addresses: Annotated[Pointer[int], Count(MOST_LANES)]  # in global memory
    offsets: Annotated[Pointer[U32], Count(MOST_LANES)]  # in shared or private memory


class Touch(Struct):
    """What the race check needs to know of an access. It may be checked long after it ran."""

    wave: "Wave"
    site: Site
    time: int
    mask: int
    size: int
    is_shared: U8
    is_entered: U8  # in the history
    is_checked: U8  # against the accesses before it
    low: U32
    end: U32
    retired: Annotated[Pointer[int], Count(2)]  # the wave's own progress at that time
    offsets: Annotated[Pointer[U32], Count(MOST_LANES)]
    flips: Annotated[Pointer[U32], Count(4 * MOST_LANES)]  # the bits that a write changed; 4 words a lane


class Entry(Struct):
    """Bytes of one line that neighbouring lanes accessed together."""

    mask: int
    # Of a write: the bytes that still hold its value. Of a read or an atomic: the lanes that used all of these
    # same bytes, or 0. Of a release: its NEAR and SEEN clocks.
    current: int
    site: Site
    next: U32
    actor: U32
    time: U32  # of a release: its FAR clock
    lane: U8
    origin: I8  # where in the line that lane's bytes start
    size: U8


class Line(Struct):
    """The history of 64 bytes."""

    number: int
    flags: int  # bytes through which waves hand off
    folded: Annotated[
        Pointer[int], Count(3)
    ]  # by action: all that is left of the entries of ended workgroups
    next: U32
    is_contested: U8  # two workgroups have met on it
    chains: Annotated[Pointer[U32], Count(4)]


class History(Struct):
    """A hash table of lines. Index 0 means none, for lines and entries alike."""

    lines: Annotated[Vector, Count(1)]
    entries: Annotated[Vector, Count(1)]
    buckets: Annotated[Vector, Count(1)]
    spare_entry: int
    added: int  # entries since it was last folded


class LineFootprint(Struct):
    """By action."""

    masks: Annotated[Pointer[int], Count(3)]
    instructions: Annotated[Pointer[int], Count(3)]  # the highest that did it


class Buffer(Struct):
    start: int
    end: int
    host: int  # add it to a device address
    is_writeable: int
    is_service: int
    is_expected: int  # an earlier attempt wrote to it
    state: int
    original: int  # a copy of each page from before its first write
    saved: Pointer[U8]  # by page
    claims: Pointer[int]  # for each line: the bytes that finished workgroups wrote, then those that they read
    defined: Pointer[int]  # for each line: the bytes that held a value before the launch; null if all did
    footprint: Pointer[LineFootprint]
    visited: Pointer[U8]  # by page: whether it has a footprint


class Thread(Struct):
    clocks: Annotated[Pointer[U32], Count(CLOCKS)]
    last_seen: U32
    known: Annotated[Pointer[U32], Count(2 * WARP)]  # of the warp's lanes: their copies, then the rest


class Barrier(Struct):
    """What those who have arrived bring along."""

    arrivals: int
    votes: int
    voters: int
    clocks: Annotated[Pointer[U32], Count(CLOCKS)]
    known: Annotated[Pointer[U32], Count(3 * MOST_WAVES)]


class Wave(Struct):
    launch: "Launch"
    worker: "Worker"
    group: "Group"
    machine: int  # the architecture's own state
    index: int
    actor: int
    state: int
    executed: int
    time: int
    retired: Annotated[Pointer[int], Count(2)]
    private: int
    private_used: int  # the most bytes that a lane has written up to

    # Clocks, if the launch follows hand-offs.
    clock: int
    fresh_clock: int  # as of the last invalidation of the caches (W10)
    scalar_cache_is_fresh: int
    coming_clock: int  # it joins `clock` when the instruction of `coming_time` retires
    coming_time: int
    coming_level: int
    last_acquired: int

    # A trip is what runs between two backward branches.
    trip_digest: int
    trip_load_count: int
    trip_loads: Annotated[Pointer[I32], Count(TRIP_LOADS)]
    trip_barriers: int
    took_work: int  # an atomic gave it a value, as a queue does
    coherent_loads: int
    patience_version: int
    last_trip: int
    repeats: int
    last_state: int
    stuck_at: int  # the version of memory at which it was shown to loop for ever, or -1
    stuck_with_barrier: int
    stuck_load: int
    last_address: int
    last_lane: int
    last_is_shared: int

    barrier: int  # the instruction at which it waits
    barrier_number: int
    awaited_waves: int  # 0 for all
    votes: int
    voters: int

    # If the launch orders lanes
    threads: Pointer[Thread]
    has_threads: int
    copies_released: int  # the time up to which the present write releases copies that have not retired
    learned: Annotated[Pointer[U32], Count(3 * MOST_WAVES)]  # like `Group.known`, from the smaller barriers


class Group(Struct):
    next: "Group"
    number: int
    waves: Pointer[Wave]
    cursor: int  # the wave whose turn it is
    turn_left: int
    round_version: int
    has_yielded: int
    took_work: int  # from global memory, in a loop
    version: int  # counts changes of shared memory
    shared: int
    written: Pointer[int]  # a bit for each byte of shared memory
    log: Annotated[Vector, Count(1)]  # touches of shared memory that a later one could race with
    history: Annotated[History, Count(1)]
    known: Annotated[Pointer[U32], Count(3 * MOST_WAVES)]  # by level and wave, as of the last barrier
    uses_named_barriers: int
    barriers: Annotated[Pointer[Barrier], Count(BARRIERS)]


class Worker(Struct):
    """One thread's share of a launch."""

    launch: "Launch"
    stop: int
    stop_instruction: int
    stop_address: int
    stop_wave: Wave
    fuel: int  # instructions until it returns to Python, which looks for Ctrl-C
    since_a_group_ended: int
    version: int  # counts changes of global memory
    digest: int  # of addresses and stored values, if the launch is probing
    hand_offs_used: int
    has_forgotten: int
    counts: Pointer[int]  # executions of each instruction
    current: Group
    first_waiting: Group
    last_waiting: Group
    spare: Group
    residents: int
    is_sharing: int  # the residents are taking turns at a queue
    buffer: Buffer  # the last that was found
    owners: Pointer[U32]  # for each word of shared memory, while a log is checked
    generation: int
    event_chains: Pointer[U32]  # by instruction
    events: Annotated[Vector, Count(1)]
    lost_event: Annotated[Event, Count(1)]
    history: Annotated[History, Count(1)]
    nodes: Annotated[Vector, Count(1)]  # of clocks
    first_mutable_node: int
    merges: Annotated[Pointer[U32], Count(3 * 16 * 12)]
    float_environment: Annotated[Pointer[int], Count(8)]
    release: Annotated[Pointer[U32], Count(CLOCKS)]  # the clocks that the present access passes on
    entry: Annotated[Entry, Count(1)]
    access: Annotated[Access, Count(1)]
    touch: Annotated[Touch, Count(1)]


class Launch(Struct):
    # The architecture's part
    program: int
    machine_size: int
    start_wave: int  # each of these is called with a wave
    run_wave: int  # and with a number of instructions to run at most
    hash_wave: int
    lanes: int
    orders_lanes: int  # each lane is a thread of its own

    group_count: int
    waves_per_group: int
    most_residents: int
    shared_size: int
    private_size: int
    splits_groups: int
    is_compiled: int  # so a coherent access that is not volatile is an atomic load or store
    buffers: Pointer[Buffer]
    buffer_count: int
    keeps_footprints: int
    marks: Pointer[U8]
    budget: int  # instructions for the whole launch
    group_budget: int

    # How this attempt runs
    checks: int
    reverse: int
    late_loads: int
    speculates: int  # workgroups are taken to be independent, and each has a history of its own
    folds: int  # ended workgroups are taken to race with no later one, but on contested lines
    may_hand_off: int
    follows_hand_offs: int
    has_shared_flags: int
    has_polls: int
    clock_depth: int
    probes: int
    filler: int

    # Shared between threads
    next_group: Annotated[Pointer[int], Count(1)]
    executed: Annotated[Pointer[int], Count(1)]
    lock: Annotated[Pointer[int], Count(1)]
