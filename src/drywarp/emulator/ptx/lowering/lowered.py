"""What a statement becomes, and the context in which its operands have their places."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Final, NamedTuple, NoReturn

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.ptx.code.routine import Routine
from drywarp.emulator.ptx.core.state import EVERY_LANE, NONE
from drywarp.emulator.ptx.operation import Immediate, Sink
from drywarp.emulator.ptx.syntax.declarations import encoded
from drywarp.emulator.ptx.syntax.tree import (
    Function,
    Group,
    Negated,
    Special,
    Statement,
    Symbol,
    Term,
    Variable,
    Virtual,
)
from drywarp.isa.instruction import UnknownInstructionError

_NOTHING: Final[Mapping[str, int]] = MappingProxyType({})


class Lowered(NamedTuple):
    handler: Handler | str  # a name is that of an entry of the core
    operands: tuple[int, ...] = ()
    fields: Mapping[str, int] = _NOTHING  # of its `Op`
    site: Mapping[str, int] = _NOTHING
    finish: Handler | str | None = None
    combine: Handler | str | None = None
    callee: Function | None = None
    service: str = ""  # the function that the host is to run


class Place(NamedTuple):
    """Of a variable or a function. The space "frame" is the running function's, and "argument" the kernel's."""

    space: str
    offset: int


class Context(NamedTuple):
    """One function in one kernel."""

    routine: Routine
    rows: Mapping[Virtual, int]
    special_rows: Mapping[str, int]
    frame_size: int
    resolve: Callable[[str], Function | Variable]
    locate: Callable[[Variable | Function], Place]
    constant_ranges: Callable[[], list[range]]

    def place(self, target: Variable | str) -> Place:
        routine, found = self.routine, self.resolve(target) if isinstance(target, str) else target
        if isinstance(found, Variable):
            if found in routine.outgoing:
                return Place("frame", self.frame_size + routine.outgoing[found])
            if found in routine.frame:
                return Place("frame", routine.frame[found])
            if found in routine.arguments:
                return Place("argument", routine.arguments[found])
        return self.locate(found)

    def result(self, term: Term, *bits: int) -> int:
        if isinstance(term, Sink):
            return NONE
        return self.register(term, *bits)

    def register(self, term: Term, *bits: int) -> int:
        """It must have one of those sizes."""
        if isinstance(term, Special):
            refuse(f"{term.name} is not declared, or is a special register that cannot stand here")
        if not isinstance(term, Virtual) or term.bits not in bits:
            refuse("an operand is not a register of the right size")
        return self.rows[term]

    def source(self, term: Term, kind: str = "b32", word: int = 0) -> int:
        """One word of an operand of that type, as the core takes it."""
        if isinstance(term, Virtual) and word < term.rows:
            return self.rows[term] + word
        if isinstance(term, Special) and term.name in self.special_rows and not word:
            return self.special_rows[term.name]
        if isinstance(term, Symbol) and (place := self.place(term.target)).space not in ("frame", "argument"):
            term = Immediate(place.offset + term.offset)
        if not isinstance(term, Immediate):
            refuse("an operand is neither a register of the right size nor a constant")
        return ~int.from_bytes(encoded(term, kind)[4 * word : 4 * word + 4], "little")

    def predicate(self, term: Term) -> tuple[int, int]:
        """A source, and the bits that must be flipped in it."""
        if isinstance(term, Immediate):
            return ~(EVERY_LANE * bool(term.value)), 0
        if isinstance(term, Negated):
            return self.register(term.register, 1), EVERY_LANE
        return self.register(term, 1), 0


class Suffixes:
    """Each must be taken, or the instruction is refused: none is ever ignored by oversight."""

    def __init__(self, statement: Statement) -> None:
        self._opcode, self._left = statement.opcode, list(statement.suffixes)

    def take(self, *choices: str, default: str = "") -> str:
        found = next((each for each in self._left if each in choices), None)
        if found is None:
            return default
        self._left.remove(found)
        return found

    def need(self, *choices: str) -> str:
        found = self.take(*choices)
        if not found:
            refuse(f"{self._opcode} is modelled only with .{' or .'.join(choices)}")
        return found

    def skip(self, *hints: str) -> None:
        """Those that change only the speed. "L2::" stands for all that start so."""
        self._left = [each for each in self._left if each not in hints and each[:4] not in hints]

    def finish(self) -> None:
        if self._left:
            refuse(f"{self._opcode} with .{self._left[0]} is not modelled")


def refuse(reason: str) -> NoReturn:
    raise UnknownInstructionError(reason)


def operands_of(statement: Statement, least: int, most: int | None = None) -> tuple[Term, ...]:
    if not least <= len(statement.operands) <= (most or least):
        refuse(f"{statement.opcode} does not take {len(statement.operands)} operands")
    return statement.operands


def parts_of(term: Term, count: int) -> tuple[Term, ...]:
    parts = term.parts if isinstance(term, Group) else (term,)
    if len(parts) != count:
        refuse(f"an operand has {len(parts)} parts where {count} are needed")
    return parts


def constant_of(term: Term) -> int:
    if not isinstance(term, Immediate) or not isinstance(term.value, int):
        refuse("an operand is not a constant")
    return term.value
