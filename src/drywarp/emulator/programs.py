"""Chooses the backend for a piece of GPU code."""

from collections.abc import Collection
from typing import NoReturn

from msgspec.structs import replace

from drywarp.binary.items import NOT_LINKED, Format, GpuCode
from drywarp.binary.kernels import kernel_resources
from drywarp.binary.region import CorruptError
from drywarp.emulator.amdgpu.module import AmdModule
from drywarp.emulator.amdgpu.registers import EMULATED_ARCHS
from drywarp.emulator.backend import Program
from drywarp.emulator.memory import Memory
from drywarp.toolchain.archs import Arch


def open_program(code: GpuCode, device: Arch, memory: Memory) -> Program:
    """`code` must run on `device`. Raises `CorruptError` if its kernels cannot even be listed."""
    if code.format is Format.UNLINKED:
        raise CorruptError(NOT_LINKED)
    if code.format is not Format.CODE_OBJECT or device.name not in EMULATED_ARCHS:
        return _NotEmulated(code, device)
    return AmdModule(code if code.arch.name == device.name else replace(code, arch=device), memory)


class _NotEmulated:
    """Its kernels can be named, so that each launch can say why it is incomplete."""

    variables: Collection[str] = ()

    def __init__(self, code: GpuCode, device: Arch) -> None:
        self.arch = str(code.arch)
        self.kernels: Collection[str] = [kernel.name for kernel in kernel_resources(code)]
        self._reason = f"the emulator runs {' and '.join(EMULATED_ARCHS)}, and this code is for {device.name}"

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise CorruptError(self._reason)

    signature = variable = launch = _refuse

    def machine_code(self, kernel: str) -> bytes:
        return b""

    def unload(self) -> None:
        pass
