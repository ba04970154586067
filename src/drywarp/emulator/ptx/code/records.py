"""Writes lowered instructions into the memory from which the core runs them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

import numpy as np

from drywarp.emulator.engine.access import WRITE
from drywarp.emulator.native.handlers import Handler, addresses
from drywarp.emulator.native.library import entry_address
from drywarp.emulator.native.structs import dtype_of
from drywarp.emulator.ptx.core.state import EVERY_LANE, NONE, Op
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered
from drywarp.emulator.ptx.syntax.tree import Function, Negated, Statement

CORE: Final = "drywarp.emulator.ptx.core.warps"
_WORD: Final = (1 << 64) - 1


class Step(NamedTuple):
    """What one `Op` does. A few statements take more than one."""

    lowered: Lowered
    statement: Statement
    context: Context
    targets: tuple[int, ...] = ()  # of a branch
    refusal: str = ""


class Records:
    def __init__(self, steps: Sequence[Step], entries: Mapping[Function, int]) -> None:
        ops = self.ops = np.zeros(len(steps), dtype_of(Op))
        ops["index"] = ops["site"]["index"] = ops["shared_site"]["index"] = np.arange(len(steps))
        ops["shared_site"]["action"], ops["shared_site"]["is_async"] = WRITE, 1
        ops["guard"], ops["meeting"] = NONE, ~ops["index"]
        self._fields: defaultdict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
        self._code = _addresses(steps)
        operands: list[int] = []
        starts = []
        for index, step in enumerate(steps):
            starts.append(len(operands))
            is_table = step.lowered.handler == "branch_indexed"
            operands += (len(step.targets), *step.targets) if is_table else step.lowered.operands
            self._gather(index, step, entries)
        self._operands = np.array([each & _WORD for each in operands], np.uint64)
        ops["operands"] = self._operands.ctypes.data + 8 * np.array(starts)
        ops["handler"] = [self._code[step.lowered.handler] for step in steps]
        for path, values in self._fields.items():
            column = ops[path[0]] if len(path) == 1 else ops[path[0]][path[1]]
            column[list(values)] = np.array([each & _WORD for each in values.values()], np.uint64)
        self._fields.clear()

    def _gather(self, index: int, step: Step, entries: Mapping[Function, int]) -> None:
        lowered, guard, fields = step.lowered, step.statement.guard, self._fields
        if isinstance(guard, Negated):
            guard, fields["guard_flip",][index] = guard.register, EVERY_LANE
        if guard:
            fields["guard",][index] = step.context.rows[guard]
        if not isinstance(lowered.handler, str):
            return
        for name, value in lowered.fields.items():
            fields[name,][index] = value
        for name, value in lowered.site.items():
            fields["site", name][index] = value
        if lowered.finish:
            fields["finish",][index] = self._code[lowered.finish]
        if lowered.combine:
            fields["site", "combine"][index] = self._code[lowered.combine]
        if lowered.callee or step.targets:
            target = entries[lowered.callee] if lowered.callee else step.targets[0]
            fields["target",][index] = self.ops.ctypes.data + target * Op.byte_size


def _addresses(steps: Sequence[Step]) -> dict[Handler | str, int]:
    wanted = {
        each for step in steps for each in (step.lowered.handler, step.lowered.finish, step.lowered.combine)
    }
    found: dict[Handler | str, int] = {
        each: entry_address(CORE, each) for each in wanted if isinstance(each, str)
    }
    found.update(addresses(each for each in wanted if isinstance(each, Handler)).items())
    return found
