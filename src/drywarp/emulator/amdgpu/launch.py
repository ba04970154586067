"""Runs one launch of a gfx942 or gfx950 kernel."""

import math
import weakref
from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np

from drywarp.binary.code_object import CodeObject, Kernel
from drywarp.binary.items import GpuCode
from drywarp.emulator.amdgpu.core.state import LateMachine, Machine, Op, Program
from drywarp.emulator.amdgpu.ops import CORE
from drywarp.emulator.amdgpu.printing import Hostcall
from drywarp.emulator.amdgpu.program import Allocation, KernelCode, Source
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.amdgpu.start import Start
from drywarp.emulator.amdgpu.wordings import WORDINGS
from drywarp.emulator.devices import DEVICES
from drywarp.emulator.driver.outcome import launch_outcome
from drywarp.emulator.driver.task import Wording
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.state import Launch, Wave
from drywarp.emulator.flags import Flow
from drywarp.emulator.memory import Memory
from drywarp.emulator.native.structs import Pointer
from drywarp.emulator.options import Options
from drywarp.isa.effects import wait_instruction
from drywarp.isa.registers import register_name
from drywarp.results.findings import Site
from drywarp.results.outcome import Coverage, Outcome, incomplete, merge


class _Decoded:
    def __init__(self, code_object: CodeObject, code: GpuCode) -> None:
        self.source = Source(code_object, code)
        self.kernels: dict[Kernel, KernelCode] = {}


_DECODED: Final[weakref.WeakKeyDictionary[CodeObject, _Decoded]] = weakref.WeakKeyDictionary()


def run_kernel(
    code: GpuCode,
    code_object: CodeObject,
    kernel: Kernel,
    start: Start,
    memory: Memory,
    options: Options,
    hostcall: Hostcall | None = None,
) -> Outcome:
    subject = f"{code.place.artifact}: {kernel.name}"
    if code_object not in _DECODED:
        _DECODED[code_object] = _Decoded(code_object, code)
    decoded = _DECODED[code_object]
    if kernel.size and kernel not in decoded.kernels:
        allocation = Allocation(start.vector_registers, start.accumulator_offset, start.split_groups)
        decoded.kernels[kernel] = KernelCode(decoded.source, kernel, allocation)
    if not kernel.size or start.entry not in decoded.kernels[kernel].indices:
        return incomplete(f"{subject} has no instruction at its entry")
    outcome = launch_outcome(_Task(code, decoded.kernels, kernel, start, hostcall), memory, options)
    if start.split_groups:
        premise = (
            f"{subject} sets tg_split, and its waves were taken to invalidate their caches after each barrier"
        )
        return merge([outcome, Outcome(coverage=Coverage(assumed=(premise,)))])
    return outcome


class _Task:
    core = CORE
    wordings: Mapping[Cause, Wording] = WORDINGS
    shared_name = "LDS"

    def __init__(
        self,
        code: GpuCode,
        kernels: dict[Kernel, KernelCode],
        kernel: Kernel,
        start: Start,
        hostcall: Hostcall | None,
    ) -> None:
        self.artifact, self.arch, self.kernel = code.place.artifact, code.arch.name, kernel.name
        x, y, z = (-(-items // block) for items, block in zip(start.items, start.block, strict=True))
        self.grid, self.is_compiled = (x, y, z), kernels[kernel].is_compiled
        self._kernels, self._kernel, self._start, self._code = kernels, kernel, start, kernels[kernel]
        self._program, self._hostcall = Program(), hostcall
        self.digest = self._code.digest

    @property
    def marks(self) -> bytes:
        return self._code.marks

    @property
    def flows(self) -> Sequence[Flow]:
        return self._code.flows

    @property
    def has_loops(self) -> bool:
        return self._code.has_loops

    @property
    def runnable(self) -> np.ndarray:
        return self._code.runnable(self._start.entry)

    def prepare(self, launch: Launch) -> None:
        start, code, program = self._start, self._code, self._program
        if self._hostcall:
            self._hostcall.reset()
        program.ops, program.op_count = Pointer.to(code.ops, Op), len(code.ops)
        program.entry = program.ops[code.indices[start.entry]]
        program.base, program.mode = start.base, start.mode
        program.items.fill(start.items)
        program.block.fill(start.block)
        program.group_id_registers.fill(start.group_id_registers)
        program.scalars.fill(start.scalars)
        program.group_info_register = start.group_info_register
        program.item_id_dimensions = start.item_id_dimensions
        program.vgprs, program.agprs = max(code.vgprs, 1), code.agprs

        launch.program, launch.lanes = program.address, LANES
        launch.machine_size = (LateMachine if launch.late_loads else Machine).byte_size
        device, threads = DEVICES[self.arch], math.prod(start.block)
        launch.waves_per_group, launch.is_compiled = -(-threads // LANES), self.is_compiled
        launch.shared_asked, launch.shared_size = start.shared, device.allotted_shared(start.shared)
        launch.private_size, launch.splits_groups = start.scratch, start.split_groups
        launch.most_residents = device.most_residents(threads, start.vector_registers, start.shared)

    def serve(self, wave: Wave) -> bytes | None:
        return self._hostcall.serve() if self._hostcall else None

    def add_code(self, address: int) -> bool:
        wider = self._code.reaching(address)
        if wider:
            self._code = self._kernels[self._kernel] = wider
        return wider is not None

    def site(self, instruction: int) -> Site:
        return self._code.site(instruction)

    def refusal(self, instruction: int) -> str:
        if self.site(instruction).instruction == "s_sendmsg sendmsg(MSG_INTERRUPT)":
            return "of the calls to the host, only printf is served"
        return (
            self._code.instructions[instruction].refusal
            or "it is not modelled in this mode, or with these operands"
        )

    def register_name(self, number: int) -> str:
        return register_name(number)

    def wait_text(self, counts: int) -> str:
        return wait_instruction(counts.to_bytes(2, "little"))
