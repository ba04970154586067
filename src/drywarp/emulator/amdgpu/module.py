"""A gfx942 or gfx950 code object on the device: the `backend.Program` for AMD."""

import contextlib
from collections.abc import Collection
from functools import cached_property
from typing import Final

from msgspec.structs import replace

from drywarp.binary.code_object import CodeObject, Interface
from drywarp.binary.image import Image
from drywarp.binary.items import GpuCode
from drywarp.binary.region import CorruptError
from drywarp.emulator.amdgpu.dispatch import Dispatcher, LaunchMemory
from drywarp.emulator.amdgpu.kernarg import HOSTCALL, PRINTF_BUFFER, SERVICES
from drywarp.emulator.amdgpu.placement import Placement
from drywarp.emulator.amdgpu.printing import Hostcall, PrintfBuffer, hashed_formats
from drywarp.emulator.backend import DeviceVariable, Geometry, Signature
from drywarp.emulator.memory import Memory
from drywarp.emulator.options import Options
from drywarp.results.outcome import Outcome
from drywarp.system.text import some

_CONSTRUCTORS: Final = "amdgcn.device.init"  # a kernel that the runtime runs as it loads the module


class AmdModule:
    """Every method raises `CorruptError` if a runtime could not load the code."""

    def __init__(self, code: GpuCode, memory: Memory) -> None:
        self.arch = str(code.arch)
        self._code, self._memory = code, memory
        self._code_object = CodeObject(code.data)
        self._kernels = {kernel.name: kernel for kernel in self._code_object.kernels}
        self._dispatchers: dict[str, Dispatcher] = {}
        self._placement: Placement | None = None
        self._launches = 0

    @property
    def kernels(self) -> Collection[str]:
        return self._kernels.keys()

    @property
    def variables(self) -> Collection[str]:
        return self._image.variables.keys()

    def signature(self, kernel: str) -> Signature:
        return self._dispatcher(kernel).kernarg.signature

    def machine_code(self, kernel: str) -> bytes:
        address, size = self._kernels[kernel].address, self._kernels[kernel].size
        texts = (text for text in self._code_object.texts() if text.address <= address)
        return b"".join(text.data[address - text.address :][:size] for text in texts)

    def variable(self, name: str) -> DeviceVariable:
        placement, (_, address, size) = self._placed(), self._image.variables[name]
        return DeviceVariable(placement.base + address, placement.data[address : address + size])

    def launch(self, kernel: str, arguments: bytes, geometry: Geometry, options: Options) -> Outcome:
        from drywarp.emulator.amdgpu.launch import run_kernel  # slow to import, and only a launch needs it

        base, dispatcher = self._placed().base, self._dispatcher(kernel)
        hostcall, buffer = None, None
        with contextlib.closing(LaunchMemory(self._memory, self._launches)) as launch:
            if HOSTCALL in dispatcher.kernarg.pointers:
                hostcall = Hostcall(geometry)
                hostcall.address = launch.offer(HOSTCALL, hostcall.data, is_checked=False)
            if PRINTF_BUFFER in dispatcher.kernarg.pointers and self._formats is not None:
                buffer = PrintfBuffer(self._formats)
                launch.offer(PRINTF_BUFFER, buffer.data, is_checked=True)
            start = dispatcher.start(base, arguments, geometry, launch)
            self._launches += 1
            outcome = run_kernel(
                self._code, self._code_object, self._kernels[kernel], start, self._memory, options, hostcall
            )
        if buffer:
            options.print(buffer.printed())
        return self._without_services(outcome, kernel, SERVICES.keys() - launch.services.keys())

    def unload(self) -> None:
        if self._placement:
            for buffer in self._placement.buffers:
                self._memory.unmap(buffer)
            self._placement = None

    @cached_property
    def _image(self) -> Image:
        return Image(self._code_object)

    @cached_property
    def _interfaces(self) -> dict[str, Interface]:
        return self._code_object.interfaces()

    @cached_property
    def _formats(self) -> dict[int, bytes] | None:
        return hashed_formats(self._code_object.printf_formats())

    def _placed(self) -> Placement:
        if not self._placement:
            if undefined := sorted(self._image.undefined):
                raise CorruptError(
                    f"it uses {some(undefined)}, which it does not define: link it with what does"
                )
            if _CONSTRUCTORS in self._kernels:
                raise CorruptError("its variables have constructors, which the emulator does not run")
            self._placement = Placement(self._image, self._memory)
        return self._placement

    def _dispatcher(self, kernel: str) -> Dispatcher:
        if kernel not in self._dispatchers:
            stated = self._interfaces.get(kernel, Interface())
            self._dispatchers[kernel] = Dispatcher(self._kernels[kernel], stated, self._code.arch.name)
        return self._dispatchers[kernel]

    def _without_services(self, outcome: Outcome, kernel: str, missing: set[str]) -> Outcome:
        """Once a kernel has reached for a missing service it works on nonsense, which is no fault of its own."""
        wanted = {(finding.address or "").partition("[")[0] for finding in outcome.findings} & missing
        if not wanted:
            return outcome
        services = "; ".join(sorted({SERVICES[kind] for kind in wanted}))
        reason = f"{self._code.place.artifact}: {kernel} needs what the emulator does not offer: {services}"
        return Outcome(coverage=replace(outcome.coverage, unchecked=(reason,)))
