"""Loads, stores, atomics and fences."""

from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.emulator.atomics import Atomic, atomic_handler
from drywarp.emulator.engine.access import (
    ACQUIRING,
    ATOMIC,
    DEVICE_SCOPE,
    GROUP_SCOPE,
    PLAIN,
    READ,
    RELEASING,
    WRITE,
)
from drywarp.emulator.ptx.core.state import EVERY_LANE, NONE, ZERO_ROW
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Suffixes, operands_of, parts_of, refuse
from drywarp.emulator.ptx.operation import Sink
from drywarp.emulator.ptx.spaces import FRAME, GENERIC, GLOBAL, LOCAL, LOCAL_WINDOW, SHARED, SHARED_WINDOW
from drywarp.emulator.ptx.syntax.declarations import TYPE_BITS
from drywarp.emulator.ptx.syntax.tree import Address, Statement, Term, Virtual

SHARED_SPACES: Final = ("shared", "shared::cta", "shared::cluster")  # a cluster is one block
SPACES: Final = ("global", "const", "local", "param", "param::entry", "param::func", *SHARED_SPACES)
CACHE_HINTS: Final = ("ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "L1::", "L2::")

_SCOPES: Final = {"cta": GROUP_SCOPE, "cluster": GROUP_SCOPE, "gpu": DEVICE_SCOPE, "sys": DEVICE_SCOPE}
_ORDERINGS: Final = {
    "relaxed": 0,
    "acquire": ACQUIRING,
    "release": RELEASING,
    "acq_rel": ACQUIRING | RELEASING,
}
_OPERATIONS: Final = {
    "exch": "swap",
    "cas": "compare_swap",
    **{name: name for name in ("add", "min", "max", "and", "or", "xor", "inc", "dec")},
}
_WIDEST: Final = 16


def address_fields(context: Context, term: Term, space: str) -> dict[str, int]:
    """`space` is the instruction's suffix, or empty for a generic address."""
    if not isinstance(term, Address):
        refuse("an operand is not an address")
    base, offset = term
    family = space.partition(":")[0]
    if family == "param":
        family = "global" if context.routine.function.is_kernel or space == "param::entry" else "local"
    code = {"": GENERIC, "shared": SHARED, "local": LOCAL}.get(family, GLOBAL)
    if isinstance(base, Virtual):
        row = context.register(base, 32, 64)
        return {"space": code, "base": row, "is_wide": base.bits == 64, "offset": offset}
    if base is not None:
        home, start = context.place(base)
        if home == "argument":
            refuse("a kernel's parameters can only be loaded, with ld.param")
        offset += start + (SHARED_WINDOW if home == "shared" and code == GENERIC else 0)
        code = FRAME if home == "frame" else code
    return {"space": code, "base": ZERO_ROW, "offset": offset}


def strength(suffixes: Suffixes, ordering: str = "", scope: str = "gpu") -> dict[str, int]:
    """The arguments are the instruction's defaults; with no ordering, it is weak."""
    if suffixes.take("volatile"):
        return {"scope": DEVICE_SCOPE, "is_volatile": 1}
    ordering = suffixes.take(*_ORDERINGS, default=ordering)
    if not ordering:
        suffixes.take("weak")
        return {"scope": PLAIN}
    return {"scope": _SCOPES[suffixes.take(*_SCOPES, default=scope)], "ordering": _ORDERINGS[ordering]}


def lower_transfer(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes, is_load = Suffixes(statement), statement.opcode != "st"
    space, kind = suffixes.take(*SPACES), suffixes.need(*TYPE_BITS)
    count, bits = int(suffixes.take("v2", "v4", "v8", default="v1")[1]), TYPE_BITS[kind]
    site = {"action": READ if is_load else WRITE, "result_bits": EVERY_LANE, **strength(suffixes)}
    suffixes.skip("mmio", *CACHE_HINTS)
    suffixes.finish()
    if bits < 8 or count * bits > 8 * _WIDEST:
        refuse(f"an access of {count * bits} bits is not modelled")
    first, second, *_policy = operands_of(statement, 2, 3)
    data, address = (first, second) if is_load else (second, first)
    values = parts_of(data, count)

    if is_load and isinstance(address, Address) and address.base in context.routine.arguments:
        yield _argument_load(context, address, values, kind)
        return
    fields = {**address_fields(context, address, space), "size": count * bits // 8}
    if count == 1 and bits >= 32 and isinstance(values[0], Virtual) and values[0].bits == bits:
        operands: tuple[int, ...] = (context.rows[values[0]], 0)
    else:
        operands = listed(
            _load_pieces(context, values, kind) if is_load else stored_pieces(context, values, kind)
        )
    yield Lowered("load" if is_load else "store", operands, fields, site)


def _argument_load(context: Context, address: Address, values: Sequence[Term], kind: str) -> Lowered:
    start = context.routine.arguments[address.base] + address.offset  # type: ignore[index]
    size = context.routine.arguments_size
    if start < 0 or start + len(values) * TYPE_BITS[kind] // 8 > size + -size % _WIDEST:
        refuse("it reads outside the kernel's parameters")
    return Lowered("load_argument", listed(_load_pieces(context, values, kind)), {"offset": start})


def listed(pieces: Sequence[tuple[int, ...]], row: int = NONE) -> tuple[int, ...]:
    """The operands of a `Transfer`."""
    return (row, len(pieces), *(value for piece in pieces for value in piece))


def _load_pieces(context: Context, values: Sequence[Term], kind: str) -> list[tuple[int, ...]]:
    bits = TYPE_BITS[kind]
    pieces: list[tuple[int, ...]] = []
    for index, value in enumerate(values):
        if isinstance(value, Sink):
            continue
        sizes = (bits,) if bits > 32 else (bits, *(each for each in (16, 32, 64) if each > bits), 1)
        row, (word, shift) = context.register(value, *sizes), divmod(index * bits, 32)
        is_long = bits <= 32 and isinstance(value, Virtual) and value.bits == 64
        pieces += [
            (row + n, word + n, shift, min(bits, 32), int(kind[0] == "s"), int(is_long))
            for n in range(max(bits // 32, 1))
        ]
    return pieces


def stored_pieces(
    context: Context, values: Sequence[Term], kind: str, first: int = 0
) -> list[tuple[int, ...]]:
    bits = TYPE_BITS[kind]
    return [
        (
            context.source(value, kind, n),
            first + index * bits // 32 + n,
            index * bits % 32,
            min(bits, 32),
            0,
            0,
        )
        for index, value in enumerate(values)
        for n in range(max(bits // 32, 1))
    ]


def lower_atomic(statement: Statement, context: Context) -> Iterator[Lowered]:
    """A vector is atomic only element by element."""
    suffixes, returns = Suffixes(statement), statement.opcode == "atom"
    space, name, kind = suffixes.take(*SPACES), suffixes.need(*_OPERATIONS), suffixes.need(*TYPE_BITS)
    count, bits = int(suffixes.take("v2", "v4", "v8", default="v1")[1]), TYPE_BITS[kind]
    site = {"action": ATOMIC, **strength(suffixes, "relaxed")}
    suffixes.skip("noftz", "L2::")
    suffixes.finish()
    element = kind.removesuffix("x2")
    element = element if "f" in element else f"{'i' if kind[0] == 's' else 'u'}{bits}"
    flushes = (name, kind) == ("add", "f32") and space not in SHARED_SPACES
    operation = "add_flushed" if flushes else _OPERATIONS[name]
    atomic = Atomic(operation, element, 2 if kind.endswith("x2") else 1)
    combine, site = atomic_handler(atomic), site | atomic.site
    if combine is None or bits not in (16, 32, 64):
        refuse(f"{statement.opcode}.{name}.{kind} is not modelled")

    operands = list(operands_of(statement, 2 + returns + (name == "cas"), 3 + returns))
    results = parts_of(operands.pop(0), count) if returns and not isinstance(operands[0], Sink) else ()
    address, *sources = operands[-2 - (name == "cas") - _has_policy(statement) :]
    expected = [sources.pop(0)] if name == "cas" else []
    for index, value in enumerate(parts_of(sources[0], count)):
        fields = {**address_fields(context, address, space), "size": bits // 8}
        fields["offset"] += index * bits // 8
        row = context.result(results[index], bits) if results else NONE
        pieces = stored_pieces(context, [value], kind) + stored_pieces(context, expected, kind, first=2)
        yield Lowered(
            "update", listed(pieces, row), fields, {**site, "returns": row != NONE}, combine=combine
        )


def _has_policy(statement: Statement) -> bool:
    return "L2::cache_hint" in statement.suffixes


def lower_fence(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    if suffixes.take("proxy", "mbarrier_init"):  # they serve bulk copies and clusters, which do not run
        yield Lowered("nothing")
        return
    scope = DEVICE_SCOPE if suffixes.take("gl") else _SCOPES[suffixes.need(*_SCOPES)]
    ordering = _ORDERINGS.get(suffixes.take("sc", "acq_rel", "acquire", "release"), ACQUIRING | RELEASING)
    suffixes.finish()
    yield Lowered("fence", site={"scope": scope, "ordering": ordering})


def lower_space_test(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    space = suffixes.need("global", "const", "local", *SHARED_SPACES).partition(":")[0]
    suffixes.finish()
    result, pointer = operands_of(statement, 2)
    shared, local = (range(start, start + (1 << 32)) for start in (SHARED_WINDOW, LOCAL_WINDOW))
    ranges = {"shared": [shared], "local": [local]}.get(space) or context.constant_ranges()
    if space == "global":
        ranges = [shared, local, *ranges]
    fields = {
        "base": context.register(pointer, 64),
        "is_wide": 1,
        "value": context.register(result, 1),
        "value_flip": EVERY_LANE * (space == "global"),
    }
    yield Lowered(
        "test_space", (len(ranges), *(end for each in ranges for end in (each.start, each.stop))), fields
    )
