// Lets clang compile the HIP kernels of tests/emulator/kernels for NVIDIA. Those that need waves of 64 give nonsense.
#define __HIP__
#define __builtin_amdgcn_workitem_id_x __nvvm_read_ptx_sreg_tid_x
#define __builtin_amdgcn_workitem_id_y __nvvm_read_ptx_sreg_tid_y
#define __builtin_amdgcn_workitem_id_z __nvvm_read_ptx_sreg_tid_z
#define __builtin_amdgcn_workgroup_id_x __nvvm_read_ptx_sreg_ctaid_x
#define __builtin_amdgcn_workgroup_id_y __nvvm_read_ptx_sreg_ctaid_y
#define __builtin_amdgcn_workgroup_id_z __nvvm_read_ptx_sreg_ctaid_z
#define __builtin_amdgcn_workgroup_size_x __nvvm_read_ptx_sreg_ntid_x
#define __builtin_amdgcn_workgroup_size_y __nvvm_read_ptx_sreg_ntid_y
#define __builtin_amdgcn_workgroup_size_z __nvvm_read_ptx_sreg_ntid_z
#define __builtin_amdgcn_grid_size_x() __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_nctaid_x()
#define __builtin_amdgcn_grid_size_y() __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_nctaid_y()
#define __builtin_amdgcn_grid_size_z() __nvvm_read_ptx_sreg_ntid_z() * __nvvm_read_ptx_sreg_nctaid_z()

#define __syncthreads synchronize_block
#define __builtin_amdgcn_s_barrier() asm volatile("bar.sync 0;" ::: "memory")
#define __builtin_amdgcn_fence(order, scope) if (order == __ATOMIC_SEQ_CST) __nvvm_membar_gl()
#define __builtin_amdgcn_s_sleep(time) asm volatile("nanosleep.u32 64;")
#define __builtin_amdgcn_rsqf __nvvm_rsqrt_approx_f
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4

#define __builtin_amdgcn_mbcnt_lo(mask, base) 0
#define __builtin_amdgcn_mbcnt_hi(mask, base) 0
#define __builtin_amdgcn_ballot_w64(vote) 0
#define __builtin_amdgcn_ds_bpermute(from, value) value
#define __builtin_amdgcn_ds_permute(to, value) value
#define __builtin_amdgcn_ds_swizzle(value, pattern) value
#define __builtin_amdgcn_readlane(value, lane) value
#define __builtin_amdgcn_readfirstlane(value) value
#define __builtin_amdgcn_update_dpp(...) 0
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) 0
#define __builtin_amdgcn_sdot4(...) 0
#define __builtin_amdgcn_fdot2(...) 0

// These would need NVIDIA's math library.
#define __builtin_expf(x) __nvvm_ex2_approx_f((x) * 1.44269504f)
#define __builtin_exp2f(x) 0
#define __builtin_log2f(x) 0
#define __builtin_logf(x) 0
#define __builtin_amdgcn_sinf(x) 0
