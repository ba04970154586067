    .text
    .globl loads
    .p2align 8
    .type loads,@function
loads:
    s_load_dwordx4 s[4:7], s[0:1], 0
    v_lshlrev_b32 v1, 2, v0
    s_waitcnt lgkmcnt(0)
    global_load_dword v2, v1, s[4:5]    ; hunter2-in-a-comment
    v_add_u32 v3, 1, v2
    v_mov_b32_dpp v4, v3 row_shr:1
    global_store_dword v1, v4, s[6:7]
    s_endpgm
    .size loads, .-loads

    .rodata
    .p2align 6
    .amdhsa_kernel loads
      .amdhsa_user_sgpr_kernarg_segment_ptr 1
      .amdhsa_next_free_sgpr 8
      .amdhsa_next_free_vgpr 8
      .amdhsa_accum_offset 8
    .end_amdhsa_kernel
