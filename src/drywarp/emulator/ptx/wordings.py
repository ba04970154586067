"""What each fault is called in CUDA's terms, and what would mend it. docs/hazards.md has the rules."""

from typing import Final

from drywarp.emulator.driver.task import Wording
from drywarp.emulator.engine.events import Cause
from drywarp.results.findings import Kind, Severity

_BOTH_THREADS: Final = "one thread {first_does} {place} and another {second_does} it"
_KERNEL: Final = "the kernel {first_does} {place}"

WORDINGS: Final = {
    Cause.NO_BARRIER: Wording(
        None, "P3", "one warp {first_does} {place} and another {second_does} it, with no barrier between",
        "put a barrier between {first} and {second}: `__syncthreads()`",
    ),
    Cause.NO_WARP_BARRIER: Wording(
        None, "P2",
        "one thread {first_does} {place} and another of its warp {second_does} it, with nothing to order them",
        "put `__syncwarp()` between {first} and {second}, or give each thread its own bytes",
    ),
    Cause.COPY_IN_FLIGHT: Wording(
        None, "P6", "a thread {second_does} {place} while a `cp.async` may still land there",
        "wait for {first} with `cp.async.wait_group`, and for another thread's sake put a barrier after the wait",
    ),
    Cause.NO_HAND_OFF: Wording(
        None, "P8", "one block {first_does} {place} and another {second_does} it, with nothing to order them",
        "give each block its own bytes, use atomics on both sides, or hand the data over through a flag and fences",
    ),
    Cause.NOT_RELEASED: Wording(
        None, "P8", _BOTH_THREADS + ", and the flag between them was written with no release that reaches the second",
        "put `__threadfence()` between {first} and the flag's write, or make that write a release",
    ),
    Cause.READ_NOT_RELEASED: Wording(
        None, "P8",
        _BOTH_THREADS + "; a barrier and a relaxed flag lie between, which hardware honours and PTX does not",
        "make the flag's write after {first} a release, and its read an acquire", Severity.WARNING,
    ),
    Cause.NOT_ACQUIRED: Wording(
        None, "P8", _BOTH_THREADS + ", and the flag between them was read with no acquire that reaches the first",
        "put `__threadfence()` between the flag's read and {second}, or make that read an acquire",
    ),
    Cause.NARROW_SCOPE: Wording(
        None, "P7",
        "one block {first_does} {place} and another {second_does} it, but an access is atomic only within its block",
        "give both {first} and {second} the scope of the device",
    ),
    Cause.OUTSIDE_BUFFERS: Wording(
        Kind.OUT_OF_BOUNDS, "P9", _KERNEL + ", which is outside every buffer",
        "check the index at {first}, the sizes of the arguments, and the grid",
    ),
    Cause.READ_ONLY: Wording(
        Kind.OUT_OF_BOUNDS, "P9", _KERNEL + ", which is read-only",
        "check the address at {first}, or pass an array that can be written",
    ),
    Cause.OUTSIDE_SHARED: Wording(
        Kind.OUT_OF_BOUNDS, "P9", _KERNEL + ", past its block's shared memory",
        "check the index at {first}, or launch with more dynamic shared memory",
    ),
    Cause.OUTSIDE_PRIVATE: Wording(
        Kind.OUT_OF_BOUNDS, "P9", "the kernel uses {place}, past its thread's local memory",
        "check the index at {first}, and how deep the calls go",
    ),
    Cause.MISALIGNED: Wording(
        Kind.OUT_OF_BOUNDS, "P9", _KERNEL + " at an address that is not a multiple of the access's size",
        "align the address at {first}, or use a narrower type",
    ),
    Cause.WILD_JUMP: Wording(
        Kind.OUT_OF_BOUNDS, "P9", "a thread goes on at {place}, where there is no instruction",
        "check the pointer or the index that {first} uses, and what writes to local memory before it",
    ),
    Cause.UNWRITTEN_SHARED: Wording(
        Kind.UNINITIALIZED_SHARED, "B4", _KERNEL + ", which nothing has written",
        "write it before {first}, with a barrier between if another thread does", Severity.WARNING,
    ),
    Cause.UNWRITTEN_GLOBAL: Wording(
        Kind.UNINITIALIZED_GLOBAL, "B4", _KERNEL + ", which nothing has written",
        "fill or copy to the buffer before the launch", Severity.WARNING,
    ),
    Cause.TRAP: Wording(
        Kind.TRAP, "", "the kernel traps, as a failed assertion or `__trap()` does", "find what leads to {first}"
    ),
    Cause.DEADLOCK: Wording(
        Kind.DEADLOCK, "B6", "a thread polls {place} for ever: no thread that can still run will change it",
        "have the flag written before any barrier that waits for the thread at {first}, by a block that is resident",
    ),
    Cause.BARRIER_NEVER_FILLS: Wording(
        Kind.DEADLOCK, "P3", "a warp waits for ever at a barrier that too few threads reach",
        "check the number and the thread count of the barrier at {first}",
    ),
    Cause.BARRIER_DIVERGES: Wording(
        Kind.BARRIER_DIVERGENCE, "P3", "some threads of a warp wait at a barrier, and others go another way",
        "move the barrier at {first} out of the condition, or make the condition the same for the whole block",
    ),
    Cause.LANES_NEVER_MEET: Wording(
        Kind.BARRIER_DIVERGENCE, "P5", "some threads of a warp wait for others that never come",
        "have every thread that {first} names reach it, with the same mask",
    ),
    Cause.CALLER_NOT_IN_MASK: Wording(
        Kind.BARRIER_DIVERGENCE, "P5", "a thread runs a warp-wide instruction whose mask leaves it out",
        "put every thread that reaches {first} into the mask",
    ),
    Cause.SOURCE_NOT_IN_MASK: Wording(
        Kind.BARRIER_DIVERGENCE, "P5", "a thread uses a value that it shuffled from a lane which took no part",
        "put that lane into the mask at {first}, or discard the value",
    ),
}  # fmt: skip
