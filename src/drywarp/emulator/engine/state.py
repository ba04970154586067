"""The state of a launch, which Python sets up and the compiled core changes.

A wave's `time` counts its memory instructions. An access is known by its wave and its time, and each wave
knows, for each level of progress, up to what time the accesses of other waves have reached it.
"""

from typing import Annotated, Final

from drywarp.emulator.engine.access import MOST_LANES, Access, Site
from drywarp.emulator.engine.events import Event
from drywarp.emulator.engine.shadow import Buffer, Entry, History, Vector
from drywarp.emulator.native.structs import I32, U8, U32, Count, Pointer, Struct

MOST_WAVES: Final = 32  # in a workgroup. An actor is `workgroup * MOST_WAVES + wave`.
MOST_GROUPS: Final = 1 << 27  # so that an actor fits in 32 bits
TRIP_LOADS: Final = 8
WARP: Final = 32  # lanes, where each is a thread of its own
BARRIERS: Final = 16

# Levels of progress. The first two are retirement from the two counters.
VECTOR_RETIRED, LOCAL_RETIRED, ISSUED, WRITTEN_BACK, UNWAITED_WRITE_BACK = range(5)
FIRST_LANE_LEVEL: Final = 32  # plus a lane: ISSUED, for that lane alone
LEVELS: Final = FIRST_LANE_LEVEL + WARP

# A thread's clocks: what its strong reads have seen released to its workgroup, and to the device; the writes
# that they saw; what it has acquired; and what its fences let a strong write release, near and far.
NEAR, FAR, SEEN, ACQUIRED, FENCED_NEAR, FENCED_FAR = range(6)
CLOCKS: Final = 6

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
READY, AT_BARRIER, ENDED, YIELDED, PAUSED, SHARES_WORK, SIGNALLED = range(7)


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
    executed_limit: int  # `run_wave` returns there at the latest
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

    # Its last load that was no atomic
    read_site: Site
    read_address: int  # of the first active lane
    read_version: int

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
    turn_used: int  # instructions
    glancers: int  # waves that have had their turn in this round, and get a short one after a signal
    round_version: int
    has_yielded: int
    took_work: int  # from global memory, in a loop
    has_signalled: int  # a wave has just written a flag that is polled
    signals_left: int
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
    storing_lanes: Pointer[int]  # by instruction and wave: those that have stored to global memory
    current: Group
    first_waiting: Group
    last_waiting: Group
    spare: Group
    residents: int
    is_sharing: int  # the residents are taking turns at a queue
    turns_owed: int  # to residents that may want to see a flag's new value
    turns_granted: int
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
    run_wave: int
    hash_wave: int
    lanes: int
    orders_lanes: int  # each lane is a thread of its own

    group_count: int
    waves_per_group: int
    most_residents: int
    shared_size: int
    shared_asked: int  # the same, before the hardware rounds it up
    private_size: int
    splits_groups: int
    is_compiled: int  # so a coherent access that is not volatile is an atomic load or store
    buffers: Pointer[Buffer]
    buffer_count: int
    keeps_footprints: int
    marks: Pointer[U8]
    unused_lanes: Pointer[int]  # null, or by instruction and wave: those whose loads are not checked (W13)
    budget: int  # instructions for the whole launch
    group_budget: int

    # How this attempt runs
    checks: int
    reverse: int
    late_loads: int
    speculates: int  # workgroups are taken to be independent, and each has a history of its own
    folds: int  # ended workgroups are taken to race with no later one, but on contested lines
    detailed_lines: Pointer[int]
    detailed_count: int
    may_hand_off: int
    follows_hand_offs: int
    has_shared_flags: int
    has_polls: int
    clock_depth: int
    probes: int
    filler: int
    undoes: int  # what `swap_pages` is to bring about
    is_undone: int

    # Shared between threads
    next_group: Annotated[Pointer[int], Count(1)]
    executed: Annotated[Pointer[int], Count(1)]
    lock: Annotated[Pointer[int], Count(1)]
