"""The GPU code of one process: what its compiler registered, and what it loads itself."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from drywarp.binary.items import Format, GpuCode
from drywarp.binary.kernels import kernel_resources
from drywarp.binary.resources import Resources
from drywarp.emulator.backend import DeviceVariable, Geometry, Program, Signature
from drywarp.emulator.devices import Device
from drywarp.emulator.memory import Memory
from drywarp.emulator.programs import Loader
from drywarp.isa.hardware import LARGEST_WORKGROUP
from drywarp.runtime.images import best_code, no_code
from drywarp.runtime.streams import Actor

_USUAL_REGISTERS = 32  # for PTX that comes with no machine code to tell


class Module:
    """`units` has the codes of each image. Raises `CorruptError` if a runtime could not load them."""

    def __init__(
        self, artifact: str, units: Sequence[Sequence[GpuCode]], device: Device, memory: Memory
    ) -> None:
        self.artifact, self.device = artifact, device
        self.codes = [code for unit in units if (code := best_code(unit, device))]
        if not self.codes:
            raise no_code(artifact, [code for unit in units for code in unit], device)
        self._cubins = [
            code for code in units[0] if code.format is Format.CUBIN and code.arch.runs_on(device.arch)
        ]
        self.program: Program = Loader(device.arch, memory).open(*self.codes)
        self._functions: dict[str, Function] = {}

    def function(self, symbol: str) -> "Function | None":
        if symbol not in self._functions and symbol in self.program.kernels:
            self._functions[symbol] = Function(self, symbol)
        return self._functions.get(symbol)

    def variable(self, symbol: str) -> DeviceVariable | None:
        return self.program.variable(symbol) if symbol in self.program.variables else None

    @cached_property
    def resources(self) -> dict[str, Resources]:
        return {kernel.name: kernel for code in self.codes for kernel in kernel_resources(code)}

    @cached_property
    def compiled_registers(self) -> dict[str, int | None]:
        return {kernel.name: kernel.registers for code in self._cubins for kernel in kernel_resources(code)}


class Function:
    def __init__(self, module: Module, symbol: str) -> None:
        self.module, self.symbol = module, symbol
        self.actor = Actor(symbol, module.artifact, module.program.arch)
        self.handle = 0  # once the program has asked for one
        self.accepted: Geometry | None = None  # the last shape that was found to be within the limits
        self.dynamic_limit: int | None = None  # if the program has set one

    @cached_property
    def signature(self) -> Signature:
        return self.module.program.signature(self.symbol)

    @property
    def resources(self) -> Resources:
        return self.module.resources[self.symbol]

    @property
    def registers(self) -> int:
        return self.resources.registers or self.module.compiled_registers.get(self.symbol) or _USUAL_REGISTERS

    @property
    def most_dynamic(self) -> int:
        device = self.module.device
        if self.dynamic_limit is None or device.is_amd:
            return device.block_shared - self.signature.shared
        return self.dynamic_limit

    @property
    def most_threads(self) -> int:
        by_registers = self.module.device.most_threads(self.registers)
        return min(self.resources.workgroup_size or LARGEST_WORKGROUP, by_registers, LARGEST_WORKGROUP)

    def resident_blocks(self, threads: int, dynamic: int) -> int:
        if threads > self.most_threads or dynamic > self.most_dynamic:
            return 0
        return self.module.device.resident_blocks(threads, self.registers, self.signature.shared + dynamic)


class Managed(NamedTuple):
    """A __managed__ variable. Host code reaches it through `pointer`."""

    pointer: int
    name: int
    size: int
    home: int = 0  # HIP's: where it is in the host's memory


class Binary:
    """A registered one. The program's memory is not read until its code is needed, so names are pointers."""

    def __init__(self, wrapper: int, *, is_hip: bool) -> None:
        self.wrapper, self.is_hip = wrapper, is_hip
        self.managed: list[Managed] = []
        self.module: Module | None = None


class Symbol(NamedTuple):
    binary: Binary
    name: int
