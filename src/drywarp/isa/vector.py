"""The effects of vector ALU instructions, less the matrix ones."""

import re
from typing import Final

from drywarp.isa.effects import NO_IMPLICIT, Effects, Role
from drywarp.isa.form import Form
from drywarp.isa.registers import EXEC, VCC, File, Registers

_WRITE: Final = Role.WRITE | Role.VALU_WRITE
_TWO_RESULTS: Final = re.compile(r"v_(\w+_co_u32|div_scale|mad_[iu]64_[iu]32)")
_ENDS_IN_MASK: Final = re.compile(r"v_(cndmask|addc|subb|subbrev)_")
_TRANSCENDENTAL: Final = re.compile(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_")
_ACCUMULATES: Final = re.compile(r"v_(f?mac|pk_fmac|dot\dc|cvt_pkaccum)_")
_SWAPS: Final = re.compile(r"v_(permlane\d+_)?swap_")
# These write one byte or one half, chosen by op_sel, and keep the rest of the register.
_WRITES_A_PART: Final = re.compile(
    r"v_(fma_mix(lo|hi)|cvt_(pk|sr)_[bf][fp]8|cvt_sr_b?f16|cvt_scalef32_(f16|(sr_)?(pk_)?([bf][fp]8|fp4)))_"
)
_LOWEST_BITS: Final = ("BYTE_0", "WORD_0")


def vector_alu(form: Form) -> Effects:
    mnemonic = form.mnemonic
    if not form.files:
        return Effects()
    vector_read = Role.READ | Role.VALU_READ
    if not _TRANSCENDENTAL.match(mnemonic):
        vector_read |= Role.OTHER_THAN_TRANSCENDENTAL_READ
    if mnemonic.endswith("_dpp"):
        vector_read |= Role.DPP_SOURCE
    roles = [vector_read if file is File.VECTOR else Role.READ | Role.VALU_SCALAR_READ for file in form.files]

    if _SWAPS.match(mnemonic):
        crosses_lanes = Role.SWAP_SOURCE if "permlane" in mnemonic else Role.NONE
        roles = [role | _WRITE | Role.OTHER_THAN_DOT_RESULT | crosses_lanes for role in roles]
    else:
        roles[0] = _result(form, vector_read)
    if _TWO_RESULTS.match(mnemonic):
        roles[1] = _WRITE
    if _ENDS_IN_MASK.match(mnemonic):
        roles[-1] = Role.READ
    if mnemonic.startswith("v_dot"):
        roles[1:3] = (role | Role.DOT_FACTOR for role in roles[1:3])
    if mnemonic.startswith(("v_readlane", "v_readfirstlane")):
        roles[1] |= Role.LANE_SOURCE if form.files[1] is File.VECTOR else Role.NONE
    if mnemonic.startswith(("v_readlane", "v_writelane")):
        roles[2] |= Role.LANE_SELECT
    return Effects(tuple(roles), _implicit(mnemonic))


def _result(form: Form, vector_read: Role) -> Role:
    role = _WRITE
    if _ACCUMULATES.match(form.mnemonic):
        role |= vector_read
    if _WRITES_A_PART.match(form.mnemonic) or form.modifier("dst_unused") == "UNUSED_PRESERVE":
        role |= vector_read & ~Role.DPP_SOURCE
    if _TRANSCENDENTAL.match(form.mnemonic):
        role |= Role.TRANSCENDENTAL_RESULT
    role |= Role.DOT_RESULT if form.mnemonic.startswith("v_dot") else Role.OTHER_THAN_DOT_RESULT
    return role | _placement(form)


def _placement(form: Form) -> Role:
    """Where in its register the result goes, if that is not all of it."""
    if (selection := form.modifier("dst_sel")) not in (None, "DWORD"):
        return Role.NARROWED_RESULT if selection in _LOWEST_BITS else Role.MOVED_RESULT
    if form.mnemonic.startswith("v_fma_mixhi"):  # LLVM pads it only if its first source is a half too
        return Role.MOVED_RESULT if (form.modifier("op_sel_hi") or "").startswith("[1") else Role.NONE
    # op_sel has a bit for each source, then one for the result. Narrow conversions choose a byte with two.
    bits = (form.modifier("op_sel") or "").strip("[]").split(",")
    first = (
        2
        if form.mnemonic.startswith("v_cvt") and _WRITES_A_PART.match(form.mnemonic)
        else len(form.files) - 1
    )
    return Role.MOVED_RESULT if "1" in bits[first:] else Role.NONE


def _implicit(mnemonic: str) -> tuple[Registers, Role]:
    if mnemonic.startswith("v_cmpx"):
        return (EXEC, _WRITE)
    if mnemonic.startswith("v_div_fmas"):
        return (VCC, Role.READ | Role.DIVISION_VCC)
    if mnemonic.startswith(("v_readlane", "v_readfirstlane", "v_writelane")):
        return (EXEC, Role.LANE_EXEC)
    if mnemonic.startswith("v_permlane"):
        return (EXEC, Role.SWAP_EXEC)
    return (EXEC, Role.DPP_EXEC) if mnemonic.endswith("_dpp") else NO_IMPLICIT
