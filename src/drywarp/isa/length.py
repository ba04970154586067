"""Where one gfx9 instruction ends and the next begins."""

_LITERAL, _DPP, _SDWA = 0xFF, 0xFA, 0xF9  # source operands that announce a second word


def instruction_length(word: int, third_word: int) -> int:
    """In words ("Microcode Formats" in the ISA guides). LLVM must agree, or the encoding counts as undecoded."""
    if word >> 31 == 0:  # VOP1, VOP2 and VOPC
        has_constant = word >> 25 in (0x17, 0x18, 0x24, 0x25)  # v_fmamk and its kin
        return 2 if has_constant or word & 0x1FF in (_LITERAL, _DPP, _SDWA) else 1
    if word >> 30 == 0b11:
        return 4 if word >> 16 == 0xD3AC and third_word >> 16 in (0xD3AD, 0xD3AE) else 2  # v_mfma_scale
    if word >> 23 == 0x17F:  # SOPP
        return 1
    if word >> 23 == 0x17D:  # SOP1
        return 2 if word & 0xFF == _LITERAL else 1
    if word >> 28 == 0xB and word >> 23 != 0x17E:  # SOPK
        return 2 if word >> 23 == 0x174 else 1  # s_setreg_imm32_b32
    return 2 if word & 0xFF == _LITERAL or word >> 8 & 0xFF == _LITERAL else 1  # SOP2 and SOPC
