"""The GPUs that Triton can be told it has. All that depends on the vendor is here."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple

from drywarp.binary.code_object import code_object_arch
from drywarp.binary.cubin import cubin_kernels
from drywarp.binary.elf import Elf
from drywarp.binary.items import Format, GpuCode, Place
from drywarp.binary.kernels import kernel_resources
from drywarp.binary.region import Region
from drywarp.binary.resources import Resources
from drywarp.binary.source_text import text_code
from drywarp.emulator.devices import DEVICES, Device
from drywarp.emulator.programs import generation
from drywarp.isa.hardware import LARGEST_WORKGROUP
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.toolchain.archs import parse_arch


class Target(NamedTuple):
    name: str
    backend: str  # this and the next two are Triton's `GPUTarget`
    arch: str | int
    warp_size: int
    largest_workgroup: int
    properties: Mapping[str, object]  # what the backend's own `get_device_properties` would say
    code: Callable[[Mapping[str, Any], Place], GpuCode]  # what to emulate, of a compiled kernel's `asm`
    resources: Callable[[bytes], Resources]  # of the binary that a GPU would load


def _code_object(asm: Mapping[str, Any], place: Place) -> GpuCode:
    arch = code_object_arch(Elf(Region.of_bytes(asm["hsaco"])))
    return GpuCode(place, arch, Format.CODE_OBJECT, asm["hsaco"])


@functools.lru_cache(maxsize=256)
def _amd_resources(binary: bytes) -> Resources:
    return kernel_resources(_code_object({"hsaco": binary}, Place("")))[0]


def _ptx(asm: Mapping[str, Any], place: Place) -> GpuCode:
    (code,) = text_code(place, Region.of_bytes(asm["ptx"].encode()), (), named=True)
    return code


@functools.lru_cache(maxsize=256)
def _nvidia_resources(binary: bytes) -> Resources:
    return next(iter(cubin_kernels(binary)))


def _target(device: Device) -> Target:
    name, lanes = device.arch.name, device.lanes
    properties: dict[str, object] = {
        "warpSize": lanes,
        "max_shared_mem": device.most_shared,
        "max_num_regs": 65_536,
        "max_threads_per_sm": device.unit_threads,
        "multiprocessor_count": device.units,
    }
    if device.is_amd:
        properties |= {"arch": name, "cooperativeLaunch": 1}
        return Target(name, "hip", name, lanes, LARGEST_WORKGROUP, properties, _code_object, _amd_resources)
    number = generation(device.arch)
    return Target(name, "cuda", number, lanes, LARGEST_WORKGROUP, properties, _ptx, _nvidia_resources)


_TARGETS: Final = {name: _target(device) for name, device in DEVICES.items()}


def find_target(arch: str) -> Target:
    name = parse_arch(arch).chip
    if name not in _TARGETS:
        raise DrywarpError(f"Triton kernels cannot be emulated for {name}", hint=did_you_mean(name, _TARGETS))
    return _TARGETS[name]
