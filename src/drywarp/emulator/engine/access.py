"""A memory instruction as the engine sees it, whichever architecture it is of."""

from typing import Annotated, Final

from drywarp.emulator.native.structs import I32, U8, U32, Count, Pointer, Struct

MOST_LANES: Final = 64

# What an access does. Each has its own chain in a line's history, and a fourth chain holds releases.
READ, WRITE, ATOMIC, RELEASES = range(4)
ACTION_NAMES: Final = ("read", "write", "atomic")
ACTION_VERBS: Final = ("reads", "writes", "updates")

# Who is sure to see an access, past the caches.
PLAIN, GROUP_SCOPE, DEVICE_SCOPE = range(3)

# Bits in `Site.ordering`.
ACQUIRING: Final = 1
RELEASING: Final = 2

# Bits in `Launch.marks`, for each instruction.
FLAG: Final = 1  # it polls, so it races with no write that it may be waiting for (W8)
ACQUIRES: Final = 2
PROBED: Final = 4  # the unwritten shared memory that it reads holds `Launch.filler`
TESTS: Final = 8  # it is coherent and decides a branch, as a single look at a flag does
MAY_BE_SHARED: Final = 16  # it may read shared memory
COUNTS: Final = 32  # it stores what was loaded from the same address, plus a constant
GUESSES: Final = 64  # what it loads may go into a compare-and-swap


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
    accumulates: U8  # an atomic's result depends on all of the old value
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
