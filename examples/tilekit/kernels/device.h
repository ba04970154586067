// The little of HIP that these kernels need, in terms of clang's builtins.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))

__device__ inline int thread_x() { return __builtin_amdgcn_workitem_id_x(); }
__device__ inline int thread_y() { return __builtin_amdgcn_workitem_id_y(); }
__device__ inline int block_x() { return __builtin_amdgcn_workgroup_id_x(); }
__device__ inline int block_y() { return __builtin_amdgcn_workgroup_id_y(); }

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
