"""Chooses how a statement is lowered, and lowers those that only compute or steer."""

from collections.abc import Callable, Iterator
from typing import Final

from drywarp.emulator.ptx.alu.lower import lower as lower_operation
from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from drywarp.emulator.ptx.core.state import NONE
from drywarp.emulator.ptx.lowering import copies, matrices, meetings, memory
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Suffixes, operands_of, refuse
from drywarp.emulator.ptx.operation import Bundle, Immediate, Operand, Operation, Register, Sink
from drywarp.emulator.ptx.services import SERVICES
from drywarp.emulator.ptx.spaces import FRAME, GLOBAL, LOCAL_WINDOW, SHARED_WINDOW, WINDOW_SIZE
from drywarp.emulator.ptx.specials import CLOCK, CLOCK_WORDS
from drywarp.emulator.ptx.syntax.tree import (
    Function,
    Group,
    Negated,
    Selected,
    Special,
    Statement,
    Symbol,
    Term,
    Virtual,
)

_WINDOWS: Final = {"shared": SHARED_WINDOW, "local": LOCAL_WINDOW}
_HINTS: Final = ("prefetch", "prefetchu", "applypriority", "pmevent", "setmaxnreg", "griddepcontrol")


def lower(statement: Statement, context: Context) -> list[Lowered]:
    """Raises `UnknownInstructionError` for what is not modelled. Branches get their targets later."""
    if statement.opcode not in _LOWERINGS and statement.opcode not in OPS:
        refuse(f"{statement.opcode} is not modelled")
    if statement.refusal:
        refuse(statement.refusal)
    return list(_LOWERINGS.get(statement.opcode, _computation)(statement, context))


def _computation(statement: Statement, context: Context) -> Iterator[Lowered]:
    if CLOCK in context.special_rows and any(
        isinstance(term, Special) and term.name in CLOCK_WORDS for term in statement.operands
    ):
        yield Lowered("read_clock", (context.special_rows[CLOCK], 0, NONE))
    operands = tuple(_operand(term, context) for term in statement.operands)
    yield Lowered(*lower_operation(Operation(statement.opcode, statement.suffixes, operands)))


def _operand(term: Term, context: Context) -> Operand:
    if isinstance(term, Group):
        return Bundle(tuple(_scalar(part, context) for part in term.parts))
    return _scalar(term, context)


def _scalar(term: Term, context: Context) -> Register | Immediate | Sink:
    if isinstance(term, Virtual):
        return Register(context.rows[term], term.bits)
    if isinstance(term, Immediate | Sink):
        return term
    if isinstance(term, Negated):
        return Register(context.rows[term.register], term.register.bits, negated=True)
    if isinstance(term, Selected):
        return Register(context.rows[term.register], term.register.bits, term.negated, term.selector)
    if isinstance(term, Special) and term.name in CLOCK_WORDS:
        word, bits = CLOCK_WORDS[term.name]
        return Register(context.special_rows[CLOCK] + word, bits)
    if isinstance(term, Special):
        if term.name not in context.special_rows:
            refuse(f"{term.name} is not declared, or is a special register that is not modelled")
        return Register(context.special_rows[term.name], 32)
    if not isinstance(term, Symbol) or (place := context.place(term.target)).space in ("frame", "argument"):
        refuse("this kind of operand is not modelled here")
    return Immediate(place.offset + term.offset)


def _move(statement: Statement, context: Context) -> Iterator[Lowered]:
    result, source = operands_of(statement, 2)
    if isinstance(source, Symbol):
        yield _address(context, result, source, window=0)
    else:
        yield from _computation(statement, context)


def _address(context: Context, result: Term, symbol: Symbol, window: int) -> Lowered:
    space, offset = context.place(symbol.target)
    row, offset = context.register(result, 32, 64), offset + symbol.offset + window
    is_wide = isinstance(result, Virtual) and result.bits == 64
    if not is_wide and (space == "argument" or offset >= WINDOW_SIZE):
        refuse("this address does not fit into 32 bits in the emulator")
    if space in ("frame", "argument"):
        fields = {"space": FRAME if space == "frame" else GLOBAL, "offset": offset, "is_wide": is_wide}
        return Lowered("take_address", (row, 0, NONE), fields)
    bits = 64 if is_wide else 32
    return Lowered(
        *lower_operation(Operation("mov", (f"u{bits}",), (Register(row, bits), Immediate(offset))))
    )


def _conversion_of_address(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = Suffixes(statement)
    is_inward, space, _ = suffixes.take("to"), suffixes.need(*memory.SPACES), suffixes.need("u64")
    suffixes.finish()
    result, source = operands_of(statement, 2)
    is_local = (
        space.startswith("param")
        and isinstance(source, Symbol)
        and context.place(source.target)[0] == "frame"
    )
    window = LOCAL_WINDOW if is_local else _WINDOWS.get(space.partition(":")[0], 0)
    if isinstance(source, Symbol) and not is_inward:
        yield _address(context, result, source, window)
        return
    operands = (_scalar(result, context), _scalar(source, context), Immediate(window))
    yield Lowered(*lower_operation(Operation("sub" if is_inward else "add", ("u64",), operands)))


def _call(statement: Statement, context: Context) -> Iterator[Lowered]:
    (target,) = statement.operands
    fields = {"offset": context.frame_size, "is_call": 1}
    if not (isinstance(target, Symbol) and isinstance(target.target, str)):
        yield Lowered("call_pointer", fields={**fields, "base": context.register(target, 64)})
        return
    callee = context.resolve(target.target)
    if isinstance(callee, Function) and callee.body and not callee.is_kernel:
        yield Lowered("call_function", fields=fields, callee=callee)
    elif callee.name in SERVICES:
        yield Lowered("call_host", fields={"offset": context.frame_size}, service=callee.name)
        if callee.name == "__assertfail":
            yield Lowered("trap")
    else:
        refuse(f"no module defines the function {callee.name}, and the emulator does not offer it")


def _product(statement: Statement, context: Context) -> Iterator[Lowered]:
    if statement.opcode == "wmma" and "mma" not in statement.suffixes:
        return matrices.lower_fragment(statement, context)
    return map(meetings.of_whole_warp, _computation(statement, context))


def _with_source(handler: str, count: int) -> Callable[[Statement, Context], Iterator[Lowered]]:
    def lower_it(statement: Statement, context: Context) -> Iterator[Lowered]:
        yield Lowered(handler, fields={"value": context.source(operands_of(statement, count)[0])})

    return lower_it


def _plain(handler: str) -> Callable[[Statement, Context], Iterator[Lowered]]:
    return lambda statement, context: iter([Lowered(handler)])


_LOWERINGS: Final[dict[str, Callable[[Statement, Context], Iterator[Lowered]]]] = {
    "mov": _move,
    "cvta": _conversion_of_address,
    "isspacep": memory.lower_space_test,
    **dict.fromkeys(("ld", "ldu", "st"), memory.lower_transfer),
    **dict.fromkeys(("atom", "red"), memory.lower_atomic),
    **dict.fromkeys(("fence", "membar"), memory.lower_fence),
    "cp": copies.lower_copy,
    "mbarrier": copies.lower_mbarrier,
    **dict.fromkeys(("bar", "barrier"), meetings.lower_barrier),
    "shfl": meetings.lower_shuffle,
    "vote": meetings.lower_vote,
    "match": meetings.lower_match,
    "redux": meetings.lower_reduction,
    "elect": meetings.lower_election,
    "activemask": meetings.lower_active_mask,
    **dict.fromkeys(("ldmatrix", "stmatrix", "movmatrix"), matrices.lower_tiles),
    **dict.fromkeys(("mma", "wmma"), _product),
    "bra": _plain("branch"),
    "brx": _with_source("branch_indexed", 2),
    "call": _call,
    "ret": _plain("leave_function"),
    "exit": _plain("end_threads"),
    **dict.fromkeys(("trap", "brkpt"), _plain("trap")),
    "nanosleep": _with_source("sleep", 1),
    "createpolicy": _plain("nothing"),  # its result is only ever a hint for the caches
    **dict.fromkeys(_HINTS, _plain("nothing")),
}
