// What every kernel includes. It hides the few differences between CUDA and HIP.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "host/launch.h"

namespace tilekit::gpu {

#ifdef __HIP__
constexpr int kWarpSize = 64;
__device__ inline float shuffle_xor(float value, int mask) { return __shfl_xor(value, mask); }
#else
constexpr int kWarpSize = 32;
__device__ inline float shuffle_xor(float value, int mask) { return __shfl_xor_sync(~0u, value, mask); }
#endif

constexpr float kInfinity = __builtin_huge_valf();

// In a block of one dimension.
__device__ inline int lane_index() { return threadIdx.x % kWarpSize; }
__device__ inline int warp_index() { return threadIdx.x / kWarpSize; }

// Rows, columns and strides fit in 32 bits, but their products need not.
template <class T>
__device__ T* row_of(T* matrix, int row, int stride) {
  return matrix + int64_t{row} * stride;
}

// Whether the widest loads and stores, of 16 bytes, can use this address.
__device__ inline bool is_aligned(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % 16 == 0;
}

// The same bits as another type. std::bit_cast is for the host only.
template <class To, class From>
__device__ To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace tilekit::gpu
