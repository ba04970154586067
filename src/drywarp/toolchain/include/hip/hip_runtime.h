// Stands in for ROCm when `drywarp compile` builds kernels with a plain clang. HIP's own header for hipRTC has the
// language. This adds the device library's indices, and enough of the host API for a function that launches.
#pragma once

#define dim3 hiprtc_dim3  // that one cannot be made from a number
#include <hiprtc_runtime.h>
#undef dim3
#include <stddef.h>
#include <stdint.h>

#define DRYWARP_BY_AXIS(name, x, y, z)                                                     \
  extern "C" __device__ inline __attribute__((always_inline)) size_t name(unsigned axis) { \
    return axis == 0 ? (x) : axis == 1 ? (y) : (z);                                        \
  }
#define DRYWARP_BUILTIN(name, of) \
  DRYWARP_BY_AXIS(name, __builtin_amdgcn_##of##_x(), __builtin_amdgcn_##of##_y(), __builtin_amdgcn_##of##_z())
#define DRYWARP_GROUPS(axis) (__builtin_amdgcn_grid_size_##axis() / __builtin_amdgcn_workgroup_size_##axis())

DRYWARP_BUILTIN(__ockl_get_local_id, workitem_id)
DRYWARP_BUILTIN(__ockl_get_group_id, workgroup_id)
DRYWARP_BUILTIN(__ockl_get_local_size, workgroup_size)
DRYWARP_BY_AXIS(__ockl_get_num_groups, DRYWARP_GROUPS(x), DRYWARP_GROUPS(y), DRYWARP_GROUPS(z))

struct dim3 {
  uint32_t x, y, z;
  constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
  template <typename Index, typename = decltype(Index::x)>
  __device__ dim3(const Index& index) : x(index.x), y(index.y), z(index.z) {}
};
enum hipError_t { hipSuccess };
typedef struct ihipStream_t* hipStream_t;
extern "C" {
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t stream = nullptr);
hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t shared = 0, hipStream_t stream = nullptr);
hipError_t hipGetLastError();
hipError_t hipDeviceSynchronize();
hipError_t hipStreamSynchronize(hipStream_t stream);
}
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
  kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)
