// A warp's quarter of the block's tile of c, multiplied with ldmatrix and mma.sync. Steps 6 and 7 use it.
// The layouts are those of "Matrix Fragments for mma.m16n8k16" in the PTX ISA. INT8's m16n8k32 has the same
// ones, counted in bytes.
#pragma once

#include "gemm/steps.h"
#include "gemm/swizzled_tile.cuh"

namespace tilekit::gpu {

constexpr int kThreads = 4 * kWarpSize;

__device__ inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// Loads four matrices of 8 rows and 16 bytes. Each lane names one row, and gets one word of each matrix.
__device__ inline Chunk ldmatrix(const Chunk& row) {
  Chunk loaded;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(loaded.word[0]), "=r"(loaded.word[1]), "=r"(loaded.word[2]), "=r"(loaded.word[3])
               : "r"(shared_address(&row))
               : "memory");
  return loaded;
}

// Adds the product of 16 rows of a and 8 of b, over 32 bytes of k.
__device__ inline void mma(const uint32_t* a, const uint32_t* b, float (&sums)[4]) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

__device__ inline void mma(const uint32_t* a, const uint32_t* b, int32_t (&sums)[4]) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <class T>
class WarpTile {
 public:
  // The warp's 64 rows of a and 64 of b in one slice, 16 rows to a chunk.
  struct Fragments {
    Chunk a[4], b[4];
  };

  __device__ __forceinline__ static Fragments read(const Stage& stage, int slice) {
    // The lanes name their rows in the order in which mma wants its registers, so none has to be moved.
    const int lane = lane_index();
    Fragments parts;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      parts.a[i] = ldmatrix(stage.a.at(top() + 16 * i + lane % 16, 2 * slice + lane / 16));
      parts.b[i] = ldmatrix(stage.b.at(left() + 16 * i + lane / 16 * 8 + lane % 8, 2 * slice + lane / 8 % 2));
    }
    return parts;
  }

  __device__ __forceinline__ void multiply(const Fragments& parts) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 8; ++j) mma(parts.a[i].word, &parts.b[j / 2].word[j % 2 * 2], sums_[i][j]);
    }
  }

  // A lane holds pairs of neighbouring sums, in every eighth row and at every eighth column.
  __device__ __forceinline__ void store(Sum<T>* c, const Shape& shape, int block_top, int block_left) const {
    const bool in_pairs = block_left + kTile <= shape.n && is_aligned(c) && shape.ldc % 2 == 0;
    const int first_row = block_top + top() + lane_index() / 4;
    const int first_column = block_left + left() + lane_index() % 4 * 2;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (first_row + 8 * i >= shape.m) return;
      Sum<T>* out = row_of(c, first_row + 8 * i, shape.ldc) + first_column;
      const auto sum = [&](int j, int which) { return sums_[i / 2][j][i % 2 * 2 + which]; };
      if (in_pairs) {
#pragma unroll
        for (int j = 0; j < 8; ++j) *reinterpret_cast<Pair*>(out + 8 * j) = {sum(j, 0), sum(j, 1)};
      } else {
#pragma unroll
        for (int j = 0; j < 8; ++j) {
          if (first_column + 8 * j < shape.n) out[8 * j] = sum(j, 0);
          if (first_column + 8 * j + 1 < shape.n) out[8 * j + 1] = sum(j, 1);
        }
      }
    }
  }

 private:
  struct alignas(8) Pair {
    Sum<T> first, second;
  };

  __device__ static int top() { return warp_index() / 2 * 64; }
  __device__ static int left() { return warp_index() % 2 * 64; }

  Sum<T> sums_[4][8][4] = {};
};

}  // namespace tilekit::gpu
