"""Modules of PTX on the device: the `backend.Program` for NVIDIA."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from drywarp.binary.items import GpuCode
from drywarp.emulator.backend import DeviceVariable, Extent, Geometry, LaunchError, Parameter, Signature
from drywarp.emulator.devices import DEVICES
from drywarp.emulator.memory import Buffer
from drywarp.emulator.options import Options
from drywarp.emulator.ptx.code.linker import Linker, writeable
from drywarp.emulator.ptx.code.reach import Reach
from drywarp.emulator.ptx.limits import check_geometry, launch_bounds
from drywarp.emulator.ptx.syntax.tree import Function, Variable
from drywarp.emulator.ptx.syntax.unit import Unit
from drywarp.results.outcome import Outcome
from drywarp.toolchain.archs import Arch

if TYPE_CHECKING:
    from drywarp.emulator.ptx.code.kernel import KernelCode


class PtxModule:
    """All that share a linker can call each other. Every method raises `CorruptError` for invalid PTX."""

    def __init__(self, codes: Sequence[GpuCode], device: Arch, linker: Linker) -> None:
        self.arch = device.name
        self._artifact, self._device, self._linker = codes[0].place.artifact, device, linker
        self._units = [Unit(code.data) for code in codes]
        self._kernels: dict[str, Function] = {}
        self._reaches: dict[str, Reach] = {}
        self._codes: dict[str, KernelCode] = {}
        for unit in self._units:
            linker.add(unit)
            kernels = {name: each for name, each in unit.functions.items() if each.is_kernel and each.body}
            self._kernels = kernels | self._kernels

    @property
    def kernels(self) -> Collection[str]:
        return self._kernels.keys()

    @property
    def variables(self) -> Collection[str]:
        return self._variables.keys()

    def signature(self, kernel: str) -> Signature:
        reach = self._reach(kernel)
        parameters = (
            Parameter(_own_name(each, reach.kernel), offset, each.size, by_value=bool(each.shape))
            for each, offset in reach.routines[reach.kernel].arguments.items()
        )
        return Signature(tuple(parameters), reach.static_shared)

    def launch_bounds(self, kernel: str) -> dict[str, Extent]:
        """Its "maxntid" and "reqntid", if it has them."""
        return launch_bounds(self._kernels[kernel])

    def machine_code(self, kernel: str) -> bytes:
        function = self._kernels[kernel]
        return self._linker.homes[function].text[function.body or slice(0)].encode()

    def variable(self, name: str) -> DeviceVariable:
        buffer = self._linker.buffer(self._variables[name])
        return DeviceVariable(buffer.address, writeable(buffer))

    def place(self, name: str, home: Buffer) -> None:
        """Puts a `__managed__` variable, before its first use, into mapped memory that the host shares."""
        self._linker.place(self._variables[name], home)

    def launch(self, kernel: str, arguments: bytes, geometry: Geometry, options: Options) -> Outcome:
        # These are slow to import, and only a launch needs them.
        from drywarp.emulator.ptx.code.kernel import KernelCode
        from drywarp.emulator.ptx.launch import PtxLaunch

        if options.late_loads:
            raise LaunchError("PTX has no loads that can land late", hint="late_loads is for AMD code")
        check_geometry(DEVICES[self._device.chip], geometry, self.launch_bounds(kernel))
        reach = self._reach(kernel)
        if kernel not in self._codes:
            self._codes[kernel] = KernelCode(self._linker, reach)
        launch = PtxLaunch(self._codes[kernel], self._artifact, self._device, geometry, self._linker.memory)
        return launch.run(arguments, options)

    def unload(self) -> None:
        for unit in self._units:
            self._linker.unload(unit)
        self._reaches.clear()
        self._codes.clear()

    @cached_property
    def _variables(self) -> dict[str, Variable]:
        """Less those for which another module's definition stands."""
        return {
            name: each
            for unit in reversed(self._units)
            for name, each in unit.variables.items()
            if each.space in ("global", "const") and each.linkage != "extern"
            if self._linker.resolve(unit, name) is each
        }

    def _reach(self, kernel: str) -> Reach:
        if kernel not in self._reaches or self._reaches[kernel].is_outdated:
            self._reaches[kernel] = Reach(self._linker, self._kernels[kernel])
            self._codes.pop(kernel, None)
        return self._reaches[kernel]


def _own_name(parameter: Variable, kernel: Function) -> str:
    """Compilers only number them."""
    return "" if parameter.name.startswith(f"{kernel.name}_param_") else parameter.name
