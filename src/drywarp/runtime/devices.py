"""The GPU that stands for each architecture. The figures are those of the vendors' data sheets and guides."""

from typing import Final

import msgspec

from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import Arch, Vendor, parse_arch

LARGEST_BLOCK: Final = 1024
_KB, _MB, _GB = 1 << 10, 1 << 20, 1 << 30


class Device(msgspec.Struct, frozen=True):
    arch: Arch
    name: str
    version: tuple[int, int]
    memory: int
    cache: int  # L2; on AMD, that of one die
    units: int  # compute units, or multiprocessors
    unit_threads: int
    unit_blocks: int
    unit_shared: int
    clock: int  # kHz
    memory_clock: int
    bus_width: int

    @property
    def is_amd(self) -> bool:
        return self.arch.vendor is Vendor.AMD

    @property
    def lanes(self) -> int:
        return 64 if self.is_amd else 32

    @property
    def unit_registers(self) -> int:
        return 128 * _KB if self.is_amd else 64 * _KB

    @property
    def reserved_shared(self) -> int:
        """What CUDA itself takes of each block's shared memory."""
        return _KB if not self.is_amd and self.version >= (8, 0) else 0

    @property
    def block_shared(self) -> int:
        """Unless the kernel opts in to `most_shared`."""
        return self.unit_shared if self.is_amd else 48 * _KB

    @property
    def most_shared(self) -> int:
        return self.unit_shared - self.reserved_shared

    @property
    def largest_block(self) -> tuple[int, int, int]:
        return LARGEST_BLOCK, LARGEST_BLOCK, LARGEST_BLOCK if self.is_amd else 64

    @property
    def largest_grid(self) -> tuple[int, int, int]:
        return ((1 << 31) - 1, 1 << 16, 1 << 16) if self.is_amd else ((1 << 31) - 1, 65535, 65535)

    def most_threads(self, registers: int) -> int:
        """That one unit holds, if each has so many registers. A unit has four register files."""
        waves = self.unit_registers // 4 // (self.lanes * _round_up(max(registers, 1), 8))
        return min(4 * waves * self.lanes, self.unit_threads)

    def resident_blocks(self, threads: int, registers: int, shared: int) -> int:
        if threads > LARGEST_BLOCK or shared > self.most_shared:
            return 0
        shared = _round_up(shared + self.reserved_shared, 256 if self.version < (8, 0) else 128)
        by_threads = self.most_threads(registers) // _round_up(threads, self.lanes)
        return min(by_threads, self.unit_shared // max(shared, 1), self.unit_blocks)


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


_ROWS: Final = (
    ("gfx942", "AMD Instinct MI300X", (9, 4), 192 * _GB, 4 * _MB, 304, 2048, 32, 64 * _KB, 2_100_000, 1_300_000, 8192),
    ("gfx950", "AMD Instinct MI355X", (9, 5), 288 * _GB, 4 * _MB, 256, 2048, 32, 160 * _KB, 2_400_000, 2_000_000, 8192),
    ("sm_75", "Tesla T4", (7, 5), 16 * _GB, 4 * _MB, 40, 1024, 16, 64 * _KB, 1_590_000, 5_001_000, 256),
    ("sm_80", "NVIDIA A100", (8, 0), 80 * _GB, 40 * _MB, 108, 2048, 32, 164 * _KB, 1_410_000, 1_593_000, 5120),
    ("sm_86", "NVIDIA A10", (8, 6), 24 * _GB, 6 * _MB, 72, 1536, 16, 100 * _KB, 1_695_000, 6_251_000, 384),
    ("sm_87", "Orin", (8, 7), 64 * _GB, 4 * _MB, 16, 1536, 16, 164 * _KB, 1_300_000, 1_300_000, 256),
    ("sm_89", "NVIDIA L4", (8, 9), 24 * _GB, 48 * _MB, 58, 1536, 24, 100 * _KB, 2_040_000, 6_251_000, 192),
    ("sm_90", "NVIDIA H100", (9, 0), 80 * _GB, 50 * _MB, 132, 2048, 32, 228 * _KB, 1_980_000, 2_619_000, 5120),
)  # fmt: skip
DEVICES: Final = {name: Device(Arch(name), *figures) for name, *figures in _ROWS}  # type: ignore[arg-type]


def device_for(text: str) -> Device:
    if device := DEVICES.get(parse_arch(text).chip):
        return device
    raise DrywarpError(f"{text} is not emulated", hint=f"choose from: {', '.join(DEVICES)}")
