"""Everything that one kernel can reach, with the rows, the frames and the shared memory that it gets."""

import contextlib
from collections.abc import Iterator

from drywarp.emulator.ptx.code.graphs import components
from drywarp.emulator.ptx.code.linker import Definition, Linker
from drywarp.emulator.ptx.code.routine import SLOT, Routine, laid_out
from drywarp.emulator.ptx.specials import Specials
from drywarp.emulator.ptx.syntax.tree import Function, PtxError, Variable


class Reach:
    def __init__(self, linker: Linker, kernel: Function) -> None:
        self._linker, self.kernel = linker, kernel
        self.routines: dict[Function, Routine] = {}  # the kernel comes first
        self.variables: dict[Variable, None] = {}
        self.pointed_to: list[Function] = []
        waiting = [kernel]
        while waiting:
            self._visit(waiting)
            self.calls_pointers = any(each.calls_pointers for each in self.routines.values())
            if self.calls_pointers:
                self.pointed_to = list(filter(_is_callable, linker.function_addresses))
                waiting = [each for each in self.pointed_to if each not in self.routines]
        self._known_addresses = len(linker.function_addresses)
        self.specials = Specials(name for routine in self.routines.values() for name in routine.specials)
        self.workspace = linker.address(linker.grid_workspace) if "%envreg2" in self.specials.rows else 0
        self._allot_calls(kernel)
        self._allot_shared()

    @property
    def is_outdated(self) -> bool:
        """Another kernel has since taken the address of a function, and may have left it in memory."""
        return self.calls_pointers and self._known_addresses != len(self._linker.function_addresses)

    def _visit(self, waiting: list[Function]) -> None:
        while waiting:
            if (function := waiting.pop()) in self.routines:
                continue
            routine = self.routines[function] = self._linker.routine(function)
            waiting += self._named_callees(routine)
            for target in routine.mentions:
                self._mention(
                    self._linker.resolve(routine.unit, target) if isinstance(target, str) else target
                )

    def _mention(self, definition: Definition) -> None:
        if isinstance(definition, Variable):
            self.variables[definition] = None
        if isinstance(definition, Function) or definition.space in ("global", "const"):
            with contextlib.suppress(PtxError):  # the instruction will say so, if it runs
                self._linker.address(definition)

    def _named_callees(self, routine: Routine) -> Iterator[Function]:
        found = (self._linker.resolve(routine.unit, name) for name in routine.callees)
        return (each for each in found if isinstance(each, Function) and _is_callable(each))

    def _callees(self, function: Function) -> list[Function]:
        routine = self.routines[function]
        return [*self._named_callees(routine), *(self.pointed_to if routine.calls_pointers else ())]

    def _allot_calls(self, kernel: Function) -> None:
        """A function's rows follow those of all its callers. One that can be entered twice saves them."""
        self.first_rows = dict.fromkeys(self.routines, self.specials.count)
        self.frame_sizes: dict[Function, int] = {}
        self.recursive: set[Function] = set()
        self.rows = self.stack = self.largest_frame = 0
        alignment = max(routine.alignment for routine in self.routines.values())
        stacks = dict.fromkeys(self.routines, 0)
        for cycle in components([kernel], self._callees):
            row, stack = max(self.first_rows[each] for each in cycle), max(stacks[each] for each in cycle)
            callees = {callee for each in cycle for callee in self._callees(each)}
            self.recursive |= callees.intersection(cycle)
            for function in cycle:
                routine = self.routines[function]
                size = routine.frame_size + (SLOT + 4 * routine.rows.total) * (function in self.recursive)
                if routine.callees or routine.calls_pointers:
                    size += -size % alignment
                outgoing = max((offset + each.size for each, offset in routine.outgoing.items()), default=0)
                self.first_rows[function], self.frame_sizes[function] = row, size
                row, stack = row + routine.rows.total, stack + size
                self.rows, self.stack = max(self.rows, row), max(self.stack, stack + outgoing)
                self.largest_frame = max(self.largest_frame, size + outgoing)
            for callee in callees.difference(cycle):
                self.first_rows[callee] = max(self.first_rows[callee], row)
                stacks[callee] = max(stacks[callee], stack)

    def _allot_shared(self) -> None:
        """Every array with no size starts where the dynamic bytes do."""
        shared = [each for each in self.variables if each.space == "shared"]
        self.shared, end = laid_out((each for each in shared if each.size), self.specials.reserved_shared)
        self.static_shared = end - self.specials.reserved_shared
        alignment = max((each.alignment for each in shared if not each.size), default=1)
        self.dynamic_start = end + -end % alignment
        self.shared |= {each: self.dynamic_start for each in shared if not each.size}


def _is_callable(function: Function) -> bool:
    return bool(function.body) and not function.is_kernel
