// A wave's quarter of the block's tile of c, multiplied with MFMA. Steps 5 and 7 use it.
#pragma once

#include "gemm/edges.cuh"
#include "gemm/swizzled_tile.cuh"

namespace tilekit::gpu {

constexpr int kThreads = 4 * kWarpSize;

template <class Item, int kCount>
using Vector = Item __attribute__((ext_vector_type(kCount)));

// Adds the product of 32 rows of a and 32 of b, over 32 bytes of k. A lane gives one chunk of one row of
// each. gfx942 takes half of that at a time. That reorders k, but alike for a and b.
__device__ inline void mfma(const Chunk& a, const Chunk& b, Vector<float, 16>& sums) {
  const auto x = bits_as<Vector<_Float16, 8>>(a), y = bits_as<Vector<_Float16, 8>>(b);
#ifdef __gfx950__
  sums = __builtin_amdgcn_mfma_f32_32x32x16_f16(x, y, sums, 0, 0, 0);
#else
  sums = __builtin_amdgcn_mfma_f32_32x32x8f16(x.lo, y.lo, sums, 0, 0, 0);
  sums = __builtin_amdgcn_mfma_f32_32x32x8f16(x.hi, y.hi, sums, 0, 0, 0);
#endif
}

__device__ inline void mfma(const Chunk& a, const Chunk& b, Vector<int32_t, 16>& sums) {
#ifdef __gfx950__
  const auto x = bits_as<Vector<int32_t, 4>>(a), y = bits_as<Vector<int32_t, 4>>(b);
  sums = __builtin_amdgcn_mfma_i32_32x32x32_i8(x, y, sums, 0, 0, 0);
#else
  const auto x = bits_as<Vector<int64_t, 2>>(a), y = bits_as<Vector<int64_t, 2>>(b);
  sums = __builtin_amdgcn_mfma_i32_32x32x16_i8(x.lo, y.lo, sums, 0, 0, 0);
  sums = __builtin_amdgcn_mfma_i32_32x32x16_i8(x.hi, y.hi, sums, 0, 0, 0);
#endif
}

template <class T>
class WarpTile {
 public:
  // The wave's 64 rows of a and 64 of b in one slice, 32 rows to a chunk.
  struct Fragments {
    Chunk a[2], b[2];
  };

  __device__ __forceinline__ static Fragments read(const Stage& stage, int slice) {
    const int row = lane_index() % 32, chunk = 2 * slice + lane_index() / 32;
    const Fragments parts = {{stage.a.at(top() + row, chunk), stage.a.at(top() + 32 + row, chunk)},
                             {stage.b.at(left() + row, chunk), stage.b.at(left() + 32 + row, chunk)}};
    // Without this the compiler puts the reads off, and no MFMA covers their latency.
    __builtin_amdgcn_sched_barrier(0);
    return parts;
  }

  __device__ __forceinline__ void multiply(const Fragments& parts) {
#pragma unroll
    for (int i = 0; i < 4; ++i) mfma(parts.a[i / 2], parts.b[i % 2], sums_[i / 2][i % 2]);
  }

  // A lane holds one column of each fragment. The two halves of the wave take turns at four rows.
  __device__ __forceinline__ void store(Sum<T>* c, const Shape& shape, int block_top, int block_left) const {
    const int first_row = block_top + top() + lane_index() / 32 * 4;
    const int column = block_left + left() + lane_index() % 32;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int row = first_row + i / 4 * 8 + i % 4;
      store_if_inside(c, shape, row, column, sums_[i / 16][0][i % 16]);
      store_if_inside(c, shape, row, column + 32, sums_[i / 16][1][i % 16]);
    }
  }

 private:
  __device__ static int top() { return warp_index() / 2 * 64; }
  __device__ static int left() { return warp_index() % 2 * 64; }

  Vector<Sum<T>, 16> sums_[2][2] = {};
};

}  // namespace tilekit::gpu
