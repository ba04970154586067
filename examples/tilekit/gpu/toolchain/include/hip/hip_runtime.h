// Stands in for HIP's header where there is a clang but no ROCm. It has the little that tilekit's kernels
// use, in terms of clang's builtins, and includes nothing. Compile with -nogpuinc -nogpulib.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))

// clang gives each kernel a stub on the host, which calls this.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, struct ihipStream_t*);

#define TILEKIT_INDEX(name, X, Y)                    \
  struct name##_t {                                  \
    __declspec(property(get = get_x)) unsigned x;    \
    __declspec(property(get = get_y)) unsigned y;    \
    static __device__ unsigned get_x() { return X; } \
    static __device__ unsigned get_y() { return Y; } \
  };                                                 \
  extern const __device__ __attribute__((weak)) name##_t name
TILEKIT_INDEX(threadIdx, __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y());
TILEKIT_INDEX(blockIdx, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y());
TILEKIT_INDEX(gridDim, __builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x(),
              __builtin_amdgcn_grid_size_y() / __builtin_amdgcn_workgroup_size_y());
#undef TILEKIT_INDEX

// `nodebug` gives these the source line of their caller, which is the one that a finding should name.
#define TILEKIT_INTRINSIC __device__ __forceinline__ __attribute__((nodebug))

TILEKIT_INTRINSIC void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

TILEKIT_INTRINSIC float __shfl_xor(float value, int mask) {
  const int lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  const int bits = __builtin_amdgcn_ds_bpermute(4 * (lane ^ mask), __builtin_bit_cast(int, value));
  return __builtin_bit_cast(float, bits);
}

TILEKIT_INTRINSIC int min(int a, int b) { return a < b ? a : b; }
TILEKIT_INTRINSIC float copysignf(float x, float sign) { return __builtin_copysignf(x, sign); }
TILEKIT_INTRINSIC float expf(float x) { return __builtin_expf(x); }
TILEKIT_INTRINSIC float fabsf(float x) { return __builtin_fabsf(x); }
TILEKIT_INTRINSIC float sqrtf(float x) { return __builtin_sqrtf(x); }

#undef TILEKIT_INTRINSIC
