"""One numbering for all of a wave's registers."""

import functools
from enum import IntEnum, auto
from typing import Final, NamedTuple

# Scalar registers keep the hardware's operand numbers, and the other files follow.
FIRST_VGPR: Final = 128
FIRST_AGPR: Final = FIRST_VGPR + 256
FIRST_HWREG: Final = FIRST_AGPR + 256  # those of s_setreg and s_getreg
FIRST_TTMP: Final = 108


class File(IntEnum):
    SCALAR = auto()
    VECTOR = auto()
    HARDWARE = auto()


class Registers(NamedTuple):
    first: int
    end: int

    @property
    def file(self) -> File:
        return (
            File.SCALAR
            if self.first < FIRST_VGPR
            else File.VECTOR
            if self.first < FIRST_HWREG
            else File.HARDWARE
        )


def _pair(name: str, first: int) -> dict[str, Registers]:
    halves = {f"{name}_lo": Registers(first, first + 1), f"{name}_hi": Registers(first + 1, first + 2)}
    return {name: Registers(first, first + 2), **halves}


NAMED: Final = {
    **_pair("flat_scratch", 102),
    **_pair("xnack_mask", 104),
    **_pair("vcc", 106),
    **_pair("exec", 126),
    "m0": Registers(124, 125),
}
VCC: Final = NAMED["vcc"]
EXEC: Final = NAMED["exec"]
M0: Final = NAMED["m0"]
NO_REGISTERS: Final = Registers(0, 0)
NUMBERED: Final = {"s": 0, "ttmp": FIRST_TTMP, "v": FIRST_VGPR, "a": FIRST_AGPR}


@functools.cache
def register_name(number: int) -> str:
    if number >= FIRST_HWREG:
        return f"hwreg({number - FIRST_HWREG})"
    for name, registers in NAMED.items():
        if registers == (number, number + 1):
            return name
    prefix, first = next(item for item in reversed(NUMBERED.items()) if number >= item[1])
    return f"{prefix}{number - first}"
