"""The instructions at which the lanes of a warp, or the warps of a block, wait for each other."""

import zlib
from collections.abc import Iterator
from typing import Final

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.ptx.core import operands as modes
from drywarp.emulator.ptx.core.state import EVERY_LANE, NONE
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Suffixes, operands_of, parts_of, refuse
from drywarp.emulator.ptx.operation import Immediate, Sink
from drywarp.emulator.ptx.syntax.tree import Group, Statement, Term

_SHUFFLES: Final = {"up": modes.UP, "down": modes.DOWN, "bfly": modes.BUTTERFLY, "idx": modes.INDEXED}
_VOTES: Final = {"all": modes.ALL, "any": modes.ANY, "uni": modes.UNIFORM, "ballot": modes.BALLOT}
_TALLIES: Final = {"and": modes.ALL, "or": modes.ANY, "popc": modes.COUNT}
_REDUCTIONS: Final = {
    "add": modes.ADD, "min": modes.MIN, "max": modes.MAX, "and": modes.AND, "or": modes.OR, "xor": modes.XOR,
}  # fmt: skip
_SIGN: Final = 1 << 31
_BARRIER: Final = 1


def _meeting(
    statement: Statement, finish: str, operands: tuple[int, ...], mask: int, **brought: int
) -> Lowered:
    kind = zlib.crc32(".".join([statement.opcode, *sorted(statement.suffixes)]).encode()) + _BARRIER + 1
    return Lowered("meet", operands, {"meeting": kind, "mask": mask, **brought}, finish=finish)


def of_whole_warp(lowered: Lowered) -> Lowered:
    """Every lane must come to this very instruction. Such a meeting is known by its place."""
    finish: Handler | str = lowered.handler
    return lowered._replace(
        handler="meet_whole_warp", finish=finish, fields={**lowered.fields, "mask": ~EVERY_LANE}
    )


def _results(context: Context, term: Term) -> tuple[int, int]:
    """Of `d` or `d|p`."""
    value, predicate = parts_of(term, 2) if isinstance(term, Group) else (term, Sink())
    return context.result(value, 32), context.result(predicate, 1)


def _synced(statement: Statement) -> Suffixes:
    suffixes = Suffixes(statement)
    suffixes.need("sync")
    return suffixes


def lower_shuffle(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = _synced(statement)
    mode, _ = _SHUFFLES[suffixes.need(*_SHUFFLES)], suffixes.need("b32")
    suffixes.finish()
    result, *sources = operands_of(statement, 5)
    (row, predicate), (value, lane, bounds, mask) = _results(context, result), map(context.source, sources)
    yield _meeting(statement, "shuffle", (row, mode, predicate, lane, bounds), mask, value=value)


def lower_vote(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = _synced(statement)
    mode = _VOTES[suffixes.need(*_VOTES)]
    suffixes.need("b32" if mode == modes.BALLOT else "pred")
    suffixes.finish()
    result, choice, mask = operands_of(statement, 3)
    row, (value, flip) = context.result(result, 32 if mode == modes.BALLOT else 1), context.predicate(choice)
    yield _meeting(statement, "vote", (row, mode, NONE), context.source(mask), value=value, value_flip=flip)


def lower_match(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = _synced(statement)
    mode, kind = _VOTES[suffixes.need("any", "all")], suffixes.need("b32", "b64")
    suffixes.finish()
    result, value, mask = operands_of(statement, 3)
    row, predicate = (context.register(result, 32), NONE) if mode == modes.ANY else _results(context, result)
    low, high = context.source(value, kind), context.source(value, kind, 1) if kind == "b64" else ~0
    yield _meeting(
        statement, "match", (row, mode, predicate), context.source(mask), value=low, second_value=high
    )


def lower_reduction(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = _synced(statement)
    name, kind = suffixes.need(*_REDUCTIONS), suffixes.need("u32", "s32", "b32")
    suffixes.finish()
    result, value, mask = operands_of(statement, 3)
    flip = _SIGN * (kind == "s32" and name in ("min", "max"))
    operands = (context.result(result, 32), _REDUCTIONS[name], NONE)
    yield _meeting(
        statement, "reduce", operands, context.source(mask), value=context.source(value), value_flip=flip
    )


def lower_election(statement: Statement, context: Context) -> Iterator[Lowered]:
    _synced(statement).finish()
    result, mask = operands_of(statement, 2)
    row, predicate = _results(context, result)
    yield _meeting(statement, "elect", (row, 0, predicate), context.source(mask))


def lower_active_mask(statement: Statement, context: Context) -> Iterator[Lowered]:
    yield Lowered("active_mask", (context.result(operands_of(statement, 1)[0], 32), 0, NONE))


def lower_barrier(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    if suffixes.take("warp"):
        suffixes.need("sync")
        suffixes.finish()
        yield _meeting(statement, "sync_warp", (), context.source(operands_of(statement, 1)[0]))
        return
    if suffixes.take("cluster"):
        refuse("barriers of a cluster are not modelled")
    action, is_aligned = (
        suffixes.need("sync", "arrive", "red"),
        suffixes.take("aligned") or statement.opcode == "bar",
    )
    suffixes.take("cta")
    tally = _TALLIES[suffixes.need(*_TALLIES)] if action == "red" else None
    if tally is not None:
        suffixes.need("u32" if tally == modes.COUNT else "pred")
    suffixes.finish()

    operands = operands_of(statement, 1, 2) if tally is None else operands_of(statement, 3, 4)
    number, threads = (*(operands if tally is None else operands[1:-1]), Immediate(0))[:2]
    vote, flip = (~0, 0) if tally is None else context.predicate(operands[-1])
    fields = {"meeting": _BARRIER, "mask": ~EVERY_LANE, "value": vote, "value_flip": flip}
    fields["second_value"] = context.source(number)
    arrival = (context.source(threads), int(action != "arrive"), int(bool(is_aligned)))
    yield Lowered("meet_at_barrier", arrival, fields, finish="pass_barrier")
    if tally is not None:
        yield Lowered(
            "read_tally", (context.result(operands[0], 32 if tally == modes.COUNT else 1), tally, NONE)
        )
