.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl early
.p2align 8
.type early,@function
early:
global_load_dword v3, v1, s[6:7]
v_mov_b32 v4, v3
s_endpgm
.size early, .-early
.rodata
.p2align 6
.amdhsa_kernel early
.amdhsa_next_free_sgpr 96
.amdhsa_next_free_vgpr 8
.amdhsa_accum_offset 8
.amdhsa_group_segment_fixed_size 0

.end_amdhsa_kernel
