// Kernels in which each output depends on one item of each input.
#pragma once

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

// Each maps NaN to NaN, and an infinity to the function's limit there.
enum class Activation { relu, sigmoid, tanh, silu, gelu, gelu_tanh };

// `out` may be an input itself, but may not overlap one in any other way.
void activate(Activation activation, const float* x, float* out, int64_t count, Stream stream = nullptr);
void add(const float* x, const float* y, float* out, int64_t count, Stream stream = nullptr);

// `out` is x.columns × x.rows, and must not overlap x.
void transpose(Matrix<const float> x, Matrix<float> out, Stream stream = nullptr);

}  // namespace tilekit::gpu
