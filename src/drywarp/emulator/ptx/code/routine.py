"""One function, with what is the same in every kernel that reaches it: its order, its rows and its frame.

A frame lies in the thread's local memory. It holds the return address, the parameters, the results and the
local variables, in that order. A caller writes its arguments straight into the frame that follows its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Final

from drywarp.emulator.ptx.code.blocks import Block, ordered_blocks
from drywarp.emulator.ptx.code.rows import allot_rows, use_of
from drywarp.emulator.ptx.syntax.body import parse_body
from drywarp.emulator.ptx.syntax.tree import (
    Address,
    Function,
    Group,
    Special,
    Statement,
    Symbol,
    Term,
    Variable,
    Virtual,
)
from drywarp.emulator.ptx.syntax.unit import Unit

SLOT: Final = 16  # a frame's first holds the return address, and each parameter starts a new one


def laid_out(
    variables: Iterable[Variable], start: int = 0, least: int = 1
) -> tuple[dict[Variable, int], int]:
    """Each variable's offset, and where the last one ends. `least` is an alignment for them all."""
    offsets = {}
    for variable in variables:
        offsets[variable] = start = start + -start % max(variable.alignment, least)
        start += variable.size
    return offsets, start


class Routine:
    def __init__(self, unit: Unit, function: Function) -> None:
        self.unit, self.function = unit, function
        body = parse_body(unit, function)
        self.arguments, self.arguments_size = laid_out(body.parameters if function.is_kernel else ())
        self.outgoing: dict[Variable, int] = {}  # offsets in the frame of a callee

        def moves(opcode: str, variables: list[Variable]) -> list[Statement]:
            return [_move(opcode, body.registers[each], each) for each in variables if each in body.registers]

        ending = [*moves("st", body.results), Statement("exit" if function.is_kernel else "ret")]
        self.blocks = ordered_blocks(body.statements, ending)
        if opening := moves("ld", body.parameters):
            self.blocks.insert(0, Block(0, opening, next=self.blocks[0]))
        for block in self.blocks:
            block.statements = [part for each in block.statements for part in self._expanded(each)]
        self.uses = {each: use_of(each) for block in self.blocks for each in block.statements}
        self.rows = allot_rows(self.blocks, self.uses)

        own = [
            each for each in body.variables if each.space in ("local", "param") and each not in self.outgoing
        ]
        self.frame, end = (
            ({}, 0) if function.is_kernel else laid_out([*body.parameters, *body.results], SLOT, SLOT)
        )
        offsets, self.frame_size = laid_out(own, end)
        self.frame |= offsets
        self.alignment = max(SLOT, *(each.alignment for each in (*self.frame, *self.outgoing)), 0)

        self.callees: dict[str, None] = {}
        self.mentions: dict[Variable | str, None] = {}  # whose address it uses
        self.specials: dict[str, None] = {}
        self.calls_pointers = False
        for statement in self.uses:
            self._note(statement)

    def _expanded(self, statement: Statement) -> Iterator[Statement]:
        """A call is left with its target alone."""
        if statement.opcode != "call" or statement.refusal:
            yield statement
            return
        results, target, arguments = statement.operands
        assert isinstance(results, Group)
        assert isinstance(arguments, Group)
        slots = [_slot(each) for each in (*arguments.parts, *results.parts)]
        for slot, offset in laid_out(slots, SLOT, SLOT)[0].items():
            if self.outgoing.setdefault(slot, offset) != offset or len(set(slots)) < len(slots):
                statement.refusal = f"{slot.name} has two different places among the arguments of calls"

        def moves(opcode: str, terms: Sequence[Term], homes: Sequence[Variable]) -> Iterator[Statement]:
            for term, slot in zip(terms, homes, strict=False):
                if slot.space == "reg":
                    yield replace(_move(opcode, term, slot), guard=statement.guard, number=statement.number)

        yield from moves("st", arguments.parts, slots)
        yield replace(statement, operands=(target,))
        yield from moves("ld", results.parts, slots[len(arguments.parts) :])

    def _note(self, statement: Statement) -> None:
        terms = list(statement.operands)
        if statement.opcode == "call" and terms:
            if isinstance(terms[0], Symbol) and isinstance(terms[0].target, str):
                self.callees[terms[0].target] = None
                return
            self.calls_pointers = True
        for term in terms:
            if isinstance(term, Virtual):
                continue
            if isinstance(term, Group):
                terms += term.parts
            elif isinstance(term, Special):
                self.specials[term.name] = None
            elif isinstance(term, Symbol | Address) and isinstance(term[0], Variable | str):
                self.mentions[term[0]] = None


def _slot(term: Term) -> Variable:
    if isinstance(term, Symbol) and isinstance(term.target, Variable) and term.target.space == "param":
        return term.target
    return Variable("a register", "reg", "b8", (SLOT,), SLOT, SLOT)


def _move(opcode: str, value: Term, slot: Variable) -> Statement:
    """Between a register or a constant, and the place where a call passes it."""
    first = value.parts[0] if isinstance(value, Group) and value.parts else value
    bits = (first.bits if first.bits > 1 else 32) if isinstance(first, Virtual) else 64
    bits = getattr(first, "bits", 0) if getattr(first, "is_code", False) else bits
    vector = (f"v{len(value.parts)}",) if isinstance(value, Group) else ()
    operands = (value, Address(slot)) if opcode == "ld" else (Address(slot), value)
    return Statement(opcode, ("param", *vector, f"b{bits}"), operands)
