"""Chooses the backend for a piece of GPU code."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Final, NoReturn

from msgspec.structs import replace

from drywarp.binary.items import NOT_LINKED, Format, GpuCode
from drywarp.binary.kernels import kernel_resources
from drywarp.binary.region import CorruptError
from drywarp.emulator.amdgpu.module import AmdModule
from drywarp.emulator.amdgpu.registers import EMULATED_ARCHS
from drywarp.emulator.backend import Program
from drywarp.emulator.devices import DEVICES, OLDEST_NVIDIA
from drywarp.emulator.memory import Memory
from drywarp.toolchain.archs import Arch, Vendor

if TYPE_CHECKING:
    from drywarp.emulator.ptx.code.linker import Linker


_NO_PTX: Final = (
    "it has machine code for {arch} but no PTX, which is what the emulator runs:"
    " build it with `nvcc -arch={arch}`, or add `-gencode arch=compute_{number},code=compute_{number}`"
)


def can_run(code: GpuCode, device: Arch) -> bool:
    """PTX also runs on later GPUs than its own, unless it uses the features of just one."""
    is_portable = (
        code.format is Format.PTX and device.vendor is Vendor.NVIDIA and code.arch.chip == code.arch.name
    )
    return code.arch.runs_on(device) or (is_portable and generation(code.arch) <= generation(device))


def generation(arch: Arch) -> int:
    """80 for sm_80."""
    return int(arch.chip.removeprefix("sm_"))


def preference(code: GpuCode) -> tuple[int, ...]:
    """The least is best, of several codes for one source. A device runs with XNACK off and SRAM ECC on."""
    if code.arch.vendor is Vendor.NVIDIA:
        return code.format is not Format.PTX, -generation(code.arch), code.arch.name == code.arch.chip
    features = code.arch.features
    return code.arch.name.endswith("-generic"), "xnack+" in features, "sramecc-" in features


def open_program(code: GpuCode, device: Arch, memory: Memory) -> Program:
    """`code` must run on `device`. Raises `CorruptError` if its kernels cannot even be listed."""
    return Loader(device, memory).open(code)


class Loader:
    """The modules of PTX that one loader opens are linked with each other."""

    def __init__(self, device: Arch, memory: Memory) -> None:
        self._device, self._memory = device, memory

    def open(self, code: GpuCode, *more: GpuCode) -> Program:
        """As `open_program`. `more` is PTX that was compiled apart from `code`, and joins it in one program."""
        device = self._device
        if code.format is Format.UNLINKED:
            raise CorruptError(NOT_LINKED)
        if device.chip not in DEVICES:
            known = f"{', '.join(EMULATED_ARCHS)} and {OLDEST_NVIDIA} to {max(DEVICES)}"
            return _NotEmulated(code, f"the emulator runs {known}, and this code is for {device.name}")
        if code.format is Format.CUBIN:
            return _NotEmulated(
                code, _NO_PTX.format(arch=code.arch.name, number=code.arch.name.removeprefix("sm_"))
            )
        if code.format is Format.PTX:
            from drywarp.emulator.ptx.module import PtxModule

            return PtxModule((code, *more), device, self._linker)
        return AmdModule(code if code.arch.name == device.name else replace(code, arch=device), self._memory)

    @cached_property
    def _linker(self) -> "Linker":
        from drywarp.emulator.ptx.code.linker import Linker  # AMD code should not wait for it

        return Linker(self._memory)


class _NotEmulated:
    """Its kernels can be named, so that each launch can say why it is incomplete."""

    variables: Collection[str] = ()

    def __init__(self, code: GpuCode, reason: str) -> None:
        self.arch, self._reason = str(code.arch), reason
        self.kernels: Collection[str] = [kernel.name for kernel in kernel_resources(code)]

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise CorruptError(self._reason)

    signature = variable = launch = _refuse

    def machine_code(self, kernel: str) -> bytes:
        return b""

    def unload(self) -> None:
        pass
