"""GPU architectures by name."""

import re
from enum import StrEnum
from typing import Final

import msgspec

from drywarp.system.errors import DrywarpError, nearest

# The low byte of an AMDGPU ELF's e_flags ("ELF Code Object" in LLVM's AMDGPUUsage).
AMD_BY_MACHINE: Final = {
    0x20: "gfx600", 0x21: "gfx601", 0x3A: "gfx602",
    0x22: "gfx700", 0x23: "gfx701", 0x24: "gfx702", 0x25: "gfx703", 0x26: "gfx704", 0x3B: "gfx705",
    0x28: "gfx801", 0x29: "gfx802", 0x2A: "gfx803", 0x3C: "gfx805", 0x2B: "gfx810",
    0x2C: "gfx900", 0x2D: "gfx902", 0x2E: "gfx904", 0x2F: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
    0x3F: "gfx90a", 0x32: "gfx90c", 0x40: "gfx940", 0x4B: "gfx941", 0x4C: "gfx942", 0x4F: "gfx950",
    0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x42: "gfx1013",
    0x36: "gfx1030", 0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033", 0x3E: "gfx1034", 0x3D: "gfx1035",
    0x45: "gfx1036", 0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103",
    0x43: "gfx1150", 0x4A: "gfx1151", 0x55: "gfx1152", 0x58: "gfx1153",
    0x48: "gfx1200", 0x4E: "gfx1201", 0x49: "gfx1250", 0x5A: "gfx1251",
    0x51: "gfx9-generic", 0x5F: "gfx9-4-generic", 0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic",
    0x54: "gfx11-generic", 0x59: "gfx12-generic",
}  # fmt: skip

# Those that `drywarp run` can stand in for. For a program with code for several, in the order of choice.
EMULATED_DEVICES: Final = ("gfx942", "gfx950", "sm_90", "sm_89", "sm_87", "sm_86", "sm_80", "sm_75")

_GENERIC_MEMBERS: Final = {
    "gfx9-generic": r"gfx90[02469c]",
    "gfx9-4-generic": r"gfx942|gfx950",
    "gfx10-1-generic": r"gfx101.",
    "gfx10-3-generic": r"gfx103.",
    "gfx11-generic": r"gfx11[05].",
    "gfx12-generic": r"gfx120.",
}
_AMD: Final = re.compile(r"(gfx\d{1,2}\d[\da-f]|gfx\d+(?:-\d)?-generic)((?::(?:xnack|sramecc)[+-])*)")
_NVIDIA: Final = re.compile(r"(?:sm_?|compute_?)?(\d{1,2})\.?(\d[af]?)(?:-real|-virtual|\+ptx)?")


class Vendor(StrEnum):
    AMD = "AMD"
    NVIDIA = "NVIDIA"


class Arch(msgspec.Struct, frozen=True, order=True):
    name: str  # gfx942, sm_90a
    features: tuple[str, ...] = ()  # "xnack+", "sramecc-"; one that is left out may be on or off

    def __str__(self) -> str:
        return ":".join((self.name, *self.features))

    @property
    def vendor(self) -> Vendor:
        return Vendor.NVIDIA if self.name.startswith("sm_") else Vendor.AMD

    @property
    def chip(self) -> str:
        """The name without NVIDIA's suffix, which adds instructions but means the same hardware."""
        return self.name.rstrip("af") if self.vendor is Vendor.NVIDIA else self.name

    def runs_on(self, device: "Arch") -> bool:
        """Whether code that was built for this architecture was built for `device`."""
        members = _GENERIC_MEMBERS.get(self.name)
        if self.chip != device.chip and not (members and re.fullmatch(members, device.name)):
            return False
        settings = {*self.features, *device.features}
        return len({setting[:-1] for setting in settings}) == len(settings)


def parse_arch(text: str | int) -> Arch:
    """Takes what compilers and CMake take: gfx942:xnack-, sm_90a, compute_90, 90, 9.0, 90-real."""
    spelling = str(text).strip().lower()
    if amd := _AMD.fullmatch(spelling):
        return Arch(amd[1], tuple(sorted(amd[2].split(":")[1:])))
    if nvidia := _NVIDIA.fullmatch(spelling):
        return Arch(f"sm_{nvidia[1]}{nvidia[2]}")
    close = nearest(spelling, AMD_BY_MACHINE.values())
    hint = f'did you mean "{close}"?' if close else "write it as gfx942, gfx90a:xnack+ or sm_90"
    raise DrywarpError(f'"{text}" is not a GPU architecture', hint=hint)
