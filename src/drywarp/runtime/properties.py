"""What a program is told of the device."""

from typing import Final

from drywarp.emulator.devices import Device
from drywarp.isa.hardware import LARGEST_WORKGROUP
from drywarp.runtime.library import Value

PCI_BUS: Final = 1
UUID: Final = b"drywarp emulator"
_PRESENT: Final = (
    *("canMapHostMemory", "concurrentKernels", "deviceOverlap", "unifiedAddressing", "managedMemory"),
    *("concurrentManagedAccess", "streamPrioritiesSupported", "globalL1CacheSupported", "ECCEnabled"),
    *("localL1CacheSupported", "cooperativeLaunch", "hostRegisterSupported", "memoryPoolsSupported"),
    *("canUseHostPointerForRegisteredMem", "isLargeBar"),
)
_AMD_FEATURES: Final = 0b1_0001_1111_1111_1111  # hipDeviceArch_t: no surfaces or dynamic parallelism
# The attributes whose field has another name.
_FIELDS: Final = {
    "maxsharedmemoryperblock": "sharedMemPerBlock",
    "maxsharedmemoryperblockoptin": "sharedMemPerBlockOptin",
    "reservedsharedmemoryperblock": "reservedSharedMemPerBlock",
    "maxregistersperblock": "regsPerBlock",
    "maxregisterspermultiprocessor": "regsPerMultiprocessor",
    "totalconstantmemory": "totalConstMem",
    "maxpitch": "memPitch",
    "gpuoverlap": "deviceOverlap",
    "globalmemorybuswidth": "memoryBusWidth",
    "computecapabilitymajor": "major",
    "computecapabilityminor": "minor",
    "physicalmultiprocessorcount": "multiProcessorCount",
}


def properties(device: Device) -> dict[str, Value]:
    """By the names of the structs' fields. What is left out is zero."""
    return {
        **dict.fromkeys(_PRESENT, 1),
        "name": device.name.encode(),
        "uuid": UUID,
        "major": device.version[0],
        "minor": device.version[1],
        "totalGlobalMem": device.memory,
        "totalConstMem": (1 << 31) - 1 if device.is_amd else 64 << 10,
        "l2CacheSize": device.cache,
        "multiProcessorCount": device.units,
        "warpSize": device.lanes,
        "maxThreadsPerBlock": LARGEST_WORKGROUP,
        "maxThreadsDim": device.largest_block,
        "maxGridSize": device.largest_grid,
        "maxThreadsPerMultiProcessor": device.unit_threads,
        "maxBlocksPerMultiProcessor": device.unit_blocks,
        "regsPerBlock": device.unit_registers,
        "regsPerMultiprocessor": device.unit_registers,
        "sharedMemPerBlock": device.block_shared,
        "sharedMemPerBlockOptin": device.most_shared,
        "reservedSharedMemPerBlock": device.reserved_shared,
        "sharedMemPerMultiprocessor": device.unit_shared,
        "maxSharedMemoryPerMultiProcessor": device.unit_shared,
        "clockRate": device.clock,
        "memoryClockRate": device.memory_clock,
        "memoryBusWidth": device.bus_width,
        "memPitch": (1 << 31) - 1,
        "textureAlignment": pitch_alignment(device),
        "texturePitchAlignment": 256 if device.is_amd else 32,
        "asyncEngineCount": 3,
        "pciBusID": PCI_BUS,
        "clusterLaunch": not device.is_amd and device.version >= (9, 0),
        "computePreemptionSupported": not device.is_amd,
        # AMD's alone.
        "gcnArchName": f"{device.arch}:sramecc+:xnack-".encode(),
        "gcnArch": int(device.arch.name[3:]),
        "arch": _AMD_FEATURES,
        "clockInstructionRate": 1_000_000,
        "wallClockRate": 100_000,
        "numberOfXccs": 8,
        "maxAvailableVgprsPerThread": 512,
    }


def attributes(device: Device) -> dict[str, int]:
    """The same by `attribute_key`."""
    fields = properties(device)
    named = {**fields, **{attribute: fields[field] for attribute, field in _FIELDS.items()}}
    for axis, block, grid in zip("xyz", device.largest_block, device.largest_grid, strict=True):
        named |= {f"maxblockdim{axis}": block, f"maxgriddim{axis}": grid}
    return {
        name.lower(): min(value, (1 << 31) - 1) for name, value in named.items() if isinstance(value, int)
    }


def attribute_key(enumerator: str) -> str:
    """The three interfaces spell one attribute alike, but for case and underscores."""
    return enumerator.replace("_", "").lower()


def pitch_alignment(device: Device) -> int:
    return 256 if device.is_amd else 512
