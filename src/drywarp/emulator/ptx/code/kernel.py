"""A kernel and the functions that it reaches, lowered for the core."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drywarp.emulator.engine.access import READ, WRITE
from drywarp.emulator.flags import Flow
from drywarp.emulator.ptx.code.linker import Definition, Linker
from drywarp.emulator.ptx.code.marks import flows_of, marks_of
from drywarp.emulator.ptx.code.reach import Reach
from drywarp.emulator.ptx.code.records import Records, Step
from drywarp.emulator.ptx.code.routine import SLOT, Routine
from drywarp.emulator.ptx.lowering.lower import lower
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Place
from drywarp.emulator.ptx.spaces import FRAME
from drywarp.emulator.ptx.syntax.tree import Function, PtxError, Statement, Variable
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.results.findings import Site
from drywarp.results.outcome import digest_of
from drywarp.system.folders import from_here


class KernelCode:
    def __init__(self, linker: Linker, reach: Reach) -> None:
        self._linker, self.reach = linker, reach
        self.steps: list[Step] = []
        self.entries: dict[Function, int] = {}
        for routine in reach.routines.values():
            self._add(routine)
        self.records = Records(self.steps, self.entries)
        self.marks = marks_of(self.steps)
        self.has_loops = any(target <= n for n, step in enumerate(self.steps) for target in step.targets)
        self.takes_arguments_address = any(
            step.lowered.handler == "take_address" and step.lowered.fields["space"] != FRAME
            for step in self.steps
        )
        self.runnable = np.array([bool(step.statement.text) for step in self.steps])
        self.digest = digest_of(step.statement.text for step in self.steps)
        pairs = [(linker.function_addresses[each], self.entries[each]) for each in reach.pointed_to]
        self.functions = np.array(pairs, np.int64)

    @functools.cached_property
    def flows(self) -> list[Flow]:
        return flows_of(self.steps)

    def site(self, index: int) -> Site:
        statement, function = self.steps[index].statement, self.steps[index].context.routine.function
        return Site(
            offset=statement.number,
            instruction=" ".join(statement.text.split()) or statement.opcode,
            function=None if function.is_kernel else function.name,
            file=statement.source and str(from_here(Path(statement.source.file))),
            line=statement.source and statement.source.line,
        )

    def _add(self, routine: Routine) -> None:
        reach, function, steps = self.reach, routine.function, self.steps
        first_row = reach.first_rows[function]
        context = Context(
            routine,
            {register: first_row + row for register, row in routine.rows.of.items()},
            reach.specials.rows,
            reach.frame_sizes[function],
            functools.partial(self._linker.resolve, routine.unit),
            self._locate,
            self._constant_ranges,
        )
        self.entries[function] = len(steps)
        steps += self._kept_rows(context, WRITE)
        starts, jumps = {}, []
        for block in routine.blocks:
            starts[block] = len(steps)
            for statement in block.statements:
                if statement.opcode == "ret":
                    steps += self._kept_rows(context, READ)
                steps += _steps(statement, context)
            if block.targets:
                jumps.append((len(steps) - 1, block.targets))
        for index, targets in jumps:
            steps[index] = steps[index]._replace(targets=tuple(starts[each] for each in targets))

    def _kept_rows(self, context: Context, action: int) -> Iterator[Step]:
        routine = context.routine
        if routine.function in self.reach.recursive:
            operands = (routine.rows.total, self.reach.first_rows[routine.function])
            offset = routine.frame_size + -routine.frame_size % SLOT
            yield Step(
                Lowered("move_rows", operands, {"offset": offset}, {"action": action}),
                Statement("call"),
                context,
            )

    def _locate(self, definition: Definition) -> Place:
        if isinstance(definition, Variable) and definition.space == "shared":
            return Place("shared", self.reach.shared[definition])
        return Place("global", self._linker.address(definition))

    def _constant_ranges(self) -> list[range]:
        buffers = [self._linker.buffer(each) for each in self.reach.variables if each.space == "const"]
        return [range(each.address, each.address + len(each.data)) for each in buffers]


def _steps(statement: Statement, context: Context) -> list[Step]:
    """An instruction that is not modelled matters only if a thread reaches it."""
    try:
        return [Step(each, statement, context) for each in lower(statement, context)]
    except (UnknownInstructionError, PtxError) as error:
        return [Step(Lowered("refuse"), statement, context, refusal=str(error))]
