// How a grid walks a flat array of any length: four floats to a load where it can, and else one.
#pragma once

#include "device.cuh"

namespace tilekit::gpu {

constexpr int kThreads = 256;
constexpr int kMostBlocks = 1024;  // enough to fill a GPU; with more items, each thread takes several

struct alignas(16) Quad {
  float x, y, z, w;
};

__device__ inline const Quad& quad_at(const float* address) {
  return *reinterpret_cast<const Quad*>(address);
}
__device__ inline Quad& quad_at(float* address) { return *reinterpret_cast<Quad*>(address); }

inline Launch flat_launch(int64_t count, Stream stream) {
  return {{blocks_for(count, 4 * kThreads, kMostBlocks)}, {kThreads}, stream};
}

// Calls `on_quad` with the first index of each of this thread's quads, and `on_item` for what is left over.
template <class OnQuad, class OnItem>
__device__ void walk(int64_t count, bool aligned, OnQuad on_quad, OnItem on_item) {
  const int thread = blockIdx.x * kThreads + threadIdx.x, threads = gridDim.x * kThreads;
  const int64_t in_quads = aligned ? count / 4 * 4 : 0;
#pragma unroll 1
  for (int64_t i = 4 * thread; i < in_quads; i += 4 * threads) on_quad(i);
#pragma unroll 1
  for (int64_t i = in_quads + thread; i < count; i += threads) on_item(i);
}

}  // namespace tilekit::gpu
