// Launches of the elementwise kernels. The arguments have been checked, and are not empty.
#pragma once

#include "tilekit/gpu/elementwise.h"

namespace tilekit::gpu {

void launch_activate(Activation activation, const float* x, float* out, int64_t count, Stream stream);
void launch_add(const float* x, const float* y, float* out, int64_t count, Stream stream);
void launch_transpose(Matrix<const float> x, Matrix<float> out, Stream stream);

}  // namespace tilekit::gpu
