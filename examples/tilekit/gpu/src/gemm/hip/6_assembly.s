; Step 6 for AMD: step 5 written by hand, with every register chosen and every wait counted.
;
;   gemm_assembly(const T* a, const T* b, Sum<T>* c, Shape shape)
;
; T is fp16, or INT8 if the symbol INT8 is defined. Along k the kernel counts bytes, so the two differ in one
; instruction. A block is four waves. It computes 128 x 128 sums, from tiles of 128 rows and 64 bytes that are
; laid out as SwizzledTile is. LDS holds two stages, each a tile of a and then one of b.

.ifdef INT8
    .set LOG2_ITEM, 0
    .macro mfma operands:vararg
        v_mfma_i32_32x32x16_i8 \operands
    .endm
.else
    .set LOG2_ITEM, 1
    .macro mfma operands:vararg
        v_mfma_f32_32x32x8_f16 \operands
    .endm
.endif

.set ROW_BYTES, 64
.set TILE_BYTES, 128 * ROW_BYTES
.set STAGE_BYTES, 2 * TILE_BYTES

; Scalar registers. The hardware sets the first four, and the arguments fill the next twelve.
.set ARGUMENTS, 0
.set LEFT, 2                ; the block's x, and then its first column
.set TOP, 3                 ; the block's y, and then its first row
.set A, 4
.set B, 6
.set C, 8
.set M, 10
.set N, 11
.set K, 12                  ; and then the bytes of each row that are still to be fetched
.set LDA, 13
.set LDB, 14
.set LDC, 15
.set INSIDE, 16             ; two masks: the lanes whose left, and whose right, column lies in c
.set SPARE, 20
.set STARTED, 21            ; whether LDS holds a tile yet

; Vector registers. The sums are a[0:63]: four fragments of 32 x 32.
.set THREAD, 0
.set CHUNK, 1               ; the first byte, in a tile's row, of the chunks that this thread copies
.set ROW, 2                 ; its row of a in the block's tile, as MFMA's operand
.set COLUMN, 3              ; and its row of b
.set WRITE, 4               ; where it writes in LDS
.set HALF, 5                ; which half of its wave it is in
.set READ_A, 6              ; where it reads in LDS, for each of the two slices
.set READ_B, 8
.set TEMP, 10               ; six
.set SOURCE, 16             ; four pointers: two rows of a, 64 apart, and two of b
.set NEXT, 24               ; a chunk from each
.set PARTS, 40              ; for each slice four chunks: two of a, 32 rows apart, and two of b

; Points at this thread's chunk of a row. Rows past the edge repeat the last one, as in Panel.
.macro point which, matrix, stride, rows, first, offset
    s_sub_u32 s[SPARE], s[\rows], 1
    v_add3_u32 v[TEMP+1], v[TEMP], s[\first], \offset
    v_min_u32 v[TEMP+1], s[SPARE], v[TEMP+1]
    v_lshl_add_u64 v[TEMP+4:TEMP+5], v[TEMP+2:TEMP+3], 0, s[\matrix:\matrix+1]
    v_mad_u64_u32 v[SOURCE+2*\which:SOURCE+2*\which+1], vcc, v[TEMP+1], s[\stride], v[TEMP+4:TEMP+5]
.endm

; The address in a tile of a row's chunk.
.macro swizzled address, row, chunk
    v_bfe_u32 v[\address], v[\row], 1, 2
    v_xor_b32 v[\address], v[\address], v[\chunk]
    v_lshl_add_u32 v[\address], v[\row], 2, v[\address]
    v_lshlrev_b32 v[\address], 4, v[\address]
.endm

.macro advance_sources bytes
    .irp i, 0, 2, 4, 6
        v_lshl_add_u64 v[SOURCE+\i:SOURCE+\i+1], v[SOURCE+\i:SOURCE+\i+1], 0, \bytes
    .endr
.endm

.macro read_slice slice
    ds_read_b128 v[PARTS+16*\slice+0:PARTS+16*\slice+3], v[READ_A+\slice]
    ds_read_b128 v[PARTS+16*\slice+4:PARTS+16*\slice+7], v[READ_A+\slice] offset:32*ROW_BYTES
    ds_read_b128 v[PARTS+16*\slice+8:PARTS+16*\slice+11], v[READ_B+\slice] offset:TILE_BYTES
    ds_read_b128 v[PARTS+16*\slice+12:PARTS+16*\slice+15], v[READ_B+\slice] offset:TILE_BYTES+32*ROW_BYTES
.endm

; Half of each chunk at a time. The four fragments take turns, so no MFMA waits for the one before it.
.macro multiply_slice slice
    .irp half, 0, 2
        .irp i, 0, 1, 2, 3
            .set FROM_A, PARTS + 16*\slice + 4*(\i/2) + \half
            .set FROM_B, PARTS + 16*\slice + 8 + 4*(\i%2) + \half
            mfma a[16*\i:16*\i+15], v[FROM_A:FROM_A+1], v[FROM_B:FROM_B+1], a[16*\i:16*\i+15]
        .endr
    .endr
.endm

    .text
    .globl gemm_assembly
    .p2align 8
    .type gemm_assembly,@function
gemm_assembly:
    s_load_dwordx8 s[A:N], s[ARGUMENTS:ARGUMENTS+1], 0
    s_load_dwordx4 s[K:LDC], s[ARGUMENTS:ARGUMENTS+1], 32
    s_lshl_b32 s[LEFT], s[LEFT], 7
    s_lshl_b32 s[TOP], s[TOP], 7

    ; While the arguments arrive: what the thread reads from LDS, and what it writes there.
    v_bfe_u32 v[HALF], v[THREAD], 5, 1
    v_and_b32 v[TEMP], 31, v[THREAD]
    v_lshrrev_b32 v[ROW], 7, v[THREAD]
    v_lshl_add_u32 v[ROW], v[ROW], 6, v[TEMP]
    v_and_or_b32 v[COLUMN], v[THREAD], 64, v[TEMP]
    swizzled READ_A, ROW, HALF
    swizzled READ_B, COLUMN, HALF
    v_xor_b32 v[READ_A+1], 32, v[READ_A]
    v_xor_b32 v[READ_B+1], 32, v[READ_B]
    v_lshrrev_b32 v[TEMP], 2, v[THREAD]
    v_and_b32 v[CHUNK], 3, v[THREAD]
    swizzled WRITE, TEMP, CHUNK
    v_lshlrev_b32 v[CHUNK], 4, v[CHUNK]
    v_mov_b32 v[TEMP+2], v[CHUNK]
    v_mov_b32 v[TEMP+3], 0

    s_waitcnt lgkmcnt(0)
    .irp size, K, LDA, LDB
        s_lshl_b32 s[\size], s[\size], LOG2_ITEM
    .endr
    s_lshl_b32 s[LDC], s[LDC], 2
    point 0, A, LDA, M, TOP, 0
    point 1, A, LDA, M, TOP, 64
    point 2, B, LDB, N, LEFT, 0
    point 3, B, LDB, N, LEFT, 64

    .set SUM, 0
    .rept 64
        v_accvgpr_write_b32 a[SUM], 0
        .set SUM, SUM + 1
    .endr
    s_cmp_eq_u32 s[K], 0
    s_cbranch_scc1 .Lstore
    s_mov_b32 s[STARTED], 0

    ; Each trip fetches a tile into registers, multiplies the one before it, and then puts the new one in LDS.
.Lfetch:
    s_cmp_lt_i32 s[K], ROW_BYTES
    s_cbranch_scc1 .Lgather
    global_load_dwordx4 v[NEXT+0:NEXT+3], v[SOURCE+0:SOURCE+1], off     ; these need no alignment
    global_load_dwordx4 v[NEXT+4:NEXT+7], v[SOURCE+2:SOURCE+3], off
    global_load_dwordx4 v[NEXT+8:NEXT+11], v[SOURCE+4:SOURCE+5], off
    global_load_dwordx4 v[NEXT+12:NEXT+15], v[SOURCE+6:SOURCE+7], off
    advance_sources ROW_BYTES
.Lfetched:
    s_cmp_eq_u32 s[STARTED], 0
    s_cbranch_scc1 .Lpublish

.Lmultiply:
    read_slice 0
    read_slice 1
    s_waitcnt lgkmcnt(4)                        ; the second slice may still be on its way
    multiply_slice 0
    s_waitcnt lgkmcnt(0)
    multiply_slice 1
    s_cmp_le_i32 s[K], 0
    s_cbranch_scc1 .Lstore
    .irp address, WRITE, READ_A, READ_A+1, READ_B, READ_B+1
        v_xor_b32 v[\address], STAGE_BYTES, v[\address]
    .endr

.Lpublish:
    s_waitcnt vmcnt(3)                          ; loads end in order, so each chunk goes on as it arrives
    ds_write_b128 v[WRITE], v[NEXT+0:NEXT+3]
    s_waitcnt vmcnt(2)
    ds_write_b128 v[WRITE], v[NEXT+4:NEXT+7] offset:64*ROW_BYTES
    s_waitcnt vmcnt(1)
    ds_write_b128 v[WRITE], v[NEXT+8:NEXT+11] offset:TILE_BYTES
    s_waitcnt vmcnt(0)
    ds_write_b128 v[WRITE], v[NEXT+12:NEXT+15] offset:TILE_BYTES+64*ROW_BYTES
    s_mov_b32 s[STARTED], 1
    s_sub_i32 s[K], s[K], ROW_BYTES
    s_waitcnt lgkmcnt(0)                        ; a barrier waits for waves, and not for their writes
    s_barrier
    s_cmp_gt_i32 s[K], 0
    s_cbranch_scc1 .Lfetch
    s_branch .Lmultiply

    ; The last tile, if k cuts it short. Bytes are shifted into the chunks one by one, zeros past the row's end.
.Lgather:
    s_mov_b32 s[SPARE], 0
.Lgather_byte:
    .irp i, 0, 1, 2, 3
        v_mov_b32 v[TEMP+\i], 0
    .endr
    v_add_u32 v[TEMP+4], s[SPARE], v[CHUNK]
    v_cmp_gt_i32 vcc, s[K], v[TEMP+4]
    s_mov_b64 exec, vcc
    .irp i, 0, 1, 2, 3
        global_load_ubyte v[TEMP+\i], v[SOURCE+2*\i:SOURCE+2*\i+1], off
    .endr
    s_mov_b64 exec, -1
    advance_sources 1
    s_waitcnt vmcnt(0)
    .irp i, 0, 1, 2, 3
        v_alignbyte_b32 v[NEXT+4*\i+0], v[NEXT+4*\i+1], v[NEXT+4*\i+0], 1
        v_alignbyte_b32 v[NEXT+4*\i+1], v[NEXT+4*\i+2], v[NEXT+4*\i+1], 1
        v_alignbyte_b32 v[NEXT+4*\i+2], v[NEXT+4*\i+3], v[NEXT+4*\i+2], 1
        v_alignbyte_b32 v[NEXT+4*\i+3], v[TEMP+\i], v[NEXT+4*\i+3], 1
    .endr
    s_add_u32 s[SPARE], s[SPARE], 1
    s_cmp_lt_u32 s[SPARE], 16
    s_cbranch_scc1 .Lgather_byte
    s_branch .Lfetched

    ; A lane holds one column of each fragment, and the halves of a wave take turns at four rows. Working out
    ; where also gives the last MFMA the time that it needs before a store may read its sums.
.Lstore:
    v_and_b32 v[ROW], 64, v[ROW]
    v_lshl_add_u32 v[ROW], v[HALF], 2, v[ROW]
    v_add_u32 v[ROW], s[TOP], v[ROW]
    v_add_u32 v[COLUMN], s[LEFT], v[COLUMN]
    v_add_u32 v[TEMP], 32, v[COLUMN]
    v_cmp_gt_i32 s[INSIDE:INSIDE+1], s[N], v[COLUMN]
    v_cmp_gt_i32 s[INSIDE+2:INSIDE+3], s[N], v[TEMP]
    v_mad_u64_u32 v[TEMP:TEMP+1], vcc, v[COLUMN], 4, s[C:C+1]
    v_mad_u64_u32 v[TEMP:TEMP+1], vcc, v[ROW], s[LDC], v[TEMP:TEMP+1]
    v_sub_u32 v[ROW], s[M], v[ROW]              ; how many rows c has from this lane's first on
    .set SUM, 0
    .rept 32
        .set DOWN, SUM / 4 * 8 + SUM % 4
        .set FROM, SUM / 16 * 32 + SUM % 16
        v_mad_u64_u32 v[TEMP+2:TEMP+3], vcc, s[LDC], DOWN, v[TEMP:TEMP+1]
        v_cmp_lt_i32 vcc, DOWN, v[ROW]
        s_and_b64 exec, vcc, s[INSIDE:INSIDE+1]
        global_store_dword v[TEMP+2:TEMP+3], a[FROM], off
        s_and_b64 exec, vcc, s[INSIDE+2:INSIDE+3]
        global_store_dword v[TEMP+2:TEMP+3], a[FROM+16], off offset:32*4
        s_mov_b64 exec, -1
        .set SUM, SUM + 1
    .endr
    s_endpgm
    .size gemm_assembly, .-gemm_assembly

    .rodata
    .p2align 6
    .amdhsa_kernel gemm_assembly
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_y 1
        .amdhsa_kernarg_size 48
        .amdhsa_group_segment_fixed_size 2 * STAGE_BYTES
        .amdhsa_next_free_sgpr STARTED + 1
        .amdhsa_accum_offset PARTS + 32
        .amdhsa_next_free_vgpr PARTS + 32 + 64
        .amdhsa_float_denorm_mode_32 3
    .end_amdhsa_kernel

    .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: gemm_assembly
    .symbol: gemm_assembly.kd
    .wavefront_size: 64
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .sgpr_count: 28
    .vgpr_count: 136
    .agpr_count: 64
    .kernarg_segment_size: 48
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 32768
    .private_segment_fixed_size: 0
    .args:
      - {.name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: c, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: shape, .offset: 24, .size: 24, .value_kind: by_value}
    .end_amdgpu_metadata
