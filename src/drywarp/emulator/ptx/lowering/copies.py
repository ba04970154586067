"""`cp.async`, and the mbarriers that can wait for it."""

from collections.abc import Iterator

from drywarp.emulator.engine.state import ATOMIC, GROUP_SCOPE, READ, RELEASING, WRITE
from drywarp.emulator.ptx.core.operands import PHASE_SHIFT
from drywarp.emulator.ptx.core.state import COPY_GROUPS, EVERY_LANE, NONE
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Suffixes, constant_of, operands_of, refuse
from drywarp.emulator.ptx.lowering.memory import (
    SHARED_SPACES,
    address_fields,
    stored_pieces,
    strength,
    update_operands,
)
from drywarp.emulator.ptx.operation import Immediate
from drywarp.emulator.ptx.syntax.tree import Negated, Statement, Term, Virtual


def lower_copy(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    if suffixes.take("bulk"):
        refuse("bulk copies are not modelled")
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
    space, _ = suffixes.need(*SHARED_SPACES), suffixes.need("global")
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
    shared = address_fields(context, target, space)
    fields = {**address_fields(context, source, "global"), "size": constant_of(size)}
    operands = (shared["base"], shared["offset"], shared["space"], *extent)
    return Lowered("copy", operands, fields, {"action": READ, "result_bits": EVERY_LANE})


def _mbarrier(context: Context, suffixes: Suffixes, address: Term) -> dict[str, int]:
    """Takes the last of the suffixes."""
    space, _ = suffixes.take(*SHARED_SPACES), suffixes.need("b64")
    suffixes.finish()
    return {**address_fields(context, address, space), "size": 8}


def _arrival_after_copies(statement: Statement, context: Context, suffixes: Suffixes) -> Lowered:
    _, counts = suffixes.need("arrive"), suffixes.take("noinc")
    fields = _mbarrier(context, suffixes, operands_of(statement, 1)[0])
    site = {"action": ATOMIC, "scope": GROUP_SCOPE, "ordering": RELEASING, "returns": 1}
    return Lowered("arrive_after_copies", (int(bool(counts)),), fields, site, combine="count_arrivals")


def lower_mbarrier(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    action = suffixes.need("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait")
    if action in ("init", "inval"):
        address, count, *_ = (*operands_of(statement, 2 if action == "init" else 1), Immediate(0))
        fields = {**_mbarrier(context, suffixes, address), "value": context.source(count)}
        yield Lowered("start_mbarrier", (), fields, {"action": WRITE})
    elif action in ("arrive", "arrive_drop"):
        site, _ = {"action": ATOMIC, **strength(suffixes, "release", "cta")}, suffixes.take("noComplete")
        result, address, count, *_ = (*operands_of(statement, 2, 3), Immediate(1))
        row, dropped = context.result(result, 64), [count] if action == "arrive_drop" else []
        pieces = stored_pieces(context, [count], "u32"), stored_pieces(context, dropped, "u32", first=2)
        fields, site["returns"] = _mbarrier(context, suffixes, address), row != NONE
        yield Lowered("update", update_operands(row, *pieces), fields, site, combine="count_arrivals")
    else:
        site, by_parity = {"action": READ, **strength(suffixes, "acquire", "cta")}, suffixes.take("parity")
        result, address, phase, *_time_limit = operands_of(statement, 3, 4)
        value, bit = (
            (context.source(phase), 0) if by_parity else (context.source(phase, "b64", 1), PHASE_SHIFT - 32)
        )
        fields = {**_mbarrier(context, suffixes, address), "value": value}
        yield Lowered("test_mbarrier", (context.register(result, 1), bit, NONE), fields, site)
