; out += a x, written by hand: axpy(const float *x, float *out, float a, unsigned count), for fewer than 2^30.
; Launch 256 threads for each 256 elements.
    .text
    .globl axpy
    .p2align 8
    .type axpy,@function
axpy:
    s_load_dwordx4 s[4:7], s[0:1], 0            ; x, out
    s_load_dwordx2 s[8:9], s[0:1], 16           ; a, count
    v_lshl_add_u32 v0, s2, 8, v0                ; this thread's element
    v_lshlrev_b32 v1, 2, v0                     ; and its offset
    s_waitcnt lgkmcnt(0)
    v_cmp_gt_u32 vcc, s9, v0
    s_and_saveexec_b64 s[10:11], vcc
    s_cbranch_execz .Ldone
    global_load_dword v2, v1, s[4:5]
    global_load_dword v3, v1, s[6:7]
    s_waitcnt vmcnt(0)
    v_fmac_f32 v3, s8, v2
    global_store_dword v1, v3, s[6:7]
.Ldone:
    s_endpgm
    .size axpy, .-axpy

    .rodata
    .p2align 6
    .amdhsa_kernel axpy
      .amdhsa_user_sgpr_kernarg_segment_ptr 1
      .amdhsa_kernarg_size 24
      .amdhsa_next_free_sgpr 12
      .amdhsa_next_free_vgpr 4
      .amdhsa_accum_offset 4
    .end_amdhsa_kernel

    .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: axpy
    .symbol: axpy.kd
    .wavefront_size: 64
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .sgpr_count: 18
    .vgpr_count: 4
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .args:
      - {.name: x, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: out, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 16, .size: 4, .value_kind: by_value}
      - {.name: count, .offset: 20, .size: 4, .value_kind: by_value}
    .end_amdgpu_metadata
