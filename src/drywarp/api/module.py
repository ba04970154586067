"""A file's kernels and variables for one architecture, on a device of their own."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drywarp.api.arrays import required_array
from drywarp.api.device import Device
from drywarp.api.kernel import Kernel, observers
from drywarp.api.names import find_symbol
from drywarp.api.report import Incomplete
from drywarp.binary.find import find_items
from drywarp.binary.items import Format, GpuCode, Unreadable, no_kernels
from drywarp.binary.region import CorruptError
from drywarp.emulator.backend import Program
from drywarp.emulator.devices import OLDEST_NVIDIA
from drywarp.emulator.programs import Loader, can_run, generation, preference
from drywarp.results.outcome import incomplete
from drywarp.system.errors import DrywarpError
from drywarp.system.text import counted, some
from drywarp.toolchain.archs import Arch, parse_arch


class UnknownNameError(DrywarpError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would put it in quotes


class _Unit(NamedTuple):
    code: GpuCode
    program: Program


def load(path: str | os.PathLike[str], arch: str | None = None) -> "Module":
    """`path` is anything that `drywarp scan` takes. `arch` may be left out if it has code for only one."""
    if not isinstance(path, str | os.PathLike):
        raise DrywarpError(
            f"cannot load a {type(path).__name__}", hint="give the path of a file with GPU code"
        )
    wanted = [parse_arch(str(arch))] if arch is not None else []
    codes: list[GpuCode] = []
    held: set[str] = set()
    unreadable: list[str] = []
    for item in find_items([Path(path)], wanted):
        if isinstance(item, Unreadable):
            unreadable.append(str(item))
        elif isinstance(item, GpuCode):
            held.add(item.arch.name if not wanted else str(item.arch))
            if can_run(item, wanted[0]) if wanted else len(held) == 1:
                codes.append(item)
    if not wanted and (len(held) > 1 or any(name.endswith("-generic") for name in held)):
        raise DrywarpError(
            f"{path} has code for {some(sorted(held))}", hint="name the architecture to emulate"
        )
    if held and not codes and not unreadable:
        raise DrywarpError(f"{path} has no code for {arch}", hint=f"it has {some(sorted(held), 40)}")
    if not codes:
        _give_up(unreadable or [no_kernels([Path(path)])])
    return Module(str(path), wanted[0] if wanted else _device_for(codes), codes, unreadable)


def _device_for(codes: Sequence[GpuCode]) -> Arch:
    """PTX for a GPU older than any that the emulator knows runs on the oldest."""
    oldest = Arch(OLDEST_NVIDIA)
    is_old = any(each.format is Format.PTX and generation(each.arch) < generation(oldest) for each in codes)
    return oldest if is_old else Arch(codes[0].arch.name)


class Module(Mapping[str, Kernel]):
    """Kernels by name, mangled or not. Iterating gives their symbols."""

    def __init__(
        self, name: str, arch: Arch, codes: Sequence[GpuCode], unreadable: Sequence[str] = ()
    ) -> None:
        self.name, self.arch = name, arch.name
        self._device = Device()
        self._unreadable = list(unreadable)
        self._units: list[_Unit] = []
        loader = Loader(arch, self._device.memory)
        for code in sorted(codes, key=preference):  # of two definitions, a linker takes the first
            try:
                self._units.append(_Unit(code, loader.open(code)))
            except CorruptError as error:
                self._unreadable.append(f"{code.place.artifact}: {error}")
        self._kernels: dict[str, list[_Unit]] = {}
        for unit in self._units:
            for symbol in unit.program.kernels:
                self._kernels.setdefault(symbol, []).append(unit)
        if not self._kernels:
            _give_up(self._unreadable or [no_kernels([Path(name)], [arch])])

    def __repr__(self) -> str:
        return f"<module {self.name} for {self.arch}, with {counted(len(self), 'kernel')}>"

    def __len__(self) -> int:
        return len(self._kernels)

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __getitem__(self, name: str) -> Kernel:
        symbol, unit = self._find(name, self._kernels, "kernel")
        return Kernel(symbol, unit.code.place.artifact, unit.program, self._device)

    def variable(self, name: str, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """A `__device__` or `__constant__` variable, to read and to write. It lasts from launch to launch."""
        homes: dict[str, list[_Unit]] = {}
        try:
            for unit in self._units:
                for symbol in unit.program.variables:
                    homes.setdefault(symbol, []).append(unit)
            symbol, unit = self._find(name, homes, "variable")
            with self._device.lock:
                address, data = unit.program.variable(symbol)
                self._device.alias(required_array(data, name), address)
        except CorruptError as error:
            _give_up([f"{self.name}: {error}"])
        if len(data) % np.dtype(dtype).itemsize:
            hint = f"they do not divide into items of {np.dtype(dtype)}"
            raise DrywarpError(f"{name} has {counted(len(data), 'byte')}", hint=hint)
        return data.view(dtype)

    def pointer(self, array: Any, name: str = "array") -> int:
        """The array's address on the device, to put into a struct, a table or a variable.

        Kernels can reach the array until it is released, and findings call it `name`.
        """
        with self._device.lock:
            return self._device.keep(required_array(array, name))

    def release(self, array: Any) -> None:
        """Ends what `pointer` began. A kernel that still uses the address is out of bounds."""
        with self._device.lock:
            self._device.release(required_array(array, "array"))

    def _find(self, name: str, homes: Mapping[str, list[_Unit]], noun: str) -> tuple[str, _Unit]:
        """Where translation units differ on a name, "name#2" is that of the second."""
        if not isinstance(name, str):
            raise UnknownNameError(f"{self.name} has no {noun} {name!r}", hint="give its name, as a string")
        stem, _, number = name.rpartition("#")
        name, number = (stem, number) if stem and number.isdecimal() else (name, "")
        try:
            symbol = find_symbol(name, homes, noun=noun, where=self.name)
        except DrywarpError as error:
            if self._unreadable:  # it may be in there
                _give_up([str(error), *self._unreadable])
            raise UnknownNameError(str(error), hint=error.hint) from None
        best = min(preference(unit.code) for unit in homes[symbol])
        units = [unit for unit in homes[symbol] if preference(unit.code) == best]
        if number and 1 <= int(number) <= len(units):
            return symbol, units[int(number) - 1]
        are_twins = len(units) == 1 or (
            noun == "kernel" and len({unit.program.machine_code(symbol) for unit in units}) == 1
        )
        if are_twins and not number:
            return symbol, units[0]
        choices = [f'"{name}#{n}" in {unit.code.place.artifact}' for n, unit in enumerate(units, 1)]
        message = f'{self.name} has {counted(len(units), noun)} called "{name}"'
        raise DrywarpError(message, hint=f"say which: {some(choices)}")


def _give_up(reasons: Sequence[str]) -> NoReturn:
    outcome = incomplete(*reasons)
    for observer in observers:
        observer(outcome)
    raise Incomplete(outcome) from None
