"""The GPU that stands for each emulated architecture. The figures are those of the vendors' data sheets."""

from typing import Final

import msgspec

from drywarp.isa.hardware import KIB, LARGEST_WORKGROUP, SIMDS, Hardware, hardware_of
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import Arch, Vendor, parse_arch

_MIB, _GIB = 1 << 20, 1 << 30


class Device(msgspec.Struct, frozen=True):
    arch: Arch
    name: str
    version: tuple[int, int]
    memory: int
    cache: int  # L2; on AMD, that of one die
    units: int  # compute units, or multiprocessors
    unit_blocks: int
    clock: int  # kHz
    memory_clock: int
    bus_width: int

    @property
    def hardware(self) -> Hardware:
        found = hardware_of(self.arch)
        assert found
        return found

    @property
    def is_amd(self) -> bool:
        return self.arch.vendor is Vendor.AMD

    @property
    def lanes(self) -> int:
        return self.hardware.wave_size

    @property
    def unit_threads(self) -> int:
        return SIMDS * self.hardware.waves * self.lanes

    @property
    def unit_registers(self) -> int:
        return SIMDS * self.hardware.register_file * self.lanes

    @property
    def unit_shared(self) -> int:
        return self.hardware.shared_pool

    @property
    def reserved_shared(self) -> int:
        """What CUDA itself takes of each block's shared memory."""
        return self.hardware.shared_reserved

    @property
    def block_shared(self) -> int:
        """Unless the kernel opts in to `most_shared`."""
        return self.most_shared if self.is_amd else 48 * KIB

    @property
    def most_shared(self) -> int:
        return self.hardware.shared

    @property
    def largest_block(self) -> tuple[int, int, int]:
        return LARGEST_WORKGROUP, LARGEST_WORKGROUP, LARGEST_WORKGROUP if self.is_amd else 64

    @property
    def largest_grid(self) -> tuple[int, int, int]:
        return ((1 << 31) - 1, 1 << 16, 1 << 16) if self.is_amd else ((1 << 31) - 1, 65535, 65535)

    def allotted_shared(self, size: int) -> int:
        """What a block that asks for so many bytes takes of its unit."""
        return _round_up(size + self.reserved_shared, self.hardware.shared_granule)

    def most_threads(self, registers: int) -> int:
        """That one unit holds, if each has so many registers."""
        waves = self.hardware.register_file // _round_up(max(registers, 1), self.hardware.register_granule)
        return min(SIMDS * waves * self.lanes, self.unit_threads)

    def resident_blocks(self, threads: int, registers: int, shared: int) -> int:
        """On one unit."""
        if threads > LARGEST_WORKGROUP or shared > self.most_shared:
            return 0
        by_threads = self.most_threads(registers) // _round_up(threads, self.lanes)
        return min(by_threads, self.unit_shared // max(self.allotted_shared(shared), 1), self.unit_blocks)

    def most_residents(self, threads: int, registers: int, shared: int) -> int:
        """On all units, of a launch that was accepted."""
        return self.units * max(self.resident_blocks(threads, registers, shared), 1)


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


_ROWS: Final = (
    Device(Arch("gfx942"), "AMD Instinct MI300X", (9, 4), 192 * _GIB, 4 * _MIB, 304, 32, 2_100_000, 1_300_000, 8192),
    Device(Arch("gfx950"), "AMD Instinct MI355X", (9, 5), 288 * _GIB, 4 * _MIB, 256, 32, 2_400_000, 2_000_000, 8192),
    Device(Arch("sm_75"), "Tesla T4", (7, 5), 16 * _GIB, 4 * _MIB, 40, 16, 1_590_000, 5_001_000, 256),
    Device(Arch("sm_80"), "NVIDIA A100", (8, 0), 80 * _GIB, 40 * _MIB, 108, 32, 1_410_000, 1_593_000, 5120),
    Device(Arch("sm_86"), "NVIDIA A10", (8, 6), 24 * _GIB, 6 * _MIB, 72, 16, 1_695_000, 6_251_000, 384),
    Device(Arch("sm_87"), "Orin", (8, 7), 64 * _GIB, 4 * _MIB, 16, 16, 1_300_000, 1_300_000, 256),
    Device(Arch("sm_89"), "NVIDIA L4", (8, 9), 24 * _GIB, 48 * _MIB, 58, 24, 2_040_000, 6_251_000, 192),
    Device(Arch("sm_90"), "NVIDIA H100", (9, 0), 80 * _GIB, 50 * _MIB, 132, 32, 1_980_000, 2_619_000, 5120),
)  # fmt: skip
DEVICES: Final = {device.arch.name: device for device in _ROWS}
OLDEST_NVIDIA: Final = min(name for name, device in DEVICES.items() if not device.is_amd)


def device_for(text: str) -> Device:
    if device := DEVICES.get(parse_arch(text).chip):
        return device
    raise DrywarpError(f"{text} is not emulated", hint=f"choose from: {', '.join(DEVICES)}")
