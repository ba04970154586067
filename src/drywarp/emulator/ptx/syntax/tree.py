"""What the parser gives. Registers, variables, functions and labels are known by identity, not by name."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from drywarp.binary.region import CorruptError
from drywarp.emulator.ptx.operation import Immediate, Sink


class PtxError(CorruptError):
    """The text is not PTX, or does not link."""


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    space: str  # "global", "const", "shared", "local", "param" or "reg"
    type: str  # of one item, such as "b8"
    shape: tuple[int, ...]  # a vector is the last dimension. The first is 0 if it is left open.
    size: int
    alignment: int
    linkage: str = ""  # "visible", "extern", "weak" or "common"
    initializer: str = ""
    copies: int | None = None  # %r<5> declares %r0 to %r4


@dataclass(eq=False, slots=True)
class Function:
    name: str
    is_kernel: bool
    linkage: str
    results: str  # this and the next two are text, which is parsed only if the function is needed
    parameters: str
    directives: str
    body: slice | None  # of the module's text
    alias_of: str = ""


@dataclass(eq=False, slots=True)
class Virtual:
    """A register as the text declares it."""

    bits: int  # 1 for a predicate

    @property
    def rows(self) -> int:
        return (self.bits + 31) // 32


@dataclass(eq=False, slots=True)
class Label:
    position: int = -1  # of the statement after it
    choices: tuple["Label", ...] = ()  # of a `.branchtargets` list


class Negated(NamedTuple):
    register: Virtual


class Selected(NamedTuple):
    """An operand of a video instruction, such as -%r1.b0."""

    register: Virtual
    selector: str
    negated: bool


class Special(NamedTuple):
    name: str  # such as "%tid.x"


class Symbol(NamedTuple):
    """An address. A name is the module's, or another module's."""

    target: Variable | str
    offset: int = 0


class Address(NamedTuple):
    """[base + offset]"""

    base: Virtual | Variable | str | None
    offset: int = 0


class Group(NamedTuple):
    """{a, b}, a|b, or the (a, b) of a call."""

    parts: tuple["Term", ...]


Term: TypeAlias = Virtual | Negated | Selected | Immediate | Sink | Special | Symbol | Address | Group | Label


class SourceLine(NamedTuple):
    file: str
    line: int


@dataclass(eq=False, slots=True)
class Statement:
    """The operands of every `call` are its results, its target and its arguments."""

    opcode: str
    suffixes: tuple[str, ...] = ()
    operands: tuple[Term, ...] = ()
    guard: Virtual | Negated | None = None
    text: str = ""  # empty if drywarp added the statement
    number: int = 0  # its place among the function's instructions
    source: SourceLine | None = None
    refusal: str = ""  # why its operands could not be read


@dataclass(eq=False, slots=True)
class Body:
    results: list[Variable]
    parameters: list[Variable]
    statements: list[Statement] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    registers: dict[Variable, Term] = field(default_factory=dict)  # of the results and parameters in `.reg`
