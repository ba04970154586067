// Reductions, and the operators that are built on one. None uses atomics, so every result is repeatable.
#pragma once

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

// Each writes one float to `result`, which must lie outside x. A NaN in x makes it NaN.
// The sum of nothing is 0, and the maximum of nothing is -infinity.
void sum(const float* x, int64_t count, float* result, Stream stream = nullptr);
void max(const float* x, int64_t count, float* result, Stream stream = nullptr);

// The rest work on each row alone. `out` has the shape of x. It may be x itself, but may not overlap an input
// in any other way.

// An item of -infinity gets 0. A row that holds NaN or +infinity, or only -infinity, becomes NaN.
void softmax(Matrix<const float> x, Matrix<float> out, Stream stream = nullptr);

// (x - mean) / sqrt(variance + epsilon) * scale + shift. `scale` and `shift` have an item for each column, or
// are null. A row that holds NaN or an infinity becomes NaN.
void layer_norm(Matrix<const float> x, const float* scale, const float* shift, Matrix<float> out,
                float epsilon = 1e-5f, Stream stream = nullptr);

// x / sqrt(mean(x²) + epsilon) * scale. A row that holds NaN becomes NaN. An infinity becomes NaN, and makes
// the rest of its row 0.
void rms_norm(Matrix<const float> x, const float* scale, Matrix<float> out, float epsilon = 1e-5f,
              Stream stream = nullptr);

}  // namespace tilekit::gpu
