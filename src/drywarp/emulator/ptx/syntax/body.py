"""The statements of one function."""

import functools
import re
from collections import ChainMap
from typing import Final

from drywarp.emulator.ptx.operation import Immediate
from drywarp.emulator.ptx.syntax.constants import NAME
from drywarp.emulator.ptx.syntax.declarations import declared, parameters, split_list
from drywarp.emulator.ptx.syntax.names import Names
from drywarp.emulator.ptx.syntax.tree import (
    Body,
    Function,
    Group,
    Label,
    Negated,
    PtxError,
    SourceLine,
    Statement,
    Symbol,
    Term,
    Variable,
    Virtual,
)
from drywarp.emulator.ptx.syntax.unit import Unit

_PIECE: Final = re.compile(
    rf"""[\s;]*+(?:
        (?P<instruction>(?:@\s*(?P<guard>!?\s*{NAME})\s*)?
          (?P<opcode>[a-z]\w*+(?:\s*\.\w+(?:::\w+)*)*+)(?![\w$]*\s*:)(?P<operands>[^;]*+));
      | \.loc\s+(?P<place>\d+\s+\d+\s+\d+)(?:\s*,\s*function_name[^,]*,\s*inlined_at\s+(?P<caller>\d+\s+\d+\s+\d+))?
      | (?P<brace>[{{}}])
      | (?P<label>{NAME})\s*:(?:\s*\.(?P<list>branchtargets|calltargets|callprototype)(?P<items>[^;]*+);)?
      | \.pragma\s*(?:"[^"\n]*"\s*,?\s*)+;
      | \.file\s+(?P<file>\d+)\s+"(?P<path>[^"\n]*)"(?:\s*,\s*\d+)*
      | (?P<declaration>\.[^;]*+);
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_CALL: Final = re.compile(
    rf"\s*(?:\(([^()]*)\)\s*,)?\s*({NAME})\s*(?:,\s*\(([^()]*)\)\s*)?(?:,\s*{NAME}\s*)?", re.DOTALL
)
# Wrappers of single instructions. The line that calls one says more than its own.
_INTRINSICS: Final = re.compile(
    r"\b(sm_\d+_\w+|device_\w+|cuda_\w+|mma|\w+_functions)\.h(pp)?$"
    r"|[/\\](cooperative_groups|cuda[/\\](std[/\\])?__|triton[/\\]language[/\\])"
)
_is_intrinsic: Final = functools.cache(_INTRINSICS.search)


def parse_body(unit: Unit, function: Function) -> Body:
    return _Parser(unit, function).parse()


@functools.cache
def _words(opcode: str) -> tuple[str, tuple[str, ...]]:
    first, *rest = "".join(opcode.split()).split(".")
    return first, tuple(rest)


class _Parser:
    def __init__(self, unit: Unit, function: Function) -> None:
        assert function.body
        self._unit, self._function, self._span = unit, function, function.body
        self._body = Body(parameters(function.results), parameters(function.parameters))
        self._names = Names(unit)
        self._labels: ChainMap[str, Label] = ChainMap()
        self._jumps: list[tuple[Statement | Label, list[str], ChainMap[str, Label], int]] = []
        self._source: SourceLine | None = None
        self._sources: dict[tuple[str, ...], SourceLine | None] = {}

    def parse(self) -> Body:
        for variable in (*self._body.results, *self._body.parameters):
            self._name(variable)
            if variable.space == "reg":
                self._body.registers[variable] = self._names.term(variable.name)
        text, position, end = self._unit.text, self._span.start, self._span.stop
        while (piece := _PIECE.match(text, position, end)) and piece["end"] is None:
            try:
                self._add(piece)
            except PtxError as error:
                raise self._unit.error(position, error) from None
            position = piece.end()
        if not piece:
            line = text[position:end].strip("; \t\r\n").splitlines()[0]
            raise self._unit.error(position, f"`{line[:80]}` is not a statement")
        self._resolve_jumps()
        return self._body

    def _add(self, piece: re.Match[str]) -> None:
        if piece["instruction"]:
            self._add_instruction(piece)
        elif piece["place"]:
            self._locate(tuple(piece["place"].split()), tuple((piece["caller"] or "").split()))
        elif piece["brace"] == "{":
            self._names.open_block()
            self._labels = self._labels.new_child()
        elif piece["brace"]:
            if len(self._labels.maps) == 1:
                raise PtxError("this `}` closes no block")
            self._names.close_block()
            self._labels = self._labels.parents
        elif piece["label"]:
            label = self._labels[piece["label"]] = Label(len(self._body.statements))
            if piece["list"] == "branchtargets":
                self._jumps.append((label, split_list(piece["items"]), self._labels, piece.start()))
        elif piece["file"]:
            self._unit.files[piece["file"]] = piece["path"]
        elif piece["declaration"]:
            for variable in declared(piece["declaration"]):
                self._name(variable)
                if variable.space != "reg":
                    self._body.variables.append(variable)

    def _name(self, variable: Variable) -> None:
        if variable.space == "reg":
            self._names.declare_registers(variable)
        else:
            self._names.define(variable.name, Symbol(variable))

    def _locate(self, place: tuple[str, ...], caller: tuple[str, ...]) -> None:
        file, line = self._unit.files.get(place[0]), int(place[1])
        if file and caller and _is_intrinsic(file) and self._sources.get(caller):
            self._source = self._sources[caller]
        elif file and line:  # line 0 is code that belongs to no one line
            self._source = SourceLine(file, line)
        self._sources[place] = self._source

    def _add_instruction(self, piece: re.Match[str]) -> None:
        text, guard, mnemonic, operands = piece.group("instruction", "guard", "opcode", "operands")
        opcode, suffixes = _words(mnemonic)
        statements, term = self._body.statements, self._names.term
        statement = Statement(opcode, suffixes, (), None, text, len(statements), self._source)
        statements.append(statement)
        if guard:
            condition = term(guard)
            if not isinstance(condition, Virtual | Negated):
                raise PtxError(f"{guard} is not a predicate")
            statement.guard = condition
        texts = split_list(operands)
        if opcode in ("bra", "brx") and texts:
            self._jumps.append((statement, [texts.pop()], self._labels, piece.start()))
        try:
            statement.operands = self._call(operands) if opcode == "call" else tuple(map(term, texts))
        except PtxError as error:
            statement.refusal = str(error)

    def _call(self, text: str) -> tuple[Term, ...]:
        parts = _CALL.fullmatch(text)
        if not parts or isinstance(target := self._names.term(parts[2]), Group | Immediate):
            raise PtxError("these are not the operands of a call")
        return self._names.group(parts[1] or ""), target, self._names.group(parts[3] or "")

    def _resolve_jumps(self) -> None:
        for user, names, labels, position in self._jumps:
            missing = next((name.strip() for name in names if name.strip() not in labels), None)
            if missing is not None:
                raise self._unit.error(position, f"{self._function.name} has no label {missing}")
            found = tuple(labels[name.strip()] for name in names)
            if isinstance(user, Label):
                user.choices = found
            else:
                user.operands += found
