"""Tells the engine which loads poll a flag, and whether the kernel can hand data over at all."""

from collections.abc import Iterable, Sequence
from typing import Final

from drywarp.emulator.engine.access import ACQUIRES, ATOMIC, FLAG, GUESSES, PLAIN, READ, WRITE
from drywarp.emulator.flags import Flow, flag_marks
from drywarp.emulator.ptx.code.records import Step
from drywarp.emulator.ptx.spaces import FRAME, GENERIC, GLOBAL, LOCAL, SHARED
from drywarp.emulator.ptx.syntax.tree import Address, Negated, Statement, Virtual

_STOPS: Final = ("branch", "branch_indexed", "leave_function", "end_threads", "trap", "refuse")
_REACH_FURTHER: Final = frozenset({"bar", "barrier", "cc"})  # to other warps, or to the carry
_CROSS_LANES: Final = frozenset({"sync", "shfl", "vote"})


def marks_of(steps: Sequence[Step]) -> bytes:
    """`Launch.marks`. Only a strong load can be a poll (rule P7)."""
    sites = [step.lowered.site for step in steps]
    are_strong = [site.get("scope", PLAIN) != PLAIN and site.get("action", WRITE) != WRITE for site in sites]
    marks = flag_marks(flows_of(steps)) if any(are_strong) else bytes(len(steps))
    return bytes(
        mark & GUESSES
        | (FLAG | ACQUIRES if is_strong and mark & FLAG else ACQUIRES * bool(site.get("ordering")))
        for site, is_strong, mark in zip(sites, are_strong, marks, strict=True)
    )


def flows_of(steps: Sequence[Step]) -> list[Flow]:
    return list(map(_flow, steps, range(len(steps))))


def _flow(step: Step, index: int) -> Flow:
    statement, lowered, rows = step.statement, step.lowered, step.context.rows

    def bits(registers: Iterable[Virtual]) -> int:
        return sum({1 << rows[each] for each in registers})

    reads, writes = map(bits, step.context.routine.uses.get(statement, ((), ())))
    space = lowered.fields.get("space")
    action = lowered.site.get("action") if space not in (None, LOCAL, FRAME) else None
    stops = lowered.handler in _STOPS and not statement.guard
    # In shared memory, volatile accesses are also how old code passes data within a warp.
    is_coherent = lowered.site.get("scope", PLAIN) != PLAIN and (
        space == GLOBAL or not lowered.site.get("is_volatile")
    )
    words = (statement.opcode, *statement.suffixes)
    return Flow(
        reads,
        writes,
        (*(() if stops else (index + 1,)), *step.targets),
        decides=bool(step.targets),
        load=".".join(words) if action in (READ, ATOMIC) and writes else None,
        is_atomic=action == ATOMIC,
        is_coherent=action is not None and is_coherent,
        is_shared=space == SHARED,
        compares=statement.opcode == "setp",
        has_effect=action in (WRITE, ATOMIC) or lowered.handler in ("meet_at_barrier", "copy", "copy_bulk"),
        swaps=bool(lowered.site.get("compares")),
        spills=lowered.site.get("action") == WRITE and space in (LOCAL, FRAME, GENERIC),
        stored=reads & ~bits(_steering(statement)) if (action, space) == (WRITE, GLOBAL) else 0,
        computes=bool(writes) and not lowered.site and _REACH_FURTHER.isdisjoint(words),
        crosses_lanes=not _CROSS_LANES.isdisjoint(words),
        replaces=not statement.guard,
        is_opaque=statement.opcode == "call",
    )


def _steering(store: Statement) -> list[Virtual]:
    """The registers that say whether it stores, and where."""
    guard = store.guard.register if isinstance(store.guard, Negated) else store.guard
    bases = (each.base for each in store.operands if isinstance(each, Address))
    return [each for each in (guard, *bases) if isinstance(each, Virtual)]
