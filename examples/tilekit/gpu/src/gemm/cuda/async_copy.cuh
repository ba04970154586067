// Copies from global to shared memory that pass through no register: cp.async, with a group for each stage.
#pragma once

#include "gemm/cuda/warp_tile.cuh"

namespace tilekit::gpu {

template <class T>
__device__ __forceinline__ void copy_async(SwizzledTile& tile, const Panel<T>& panel, int start) {
  const int chunk = threadIdx.x % SwizzledTile::kChunks;
#pragma unroll
  for (int top = 0; top < kTile; top += kThreads / SwizzledTile::kChunks) {
    const int row = top + threadIdx.x / SwizzledTile::kChunks;
    // No one on this SM reads these bytes again, so they bypass L1. The next stage's come into L2 with them.
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;"
                 :
                 : "r"(shared_address(&tile.at(row, chunk))),
                   "l"(panel.row(row) + start + chunk * kChunkItems<T>)
                 : "memory");
  }
}

template <class T>
__device__ __forceinline__ void copy_async(Stage& stage, const Panel<T>& a, const Panel<T>& b, int start) {
  copy_async(stage.a, a, start);
  copy_async(stage.b, b, start);
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for this thread's copies, but for those of the newest kStages.
template <int kStages>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(kStages) : "memory");
}

}  // namespace tilekit::gpu
