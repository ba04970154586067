// The layout in shared memory from which matrix cores are fed.
#pragma once

#include "gemm/panel.cuh"

namespace tilekit::gpu {

// kTile rows of 64 bytes. Shared memory serves 128 bytes at a time, and matrix cores want the same chunk of
// eight rows. In plain rows those would share two groups of banks, and take four turns. So each pair of rows
// keeps its chunks in an order of its own. Padding would do too, but a load to LDS cannot skip gaps.
struct SwizzledTile {
  static constexpr int kChunks = 4;
  Chunk rows[kTile][kChunks];

  // Where a chunk is kept. The function is its own inverse.
  __device__ static int swizzle(int row, int chunk) { return chunk ^ (row >> 1 & 3); }

  __device__ const Chunk& at(int row, int chunk) const { return rows[row][swizzle(row, chunk)]; }
  __device__ void put(int row, int chunk, const Chunk& value) { rows[row][swizzle(row, chunk)] = value; }
};

// What a block multiplies in one trip along k. Matrix cores take it in two slices, of two chunks each.
struct alignas(128) Stage {
  SwizzledTile a, b;
};

template <class T>
constexpr int kStageDepth = SwizzledTile::kChunks * kChunkItems<T>;

}  // namespace tilekit::gpu
