// A reduction over a block: by shuffles within each warp, and through shared memory across them.
#pragma once

#include "quads.cuh"
#include "reduce/kernels.h"

namespace tilekit::gpu {

struct Add {
  static constexpr float kIdentity = 0;
  __device__ static float combine(float a, float b) { return a + b; }
};

// Unlike fmaxf, this keeps a NaN.
struct Larger {
  static constexpr float kIdentity = -kInfinity;
  __device__ static float combine(float a, float b) { return a > b || a != a ? a : b; }
};

// Declare one as __shared__ for each reduction. Since none is used twice, each needs only one barrier.
template <class Operation>
class BlockReduction {
 public:
  // Every thread must call it, and every thread gets the result.
  __device__ float operator()(float value) {
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      value = Operation::combine(value, shuffle_xor(value, distance));
    }
    if (lane_index() == 0) of_warp_[warp_index()] = value;
    __syncthreads();
    float result = Operation::kIdentity;
#pragma unroll
    for (const float partial : of_warp_) result = Operation::combine(result, partial);
    return result;
  }

 private:
  float of_warp_[kThreads / kWarpSize];
};

// Calls `function` with each of this thread's columns, of the row that its block has.
template <class Function>
__device__ void for_each_column(const Rows& rows, Function function) {
#pragma unroll 2
  for (int column = threadIdx.x; column < rows.columns; column += kThreads) function(column);
}

}  // namespace tilekit::gpu
