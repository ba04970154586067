"""What each fault is called on AMD, and what would mend it. docs/hazards.md has the rules."""

from typing import Final

from drywarp.emulator.driver.task import Wording
from drywarp.emulator.engine.events import Cause
from drywarp.results.findings import Kind, Severity

_BOTH_WAVES: Final = "one wave {first_does} {place} and another {second_does} it"
_BOTH_GROUPS: Final = "one workgroup {first_does} {place} and another {second_does} it"
_COUNT_ONCE: Final = "lanes of one instruction each add to {place}, and all but one of the updates are lost"

WORDINGS: Final = {
    Cause.NO_BARRIER: Wording(
        None, "W1", _BOTH_WAVES + ", with no barrier between",
        "put a barrier between {first} and {second}: `__syncthreads()`, or `s_waitcnt lgkmcnt(0)` and `s_barrier`",
    ),
    Cause.IN_FLIGHT_AT_BARRIER: Wording(
        None, "W3", _BOTH_WAVES + ", and the first access is still in flight at the barrier",
        "wait for {first} with `s_waitcnt` before the barrier, which waits for waves and not for memory",
    ),
    Cause.COPY_IN_FLIGHT: Wording(
        None, "W5", "a wave {second_does} {place} while a load to LDS may still land there",
        "wait for {first} with `s_waitcnt vmcnt`, and for another wave's sake put a barrier after the wait",
    ),
    Cause.COPY_OVERTAKES: Wording(
        None, "W5", "a load to LDS may land at {place} before the instruction that {first_does} it has run",
        "put `s_waitcnt lgkmcnt(0)` between {first} and {second}",
    ),
    Cause.SCALAR_CACHE: Wording(
        None, "W12", "a scalar load reads {place}, which this launch {first_does}; the scalar cache may be stale",
        "read it with a vector load at {second}, and do not declare the pointer `const __restrict__`",
    ),
    Cause.OTHER_CACHE_IN_FLIGHT: Wording(
        None, "W12", "a wave {second_does} {place} while its own access through the other cache is in flight",
        "wait for {first} with `s_waitcnt` before {second}: scalar and vector accesses overtake each other",
    ),
    Cause.NO_HAND_OFF: Wording(
        None, "W1", _BOTH_GROUPS + ", with nothing to order them",
        "give each workgroup its own bytes, use atomics on both sides, or hand the data over through a flag",
    ),
    Cause.NOT_WAITED: Wording(
        None, "W9", _BOTH_GROUPS + ", and the first access is still in flight when the flag is written",
        "put `s_waitcnt vmcnt(0)` between {first} and the flag; `__threadfence()` does",
    ),
    Cause.NOT_WRITTEN_BACK: Wording(
        None, "W9", _BOTH_GROUPS + ", and the write may still be in an L2 cache when the flag is written",
        "put `buffer_wbl2 sc1` and `s_waitcnt vmcnt(0)` between {first} and the flag; `__threadfence()` does",
    ),
    Cause.NOT_INVALIDATED: Wording(
        None, "W10", _BOTH_GROUPS + " through a cache that may be stale",
        "wait for the flag's load, then put `buffer_inv sc1` before {second}; `__threadfence()` does",
    ),
    Cause.OTHER_WAVE_NOT_WAITED: Wording(
        None, "W9", _BOTH_GROUPS + "; the wave that released it did not wait for the wave that accessed it",
        "put `s_waitcnt vmcnt(0)` between {first} and the barrier, or have every wave call `__threadfence()`",
        Severity.WARNING,
    ),
    Cause.LANES_CLASH: Wording(
        None, "W11", "lanes of one instruction write different values to {place}",
        "let one lane write it at {first}, or use an atomic", Severity.WARNING,
    ),
    Cause.SOME_LANES_COUNT: Wording(
        None, "W11", _COUNT_ONCE, "use an atomic at {first}, or give each lane its own place"
    ),
    Cause.ALL_LANES_COUNT: Wording(
        None, "W11", _COUNT_ONCE, "use an atomic at {first}, or let one lane do it if once is meant", Severity.WARNING
    ),
    Cause.READ_IN_FLIGHT: Wording(
        Kind.REGISTER_HAZARD, "R1", "{place} is read while its load is in flight", "put `{wait}` before {second}"
    ),
    Cause.WRITE_IN_FLIGHT: Wording(
        Kind.REGISTER_HAZARD, "R2", "{place} is overwritten while its load is in flight",
        "put `{wait}` before {second}",
    ),
    Cause.OUTSIDE_BUFFERS: Wording(
        Kind.OUT_OF_BOUNDS, "B1", "the kernel {first_does} {place}, which is outside every buffer",
        "check the index at {first}, the sizes of the arguments, and the grid",
    ),
    Cause.READ_ONLY: Wording(
        Kind.OUT_OF_BOUNDS, "B1", "the kernel {first_does} {place}, which is read-only",
        "check the address at {first}, or pass an array that can be written",
    ),
    Cause.OUTSIDE_SHARED: Wording(
        Kind.OUT_OF_BOUNDS, "B3", "the kernel {first_does} {place}, past its workgroup's LDS",
        "check the index at {first}, or launch with more dynamic LDS (`shared`)", Severity.WARNING,
    ),
    Cause.OUTSIDE_PRIVATE: Wording(
        Kind.OUT_OF_BOUNDS, "B1", "the kernel {first_does} {place}, past its work-item's scratch",
        "check the index at {first}, and how deep the calls go",
    ),
    Cause.WILD_JUMP: Wording(
        Kind.OUT_OF_BOUNDS, "B1", "a wave goes on at {place}, where there is no instruction",
        "check the address that {first} uses, and that every path ends in `s_endpgm`",
    ),
    Cause.UNWRITTEN_SHARED: Wording(
        Kind.UNINITIALIZED_SHARED, "B4", "the kernel {first_does} {place}, which nothing has written",
        "write it before {first}, with a barrier between if another wave does", Severity.WARNING,
    ),
    Cause.UNWRITTEN_GLOBAL: Wording(
        Kind.UNINITIALIZED_GLOBAL, "B4", "the kernel {first_does} {place}, which nothing has written",
        "copy or set a value there before {first} runs", Severity.WARNING,
    ),
    Cause.TRAP: Wording(
        Kind.TRAP, "", "the kernel traps, as a failed assertion or `__builtin_trap()` does",
        "find what leads to {first}",
    ),
    Cause.DEADLOCK: Wording(
        Kind.DEADLOCK, "B6", "a wave polls {place} for ever: no wave that can still run will change it",
        "have the flag written before any barrier that waits for the wave at {first}, by a workgroup that is resident",
    ),
}  # fmt: skip
