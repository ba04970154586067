// Matrix multiplication, in seven steps from the simplest kernel to the most elaborate. See docs/ladder.md.
#pragma once

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

enum class Step {
  naive = 1,
  tiled,
  double_buffered,
  register_tiled,
  matrix_cores,  // WMMA or MFMA
  assembly,      // mma.sync with ldmatrix, or a hand-written AMD kernel
  pipelined,
};

// With a longer k, a sum of INT8 products could overflow.
inline constexpr int64_t kMaxInt8Depth = 131'071;

// c = a bᵀ, where a is m × k, b is n × k, and c is m × n. So b is laid out as the weights of a linear layer
// are, which is the layout that matrix cores read fastest. With k = 0, c is filled with zeros.
// c must not overlap a or b.
void gemm(Step step, Matrix<const float> a, Matrix<const float> b, Matrix<float> c,
          Stream stream = nullptr);  // steps 1 to 4
void gemm(Step step, Matrix<const Half> a, Matrix<const Half> b, Matrix<float> c,
          Stream stream = nullptr);  // steps 5 to 7
void gemm(Step step, Matrix<const int8_t> a, Matrix<const int8_t> b, Matrix<int32_t> c,
          Stream stream = nullptr);  // every step

}  // namespace tilekit::gpu
