"""Joins the modules of one program by their names, and places a variable when something first needs it."""

import itertools
from typing import Final, TypeAlias

import numpy as np

from drywarp.emulator.memory import Buffer, Label, Memory
from drywarp.emulator.ptx.code.builtins import BUILTINS
from drywarp.emulator.ptx.code.routine import Routine
from drywarp.emulator.ptx.spaces import FUNCTION_WINDOW
from drywarp.emulator.ptx.syntax.constants import Reference
from drywarp.emulator.ptx.syntax.declarations import TYPE_BITS, initial_values
from drywarp.emulator.ptx.syntax.tree import Function, PtxError, Variable
from drywarp.emulator.ptx.syntax.unit import Unit

Definition: TypeAlias = Function | Variable

_LARGEST_VARIABLE: Final = 1 << 36
_function_addresses: Final = itertools.count(FUNCTION_WINDOW, 16)


class Linker:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.function_addresses: dict[Function, int] = {}  # no pointer can lead to any other function
        self._exported: dict[str, Definition] = {}
        self.homes: dict[Definition, Unit] = {}
        self._buffers: dict[Variable, Buffer] = {}
        self._routines: dict[Function, Routine] = {}
        builtins = Unit(BUILTINS)
        self.grid_workspace = builtins.variables["grid_workspace"]
        self.add(builtins)

    def add(self, unit: Unit) -> None:
        everything: list[Definition] = [*unit.functions.values(), *unit.variables.values()]
        for each in everything:
            self.homes[each] = unit
            known = self._exported.get(each.name)
            is_stronger = not known or (each.linkage == "visible" and known.linkage != "visible")
            if each.linkage and _is_defined(each) and is_stronger:
                self._exported[each.name] = each

    def resolve(self, unit: Unit, name: str) -> Definition:
        """The module's own declaration if nothing defines the name."""
        own = unit.functions.get(name) or unit.variables.get(name)
        if not own:
            raise PtxError(f"the PTX uses {name}, which it does not declare")
        if isinstance(own, Function) and own.alias_of:
            own = unit.functions.get(own.alias_of, own)
        if own.linkage not in ("extern", "weak", "common") and _is_defined(own):
            return own
        found = self._exported.get(own.name, own)
        if isinstance(found, Function) and found.alias_of:
            return self.homes[found].functions.get(found.alias_of, found)
        return found if type(found) is type(own) else own

    def routine(self, function: Function) -> Routine:
        if function not in self._routines:
            self._routines[function] = Routine(self.homes[function], function)
        return self._routines[function]

    def address(self, definition: Definition) -> int:
        """Of a function, or of a variable in global or constant memory."""
        if isinstance(definition, Variable):
            return self.buffer(definition).address
        if definition not in self.function_addresses:
            self.function_addresses[definition] = next(_function_addresses)
        return self.function_addresses[definition]

    def buffer(self, variable: Variable) -> Buffer:
        """Each variable has its own, so that an access past its end is seen."""
        if variable not in self._buffers:
            self.place(variable)
        return self._buffers[variable]

    def place(self, variable: Variable, home: Buffer | None = None) -> None:
        """Gives it its first value. `home` is memory that the host shares, which is mapped already."""
        if variable.linkage == "extern":
            raise PtxError(f"it uses {variable.name}, which it does not define: link it with what does")
        if variable.space not in ("global", "const") or variable.size > _LARGEST_VARIABLE:
            raise PtxError(f"{variable.name} cannot be placed in global memory")
        values = list(initial_values(variable))
        self._buffers[variable] = buffer = home or self._new_buffer(variable)
        try:
            for offset, value in values:
                content = self._pointer(variable, value) if isinstance(value, Reference) else value
                writeable(buffer)[offset : offset + len(content)] = np.frombuffer(content, np.uint8)
        except PtxError:
            self.memory.unmap(self._buffers.pop(variable))
            raise

    def unload(self, unit: Unit) -> None:
        for variable in unit.variables.values():
            if (buffer := self._buffers.pop(variable, None)) in self.memory.buffers:
                self.memory.unmap(buffer)

    def _new_buffer(self, variable: Variable) -> Buffer:
        try:
            view = np.zeros(variable.size, np.uint8).view()
        except MemoryError:
            raise PtxError(f"{variable.name} does not fit into this machine's memory") from None
        view.flags.writeable = variable.space == "global"
        return self.memory.map(view, Label(variable.name, item_size=max(TYPE_BITS[variable.type] // 8, 1)))

    def _pointer(self, variable: Variable, reference: Reference) -> bytes:
        address = self.address(self.resolve(self.homes[variable], reference.name)) + reference.offset
        if mask := reference.mask:
            address = (address & mask) // (mask & -mask)
        return (address % (1 << 64)).to_bytes(8, "little")[: TYPE_BITS[variable.type] // 8]


def writeable(buffer: Buffer) -> np.ndarray:
    """The host may write constant memory."""
    return buffer.data if buffer.data.flags.writeable else np.asarray(buffer.data.base)


def _is_defined(definition: Definition) -> bool:
    if isinstance(definition, Function):
        return bool(definition.body or definition.alias_of)
    return definition.linkage != "extern"
