"""Turns the handles and host addresses that a program passes into kernels and variables."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.binary.items import GpuCode
from drywarp.binary.region import CorruptError
from drywarp.emulator.backend import DeviceVariable
from drywarp.emulator.devices import Device
from drywarp.emulator.ptx.module import PtxModule
from drywarp.runtime.client import Client
from drywarp.runtime.errors import CallError, Code, UnservedError
from drywarp.runtime.heap import Heap, Kind
from drywarp.runtime.images import codes_in, likely_device, read_images
from drywarp.runtime.mirrors import Mirrors
from drywarp.runtime.modules import Binary, Function, Managed, Module, Symbol
from drywarp.toolchain.archs import Vendor

_SAMPLED: Final = 4  # binaries that tell which device is meant. The program's own are registered last.


class Loader:
    def __init__(self, client: Client, heap: Heap, mirrors: Mirrors, wanted: Device | None) -> None:
        self.binaries: dict[int, Binary] = {}
        self.kernel_symbols: dict[int, Symbol] = {}  # by their addresses in the host
        self.variable_symbols: dict[int, Symbol] = {}
        self.modules: dict[int, Module] = {}  # by handle
        self.functions: dict[int, Function] = {}  # by either
        self._client, self._heap, self._mirrors, self._wanted = client, heap, mirrors, wanted
        self._devices: dict[Vendor, Device] = {}
        self._managed: dict[int, DeviceVariable] = {}

    def device(self, vendor: Vendor, loading: Sequence[GpuCode] = ()) -> Device:
        """With no --arch, it is chosen when the program first needs it, by the code that it has by then."""
        if vendor not in self._devices:
            if self._wanted and self._wanted.arch.vendor is not vendor:
                reason = f"the program asks for a GPU from {vendor}, and --arch names {self._wanted.arch}"
                raise UnservedError(reason, Code.NO_DEVICE)
            self._devices[vendor] = self._wanted or likely_device([*self._sample(), *loading], vendor)
        return self._devices[vendor]

    def load(self, images: Sequence[bytes], artifact: str, vendor: Vendor) -> Module:
        units = [codes_in(image, artifact) for image in images]
        return Module(artifact, units, self.device(vendor, units[0]), self._heap)

    def unload(self, module: Module) -> None:
        module.program.unload()
        self.functions = {key: each for key, each in self.functions.items() if each.module is not module}
        self._mirrors.drop(module)

    def unregister(self, binary: Binary) -> None:
        if binary.module:
            self.unload(binary.module)
        for symbols in (self.kernel_symbols, self.variable_symbols):
            for address in [address for address, symbol in symbols.items() if symbol.binary is binary]:
                del symbols[address]

    def reset(self) -> None:
        """Variables go back to their first values."""
        for binary in self.binaries.values():
            if binary.module:
                self.unload(binary.module)
                binary.module = None
                if binary.managed:  # the host uses those with no call
                    self.module(binary)
        while self.modules:
            self.unload(self.modules.popitem()[1])

    def function(self, handle: int, missing: Code = Code.INVALID_FUNCTION) -> Function:
        if handle not in self.functions:
            if handle not in self.kernel_symbols:
                raise CallError(missing)
            binary, name = self.kernel_symbols[handle]
            module, symbol = self.module(binary), self._client.string(name)
            if not (function := module.function(symbol)):
                reason = f"{module.artifact}: its code for {module.device.arch} lacks {symbol}"
                raise UnservedError(reason, Code.INVALID_FUNCTION)
            self.functions[handle] = function
        return self.functions[handle]

    def variable(self, address: int) -> DeviceVariable:
        symbol = self.variable_symbols.get(address)
        module = self.module(symbol.binary) if symbol else None
        if address in self._managed:
            return self._managed[address]
        if not (symbol and module):
            raise CallError(Code.INVALID_SYMBOL)
        return self._variable(module, symbol.name)

    def module(self, binary: Binary) -> Module:
        if not binary.module:
            artifact = self._client.artifact_at(binary.wrapper)
            try:
                images = read_images(self._client, binary.wrapper)
                binary.module = self.load(images, artifact, Vendor.AMD if binary.is_hip else Vendor.NVIDIA)
            except CorruptError as error:
                raise UnservedError(f"{artifact}: {error}", Code.INVALID_IMAGE) from None
            for managed in binary.managed:
                self._manage(binary.module, managed)
        return binary.module

    def _variable(self, module: Module, name: int) -> DeviceVariable:
        symbol = self._client.string(name)
        if variable := module.variable(symbol):
            return variable
        reason = f"{module.artifact}: its code for {module.device.arch} lacks {symbol}"
        raise UnservedError(reason, Code.INVALID_SYMBOL)

    def _manage(self, module: Module, managed: Managed) -> None:
        name = self._client.string(managed.name)
        if isinstance(module.program, PtxModule):
            buffer = self._heap.allocate(managed.size, Kind.MANAGED, maker=name).buffer
            if name in module.program.variables:
                module.program.place(name, buffer)
            self._client.put(managed.pointer, buffer.address)
        else:
            buffer = self._heap.adopt(managed.home, managed.size, name)
            self._mirrors.add(managed.home, buffer.data, module)
            if pointer := module.variable(name):  # on the device too, the name is that of a pointer
                pointer.data[:] = list(managed.home.to_bytes(8, "little"))
        for address in (managed.pointer, buffer.address):
            self._managed[address] = DeviceVariable(buffer.address, buffer.data)

    def _sample(self) -> Iterator[GpuCode]:
        for binary in list(self.binaries.values())[-_SAMPLED:]:
            with contextlib.suppress(CorruptError):  # which is reported if it is ever used
                for image in read_images(self._client, binary.wrapper)[:2]:
                    yield from codes_in(image, "")
