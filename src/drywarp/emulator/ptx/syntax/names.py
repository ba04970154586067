"""The names that a function's nested blocks declare, and the operands that use them."""

import re
from typing import Final

from drywarp.emulator.ptx.operation import Immediate, Sink
from drywarp.emulator.ptx.syntax.constants import NAME, Reference, evaluate
from drywarp.emulator.ptx.syntax.declarations import TYPE_BITS, split_list, whole_number
from drywarp.emulator.ptx.syntax.tree import (
    Address,
    Group,
    Negated,
    PtxError,
    Selected,
    Special,
    Symbol,
    Term,
    Variable,
    Virtual,
)
from drywarp.emulator.ptx.syntax.unit import Unit

_BASED: Final = re.compile(rf"({NAME}(?:\.\w)?)\s*(?:([-+].*)|\[(.*)\])?", re.DOTALL)
_PAIR: Final = re.compile(rf"({NAME}|\{{.*\}})\s*\|\s*({NAME})", re.DOTALL)
_SELECTED: Final = re.compile(rf"(-?)\s*({NAME})(?:\.([bh]\d+))?")
_SPECIAL: Final = re.compile(r"%\w+(\.[xyzw])?")
_COMPONENTS: Final = ("xyzw", "rgba")


class Names:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._meanings: dict[str, Term] = {"_": Sink()}
        self._hidden: list[dict[str, Term | None]] = [{}]  # for each open block, what its names meant before

    def open_block(self) -> None:
        self._hidden.append({})

    def close_block(self) -> None:
        for name, meaning in self._hidden.pop().items():
            if meaning is None:
                del self._meanings[name]
            else:
                self._meanings[name] = meaning

    def define(self, name: str, meaning: Term) -> None:
        self._hidden[-1].setdefault(name, self._meanings.get(name))
        self._meanings[name] = meaning

    def declare_registers(self, variable: Variable) -> None:
        bits, stem, copies = TYPE_BITS[variable.type], variable.name, variable.copies
        for name in [stem] if copies is None else [f"{stem}{number}" for number in range(copies)]:
            if not variable.shape:
                self.define(name, Virtual(bits))
                continue
            parts = tuple(Virtual(bits) for _ in range(min(variable.shape[-1], 8)))
            self.define(name, Group(parts))
            for letters in _COMPONENTS:
                for letter, part in zip(letters, parts, strict=False):
                    self.define(f"{name}.{letter}", part)

    def term(self, text: str) -> Term:
        """Raises `PtxError` for an operand that the emulator does not read."""
        text = text.strip()
        meaning = self._meanings.get(text)
        if meaning is not None:
            return meaning
        first, last = text[:1], text[-1:]
        if first + last == "[]":
            return self._address(text[1:-1].strip())
        if "|" in text and (pair := _PAIR.fullmatch(text)):
            return Group((self.term(pair[1]), self.term(pair[2])))
        if first + last == "{}":
            return self.group(text[1:-1])
        if first == "!" and isinstance(register := self._meanings.get(text[1:].strip()), Virtual):
            return Negated(register)
        selected = _SELECTED.fullmatch(text)
        if selected and isinstance(register := self._meanings.get(selected[2]), Virtual):
            return Selected(register, selected[3] or "", bool(selected[1]))
        if text != "WARP_SZ" and (based := _BASED.fullmatch(text)):
            return self._symbol(*based.groups())
        constant = evaluate(text)
        if isinstance(constant, Reference):
            return self._symbol(constant.name, str(constant.offset), None)
        self._meanings[text] = constant
        return constant

    def group(self, text: str) -> Group:
        return Group(tuple(map(self.term, split_list(text))))

    def _symbol(self, name: str, offset: str | None, index: str | None) -> Symbol | Special:
        meaning = self._meanings.get(name)
        if isinstance(meaning, Symbol):
            target = meaning.target
        elif meaning is None and (name in self._unit.variables or name in self._unit.functions):
            target = name
        elif meaning is None and _SPECIAL.fullmatch(name) and not (offset or index):
            return Special(name)
        else:
            raise PtxError(f"{name} is not declared, or cannot be used in this way")
        variable = self._unit.variables.get(target) if isinstance(target, str) else target
        if index and variable:
            return Symbol(target, whole_number(index) * TYPE_BITS[variable.type] // 8)
        return Symbol(target, whole_number(offset.removeprefix("+")) if offset else 0)

    def _address(self, text: str) -> Address:
        based = _BASED.fullmatch(text)
        base = self._meanings.get(based[1]) if based else None
        if based and isinstance(base, Virtual) and not based[3]:
            return Address(base, whole_number(based[2].removeprefix("+").strip()) if based[2] else 0)
        inside = self.term(text)
        if isinstance(inside, Symbol):
            return Address(*inside)
        if isinstance(inside, Immediate):
            return Address(None, whole_number(text))
        raise PtxError(f"[{text}] is not an address")
