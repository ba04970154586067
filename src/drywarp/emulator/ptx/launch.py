"""Runs one launch of a PTX kernel."""

from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np

from drywarp.emulator.backend import Geometry
from drywarp.emulator.devices import DEVICES
from drywarp.emulator.driver.outcome import launch_outcome
from drywarp.emulator.driver.task import Wording
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.state import Launch, Wave
from drywarp.emulator.flags import Flow
from drywarp.emulator.memory import Label, Memory
from drywarp.emulator.native.structs import Pointer
from drywarp.emulator.options import Options
from drywarp.emulator.ptx.code.kernel import KernelCode
from drywarp.emulator.ptx.code.records import CORE
from drywarp.emulator.ptx.code.routine import SLOT
from drywarp.emulator.ptx.core.state import ROW_SIZE, Op, Program, Warp
from drywarp.emulator.ptx.limits import check_resources
from drywarp.emulator.ptx.operation import LANES
from drywarp.emulator.ptx.services import serve
from drywarp.emulator.ptx.specials import Setting
from drywarp.emulator.ptx.wordings import WORDINGS
from drywarp.results.findings import Site
from drywarp.results.outcome import Outcome
from drywarp.toolchain.archs import Arch

_WIDEST_LOAD: Final = 16
_REFUSED: Final = "it is not modelled with these values"


class PtxLaunch:
    """The driver's `Task`."""

    core = CORE
    wordings: Mapping[Cause, Wording] = WORDINGS
    shared_name = "shared"
    is_compiled = True

    def __init__(
        self, code: KernelCode, artifact: str, arch: Arch, geometry: Geometry, memory: Memory
    ) -> None:
        reach = code.reach
        self.artifact, self.arch, self.kernel = artifact, arch.name, reach.kernel.name
        self.grid, self._device = geometry.grid, DEVICES[arch.chip]
        self.marks, self.has_loops, self.runnable = code.marks, code.has_loops, code.runnable
        self.digest = code.digest
        self._code, self._geometry, self._memory = code, geometry, memory
        own_start = reach.dynamic_start - reach.specials.reserved_shared
        self._shared = own_start + geometry.shared if geometry.shared else reach.static_shared
        self._local = reach.stack + (geometry.stack + reach.largest_frame) * bool(reach.recursive)
        check_resources(self._device, shared=self._shared, dynamic=geometry.shared, local=self._local)
        self._program = self._new_program()

    def run(self, arguments: bytes, options: Options) -> Outcome:
        outcome, memory = self._run(arguments, options), self._memory
        if workspace := self._code.reach.workspace:  # a driver gives each launch its own
            memory.footprints = [each for each in memory.footprints if each.buffer.address != workspace]
        return outcome

    def _run(self, arguments: bytes, options: Options) -> Outcome:
        size = self._code.reach.routines[self._code.reach.kernel].arguments_size
        padded = np.frombuffer(arguments[:size].ljust(size + 2 * _WIDEST_LOAD, b"\0"), np.uint8)
        self._program.arguments = Pointer.to(padded)
        if not self._code.takes_arguments_address:
            return launch_outcome(self, self._memory, options)
        buffer = self._memory.map(
            padded[: size + -size % _WIDEST_LOAD], Label("the kernel's parameters"), is_service=True
        )
        try:
            self._program.arguments_address = buffer.address
            return launch_outcome(self, self._memory, options)
        finally:
            self._memory.unmap(buffer)

    def _new_program(self) -> Program:
        code, reach, geometry, program = self._code, self._code.reach, self._geometry, Program()
        program.ops, program.op_count = Pointer.to(code.records.ops, Op), len(code.steps)
        program.rows = reach.rows
        program.grid.fill(self.grid)
        program.block.fill(geometry.block)
        processors = self._device.units
        program.threads, program.processors = geometry.block_size, processors
        workspace = reach.workspace if geometry.is_cooperative else 0  # without which `grid.sync()` traps
        setting = Setting(self.grid, geometry.block, geometry.shared, self._shared, processors, workspace)
        program.reserved_shared = reach.specials.reserved_shared
        program.block_rows.fill(reach.specials.block_rows)
        program.special_count = reach.specials.count
        program.specials = Pointer.to(reach.specials.values(setting))
        program.deepest_stack = self._local - (reach.largest_frame if reach.recursive else SLOT)
        program.function_count, program.functions = len(code.functions), Pointer.to(code.functions)
        return program

    @property
    def flows(self) -> Sequence[Flow]:
        return self._code.flows

    def prepare(self, launch: Launch) -> None:
        threads = self._geometry.block_size
        launch.program, launch.lanes, launch.orders_lanes = self._program.address, LANES, 1
        launch.machine_size = Warp.byte_size + ROW_SIZE * self._code.reach.rows
        launch.waves_per_group = -(-threads // LANES)
        launch.shared_size = self._code.reach.specials.reserved_shared + self._shared
        launch.shared_asked, launch.private_size = launch.shared_size, self._local
        # Registers may allow fewer, but only ptxas knows.
        launch.most_residents = self._device.most_residents(threads, 0, self._shared)

    def serve(self, wave: Wave) -> bytes | None:
        lowered = self._code.steps[wave.worker.stop_instruction].lowered
        return serve(lowered.service, wave, lowered.fields["offset"], self._memory)

    def add_code(self, address: int) -> bool:
        """Every function that a pointer can lead to is there from the start."""
        return False

    def site(self, instruction: int) -> Site:
        return self._code.site(instruction)

    def refusal(self, instruction: int) -> str:
        step = self._code.steps[instruction]
        return step.refusal or (
            "it was given an address at which there is nothing" if step.lowered.service else _REFUSED
        )

    def register_name(self, number: int) -> str:
        """PTX has no hazards in registers."""
        return ""

    def wait_text(self, counts: int) -> str:
        return ""
