"""The wait states that software must put between two instructions, because the hardware does not.

The figures are those of table 11 and section 7.5 in AMD's CDNA3 and CDNA4 ISA guides, and tests hold them
against LLVM's hazard recognizer. A pair on which the two disagree is a warning.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Final, NamedTuple

from drywarp.isa.effects import SCANNED_ARCHS, Role

MOST_PASSES: Final = 16

States = int | Callable[[int], int]  # a number, or one that follows from the first instruction's passes


class When(IntEnum):
    ALWAYS = 0
    OTHER_OPCODE = 1
    SAME_RANGE = 2
    OTHER_RANGE = 3
    SAME_RANGE_OTHER_PASSES = 4


class Rule(NamedTuple):
    name: str
    first: Role
    then: Role
    states: tuple[States, States, States]  # on gfx90a, gfx942 and gfx950
    text: str  # "{}" is the register
    when: When = When.ALWAYS
    disputed: bool = False

    def needed(self, arch: str, passes: int) -> int:
        states = self.states[SCANNED_ARCHS.index(arch)]
        return states if isinstance(states, int) else states(passes)


def _passes_plus(extra: int) -> States:
    return lambda passes: passes + extra


def _if_two_passes(passes: int) -> int:
    return 2 if passes == 2 else 0


_R = Role
_ANY_C: Final = _R.XDL_C | _R.F32_C | _R.F64_C
_ANY_RESULT: Final = _R.XDL_RESULT | _R.F32_RESULT | _R.F64_4X4_RESULT | _R.F64_16X16_RESULT
_ALU_READ: Final = _R.VALU_READ | _R.MATRIX_FACTOR
_OVERWRITE: Final = _R.VALU_WRITE | _R.LOADED
_ANY_USE: Final = _ALU_READ | _R.MEMORY_READ | _OVERWRITE
_XDL_LATENCY: Final = (_passes_plus(3), _passes_plus(3), lambda passes: 5 if passes == 2 else passes + 4)
_XDL_OVERLAP: Final = (_passes_plus(0), _passes_plus(1), _passes_plus(2))
_WIDE_OVERLAP: Final = (*_XDL_OVERLAP[:2], lambda passes: 3 if passes == 2 else passes + 2)
_PASSES: Final = _passes_plus(0)
_C_READ: Final = _passes_plus(-1)

_STORE: Final = "{} is overwritten while a wide store may still be reading it"
_RESULT: Final = "{} is used before a matrix instruction has written it"
_AS_C: Final = "{} is read as C before a matrix instruction has written it"
_C_IN_USE: Final = "{} is overwritten while a matrix instruction may still be reading it as C"
_PART: Final = "{} is read just after an instruction wrote a part of it"
_DOT: Final = "{} is used before a dot product has written it"

# fmt: off
RULES: Final = (
    Rule("S1", _R.VALU_WRITE, _R.VMEM_SCALAR_READ, (5, 5, 5), "vector memory reads {} just after a VALU wrote it"),
    Rule("S2", _R.VALU_WRITE, _R.VALU_SCALAR_READ, (0, 2, 2), "a VALU reads {} just after another wrote it"),
    Rule("S3", _R.VALU_WRITE, _R.LANE_SELECT, (4, 4, 4), "{} selects a lane just after a VALU wrote it"),
    Rule("S4", _R.VALU_WRITE, _R.DIVISION_VCC, (4, 4, 4), "v_div_fmas reads VCC just after a VALU wrote it"),
    Rule("S5", _R.VALU_WRITE, _R.DPP_SOURCE, (2, 2, 2), "DPP reads {} just after a VALU wrote it"),
    Rule("S6", _R.VALU_WRITE, _R.DPP_EXEC, (5, 5, 5), "DPP runs just after a VALU wrote EXEC"),
    Rule("S6", _R.VALU_WRITE, _R.LANE_EXEC, (0, 4, 4), "a lane is accessed just after a VALU wrote EXEC"),
    Rule("S7", _R.VALU_WRITE, _R.LANE_SOURCE, (0, 1, 1), "a lane of {} is read just after a VALU wrote it"),
    Rule("S8", _R.TRANSCENDENTAL_RESULT, _R.OTHER_THAN_TRANSCENDENTAL_READ, (0, 1, 1),
         "{} is read before a transcendental instruction has written it"),
    Rule("S9", _R.MOVED_RESULT, _R.VALU_READ, (0, 1, 1), _PART),
    Rule("S9", _R.NARROWED_RESULT, _R.VALU_READ, (0, 1, 1), _PART, disputed=True),
    Rule("S10", _R.SALU_WRITE, _R.M0_USE, (1, 1, 1), "M0 is used just after a scalar instruction wrote it"),
    Rule("S11", _R.WIDE_STORE_DATA, _R.VALU_WRITE, (1, 2, 2), _STORE),
    # An MFMA writes several passes after it issues, yet LLVM pads for it too.
    Rule("S11", _R.WIDE_STORE_DATA, _ANY_RESULT, (1, 2, 2), _STORE, disputed=True),
    # The ISA and LLVM 22 exempt this store, but llvm-project PR 197267 measured the hazard.
    Rule("S11", _R.WIDE_STORE_DATA_WITH_OFFSET, _R.VALU_WRITE, (0, 0, 1), _STORE, disputed=True),
    Rule("S12", _R.HWREG_WRITE, _R.HWREG_READ | _R.HWREG_WRITE, (2, 2, 2), "{} is used just after s_setreg"),
    Rule("S13", _R.VALU_WRITE, _R.SWAP_SOURCE, (0, 0, 2), "a lane swap reads {} just after a VALU wrote it"),
    Rule("S13", _R.VALU_WRITE, _R.SWAP_EXEC, (0, 0, 4), "a lane swap runs just after a VALU wrote EXEC"),

    Rule("M1", _R.OTHER_THAN_DOT_RESULT, _R.MATRIX_FACTOR | _ANY_C, (2, 2, 2),
         "a matrix instruction reads {} just after a VALU wrote it"),
    Rule("M1", _R.VALU_WRITE, _R.MATRIX_EXEC, (4, 4, 4), "a matrix instruction runs just after a VALU wrote EXEC"),
    Rule("M2", _R.XDL_RESULT, _ANY_USE, _XDL_LATENCY, _RESULT),
    Rule("M2", _R.F32_RESULT, _ANY_USE, (_passes_plus(3), _passes_plus(2), _passes_plus(2)), _RESULT),
    Rule("M2", _R.F64_4X4_RESULT, _ALU_READ | _OVERWRITE, (6, 6, 6), _RESULT),
    Rule("M2", _R.F64_4X4_RESULT, _R.MEMORY_READ, (9, 9, 9), _RESULT),
    Rule("M2", _R.F64_16X16_RESULT, _ALU_READ, (11, 11, 19), _RESULT),
    Rule("M2", _R.F64_16X16_RESULT, _OVERWRITE, (11, 11, 11), _RESULT),
    Rule("M2", _R.F64_16X16_RESULT, _R.VALU_WRITE, (0, 0, 19), _RESULT, disputed=True),
    Rule("M2", _R.F64_16X16_RESULT, _R.MEMORY_READ, (18, 18, 18), _RESULT),
    Rule("M3", _R.XDL_RESULT | _R.F32_RESULT, _ANY_C, (0, _if_two_passes, _if_two_passes), _AS_C, When.SAME_RANGE),
    Rule("M3", _R.F64_4X4_RESULT, _R.F64_C, (4, 4, 4), _AS_C, When.SAME_RANGE),
    Rule("M4", _R.XDL_RESULT, _R.XDL_C, _XDL_OVERLAP, _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.XDL_RESULT, _R.F32_C | _R.F64_C, _WIDE_OVERLAP, _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.XDL_RESULT, _R.F32_C | _R.F64_C, _XDL_OVERLAP, _AS_C, When.OTHER_RANGE, disputed=True),
    Rule("M4", _R.XDL_RESULT, _ANY_C, _XDL_OVERLAP, _AS_C, When.SAME_RANGE_OTHER_PASSES, disputed=True),
    Rule("M4", _R.XDL_RESULT | _R.F32_RESULT, _R.F64_C, (_passes_plus(1), 0, 0), _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.F32_RESULT, _R.F32_C | _R.F64_C, (_PASSES, _PASSES, _PASSES), _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.F32_RESULT, _R.XDL_C, (_PASSES, 0, 0), _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.F32_RESULT, _R.XDL_C, (0, _PASSES, _PASSES), _AS_C, When.OTHER_RANGE, disputed=True),
    Rule("M4", _R.F64_4X4_RESULT, _R.F64_C, (4, 4, 4), _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.F64_4X4_RESULT, _R.F32_C, (0, 4, 4), _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.F64_16X16_RESULT, _R.F64_C, (9, 9, 17), _AS_C, When.OTHER_RANGE),
    Rule("M4", _R.F64_16X16_RESULT, _R.F32_C, (0, 9, 17), _AS_C, When.OTHER_RANGE),
    Rule("M5", _R.XDL_C, _R.VALU_WRITE, (_C_READ, _C_READ, _C_READ), _C_IN_USE),
    Rule("M5", _R.F32_C, _R.VALU_WRITE, (_C_READ, 0, 0), _C_IN_USE),
    Rule("M6", _R.DOT_RESULT, _R.VALU_READ | _R.MEMORY_READ | _R.VALU_WRITE, (3, 3, 3), _DOT, When.OTHER_OPCODE),
    Rule("M6", _R.DOT_RESULT, _R.MATRIX_FACTOR | _ANY_C, (3, 3, 3), _DOT, disputed=True),
    Rule("M6", _R.DOT_RESULT, _R.DOT_FACTOR, (3, 3, 3), _DOT),
)
# fmt: on
