"""`cp.async`, and the mbarriers that can wait for it."""

from collections.abc import Iterator

from drywarp.emulator.engine.access import ATOMIC, GROUP_SCOPE, READ, RELEASING, WRITE
from drywarp.emulator.ptx.core.operands import PHASE_SHIFT
from drywarp.emulator.ptx.core.state import COPY_GROUPS, EVERY_LANE, NONE
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Suffixes, constant_of, operands_of, refuse
from drywarp.emulator.ptx.lowering.memory import (
    SHARED_SPACES,
    address_fields,
    listed,
    stored_pieces,
    strength,
)
from drywarp.emulator.ptx.operation import Immediate
from drywarp.emulator.ptx.syntax.tree import Negated, Statement, Term, Virtual


def lower_copy(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    if suffixes.take("bulk"):
        yield from _bulk_copy(statement, context)
        return
    suffixes.need("async")
    action = suffixes.need("ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier")
    if action in ("ca", "cg"):
        yield _copy(statement, context, suffixes)
    elif action == "mbarrier":
        yield _arrival_after_copies(statement, context, suffixes)
    else:
        suffixes.finish()
        newest = constant_of(operands_of(statement, 1)[0]) if action == "wait_group" else 0
        if not 0 <= newest < COPY_GROUPS:
            refuse(f"a wait can leave at most {COPY_GROUPS - 1} groups in flight")
        if action != "wait_group":
            yield Lowered("commit_copies")
        if action != "commit_group":
            yield Lowered("await_copies", (newest,))


def _copy(statement: Statement, context: Context, suffixes: Suffixes) -> Lowered:
    suffixes.need(*SHARED_SPACES)
    suffixes.need("global")
    suffixes.skip("L2::")
    suffixes.finish()
    has_policy = "L2::cache_hint" in statement.suffixes
    target, source, size, *rest = operands_of(statement, 3 + has_policy, 4 + has_policy)
    wanted = rest[0] if len(rest) > has_policy else size
    if constant_of(size) not in (4, 8, 16):
        refuse("a copy has 4, 8 or 16 bytes")
    if isinstance(wanted, Negated) or (isinstance(wanted, Virtual) and wanted.bits == 1):
        row, flip = context.predicate(wanted)
        extent = (row, 1, flip)
    else:
        extent = (context.source(wanted), 0, 0)
    return _copying("copy", context, (target, source), constant_of(size), extent)


def _copying(
    handler: str, context: Context, ends: tuple[Term, Term], size: int, extent: tuple[int, ...]
) -> Lowered:
    shared = address_fields(context, ends[0], "shared")
    fields = {**address_fields(context, ends[1], "global"), "size": size}
    operands = (shared["base"], shared["offset"], shared["space"], *extent)
    return Lowered(handler, operands, fields, {"action": READ, "result_bits": EVERY_LANE})


def _mbarrier(context: Context, suffixes: Suffixes, address: Term) -> dict[str, int]:
    """Takes the last of the suffixes."""
    space, _ = suffixes.take(*SHARED_SPACES), suffixes.need("b64")
    suffixes.finish()
    return {**address_fields(context, address, space), "size": 8}


def _counts(context: Context, row: int, **counts: Term) -> tuple[int, ...]:
    """The operands of an update of an mbarrier."""
    words = (
        counts.get(name, Immediate(0)) for name in ("arrivals", "expected_bytes", "dropped", "landed_bytes")
    )
    return listed(stored_pieces(context, list(words), "u32"), row)


def _signal(context: Context, fields: dict[str, int], **counts: Term) -> Lowered:
    site = {"action": ATOMIC, "scope": GROUP_SCOPE, "ordering": RELEASING, "returns": 1}
    return Lowered(
        "arrive_after_copies", _counts(context, NONE, **counts), fields, site, combine="count_arrivals"
    )


def _arrival_after_copies(statement: Statement, context: Context, suffixes: Suffixes) -> Lowered:
    _, counts = suffixes.need("arrive"), suffixes.take("noinc")
    fields = _mbarrier(context, suffixes, operands_of(statement, 1)[0])
    return _signal(context, fields, arrivals=Immediate(int(bool(counts))))


def _bulk_copy(statement: Statement, context: Context) -> Iterator[Lowered]:
    words = [each for each in statement.suffixes if not each.startswith("L2::")]
    if (
        len(words) != 5
        or words[2] not in SHARED_SPACES
        or words[3:] != ["global", "mbarrier::complete_tx::bytes"]
    ):
        refuse(
            "the only bulk copy that is modelled is a flat one to shared memory; code built for sm_80 has none"
        )
    target, source, size, barrier, *_policy = operands_of(statement, 4, 5)
    yield _copying("copy_bulk", context, (target, source), 16, (context.source(size), 0, 0))
    yield _signal(context, {**address_fields(context, barrier, "shared"), "size": 8}, landed_bytes=size)


def lower_mbarrier(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    action = suffixes.need("init", "inval", "arrive", "arrive_drop", "expect_tx", "test_wait", "try_wait")
    if action in ("init", "inval"):
        address, count, *_ = (*operands_of(statement, 2 if action == "init" else 1), Immediate(0))
        fields = {**_mbarrier(context, suffixes, address), "value": context.source(count)}
        yield Lowered("start_mbarrier", (), fields, {"action": WRITE})
    elif action == "expect_tx":
        site, (address, size) = (
            {"action": ATOMIC, **strength(suffixes, "relaxed", "cta")},
            operands_of(statement, 2),
        )
        operands = _counts(context, NONE, expected_bytes=size)
        yield Lowered(
            "update", operands, _mbarrier(context, suffixes, address), site, combine="count_arrivals"
        )
    elif action in ("arrive", "arrive_drop"):
        site, _ = {"action": ATOMIC, **strength(suffixes, "release", "cta")}, suffixes.take("noComplete")
        result, address, count, *_ = (*operands_of(statement, 2, 3), Immediate(1))
        counts = {
            "arrivals": Immediate(1),
            "expected_bytes" if suffixes.take("expect_tx") else "arrivals": count,
        }
        counts["dropped"] = counts["arrivals"] if action == "arrive_drop" else Immediate(0)
        row = context.result(result, 64)
        fields, site["returns"] = _mbarrier(context, suffixes, address), row != NONE
        yield Lowered("update", _counts(context, row, **counts), fields, site, combine="count_arrivals")
    else:
        site, by_parity = {"action": READ, **strength(suffixes, "acquire", "cta")}, suffixes.take("parity")
        result, address, phase, *_time_limit = operands_of(statement, 3, 4)
        value, bit = (
            (context.source(phase), 0) if by_parity else (context.source(phase, "b64", 1), PHASE_SHIFT - 32)
        )
        fields = {**_mbarrier(context, suffixes, address), "value": value}
        yield Lowered("test_mbarrier", (context.register(result, 1), bit, NONE), fields, site)
