"""Sorts a mnemonic into its family. One that fits none is not modelled, and is never guessed at."""

import re
from collections.abc import Callable
from typing import Final

from drywarp.isa import memory
from drywarp.isa.effects import Effects
from drywarp.isa.form import Form
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.matrix import matrix
from drywarp.isa.scalar import SCALAR
from drywarp.isa.vector import vector_alu

_VECTOR_STEMS: Final = """
    accvgpr add add3 addc alignbit alignbyte and ashr ashrrev bcnt bfe bfi bfm bfrev bitop3 ceil clrexcp cmp cmpx
    cndmask cos cubeid cubema cubesc cubetc cvt div dot2 dot2c dot4 dot4c dot8 dot8c exp ffbh ffbl floor fma fmaak
    fmac fmamk fract frexp ldexp lerp log lshl lshlrev lshrrev mac mad madak madmk max max3 maximum3 mbcnt med3 min
    min3 minimum3 mov mqsad msad mul nop not or or3 pack perm permlane16 permlane32 pk prng qsad rcp readfirstlane
    readlane rndne rsq sad sat screen sin sqrt sub subb subbrev subrev swap trig trunc writelane xad xnor xor
""".split()  # noqa: SIM905

_FAMILIES: Final[dict[str, Callable[[Form], Effects]]] = {
    rf"v_({'|'.join(_VECTOR_STEMS)})(_\w+)?": vector_alu,
    r"(global|flat|scratch|t?buffer)_(load|store|atomic)_\w+": memory.vector_memory,
    r"buffer_(wbl2|inv|invl2|wbinvl1|wbinvl1_vol)": memory.cache_control,
    r"ds_\w+": memory.lds,
    r"s_((buffer_|scratch_)?(load|store|atomic)_\w+|mem(real)?time|dcache_\w+|atc_probe\w*)": memory.scalar_memory,
}


def effects_of(form: Form, arch: str) -> Effects:
    if form.mnemonic.startswith(("v_mfma", "v_smfmac")):
        return matrix(form, arch)
    for pattern, family in _FAMILIES.items():
        if re.fullmatch(pattern, form.mnemonic):
            return family(form)
    for pattern, effects in SCALAR.items():
        if re.fullmatch(pattern, form.mnemonic):
            return effects
    raise UnknownInstructionError(f"{form.mnemonic} is not modelled")
